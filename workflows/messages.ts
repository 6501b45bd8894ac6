/** The names and shapes by which the hub talks to workflows. */
import { defineSearchAttributeKey } from "@temporalio/common";

export const WORKFLOW_TYPES = [
  "lane",
  "deletion",
  "plan",
  "revision",
  "candidate",
  "hostRecord",
  "card",
  "loop",
  "tick",
] as const;
export type WorkflowType = (typeof WORKFLOW_TYPES)[number];

/**
 * The codec ties a payload to its workflow; `type` ties it to its signal or update, and `request_id` to one use. So a
 * signed payload that is copied out of a history and sent again has no effect.
 */
export type Envelope<Message extends { type: string }> = Message & { request_id: string };

/** Answered by a lane once its worktree exists, or once it is refused. */
export const OPENED_UPDATE = "opened";
export const LANE_UPDATES = [
  "cancel",
  "retry",
  "rebind",
  "pause",
  "move",
  "send",
  "report",
  "archive",
  "keep",
  "landed",
  "teardown",
] as const;
export const LANE_SIGNALS = ["answer", "planRevised", "dependencyMoved", "sync"] as const;
export const PLAN_UPDATES = ["submit", "revise", "apply", "approve"] as const;
export const CARD_UPDATES = ["edit", "move", "delete"] as const;
export const LOOP_UPDATES = ["stop"] as const;
/** From a loop's schedule, which cannot sign. It can only bring the next round forward. */
export const TICK_SIGNAL = "tick";
export const CANDIDATE_UPDATES = ["build", "adjudicate", "teardown"] as const;

/** Tells a lane at the gate, or a candidate, to look again. It carries nothing, so anyone may send it. */
export const NUDGE_SIGNAL = "lookAgain";

export const HOLDING_QUERY = "holding";

export const SEARCH_ATTRIBUTES = {
  status: defineSearchAttributeKey("LanewardStatus", "KEYWORD"),
  repo: defineSearchAttributeKey("LanewardRepo", "KEYWORD"),
  plan: defineSearchAttributeKey("LanewardPlan", "KEYWORD"),
  /** The version of the workflow's row, by which a Postgres that is behind is noticed. */
  version: defineSearchAttributeKey("LanewardVersion", "INT"),
};

/** Temporal's web UI shows summaries and details as Markdown. This keeps a user's or an agent's words plain. */
export function asPlainText(text: string): string {
  return text.replace(/[\\`*_[\]<>!#|~]/g, "\\$&");
}
