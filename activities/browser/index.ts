import { EventEmitter, once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { CallApp } from "../../domain/app/calls.ts";
import { conflict, Refused } from "../../domain/errors.ts";
import { LIMITS } from "../../domain/limits.ts";
import { clip } from "../../domain/text.ts";
import type { Workspace } from "../../domain/workspace.ts";
import { isOpen } from "../git/worktrees.ts";
import { createKeyedLock } from "../locks.ts";
import { namesIn, readRecord, writeRecord } from "../records.ts";
import { hasOtherJobs, stopOrphan } from "./app-job.ts";
import { removeBrowserFolder } from "./browser-process.ts";
import { clearLeftovers, type Traces, tracesFile, tracesFolder } from "./leftovers.ts";
import type { AnyCall, Session, ToolCall } from "./serve.ts";
import type { AppParts, Apps } from "./types.ts";

export { withoutApps } from "./app-job.ts";

/** How long a call waits for set-up or checks to give the worktree back. */
const PATIENCE_MS = 20_000;
const NOT_NOW = Symbol();

interface Served {
  session: Session;
  idleTimer?: NodeJS.Timeout;
}

export function createApps(parts: AppParts): Apps {
  const { settings, jobs, secrets } = parts;
  // All by workspace key.
  const lock = createKeyedLock();
  const served = new Map<string, Served>();
  const inUse = new Map<string, AbortController>();
  const claims = new Map<string, readonly string[]>();
  const shut = new Set<string>();
  const openings = new EventEmitter().setMaxListeners(0);

  const tracesOf = (key: string): Traces | null => readRecord<Traces>(tracesFile(settings.home, key));

  async function stop(key: string): Promise<void> {
    const { session, idleTimer } = served.get(key) ?? {};
    clearTimeout(idleTimer);
    served.delete(key);
    await session?.stop();
    const traces = tracesOf(key);
    if (!traces) return;
    const { workspace } = traces.checkout;
    if (traces.browserFolder) await removeBrowserFolder(traces.browserFolder);
    if (!isOpen(workspace)) return rmSync(tracesFile(settings.home, key), { force: true });
    if (traces.job) await stopOrphan(jobs, workspace, traces.job);
    writeRecord(tracesFile(settings.home, key), { ...traces, job: null, browserFolder: null });
  }

  /** Gives the paths that it set aside. */
  function close(workspace: Workspace): Promise<string[]> {
    const { key } = workspace;
    shut.add(key);
    const error = "The lane's app was stopped, since the lane has moved on to its next step.";
    inUse.get(key)?.abort(new Refused(conflict(error, "Try again: it comes back.")));
    return lock(key, async () => {
      await stop(key);
      const traces = tracesOf(key);
      // An agent that outlived the hub is still at work, and the end of its run will do this.
      if (!traces || (await hasOtherJobs(jobs, workspace))) return [];
      // What cannot be cleared is scored as the agent's, which is better than a lane that can never go on.
      const setAside = await clearLeftovers(parts, traces).catch(parts.onError);
      rmSync(tracesFile(settings.home, key), { force: true });
      return setAside ?? [];
    });
  }

  function open({ key }: Workspace): void {
    shut.delete(key);
    openings.emit(key);
  }

  async function serve(call: ToolCall, given: AbortSignal): Promise<unknown> {
    const { key } = call.checkout.workspace;
    given.throwIfAborted();
    if (shut.has(key)) return NOT_NOW;
    const interruption = new AbortController();
    const signal = AbortSignal.any([given, interruption.signal]);
    inUse.set(key, interruption);
    let entry = served.get(key);
    clearTimeout(entry?.idleTimer);
    try {
      const { Album, HiddenValues, Session, declaredApp, useTool } = await import("./serve.ts");
      const app = await declaredApp(parts, call);
      entry ??= { session: new Session(parts, call.checkout, app, true) };
      served.set(key, entry);
      const album = new Album(settings.logDir, key);
      const hidden = new HiddenValues(join(jobs.folders(call.checkout.workspace).state, "flow-values.json"));
      const claim = claims.get(key) ?? [];
      return await useTool({ session: entry.session, album, secrets, hidden, claim, signal }, call);
    } finally {
      inUse.delete(key);
      const rest = (): void => void lock(key, () => stop(key)).catch(parts.onError);
      if (entry) entry.idleTimer = setTimeout(rest, settings.appIdleMs).unref();
    }
  }

  async function call(asked: AnyCall, signal: AbortSignal): Promise<unknown> {
    const { key, name } = asked.checkout.workspace;
    if (asked.name === "recording" || asked.name === "evidence" || asked.name === "image") {
      const { Album, readAlbum } = await import("./serve.ts");
      return readAlbum(new Album(settings.logDir, key), asked);
    }
    for (let patience: AbortSignal | undefined; ; ) {
      const result = await lock(key, () => serve(asked, signal));
      if (result !== NOT_NOW) return result;
      patience ??= AbortSignal.timeout(PATIENCE_MS);
      if (!shut.has(key)) continue;
      await once(openings, key, { signal: AbortSignal.any([signal, patience]) }).catch(() => {
        const error = `Lane ${name} is being set up or checked, and its app may not run meanwhile.`;
        throw new Refused(conflict(error, `Try again after \`laneward lane wait ${name}\`.`));
      });
    }
  }

  for (const file of namesIn(tracesFolder(settings.home)).filter((name) => name.endsWith(".json"))) {
    const key = file.slice(0, -".json".length);
    lock(key, () => stop(key)).catch(parts.onError);
  }

  return {
    call: call as CallApp,

    async paused(workspace, work) {
      try {
        await close(workspace);
        return await work();
      } finally {
        open(workspace);
      }
    },

    async serving(workspace, claim, running) {
      claims.set(workspace.key, claim);
      open(workspace);
      await running.catch(() => {});
      const paths = await close(workspace).finally(() => claims.delete(workspace.key));
      const set_aside = paths.slice(0, LIMITS.listedPaths).map((path) => clip(path, LIMITS.pathLength));
      return { ...(await running), ...(paths.length > 0 && { set_aside }) };
    },

    async check(order) {
      const { checkFlow } = await import("./serve.ts");
      return checkFlow(parts, order).finally(() => close(order.checkout.workspace));
    },
  };
}
