import { join } from "node:path";
import type { Variables } from "../../domain/settings.ts";
import { clip } from "../../domain/text.ts";
import type { Workspace } from "../../domain/workspace.ts";
import type { Exec, ExecResult } from "../process/types.ts";

/** The user's checkout, a worktree of ours, or any work tree whose git folder we know. */
export type Place = { repo: string } | { workspace: Workspace } | { gitDir: string; workTree: string };

export interface GitOptions {
  input?: string | Uint8Array;
  okCodes?: readonly number[];
  config?: readonly string[];
  env?: Variables;
}

export interface Git {
  run(place: Place, args: readonly string[], options?: GitOptions): Promise<ExecResult>;
  /** Its output, less the final newline. */
  text(place: Place, args: readonly string[], options?: GitOptions): Promise<string>;
  /** Its output, split at NULs. */
  fields(place: Place, args: readonly string[], options?: GitOptions): Promise<string[]>;
}

export const COMMITTER_EMAIL = "laneward@localhost";

const TIMEOUT_MS = 600_000;

// Each of these, left to the user's settings, could hang us or give a wrong tree in silence.
const NEUTRAL_CONFIG = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.untrackedCache=false",
  "core.splitIndex=false",
  "core.sparseCheckout=false",
  "core.ignoreStat=false",
  "core.trustctime=true",
  "core.checkStat=default",
  "core.safecrlf=false",
  "core.quotePath=false",
  "core.filesRefLockTimeout=5000",
  "core.packedRefsTimeout=5000",
  "submodule.recurse=false",
  "merge.directoryRenames=false",
  "gc.auto=0",
  "maintenance.auto=false",
];

const KEPT_GIT_VARIABLES = /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|EXEC_PATH|SSH|SSH_COMMAND|SSL_\w+)$/;

/** A worktree's own git folder. We name it ourselves, so its `.git` file, which an agent could edit, is never read. */
export function adminDir(workspace: Pick<Workspace, "common_dir" | "key">): string {
  return join(workspace.common_dir, "worktrees", `laneward-${workspace.key}`);
}

function locate(place: Place): string[] {
  if ("repo" in place) return ["-C", place.repo];
  const { gitDir, workTree } =
    "workspace" in place ? { gitDir: adminDir(place.workspace), workTree: place.workspace.path } : place;
  return ["-C", workTree, `--git-dir=${gitDir}`, `--work-tree=${workTree}`];
}

export function gitVariables(variables: Variables): Variables {
  const inherited = Object.entries(variables).filter(
    ([name]) => !name.startsWith("GIT_") || KEPT_GIT_VARIABLES.test(name),
  );
  return {
    ...Object.fromEntries(inherited),
    LC_ALL: "C",
    GIT_OPTIONAL_LOCKS: "0",
    GIT_TERMINAL_PROMPT: "0",
    GIT_AUTHOR_NAME: "Laneward",
    GIT_AUTHOR_EMAIL: COMMITTER_EMAIL,
    GIT_COMMITTER_NAME: "Laneward",
    GIT_COMMITTER_EMAIL: COMMITTER_EMAIL,
  };
}

export function createGit({ exec, variables }: { exec: Exec; variables: Variables }): Git {
  const env = gitVariables(variables);

  const run: Git["run"] = async (place, args, { input, okCodes = [0], config = [], env: extra } = {}) => {
    const settings = [...NEUTRAL_CONFIG, ...config].flatMap((setting) => ["-c", setting]);
    const attempt = (): Promise<ExecResult> =>
      exec("git", [...locate(place), ...settings, ...args], {
        env: { ...env, ...extra },
        input,
        timeoutMs: TIMEOUT_MS,
      });
    const deadline = performance.now() + TIMEOUT_MS;
    let result = await attempt();
    // It was killed, or the spawner was. No activity stands behind a request to try again.
    if (result.code === null && performance.now() < deadline) result = await attempt();
    if (result.code !== null && okCodes.includes(result.code)) return result;
    throw new Error(`git ${args[0]} failed: ${clip(result.stderr.trim(), 1000) || "it was stopped"}`);
  };

  return {
    run,
    text: async (...call) => (await run(...call)).stdout.toString().replace(/\n$/, ""),
    fields: async (...call) => (await run(...call)).stdout.toString().split("\0").slice(0, -1),
  };
}
