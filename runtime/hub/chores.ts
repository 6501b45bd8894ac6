import pLimit from "p-limit";
import type { Logger } from "pino";
import type { Logs } from "../../activities/agent/types.ts";
import { VERSIONS_PER_MS } from "../../domain/lane-state.ts";
import { LIMITS } from "../../domain/limits.ts";
import type { Database } from "../../store/database.ts";
import { keysTornDown, lanesLandedBefore } from "../../store/lanes.ts";
import { vacuum } from "../../store/upkeep.ts";

const SWEEP_MS = 8000;
const QUERIES_PER_VACUUM = 5000;
const DAY_MS = 86_400_000;

interface Parts {
  database: Database;
  isEmbedded: boolean;
  logs: Logs;
  log: Logger;
  sweep(): Promise<void>;
  archiveAfterMs: number;
  archive(laneId: string): Promise<unknown>;
}

/** What the hub does on a slow timer. No lane waits on any of it. Returns a function that stops it. */
export function startChores({ database, isEmbedded, logs, log, sweep, archiveAfterMs, archive }: Parts): () => void {
  let timer: NodeJS.Timeout | undefined;
  let isStopped = false;
  let vacuumedAt = 0;
  let expiredUntil = 0;
  const warn = (error: unknown): void => log.warn({ err: error }, "A chore failed");

  async function tidy(): Promise<void> {
    if (isEmbedded && database.answers - vacuumedAt > QUERIES_PER_VACUUM) {
      await vacuum(database);
      vacuumedAt = database.answers;
    }
    const cutOff = Date.now() - LIMITS.logRetentionDays * DAY_MS;
    if (cutOff - expiredUntil < DAY_MS) return;
    const keys = await keysTornDown(database, expiredUntil * VERSIONS_PER_MS, cutOff * VERSIONS_PER_MS);
    for (const key of keys) await logs.remove(key);
    expiredUntil = cutOff;
  }

  // Not a timer of the lane's workflow, since that has often been closed by a teardown.
  async function archiveLanded(): Promise<void> {
    const due = await lanesLandedBefore(database, Date.now() - archiveAfterMs);
    await pLimit(4).map(due, (laneId) => archive(laneId).catch(warn));
  }

  async function round(): Promise<void> {
    for (const chore of [sweep, tidy, archiveLanded]) await chore().catch(warn);
    if (!isStopped) timer = setTimeout(round, SWEEP_MS);
  }

  void round();
  return () => {
    isStopped = true;
    clearTimeout(timer);
  };
}
