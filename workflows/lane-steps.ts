/** The work that a lane does in its worktree. Each function ends in the event that says how it went. */
import { condition } from "@temporalio/workflow";
import type { Step } from "../activities/types.ts";
import type { Admission } from "../domain/admission.ts";
import type { LaneEvent } from "../domain/lane-events.ts";
import { heardOf, unreadOf } from "../domain/lane-inbox.ts";
import { checkerOf, checkoutOf, type LaneState, nextAgent } from "../domain/lane-state.ts";
import { hostOf, LOCAL_HOST } from "../domain/placement.ts";
import { causeOf, host, shortcuts } from "./proxies.ts";

export type Grant = Pick<Admission, "dependencies" | "plan_left_usd">;

const OFFER_PATIENCE_MS = 5000;

const FAULT_OPENINGS = {
  open: "Its worktree could not be made",
  prepare: "Its environment could not be set up",
  run: "Its agent could not be run",
  claim: "Its paths could not be claimed",
  verify: "Its checks could not be run",
  grade: "Its checker could not be run",
} as const;

function allowance({ budget_usd, usage }: LaneState, { plan_left_usd }: Grant): number | null {
  const left = Math.min((budget_usd ?? Infinity) - (usage.cost_usd ?? 0), plan_left_usd ?? Infinity);
  return Number.isFinite(left) ? left : null;
}

export function stepOf(state: LaneState, turn: string): Step {
  return { checkout: checkoutOf(state), manifest_at: state.origin.manifest_at, turn };
}

async function perform(state: LaneState, grant: Grant, turn: string): Promise<LaneEvent> {
  const { spec, decisions, news, session, last_run_id, run_count } = state;
  const { brief, timeout_ms = null } = spec;
  const step = stepOf(state, turn);
  const bounds = { last_run_id, timeout_ms, budget_usd: allowance(state, grant) };
  const assignment = { brief, decisions, earlier_messages: heardOf(state) };
  switch (state.step) {
    case "open":
      if (!(await shortcuts.openAtOnce(step.checkout))) await host("Make the worktree").openWorktree(step.checkout);
      return { type: "opened" };
    case "prepare":
      return { type: "prepared", preparation: await host("Set up").prepareWorktree(step, grant.dependencies) };
    case "run": {
      const { owned_paths, open_claim, lane_type, agent, model, effort, result_schema } = spec;
      const now = { news, messages: unreadOf(state), proposing: state.proposing, has_run: run_count > 0 };
      const story = { ...assignment, ...now, lane_type, owned_paths, open_claim };
      const order = { ...bounds, agent, model, effort, result_schema, lane_type, story, session };
      return { type: "ran", turn: await host(`Run ${run_count + 1}: ${state.agent}`).runAgent(step, order) };
    }
    case "claim":
      // Saving the state, which comes before every step, has done it.
      return { type: "claimed" };
    case "verify":
      return { type: "verified", verification: await host(`Check run ${run_count}`).runChecks(step) };
    case "grade": {
      const checks = state.evidence.findLast((item) => item.kind === "checks") ?? null;
      const { agent, model } = checkerOf(spec) ?? spec;
      const grading = host(`Grade run ${run_count}: ${nextAgent(state)}`);
      return {
        type: "graded",
        grading: await grading.runChecker(step, { ...bounds, agent, model, assignment, checks }),
      };
    }
  }
}

/** Whether a running agent takes the unread messages within its turn. Those that it does not take wait for its next. */
export async function offerMessages(state: LaneState, turn: string): Promise<boolean> {
  let answer: boolean | undefined;
  const note = (isTaken: unknown): void => {
    answer = isTaken === true;
  };
  void host("Offer a message").offerMessages(stepOf(state, turn), unreadOf(state)).catch(causeOf).then(note);
  await condition(() => answer !== undefined, OFFER_PATIENCE_MS, { summary: "For the message to be taken" });
  return answer === true;
}

export async function stopStep(state: LaneState, turn: string): Promise<void> {
  // If this fails, the step still ends at its own time limit.
  await host("Stop").stopStep(checkoutOf(state).workspace, turn).catch(causeOf);
}

export async function takeStep(state: LaneState, grant: Grant, turn: string): Promise<LaneEvent> {
  try {
    return await perform(state, grant, turn);
  } catch (error) {
    const where = hostOf(state) === LOCAL_HOST ? "" : ` on host ${hostOf(state)}`;
    const cause = `${FAULT_OPENINGS[state.step]}${where}: ${causeOf(error)}`;
    // A parked lane has no slot, so nothing of it may go on running.
    if (state.step !== "open") await stopStep(state, turn);
    return { type: "fault", cause };
  }
}
