import type { Applicant } from "./admission.ts";
import type { AgentSession } from "./agent-run.ts";
import type { Evidence } from "./evidence.ts";
import { laneBranch, laneWorkflowId, parseRevisionId } from "./ids.ts";
import type { Decision, Lane, LaneSpec, LaneTask, Question } from "./lane.ts";
import type { Message } from "./messages.ts";
import type { Report } from "./peers.ts";
import { firstPlacement, hostOf, type Placement } from "./placement.ts";
import { asChecker } from "./room.ts";
import { firstLine } from "./text.ts";
import { NO_USAGE, type Usage } from "./usage.ts";
import { isUnfinished, type LaneStatus } from "./vocabulary.ts";
import { type Checkout, type Commit, type Origin, shortRef, type Work } from "./workspace.ts";

/** All that a lane's workflow needs in order to begin. */
export interface LaneOpening {
  /** Never repeats, even when the lane's id is used again. */
  key: string;
  /** Of the request as it was made, so that a repeat of it can be told from another lane with the same id. */
  fingerprint: string;
  spec: LaneSpec;
  agent: string;
  origin: Origin;
  created_at: string;
}

/** Everything that is true of a lane. Its workflow holds it, and its row is a copy. */
export interface LaneState extends LaneOpening {
  /** Rises with each change, and across a reset too, because it follows the clock. */
  version: number;
  status: LaneStatus;
  reason: string;
  /** What it does next, once it may. */
  step: "open" | "prepare" | "run" | "claim" | "verify" | "grade";
  blocked: boolean;
  torn_down: boolean;
  start: Commit;
  snapshot: Commit | null;
  /** The dependencies' snapshots that `start` was made from. */
  built_on: string[];
  port: number | null;
  question: Question | null;
  decisions: Decision[];
  /** Oldest first. The oldest go when there is too much. */
  evidence: Evidence[];
  /** What the agent must hear about its last run. */
  news: string | null;
  final_message: string | null;
  session: AgentSession | null;
  last_run_id: string | null;
  run_count: number;
  attempt_count: number;
  fix_rounds_used: number;
  /** The tree that the checks last failed on. */
  failing_tree: string | null;
  /** Interruptions, usage limits and faults since the last run that ended by itself. */
  setbacks: number;
  /** Times that its worktree changed between a run and its checks. */
  disturbances: number;
  usage: Usage;
  /** The cost at which it parks. Each answer to that question raises it. */
  budget_usd: number | null;
  budget_waived: boolean;
  /** When the usage limit that its agent hit lifts, in epoch milliseconds. */
  held_until: number | null;
  superseded_by: number | null;
  started_at: string | null;
  finished_at: string | null;
  updated_at: string;
  /** When its first fix round in a row began, in epoch milliseconds. */
  fixing_since: number | null;
  /** It may not write until its approach has been answered. */
  proposing: boolean;
  /** With an open claim: what it claimed when it was last scored. */
  taken: string[];
  /** With an open claim: since when other lanes' claims count against it, in epoch milliseconds. */
  open_since: number | null;
  /** With an open claim: the lanes that a person has been told it collides with. */
  excused: string[];
  /** Oldest first. The oldest that were heard go when there is too much. */
  messages: Message[];
  /** Messages from peers since the last word from a person. */
  chatter: number;
  /** What it has sent to its parent, oldest first. */
  reports: Report[];
  /** It has gone on after completing, so other lanes may be built on work that it has left behind. */
  reopened: boolean;
  earlier: NonNullable<Work["earlier"]>;
  /** Dependencies that went on since its gate last opened, each with its snapshot if it has completed again. */
  moved_on: [lane_id: string, snapshot: string | null][];
  landed: { commit: string; snapshot: Commit; at: number } | null;
  archived: boolean;
  keep: boolean;
  placement?: Placement;
}

/** What a state that an earlier release stored does not have. */
const LATER_FIELDS = {
  fixing_since: null,
  proposing: false,
  taken: [],
  open_since: null,
  excused: [],
  messages: [],
  chatter: 0,
  reports: [],
  reopened: false,
  earlier: [],
  moved_on: [],
  landed: null,
  archived: false,
  keep: false,
} satisfies Partial<LaneState>;

export const upgraded = (stored: LaneState): LaneState => ({ ...LATER_FIELDS, ...stored });

export function initialState(opening: LaneOpening): LaneState {
  return {
    ...LATER_FIELDS,
    ...opening,
    ...firstPlacement(opening.spec.host),
    proposing: opening.spec.plan_first ?? false,
    keep: opening.spec.keep ?? false,
    version: 0,
    status: "pending",
    reason: "Its worktree is being made.",
    step: "open",
    blocked: false,
    torn_down: false,
    start: opening.origin.base,
    snapshot: null,
    built_on: [],
    port: null,
    question: null,
    decisions: [],
    evidence: [],
    news: null,
    final_message: null,
    session: null,
    last_run_id: null,
    run_count: 0,
    attempt_count: 0,
    fix_rounds_used: 0,
    failing_tree: null,
    setbacks: 0,
    disturbances: 0,
    usage: NO_USAGE,
    budget_usd: opening.spec.budget_usd ?? null,
    budget_waived: false,
    held_until: null,
    superseded_by: null,
    started_at: null,
    finished_at: null,
    updated_at: opening.created_at,
  };
}

/** Versions count thousandths of a millisecond, which leaves room for many changes in one instant. */
export const VERSIONS_PER_MS = 1000;

export function nextVersion(version: number, now: number): number {
  return Math.max(version + 1, now * VERSIONS_PER_MS);
}

export const isAtGate = (state: LaneState): boolean => state.status === "pending" && state.step !== "open";

export const claimOf = ({ spec, taken }: LaneState): string[] => (spec.open_claim ? taken : spec.owned_paths);

export function isStale({ built_on, moved_on }: LaneState): boolean {
  return built_on.length > 0 && moved_on.some(([, snapshot]) => snapshot === null || !built_on.includes(snapshot));
}

/** It has an open claim, and is at the first step after the run whose changes it asks for. */
export function isClaiming({ status, step, taken }: LaneState): boolean {
  return status === "running" && (step === "claim" || (step === "verify" && taken.length > 0));
}

/** Its landing, unless it has gone on since. */
export function landingOf({ status, snapshot, landed }: LaneState): LaneState["landed"] {
  return status === "completed" && landed?.snapshot.tree === snapshot?.tree ? landed : null;
}

/** The agent that grades a task's work: by default the same as does it. */
export function checkerOf({ checker, agent, model }: LaneTask): Pick<LaneTask, "agent" | "model"> | null {
  if (!checker) return null;
  return checker === true ? { agent, model } : { agent: checker.agent ?? agent, model: checker.model ?? model };
}

/** The agent that its next step runs, whose usage limit therefore holds it. */
export function nextAgent({ step, spec, agent }: LaneState): string {
  return (step === "grade" && checkerOf(spec)?.agent) || agent;
}

export function checkoutOf({ key, spec, origin, start, snapshot, placement, agent }: LaneState): Checkout {
  const { repo, common_dir, root, base } = origin;
  const name = spec.lane_id;
  const placed = placement && { placement: { ...placement, agent } };
  return {
    workspace: { key, name, repo, common_dir, path: `${root}/${name}`, branch: laneBranch(name), ...placed },
    base,
    start,
    snapshot,
  };
}

export function workOf({ spec, origin, start, snapshot, earlier }: LaneState): Work {
  const work = { lane_id: spec.lane_id, base_commit: origin.base.commit, start, snapshot: snapshot ?? start };
  return earlier.length > 0 ? { ...work, earlier } : work;
}

export function applicantOf(state: LaneState): Applicant {
  const { key, spec, origin, created_at, budget_waived } = state;
  return {
    lane_id: spec.lane_id,
    owned_paths: claimOf(state),
    depends_on: spec.depends_on,
    common_dir: origin.common_dir,
    arrival: `${created_at} ${key}`,
    plan_revision_id: spec.plan_revision_id ?? null,
    agent: nextAgent(state),
    budget_waived,
    host: state.placement?.host,
    checker: state.placement && spec.checker ? asChecker(checkerOf(spec)?.agent ?? state.agent) : undefined,
  };
}

/** The lane as clients read it. The API adds what only the running hub knows: `doing` and `history_url`. */
export function viewOf(state: LaneState): Lane {
  const { spec, origin } = state;
  const { workspace } = checkoutOf(state);
  const bound = spec.plan_revision_id ? parseRevisionId(spec.plan_revision_id) : null;
  return {
    lane_id: spec.lane_id,
    title: firstLine(spec.brief, 120),
    status: state.status,
    reason: state.reason,
    question: state.question,
    blocked: state.blocked && isUnfinished(state.status),
    stranded: false,
    torn_down: state.torn_down,
    doing: null,
    final_message: state.final_message,
    repo: origin.repo,
    worktree_path: state.placement ? (state.placement.path ?? "") : workspace.path,
    branch: workspace.branch,
    base: shortRef(origin.base_ref),
    start_commit: state.start.commit,
    snapshot: state.snapshot?.commit ?? null,
    lane_type: spec.lane_type,
    model: spec.model,
    agent: state.agent,
    owned_paths: claimOf(state),
    depends_on: spec.depends_on,
    attempt_count: state.attempt_count,
    run_count: state.run_count,
    plan_revision_id: spec.plan_revision_id ?? null,
    plan_id: bound?.plan_id ?? null,
    revision: bound?.revision ?? null,
    usage: state.usage,
    budget_usd: state.budget_usd,
    port: state.port,
    host: hostOf(state),
    workflow_id: laneWorkflowId(spec.lane_id),
    history_url: null,
    created_at: state.created_at,
    started_at: state.started_at,
    finished_at: state.finished_at,
    updated_at: state.updated_at,
    checked: state.status === "completed" && spec.lane_type === "write",
    stale: isStale(state),
    landed: landingOf(state)?.commit ?? null,
    archived: state.archived,
    keep: state.keep,
    open_claim: spec.open_claim ?? false,
    unread: state.messages.filter(({ heard_in }) => heard_in === null).length,
    told: state.reports.length,
    card_id: spec.card_id ?? null,
    groups: spec.groups ?? [],
    parent: spec.parent ?? null,
  };
}
