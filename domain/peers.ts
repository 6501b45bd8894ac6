/** Whom a lane can see. */
import * as z from "zod";
import type { Lane } from "./lane.ts";
import { LIMITS } from "./limits.ts";
import { LANE_STATUSES } from "./vocabulary.ts";

export const PARENT = "parent";

/** Tells a lane that is called "parent" from the parent. */
const LANE_PREFIX = "lane/";

export const peerText = z.string().trim().min(1).max(LIMITS.peerMessageLength);

export const peerAddress = z.string().trim().min(1).max(100).describe(`"${PARENT}", or a peer's lane id`);

export const reportSchema = z.object({ message_id: z.string(), text: z.string(), sent_at: z.string() });
/** A message from a lane to its parent. */
export type Report = z.infer<typeof reportSchema>;

export const peerSchema = z.object({
  to: z.string().describe("Its address"),
  lane_id: z.string(),
  title: z.string(),
  status: z.enum(LANE_STATUSES),
  owned_paths: z.array(z.string()),
  groups: z.array(z.string()).describe("Those that both lanes are in"),
  same_plan: z.boolean(),
});
export type Peer = z.infer<typeof peerSchema>;

/** What one lane may know of another: null if they share neither a group nor a plan. Sharing a parent is not enough. */
export function asPeer(viewer: Lane, other: Lane): Peer | null {
  const { lane_id, title, status, owned_paths } = other;
  const groups = other.groups.filter((group) => viewer.groups.includes(group));
  const same_plan = viewer.plan_id !== null && viewer.plan_id === other.plan_id;
  if (lane_id === viewer.lane_id || other.torn_down || (groups.length === 0 && !same_plan)) return null;
  const to = lane_id === PARENT ? LANE_PREFIX + lane_id : lane_id;
  return { to, lane_id, title, status, owned_paths, groups, same_plan };
}

export const laneAt = (address: string): string =>
  address.startsWith(LANE_PREFIX) ? address.slice(LANE_PREFIX.length) : address;
