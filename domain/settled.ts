import type { Lane } from "./lane.ts";

/** Finished, or in need of a person: where every wait ends. */
export function isSettled(lane: Lane): boolean {
  return lane.blocked || lane.stranded || (lane.status !== "pending" && lane.status !== "running");
}

export function needsPerson({ status, blocked, stranded, torn_down, archived }: Lane): boolean {
  return !torn_down && (blocked || stranded || status === "waiting_approval" || (status === "failed" && !archived));
}
