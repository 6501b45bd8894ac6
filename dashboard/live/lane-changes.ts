import type { Lane } from "../../domain/lane.ts";
import type { HubEvent } from "../../domain/overview.ts";

/** Makes a test for events in which a lane has moved on, and not merely told what its agent is doing. */
export function laneMoves(matters: (lane: Lane) => boolean = () => true): (event: HubEvent) => boolean {
  const seen = new Map<string, string>();
  return (event) => {
    if (event.type !== "lane" || !matters(event.lane)) return false;
    const { lane } = event;
    const stage = JSON.stringify([
      [lane.created_at, lane.status, lane.reason, lane.blocked, lane.stranded, lane.torn_down],
      [lane.run_count, lane.snapshot, lane.question?.approval_id, lane.plan_revision_id],
      [lane.unread, lane.archived, lane.host],
    ]);
    const moved = seen.get(lane.lane_id) !== stage;
    seen.set(lane.lane_id, stage);
    return moved;
  };
}

/** The list after an event: its lane is replaced in place, added at the end, or dropped if `entry` gives null. */
export function withEvent<Entry extends { lane_id: string }>(
  lanes: Entry[],
  event: HubEvent,
  entry: (lane: Lane) => Entry | null,
): Entry[] {
  if (event.type !== "lane" && event.type !== "lane_deleted") return lanes;
  const id = event.type === "lane" ? event.lane.lane_id : event.lane_id;
  const next = event.type === "lane" ? entry(event.lane) : null;
  const at = lanes.findIndex((lane) => lane.lane_id === id);
  if (at < 0) return next ? [...lanes, next] : lanes;
  return next ? lanes.with(at, next) : lanes.toSpliced(at, 1);
}
