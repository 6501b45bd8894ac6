import type { LaneSpec, LaneTask } from "./lane.ts";
import type { PlanGraph, PlanSummary, Revision } from "./plan.ts";
import type { Origin } from "./workspace.ts";

/** A plan as its workflow holds it. Each revision's content has a workflow of its own, so this stays small. */
export interface PlanState {
  plan_id: string;
  version: number;
  title: string;
  budget_usd: number | null;
  created_at: string;
  /** Oldest first, and never empty. */
  revisions: Revision[];
}

export interface RevisionContent {
  revision_id: string;
  version: number;
  content: unknown;
}

/** A graph that has been checked against its repository. */
export interface Declaration {
  graph: PlanGraph;
  origin: Origin;
  /** The name of each lane's agent, in the order of `graph.lanes`. */
  agents: string[];
}

export function newestRevision({ revisions }: PlanState): Revision {
  return revisions.at(-1) as Revision;
}

export function summaryOf(state: PlanState): PlanSummary {
  const { plan_id, title, budget_usd, created_at } = state;
  const { revision, revision_id, approved_at } = newestRevision(state);
  return { plan_id, title, revision, revision_id, approved: approved_at !== null, budget_usd, created_at };
}

/** A spec without where it is done and for whom. */
export function taskOf(spec: LaneSpec): LaneTask {
  const { repo: _, base: __, plan_revision_id: ___, card_id: ____, parent: _____, ...task } = spec;
  return task;
}
