import type { Lane, LaneSpec } from "../../domain/lane.ts";
import type { HubEvent } from "../../domain/overview.ts";
import type { BookParts } from "../books/parts.ts";

export interface BoardParts extends Pick<BookParts, "database" | "publish" | "notify" | "isRestoring"> {
  /** As `POST /lanes` does: throws `Refused`, and a repeat opens no second lane. */
  openLane(spec: LaneSpec): Promise<unknown>;
  /** Adds what no row says, such as that the lane's host is revoked. */
  present(lane: Lane): Lane;
  cancelLane(laneId: string): Promise<unknown>;
  /** Calls `look` now and after each event that matters, until it finds something. Undefined if the signal aborts. */
  watch<T>(
    matters: (event: HubEvent) => boolean,
    look: () => Promise<T | undefined>,
    signal: AbortSignal,
  ): Promise<T | undefined>;
}
