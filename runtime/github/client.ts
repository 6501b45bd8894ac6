/** Octokit, set up to keep to GitHub's rate limits and to fail with refusals. */
import { Octokit } from "@octokit/core";
import { paginateRest } from "@octokit/plugin-paginate-rest";
import { retry } from "@octokit/plugin-retry";
import { throttling } from "@octokit/plugin-throttling";
import { type ErrorCode, messageOf, Refused } from "../../domain/errors.ts";
import { clip, counted } from "../../domain/text.ts";
import { VERSION } from "../version.ts";

const REQUEST_MS = 30_000;
const LONGEST_WAIT_SECONDS = 60;
const RETRIES = 2;

const Client = Octokit.plugin(paginateRest, throttling, retry);
export type GitHub = InstanceType<typeof Client>;

export class RateLimited extends Refused {
  constructor(
    readonly waitMs: number,
    hasToken: boolean,
  ) {
    const hint = `Try again in ${counted(Math.ceil(waitMs / 60_000), "minute")}; nothing will be done twice.`;
    const error = "GitHub's rate limit is reached.";
    super({ code: "unavailable", error, hint: hasToken ? hint : `${hint} With GITHUB_TOKEN, the limit is higher.` });
  }
}

const ACCESS =
  "Set GITHUB_TOKEN or GH_TOKEN to a token that may read and write this repository's issues and pull requests.";
const BY_STATUS: Record<number, [ErrorCode, string]> = {
  // Not `unauthorized`, which clients take to be about the hub's own token.
  401: ["invalid_config", "The token is wrong or has expired. Set GITHUB_TOKEN or GH_TOKEN to a new one."],
  403: ["forbidden", ACCESS],
  404: ["not_found", `Check the remote's address. A private repository looks like this without access. ${ACCESS}`],
};

export interface ClientOptions {
  apiUrl: string;
  token: string | null;
  mask(text: string): string;
  progress(text: string): void;
}

export function createGitHub({ apiUrl, token, mask, progress }: ClientOptions): GitHub {
  const { origin } = new URL(apiUrl);
  let refusedWaitMs = 0;

  function onLimit(seconds: number, _request: unknown, _client: unknown, retries: number): boolean {
    const waits = seconds <= LONGEST_WAIT_SECONDS && retries < RETRIES;
    if (waits) progress(`GitHub's rate limit is reached; waiting ${counted(seconds, "second")}.`);
    else refusedWaitMs = Math.max(seconds, LONGEST_WAIT_SECONDS) * 1000;
    return waits;
  }

  function explain(error: unknown): Refused {
    if (refusedWaitMs > 0) return new RateLimited(refusedWaitMs, token !== null);
    const { response } = error as { response?: { status: number } };
    const said = clip(mask(messageOf(error)).replace(/ - https:\S+$|\.$/, ""), 300);
    if (!response || response.status >= 500 || response.status === 429) {
      const cause = response ? `answered ${response.status}` : `does not answer (${said})`;
      const hint = "Try again later; nothing will be done twice.";
      return new Refused({ code: "unavailable", error: `GitHub at ${apiUrl} ${cause}.`, hint });
    }
    const [code, hint] = BY_STATUS[response.status] ?? ["conflict", "Mend that on GitHub, then try again."];
    return new Refused({ code, error: `GitHub at ${apiUrl} answered ${response.status}: ${said}.`, hint });
  }

  // Writes stay a second apart, as GitHub asks; the plugin would put three seconds between those that notify.
  const throttle = { onRateLimit: onLimit, onSecondaryRateLimit: onLimit, triggersNotification: () => false };
  const github = new Client({
    baseUrl: apiUrl,
    auth: token ?? undefined,
    userAgent: `laneward/${VERSION}`,
    throttle,
    retry: { retries: RETRIES, doNotRetry: [400, 401, 403, 404, 409, 410, 422, 429, 451] },
    request: {
      fetch: (url: string, init: RequestInit) => fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) }),
    },
  });
  github.hook.wrap("request", async (request, options) => {
    // The address of a next page comes from the server, and would be sent the token.
    if (new URL(options.url, origin).origin !== origin) {
      const error = `GitHub at ${apiUrl} named another server for its next page.`;
      throw new Refused({ code: "invalid_config", error, hint: "Set GITHUB_API_URL to the server's own address." });
    }
    try {
      return await request(options);
    } catch (error) {
      throw explain(error);
    }
  });
  return github;
}

/**
 * Makes something on GitHub unless it is there. A write that seems to have failed may have gone through, so it is
 * never sent again without another look.
 */
export async function ensure<T>(
  find: () => Promise<T | undefined>,
  make: (once: { request: { retries: 0 } }) => Promise<T>,
): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return (await find()) ?? (await make({ request: { retries: 0 } }));
    } catch (error) {
      const code = error instanceof Refused && !(error instanceof RateLimited) && error.refusal.code;
      if (failures > 0 || (code !== "unavailable" && code !== "conflict")) throw error;
    }
  }
}
