/** The activities, as workflows see them. Every one is safe to run twice. */

import type { Admission, Applicant } from "../domain/admission.ts";
import type { AgentSession } from "../domain/agent-run.ts";
import type { CandidateState, Readiness } from "../domain/candidate-state.ts";
import type { CardState } from "../domain/card-state.ts";
import type { Refusal } from "../domain/errors.ts";
import type { ChecksReport } from "../domain/evidence.ts";
import type { Assignment } from "../domain/grading.ts";
import type { HostState } from "../domain/host.ts";
import type { HostAnswer } from "../domain/host-orders.ts";
import type { LaneSpec } from "../domain/lane.ts";
import type { Grading, Loss, Preparation, Removal, Turn, Verification } from "../domain/lane-events.ts";
import type { LaneState } from "../domain/lane-state.ts";
import type { CardOrder, Choice, LoopSettings, LoopState, Progress } from "../domain/loop-state.ts";
import type { Spoken } from "../domain/messages.ts";
import type { Finding, Layer, PlanChanges } from "../domain/plan.ts";
import type { Declaration, PlanState, RevisionContent } from "../domain/plan-state.ts";
import type { Story } from "../domain/prompt.ts";
import type { Rejection } from "../domain/reading.ts";
import type { Reply } from "../domain/requests.ts";
import type { Usage } from "../domain/usage.ts";
import type { Checkout, Commit, MergeConflict, Score, Work, Workspace } from "../domain/workspace.ts";

export interface Claimed {
  loss: Loss | null;
  existed: boolean;
}

/** Quick work on Postgres, run as local activities in the hub. */
export interface Bookkeeping {
  /** For a lane's first state. It has `existed` already if its workflow was reset to the start. */
  claimLane(state: LaneState): Promise<Claimed>;
  /** A state that `asksForPaths` is not written while the rows that it must be checked against are being rebuilt. */
  saveLane(state: LaneState, asksForPaths: boolean): Promise<Loss | "not_yet" | null>;
  admitLane(lane: Applicant, key: string): Promise<Admission>;
  deleteLane(key: string, laneId: string): Promise<void>;
  savePlan(state: PlanState): Promise<void>;
  saveRevision(revision: RevisionContent): Promise<void>;
  reserveGraph(planId: string, revisionId: string, declaration: Declaration): Promise<Reply<{ changes: PlanChanges }>>;
  releaseGraph(planId: string): Promise<void>;
  saveCandidate(state: CandidateState): Promise<void>;
  /** Null while Postgres is being rebuilt. */
  readiness(revisionId: string): Promise<Readiness | null>;
  rejectedFindings(revisionId: string): Promise<Rejection[]>;
}

export interface BoardBookkeeping {
  saveCard(state: CardState): Promise<void>;
  saveLoop(state: LoopState): Promise<void>;
  /** The first cards that a loop could start. Null while Postgres is being rebuilt. */
  chooseCards(settings: LoopSettings, except: string[], count: number): Promise<Choice[] | null>;
  lanesThatWentOn(lanes: { lane_id: string; as_of: string }[]): Promise<string[]>;
}

export interface DrainActivities {
  /** Opens the card's lane and waits until it is settled, or the round closes. Null if the card is not this loop's. */
  workCard(order: CardOrder): Promise<Progress | null>;
  scheduleLoop(loopId: string, everyMs: number, expiresAt: string): Promise<void>;
  unscheduleLoop(loopId: string): Promise<void>;
}

/** The hub's dealings with other machines, run as local activities. Those that vet fail if a host's word is untrue. */
export interface Liaison {
  saveHost(state: HostState): Promise<void>;
  isHeard(host: string): Promise<boolean>;
  /** False if its key has been withdrawn. */
  vetAnswer(host: string, activity: string, answer: HostAnswer): Promise<boolean>;
  combineFor(
    checkout: Checkout,
    dependencies: Work[],
  ): Promise<{ conflict: MergeConflict } | { conflict: null; result: Commit }>;
  vetPosition(checkout: Checkout, claimed: Pick<Checkout, "start" | "snapshot">, combined: Commit): Promise<void>;
  vetTurn(step: Step, snapshot: Commit, story: ClaimedBy): Promise<{ score: Score; has_checks: boolean }>;
}

export type ClaimedBy = Pick<Story, "open_claim" | "owned_paths">;

export interface GraphOrder {
  revision_id: string;
  /** Makes the keys and request ids of one application the same on every try. */
  nonce: string;
  created_at: string;
  declaration: Declaration;
  changes: PlanChanges;
}

/** A plan's dealings with its lanes, which take as long as there are lanes. */
export interface PlanActivities {
  announceRevision(planId: string, revision: number): Promise<void>;
  applyGraph(order: GraphOrder): Promise<Refusal | null>;
}

/** One stretch of work in a worktree. */
export interface Step {
  checkout: Checkout;
  manifest_at: string;
  /** Names this step, for its jobs and for `stopStep`. */
  turn: string;
}

export type AgentOptions = Pick<LaneSpec, "agent" | "model" | "lane_type">;

interface RunBounds {
  last_run_id: string | null;
  timeout_ms: number | null;
  budget_usd: number | null;
}

export interface RunOrder extends AgentOptions, RunBounds, Pick<LaneSpec, "effort" | "result_schema"> {
  story: Story;
  session: AgentSession | null;
}

export interface CheckerOrder extends RunBounds, Pick<LaneSpec, "agent" | "model"> {
  assignment: Assignment;
  checks: ChecksReport | null;
}

export interface TeardownOrder {
  checkout: Checkout;
  base_ref: string;
  earlier?: Work["earlier"];
  /** The commit as which its present work was landed, perhaps with a reviewer's changes. */
  landed_as?: string;
  discard: boolean;
  dry_run: boolean;
}

export interface Reading {
  layer: Layer;
  observations: Omit<Finding, "id" | "plan_id" | "plan_revision_id" | "state" | "note" | "channel">[];
  usage: Usage;
}

/**
 * A round trip through a task queue costs more than most worktrees take to make or set up, so the hub first tries them
 * as local activities. Null means "not yet": the work goes on, and the ordinary activity waits for it or redoes it.
 */
export interface Shortcuts {
  openAtOnce(checkout: Checkout): Promise<true | null>;
  prepareAtOnce(step: Step, dependencies: Work[]): Promise<Preparation | null>;
}

/** What the gate said and, if it let the lane through, how the set-up that it began under `turn` has ended. */
export interface Entry {
  admission: Admission;
  turn: string;
  preparation: Preparation | null;
}

export interface Arrivals {
  /** Claims, and goes on as far as it can at once. Without an `entry`, the worktree is still to be made. */
  arrive(state: LaneState, turn: string): Promise<Claimed & { entry: Entry | null }>;
}

/** What touches a worktree, and so runs on the machine that holds it. */
export interface HostActivities {
  openWorktree(checkout: Checkout): Promise<void>;
  /** With `dependencies`, it first moves the worktree onto their work. */
  prepareWorktree(step: Step, dependencies: Work[] | null): Promise<Preparation>;
  runAgent(step: Step, order: RunOrder): Promise<Turn>;
  runChecks(step: Step): Promise<Verification>;
  runChecker(step: Step, order: CheckerOrder): Promise<Grading>;
  /** Whether the step's agent takes them within its turn. */
  offerMessages(step: Step, messages: Spoken[]): Promise<boolean>;
  /** For an archived lane: ends its processes and frees its ports. */
  restWorktree(checkout: Checkout): Promise<void>;
  /** Stops all that runs in the worktree, and keeps that step from starting anything more. */
  stopStep(workspace: Workspace, turn: string): Promise<void>;
  /** For a lane that holds no slot: stops whatever a run from before a reset left going, and snapshots its work. */
  stopStrays(checkout: Checkout): Promise<void>;
  /** Null while the repository, the disk, the sandbox or the agent's program is still not fit for use. */
  probeHost(checkout: Checkout, agent: AgentOptions): Promise<{ reopened: boolean } | null>;
  tearDown(order: TeardownOrder): Promise<Reply<Removal>>;
  /** Deletes a worktree whatever it holds, once a ref holds that too. */
  removeWorktree(checkout: Checkout): Promise<void>;
  deleteLogs(key: string): Promise<void>;
  /** `base` is a ref or a commit. */
  combineWork(
    repo: string,
    base: string,
    works: Work[],
    isCandidate: boolean,
  ): Promise<{ base: Commit } & ({ conflict: MergeConflict } | { conflict: null; result: Commit })>;
  cleanRun(step: Step): Promise<Layer>;
  readCandidate(step: Step, rejected: Rejection[]): Promise<Reading>;
}
