import type { HubEvent } from "../../domain/overview.ts";
import type { Feed } from "../feed.ts";

/**
 * Calls `look` now, after each event that matters and after a rebuild, until it finds something. Resolves to undefined
 * if the signal aborts first. It listens before it looks, so no change can fall between the two.
 */
export async function watch<T>(
  feed: Feed,
  matters: (event: HubEvent) => boolean,
  look: () => Promise<T | undefined>,
  signal: AbortSignal,
): Promise<T | undefined> {
  const listening = new AbortController();
  let wake = (): void => {};
  feed.subscribe(undefined, ({ event }) => (event.type === "resync" || matters(event)) && wake(), listening.signal);
  signal.addEventListener("abort", () => wake(), { signal: listening.signal });
  try {
    for (;;) {
      const news = new Promise<void>((resolve) => (wake = resolve));
      const found = await look();
      if (found !== undefined || signal.aborted) return found;
      await news;
    }
  } finally {
    listening.abort();
  }
}
