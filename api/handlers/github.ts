import type { OutputOf, RequestOf } from "../../domain/operations/index.ts";
import type { ApiDependencies, Handlers } from "../dependencies.ts";

export interface GitHubAccess {
  importIssues(request: RequestOf<"card_import">): Promise<OutputOf<"card_import">>;
  /** Throws `Refused` unless the hub has a token with which it finds this repository on GitHub, and can fetch the base. */
  assertReady(repo: string, base?: string): Promise<void>;
}

export function gitHubHandlers({ github, machine }: ApiDependencies): Handlers<"card_import"> {
  return {
    async card_import(request) {
      const { origin } = await machine.inspect(request.repo, undefined, []);
      return github.importIssues({ ...request, repo: origin.repo });
    },
  };
}
