import { asyncLocalStorage } from "@temporalio/activity";

const HEARTBEAT_MS = 1000;

/**
 * Tells Temporal that the activity is alive, so that a dead hub is noticed within seconds. If the activity is called
 * off, as at a shutdown or a reset, this returns at once and leaves the work to go on: its next attempt adopts it.
 */
export async function whileAlive<T>(work: (calledOff: AbortSignal) => Promise<T>): Promise<T> {
  const context = asyncLocalStorage.getStore();
  // A host also tidies up by itself, outside any activity.
  if (!context) return work(new AbortController().signal);
  if (context.info.isLocal) return work(context.cancellationSignal);
  const timer = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  try {
    return await Promise.race([work(context.cancellationSignal), context.cancelled]);
  } finally {
    clearInterval(timer);
  }
}
