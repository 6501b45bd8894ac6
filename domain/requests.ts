/** What is sent to a workflow, and what it answers. */

import type { CandidateState } from "./candidate-state.ts";
import type { CardState } from "./card-state.ts";
import type { Refusal } from "./errors.ts";
import type { HostInput } from "./host.ts";
import type { LaneOpening, LaneState } from "./lane-state.ts";
import type { LoopState } from "./loop-state.ts";
import type { Delivery } from "./messages.ts";
import type { Finding, PlanChanges, Revision } from "./plan.ts";
import type { Declaration, PlanState, RevisionContent } from "./plan-state.ts";
import type { Channel } from "./vocabulary.ts";

export type Reply<T = unknown> = { refusal: Refusal } | ({ refusal: null } & T);

export const ACCEPTED = { refusal: null } as const;

/**
 * A lane of a plan `parks` if its worktree cannot be made, since the plan needs all its lanes; any other is refused.
 * A history without `at_once` began with an activity for each of its first moves.
 */
export type LaneInput =
  | { kind: "lane"; opening: LaneOpening; parks: boolean; at_once?: true }
  | { kind: "continued_lane"; state: LaneState; seen: string[] };

export interface Receipt {
  delivery: Delivery;
}

export type OpenReply = Reply<Pick<LaneOpening, "key" | "fingerprint">>;

export interface DeletionInput {
  kind: "deletion";
  lane_id: string;
  key: string;
}

/** `state` is null for a new plan. It is set after continue-as-new, and when a stopped workflow is started again. */
export interface PlanInput {
  kind: "plan";
  plan_id: string;
  state: PlanState | null;
  seen: string[];
}

export type PlanRequest =
  | { type: "submit"; title: string; budget_usd: number | null; content: unknown }
  | { type: "revise"; content: unknown }
  | { type: "apply"; declaration: Declaration }
  | { type: "approve"; revision: number; approved_by: string; channel: Channel };

export type PlanReply = Reply<{ revision: Revision; changes: PlanChanges | null }>;

export interface RevisionInput {
  kind: "revision";
  revision: RevisionContent;
}

export interface CandidateInput {
  kind: "candidate";
  revision_id: string;
  state: CandidateState | null;
  seen: string[];
}

export type CandidateRequest =
  | { type: "build"; rebuild: boolean }
  | ({ type: "adjudicate"; finding_id: string } & Pick<Finding, "state" | "note" | "channel">)
  | { type: "teardown" };

/** What a workflow says of itself: to the `holding` query while it is open, and as its result once it has closed. */
export type Holding =
  | { kind: "refused" }
  | HostInput
  | { kind: "lane"; state: LaneState }
  | { kind: "deleted"; lane_id: string; key: string }
  | { kind: "card"; state: CardState }
  | { kind: "loop"; state: LoopState }
  | { kind: "plan"; state: PlanState }
  | { kind: "revision"; revision: RevisionContent }
  | { kind: "candidate"; state: CandidateState };
