import { invalid, type Refusal, Refused } from "../../domain/errors.ts";
import type { Lane, LaneTask } from "../../domain/lane.ts";
import type { PlanState } from "../../domain/plan-state.ts";
import { findLane, findLaneView, type StoredLane } from "../../store/lanes.ts";
import { findPlan } from "../../store/plans.ts";
import type { ApiDependencies, Call, Machine } from "../dependencies.ts";

export function notFound(what: string, hint: string): Refused {
  return new Refused({ code: "not_found", error: `There is no ${what}.`, hint });
}

const noLane = (laneId: string): Refused => notFound(`lane ${laneId}`, "List the lanes to see their ids.");

export async function requireLane(
  { database }: Pick<ApiDependencies, "database">,
  laneId: string,
): Promise<StoredLane> {
  const lane = await findLane(database, laneId);
  if (!lane) throw noLane(laneId);
  return lane;
}

export async function showLane(
  { database, feed }: Pick<ApiDependencies, "database" | "feed">,
  laneId: string,
): Promise<Lane> {
  const lane = await findLaneView(database, laneId);
  if (!lane) throw noLane(laneId);
  return feed.present(lane);
}

export async function requirePlan({ database }: ApiDependencies, planId: string): Promise<PlanState> {
  const plan = await findPlan(database, planId);
  if (!plan) throw notFound(`plan ${planId}`, "List the plans to see their ids.");
  return plan;
}

export function granted<R extends { refusal: Refusal | null }>(reply: R): Extract<R, { refusal: null }> {
  if (reply.refusal) throw new Refused(reply.refusal);
  return reply as Extract<R, { refusal: null }>;
}

/** Runs work with a signal that aborts when the call does, or after a time. */
export async function within<T>(call: Call, ms: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, ms);
  call.signal.addEventListener("abort", abort);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    call.signal.removeEventListener("abort", abort);
  }
}

/** A task as it is stored: a review claims nothing, and no secret that we know goes into a history. */
export function tidyTask<Task extends LaneTask>(machine: Machine, task: Task): Task {
  return {
    ...task,
    brief: machine.mask(task.brief),
    owned_paths: task.lane_type === "read_review" ? [] : [...new Set(task.owned_paths)],
    depends_on: [...new Set(task.depends_on)],
  };
}

/** A budget that nothing could enforce is refused, not ignored. */
export async function agentName(machine: Machine, task: LaneTask, planBudget: number | null): Promise<string> {
  const { name, reportsCost } = await machine.agentFor(task);
  if (reportsCost || (task.budget_usd ?? planBudget) === null) return name;
  const whose = task.checker ? "its agent or its checker" : `its agent (${name})`;
  const error = `budget_usd cannot be kept for lane ${task.lane_id}, because ${whose} reports no cost.`;
  throw invalid("budget_usd", error, "Remove the budget and bound it with timeout_ms, or choose another agent.");
}
