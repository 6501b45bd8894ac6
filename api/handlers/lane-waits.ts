import { setMaxListeners } from "node:events";
import { invalid } from "../../domain/errors.ts";
import type { Lane } from "../../domain/lane.ts";
import { isSettled, needsPerson } from "../../domain/settled.ts";
import { listPlanLanes } from "../../store/lanes.ts";
import type { ApiDependencies, Handlers } from "../dependencies.ts";
import { requirePlan, showLane, within } from "./common.ts";
import { readGate } from "./lane-gate.ts";

async function ifSettled(api: ApiDependencies, lane: Lane): Promise<Lane | undefined> {
  if (!isSettled(lane)) return undefined;
  if (lane.status !== "pending" || lane.stranded) return lane;
  // Just after an approval or a retry, the lane has yet to see that it is no longer blocked.
  return (await readGate(api, lane.lane_id)).reasons.some(({ needs_person }) => needs_person) ? lane : undefined;
}

export function untilSettled(api: ApiDependencies, laneId: string, signal: AbortSignal): Promise<Lane | undefined> {
  const look = async (changed?: Lane): Promise<Lane | undefined> =>
    ifSettled(api, changed ?? (await showLane(api, laneId)));
  return api.feed.until(`lane/${laneId}`, look, signal);
}

export function laneWaitHandlers(api: ApiDependencies): Handlers<"lane_wait" | "lanes_wait"> {
  /** The lanes that a revision dropped would end every wait for any. */
  async function lanesOfPlan(planId: string): Promise<string[]> {
    const { revisions } = await requirePlan(api, planId);
    const isDropped = ({ status, revision }: Lane): boolean => status === "cancelled" && revision !== revisions.length;
    return (await listPlanLanes(api.database, planId)).flatMap((lane) => (isDropped(lane) ? [] : lane.lane_id));
  }

  return {
    async lane_wait({ lane_id, timeout_ms }, call) {
      return (await within(call, timeout_ms, (signal) => untilSettled(api, lane_id, signal))) ?? showLane(api, lane_id);
    },

    async lanes_wait({ lane_ids = [], plan_id, until, timeout_ms }, call) {
      const ids = [...new Set([...lane_ids, ...(plan_id ? await lanesOfPlan(plan_id) : [])])];
      if (ids.length === 0) {
        const error = plan_id ? `Plan ${plan_id} has no lanes.` : "Neither lane_ids nor plan_id is given.";
        throw invalid("lane_ids", error, "Name the lanes to wait for, or a plan that has some.");
      }
      const endsIt = (lane: Lane): boolean => until === "any" || needsPerson(lane);

      return within(call, timeout_ms, async (deadline) => {
        for (;;) {
          const lanes = await Promise.all(ids.map((id) => showLane(api, id)));
          const settled = (await Promise.all(lanes.map((lane) => ifSettled(api, lane)))).filter((lane) => !!lane);
          const isOver = settled.length === lanes.length || settled.some(endsIt);
          const ready = settled.map(({ lane_id }) => lane_id);
          if (isOver || deadline.aborted) return { timed_out: !isOver, ready, lanes };

          // Read again afterwards, since a message can wake a lane that had finished.
          const enough = new AbortController();
          const stop = (): void => enough.abort();
          setMaxListeners(0, enough.signal);
          deadline.addEventListener("abort", stop);
          const waits = ids
            .filter((id) => !ready.includes(id))
            .map((id) => untilSettled(api, id, enough.signal).then((lane) => lane && endsIt(lane) && stop()));
          await Promise.all(waits).finally(stop);
          deadline.removeEventListener("abort", stop);
        }
      });
    },
  };
}
