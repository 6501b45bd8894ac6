import * as z from "zod";
import type { HubClient } from "../api/client.ts";
import { invalid } from "../domain/errors.ts";
import { id } from "../domain/fields.ts";
import { LIMITS } from "../domain/limits.ts";
import { type OutputOf, operations } from "../domain/operations/index.ts";
import { counted, listed } from "../domain/text.ts";
import { inBrief, laneReply, type Reply, standing } from "./replies.ts";

/** Clients give up at 60 s, so a wait ends before that even if the hub overruns its own time-out. */
const LONGEST_WAIT_MS = LIMITS.toolWaitMs + 4000;
const MOST_TOLD = 5;

const { lane_ids, plan_id, until } = operations.lanes_wait.input.shape;

export const waitArguments = z.strictObject({
  lane_id: id.optional().describe("One lane"),
  lane_ids: lane_ids.describe("Or several"),
  plan_id: plan_id.describe("Or all of a plan's"),
  until: until.describe("With several; one that fails or needs the person ends the wait either way"),
  timeout_ms: z
    .int()
    .min(0)
    .default(LIMITS.toolWaitMs)
    .describe(`Anything longer counts as ${LIMITS.toolWaitMs}; 0 reads the lane at once`),
});
export type Wait = z.output<typeof waitArguments>;

function manyReply({ timed_out, ready, lanes }: OutputOf<"lanes_wait">): Reply {
  const settled = lanes.filter(({ lane_id }) => ready.includes(lane_id));
  const troubled = settled
    .filter(({ status }) => status !== "completed")
    .map((lane) => `${lane.lane_id} ${standing(lane)}`);
  const tellers = lanes.filter(({ told }) => told > 0).map(({ lane_id }) => lane_id);
  const left = lanes.length - ready.length;
  const clauses = [
    `${ready.length} of ${counted(lanes.length, "lane")} finished or in need of the person`,
    ...troubled.slice(0, MOST_TOLD),
    ...(left > 0 ? [`${left} still running: call lane_wait again${timed_out ? "" : " for those"}`] : []),
    ...(tellers.length > 0 ? [`lane_messages has word from ${listed(tellers)}`] : []),
  ];
  return {
    sentence: `${clauses.join("; ")}.`,
    payload: { timed_out, ready, lanes: lanes.map(inBrief) },
    rest: "lane list",
  };
}

async function ask(client: HubClient, { lane_id, ...many }: Wait, signal: AbortSignal): Promise<Reply> {
  const timeout_ms = Math.min(many.timeout_ms, LIMITS.toolWaitMs);
  if (many.lane_ids || many.plan_id) {
    const ids = [...(lane_id ? [lane_id] : []), ...(many.lane_ids ?? [])];
    return manyReply(await client.call("lanes_wait", { ...many, lane_ids: ids, timeout_ms }, signal));
  }
  if (!lane_id) throw invalid("lane_id", "lane_id is required.", "Give lane_id, lane_ids or plan_id, then try again.");
  return laneReply(await client.call("lane_wait", { lane_id, timeout_ms }, signal));
}

export async function wait(client: HubClient, request: Wait, signal: AbortSignal): Promise<Reply> {
  const overrun = AbortSignal.timeout(LONGEST_WAIT_MS);
  try {
    return await ask(client, request, AbortSignal.any([signal, overrun]));
  } catch (error) {
    if (!overrun.aborted) throw error;
    const { lane_id } = request;
    const sentence = `The hub is slow, so take ${lane_id ? `lane ${lane_id}` : "the lanes"} to be still running and call lane_wait again.`;
    return { sentence, payload: { lane_id } };
  }
}
