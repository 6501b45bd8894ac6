import { invalid } from "../../domain/errors.ts";
import type { Lane } from "../../domain/lane.ts";
import { LIMITS } from "../../domain/limits.ts";
import { isSettled, needsPerson } from "../../domain/settled.ts";
import { counted, listed } from "../../domain/text.ts";
import type { Session } from "../session.ts";
import { next } from "../terminal/layout.ts";
import { laneFinalMessage, laneHeadline, laneQuestion, laneSteps, laneTable } from "./view.ts";

interface WaitFlags {
  plan?: string;
  any?: boolean;
  all?: boolean;
  timeout?: number;
  exitStatus?: boolean;
}

/** Asks at least once, and again for as long as the hub's own limit ends the wait before ours. */
async function persist<Found>(
  { timeout = Number.POSITIVE_INFINITY }: WaitFlags,
  ask: (timeout_ms: number) => Promise<Found>,
  isOver: (found: Found) => boolean,
): Promise<Found> {
  const deadline = Date.now() + timeout;
  for (;;) {
    const found = await ask(Math.max(0, Math.min(LIMITS.waitMs, deadline - Date.now())));
    if (isOver(found) || Date.now() >= deadline) return found;
  }
}

const isCompleted = ({ status }: Lane): boolean => status === "completed";

async function waitForOne(session: Session, lane_id: string, flags: WaitFlags): Promise<boolean> {
  const { client } = session;
  if (!isSettled(await client.call("lane_show", { lane_id }))) {
    session.progress(`Waiting for ${lane_id}. Ctrl-C ends the wait, not the lane.`);
  }
  // Always wait once: only a wait asks the live gate whether the lane is still blocked.
  const found = await persist(flags, (timeout_ms) => client.call("lane_wait", { lane_id, timeout_ms }), isSettled);
  session.answer(found, (lane) => [
    laneHeadline(lane),
    isSettled(lane) ? laneFinalMessage(lane) : `The wait timed out; the lane is still ${lane.status}.`,
    laneQuestion(lane),
    next(...laneSteps(lane)),
  ]);
  return isCompleted(found);
}

async function waitForMany(session: Session, lane_ids: string[], flags: WaitFlags): Promise<boolean> {
  const until = flags.any ? "any" : "all";
  const ask = (timeout_ms: number) =>
    session.client.call("lanes_wait", { lane_ids, plan_id: flags.plan, until, timeout_ms });
  let found = await ask(0);
  if (found.timed_out) {
    session.progress(
      `Waiting for ${until} of ${counted(found.lanes.length, "lane")}. Ctrl-C ends the wait, not the lanes.`,
    );
    found = await persist(flags, ask, ({ timed_out }) => !timed_out);
  }
  const settled = found.lanes.filter(({ lane_id }) => found.ready.includes(lane_id));
  session.answer(found, ({ timed_out, lanes, ready }) => {
    const left = lanes.map(({ lane_id }) => lane_id).filter((id) => !ready.includes(id));
    return [
      laneTable(lanes),
      left.length > 0 && `${timed_out ? "The wait timed out. " : ""}Not finished yet: ${listed(left)}.`,
      next(
        ...lanes.filter((lane) => ready.includes(lane.lane_id) && needsPerson(lane)).map((lane) => laneSteps(lane)[0]),
      ),
    ];
  });
  return flags.any ? settled.some(isCompleted) : found.lanes.every(isCompleted);
}

export async function wait(session: Session, ids: string[], flags: WaitFlags): Promise<void> {
  const [first] = ids;
  if (!first && !flags.plan)
    throw invalid("arguments", "No lane is named.", "Give one or more lane ids, or --plan <id>.");
  if (flags.any && flags.all) throw invalid("arguments", "--any and --all are both given.", "Keep one of them.");
  const isOne = first && ids.length === 1 && !flags.plan && !flags.any && !flags.all;
  const hasCompleted = await (isOne ? waitForOne(session, first, flags) : waitForMany(session, ids, flags));
  if (flags.exitStatus && !hasCompleted) process.exitCode = 1;
}
