/** A lane's app, as a confined job that cannot outlive its host. */
import { randomBytes } from "node:crypto";
import { closeSync, constants, mkdirSync, openSync, rmSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { conflict, Refused } from "../../domain/errors.ts";
import type { App } from "../../domain/manifest.ts";
import type { Variables } from "../../domain/settings.ts";
import { clipStart } from "../../domain/text.ts";
import type { Workspace } from "../../domain/workspace.ts";
import { systemProgram } from "../process/programs.ts";
import type { JobResult, Jobs } from "../process/types.ts";
import { dial } from "./dial.ts";
import { APP_UMASK } from "./leftovers.ts";
import type { AppParts } from "./types.ts";

const JOB_PREFIX = "app/";
const LONGEST_LIFE_MS = 24 * 3_600_000;
const PROBE_GAP_MS = 40;
const NOT_FOUND = 127;

/**
 * `$0` is a named pipe that only the host holds open for writing, so reading it ends when the host does, however it
 * does. Opening it both ways first keeps the read from waiting for a host that has already gone.
 */
const WRAPPER = `umask ${APP_UMASK.toString(8)}
exec 8<>"$0" 9<"$0" 8>&-
(read _ <&9; trap '' TERM; kill -TERM 0; sleep 2; kill -KILL 0) >/dev/null 2>&1 &
exec "$@" 9<&-`;

const isApp = (name: string): boolean => name.startsWith(JOB_PREFIX);

/** For the lane's steps, to which an app is no stray and no writer to wait for: they stop it when they must. */
export function withoutApps(jobs: Jobs): Jobs {
  return { ...jobs, live: async (workspace) => (await jobs.live(workspace)).filter((name) => !isApp(name)) };
}

export const newAppJob = (): string => JOB_PREFIX + randomBytes(6).toString("hex");

/** Closes a job that an earlier process left, and ends it if it has escaped its pipe. */
export async function stopOrphan(jobs: Jobs, workspace: Workspace, name: string): Promise<void> {
  await jobs.run({ workspace, name, argv: [], env: {}, access: "read", timeoutMs: 0, signal: AbortSignal.abort() });
  await jobs.discardOutput(workspace, name);
}

export async function hasOtherJobs(jobs: Jobs, workspace: Workspace): Promise<boolean> {
  return (await withoutApps(jobs).live(workspace)).length > 0;
}

export interface RunningApp {
  port: number;
  /** Null while it runs. */
  result(): JobResult | null;
  stop(): Promise<void>;
}

/** The app's own code is at fault, rather than the machine or the manifest. */
export class AppFailed extends Refused {}

export const lastWords = ({ outputTail }: JobResult): string =>
  outputTail.trim() ? `Its output ended:\n${clipStart(outputTail.trim(), 1500)}` : "It printed nothing.";

function isListening(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = dial("localhost", port).on("error", () => resolve(false));
    socket.on("connect", () => resolve(Boolean(socket.destroy())));
  });
}

/** Zero if it gives no answer. */
function statusAt(port: number, path: string, signal: AbortSignal): Promise<number> {
  return new Promise((resolve) => {
    const request = {
      host: "localhost",
      port,
      defaultPort: 80,
      path,
      signal,
      createConnection: () => dial("localhost", port),
    };
    get(request, (response) => resolve(response.destroy().statusCode ?? 0)).on("error", () => resolve(0));
  });
}

async function openLifeline({ exec, settings }: AppParts, path: string): Promise<number> {
  const made = await exec(systemProgram("mkfifo", settings.variables.PATH), ["-m", "600", path], { env: {} });
  if (made.code !== 0) throw new Error(`mkfifo failed: ${made.stderr.trim()}`);
  return openSync(path, constants.O_RDWR);
}

export async function startApp(
  parts: AppParts,
  { workspace, name, app, env }: { workspace: Workspace; name: string; app: App; env: Variables },
  signal: AbortSignal,
): Promise<RunningApp> {
  const { jobs } = parts;
  const port = Number(env.PORT);
  if (await isListening(port)) {
    const hint = "Stop that server: the app is started for you, on this port.";
    throw new Refused(conflict(`Something else already listens on the lane's PORT, ${port}.`, hint));
  }
  const { state, scratch } = jobs.folders(workspace);
  mkdirSync(state, { recursive: true, mode: 0o700 });
  const pipe = join(state, name.replace("/", "-"));
  const lifeline = await openLifeline(parts, pipe);
  const isConfined = (await jobs.confinement()) === "bubblewrap";
  const shown = isConfined ? join(scratch, ".app-lifeline") : pipe;

  const stopper = new AbortController();
  const over = new AbortController();
  let result: JobResult | null = null;
  const ended = jobs
    .run({
      workspace,
      name,
      argv: ["/bin/sh", "-c", WRAPPER, shown, ...app.start],
      // Some development servers open the user's own browser unless they are told not to.
      env: { ...env, BROWSER: "none" },
      mounts: [{ source: pipe, target: shown, writable: true }],
      access: "write",
      timeoutMs: LONGEST_LIFE_MS,
      signal: stopper.signal,
    })
    .then(async (ending) => {
      result = ending;
      await jobs.discardOutput(workspace, name);
      return ending;
    })
    .finally(() => {
      over.abort();
      closeSync(lifeline);
      rmSync(pipe, { force: true });
    });
  const stop = (): Promise<JobResult> => {
    stopper.abort();
    return ended;
  };
  ended.catch(parts.onError);

  const patience = AbortSignal.timeout(app.ready_timeout_ms);
  const waiting = AbortSignal.any([signal, over.signal, patience]);
  let status = 0;
  while (!waiting.aborted) {
    status = (await statusAt(port, app.ready_path ?? "/", waiting)) || status;
    // With no ready_path, even an error page is worth looking at.
    if (status > 0 && (status < 400 || !app.ready_path))
      return { port, result: () => result, stop: async () => void (await stop()) };
    await sleep(PROBE_GAP_MS);
  }
  const hasEnded = over.signal.aborted;
  const ending = await stop();
  signal.throwIfAborted();
  const answer = status > 0 ? `answered ${status} at ${app.ready_path}` : `did not answer on its PORT (${port})`;
  const why = hasEnded
    ? `${ending.detail} before it was ready`
    : `still ${answer} after ${app.ready_timeout_ms / 1000} s`;
  const refusal = conflict(
    `The app ${why}. ${lastWords(ending)}`,
    "Mend the cause and try again. The app must listen on $PORT.",
  );
  const isOwnFault = !hasEnded || (ending.end === "exited" && ending.exitCode !== NOT_FOUND);
  throw isOwnFault ? new AppFailed(refusal) : new Refused(refusal);
}
