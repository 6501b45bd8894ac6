import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ApplicationFailure } from "@temporalio/activity";
import { messageOf, Refused } from "../../domain/errors.ts";
import { clip } from "../../domain/text.ts";
import type { Workspace } from "../../domain/workspace.ts";
import { whileAlive } from "../heartbeat.ts";
import { createKeyedLock } from "../locks.ts";
import type { HostParts } from "./parts.ts";

const RETRY_DELAYS_MS = [100, 400];

export interface Turns {
  /** Runs an activity that touches no worktree. */
  plain<T>(work: () => Promise<T>): Promise<T>;
  /** Runs an activity alone in its worktree. The signal aborts when `stop` is called for the worktree or the turn. */
  locked<T>(workspace: Workspace, turn: string | null, work: (signal: AbortSignal) => Promise<T>): Promise<T>;
  /** For work outside any activity. Resolves to undefined, doing nothing, if the worktree is in use. */
  ifIdle<T>(workspace: Workspace, work: () => Promise<T>): Promise<T | undefined>;
  stop(workspace: Workspace, turn: string): Promise<void>;
}

export function createTurns({ jobs, secrets, apps }: Pick<HostParts, "jobs" | "secrets" | "apps">): Turns {
  const lock = createKeyedLock();
  const current = new Map<string, AbortController>();
  const stopMarker = (workspace: Workspace, turn: string): string =>
    join(jobs.folders(workspace).state, `stop-${turn}`);

  /** Temporal's attempts are for a hub that died. An error of the work's own gets a few quick tries, then parks. */
  async function persevere<T>(work: () => Promise<T>): Promise<T> {
    for (let tries = 0; ; tries++) {
      try {
        return await work();
      } catch (error) {
        const delay = RETRY_DELAYS_MS[tries];
        const hint = error instanceof Refused ? ` ${error.refusal.hint}` : "";
        const cause = clip(secrets.mask(messageOf(error) + hint), 2000).replace(/\.$/, "");
        if (delay === undefined || error instanceof Refused) throw ApplicationFailure.nonRetryable(cause);
        await sleep(delay);
      }
    }
  }

  function alone<T>(workspace: Workspace, work: (controller: AbortController) => Promise<T>): Promise<T> {
    return lock(workspace.path, async () => {
      const controller = new AbortController();
      current.set(workspace.path, controller);
      try {
        return await work(controller);
      } finally {
        current.delete(workspace.path);
      }
    });
  }

  return {
    plain: (work) => whileAlive(() => persevere(work)),

    locked: (workspace, turn, work) =>
      whileAlive((calledOff) =>
        alone(workspace, (controller) => {
          calledOff.throwIfAborted();
          if (turn && existsSync(stopMarker(workspace, turn))) controller.abort();
          return persevere(() => apps.paused(workspace, () => work(controller.signal)));
        }),
      ),

    ifIdle: async (workspace, work) =>
      current.has(workspace.path) ? undefined : alone(workspace, () => apps.paused(workspace, work)),

    async stop(workspace, turn) {
      current.get(workspace.path)?.abort();
      try {
        // On disk, because the step may start, or start again, only after this and after a restart.
        mkdirSync(jobs.folders(workspace).state, { recursive: true });
        writeFileSync(stopMarker(workspace, turn), "");
      } finally {
        await jobs.stopAll(workspace);
      }
    },
  };
}
