/** Who may claim paths and who may run: pure rules over facts that the store reads in one statement. */

import { firstOverlap } from "./claims.ts";
import { conflict, type Refusal } from "./errors.ts";
import { cycleThrough, dependsOn, type Graph, type Node, withDependencies } from "./graph.ts";
import { parseRevisionId } from "./ids.ts";
import type { Gate, GateReason } from "./lane.ts";
import { type Berth, type Place, type Room, slotText } from "./room.ts";
import { dollars } from "./text.ts";
import { isUnfinished, type LaneStatus } from "./vocabulary.ts";
import type { Work } from "./workspace.ts";

export interface Claim extends Node {
  owned_paths: readonly string[];
  /** It is a rival all the same, since it wrote these paths while a lane with an open claim was at work. */
  has_completed?: boolean;
}

export interface Applicant extends Claim {
  common_dir: string;
  arrival: string;
  plan_revision_id: string | null;
  agent: string;
  budget_waived: boolean;
  /** Absent for a lane that has always been on the hub's machine. */
  host?: string;
  /** For a lane with a host: the agent that its checker needs. */
  checker?: string;
}

export interface KnownLane extends Node {
  status: LaneStatus;
  common_dir: string;
  work: Work;
}

/** A plan's hold on ids and paths while it makes or swaps its lanes. */
export interface Reservation {
  plan_id: string;
  revision_id: string;
  common_dir: string;
  claims: Claim[];
}

export interface Facts {
  /** Unfinished lanes of the same repository whose claims might overlap the applicant's. */
  rivals: (Claim & { arrival: string; is_running: boolean })[];
  /** The applicant's and the rivals' dependencies, however remote. */
  graph: Graph<KnownLane>;
  reservations: Reservation[];
  plan: { revision: number; approved: boolean; budget_usd: number | null; spent_usd: number } | null;
  /** Slots that other lanes hold, or will take first because they came earlier. */
  slotsTaken: number;
  /** When the agent's usage limit lifts, in epoch milliseconds. */
  heldUntil: number | null;
  /** Stands in for the two above, once there is a choice of machines. */
  room?: Room;
}

export interface GateContext {
  activeLimit: number;
  now: number;
  /** Why the hub starts nothing just now, if so. */
  paused: string | null;
  /** The hub's own machine, then every host. */
  berths?: readonly Berth[];
}

export interface Admission extends Gate {
  /** What must change for the answer to change. Empty when only a slot is missing. */
  waits_on: string[];
  /** When to ask again unprompted, in epoch milliseconds. */
  retry_at: number | null;
  /** For an open gate: the work to start from, and what the plan may still spend. */
  dependencies: Work[];
  plan_left_usd: number | null;
  place?: Place;
}

const STANDINGS = ["missing", "unfinished", "completed", "ended"] as const;
type Standing = (typeof STANDINGS)[number];

function standingOf(status: LaneStatus | undefined): Standing {
  if (!status) return "missing";
  return isUnfinished(status) ? "unfinished" : status === "completed" ? "completed" : "ended";
}

export const HUB_SUBJECT = "hub/";
export const planSubject = (planId: string): string => `plan/${planId}`;
export const claimSubject = (laneId: string): string => `claim/${laneId}`;
const laneSubject = (laneId: string, standing: Standing): string => `${standing}/${laneId}`;

/** What lanes were waiting on, if they last saw this lane in another standing. */
export function outdatedSubjects(laneId: string, status: LaneStatus | undefined): string[] {
  return STANDINGS.filter((standing) => standing !== standingOf(status)).map((old) => laneSubject(laneId, old));
}

/** Two lanes may share a path only if one depends on the other, since then they never work on it at once. */
export function pathConflict(lane: Claim, others: readonly Claim[], graph: Graph<Node>): Refusal | null {
  for (const other of others) {
    const overlap = other.lane_id !== lane.lane_id && firstOverlap(lane.owned_paths, other.owned_paths);
    if (!overlap || dependsOn(graph, lane, other.lane_id) || dependsOn(graph, other, lane.lane_id)) continue;
    return {
      code: "path_conflict",
      field: "owned_paths",
      conflicting_lane_id: other.lane_id,
      error: `${overlap[0]} of lane ${lane.lane_id} overlaps ${overlap[1]}, which lane ${other.lane_id} ${other.has_completed ? "held meanwhile" : "holds"}.`,
      hint: `Narrow the paths, make the lane depend on ${other.lane_id}, or wait until ${other.lane_id} is finished.`,
    };
  }
  return null;
}

export function dependencyCycle(lane: Node, graph: Graph<Node>): Refusal | null {
  const cycle = cycleThrough(graph, lane);
  if (!cycle) return null;
  const error = `Lane ${lane.lane_id} would depend on itself: ${cycle.join(" → ")}.`;
  return { code: "dependency_cycle", field: "depends_on", error, hint: "Remove one of these dependencies." };
}

export function claimRefusal(lane: Applicant, { rivals, graph, reservations }: Facts): Refusal | null {
  const reserved = reservations.find(({ claims }) => claims.some(({ lane_id }) => lane_id === lane.lane_id));
  // The plan has checked its graph as a whole. Lane by lane it may clash with the claims that it replaces.
  if (reserved?.revision_id === lane.plan_revision_id) return null;
  if (reserved) {
    return conflict(`Lane ${lane.lane_id} is being declared by ${reserved.revision_id}.`, "Try again in a moment.");
  }
  const foreign = lane.depends_on.find((id) => (graph.get(id)?.common_dir ?? lane.common_dir) !== lane.common_dir);
  if (foreign) {
    const error = `depends_on names lane ${foreign}, which is in another repository.`;
    return { code: "invalid_request", field: "depends_on", error, hint: "Depend only on lanes of one repository." };
  }
  const held = reservations.filter(({ common_dir }) => common_dir === lane.common_dir).flatMap(({ claims }) => claims);
  return dependencyCycle(lane, graph) ?? pathConflict(lane, [...rivals, ...held], graph);
}

type Obstacle = GateReason & { subject?: string };

function dependencyObstacles(lane: Applicant, graph: Facts["graph"]): Obstacle[] {
  const obstacles: Obstacle[] = [];
  // Only the nearest are named: a dependency that is itself waiting gives its own reasons.
  const ids = new Set(lane.depends_on);
  for (const id of ids) {
    const found = graph.get(id);
    const known = found?.common_dir === lane.common_dir ? found : undefined;
    const standing = standingOf(known?.status);
    const subject = laneSubject(id, standingOf(found?.status));
    if (standing === "completed") for (const next of known?.depends_on ?? []) ids.add(next);
    else if (standing === "unfinished") {
      obstacles.push({
        cause: "dependency_unfinished",
        text: `It waits for lane ${id}.`,
        needs_person: false,
        subject,
      });
    } else if (standing === "missing") {
      const text = `It depends on lane ${id}, which does not exist in this repository: create that, or cancel this one.`;
      obstacles.push({ cause: "dependency_missing", text, needs_person: true, subject });
    } else {
      const fate = known?.status === "failed" ? "failed" : "was cancelled";
      const text = `It depends on lane ${id}, which ${fate}: retry that, or cancel this one.`;
      obstacles.push({ cause: "dependency_failed", text, needs_person: true, subject });
    }
  }
  return obstacles;
}

export function supersededText(revisionId: string, newest: number): string {
  return `Its revision ${revisionId} was replaced by revision ${newest}: rebind the lane to that, or cancel it.`;
}

function planObstacles(lane: Applicant, plan: Facts["plan"]): Obstacle[] {
  const bound = lane.plan_revision_id ? parseRevisionId(lane.plan_revision_id) : null;
  if (!bound || !lane.plan_revision_id) return [];
  const obstacle = (cause: GateReason["cause"], text: string): Obstacle[] => [
    { cause, text, needs_person: true, subject: planSubject(bound.plan_id) },
  ];
  if (plan && plan.revision > bound.revision) {
    return obstacle("plan_superseded", supersededText(lane.plan_revision_id, plan.revision));
  }
  if (!plan?.approved || plan.revision < bound.revision) {
    return obstacle(
      "plan_unapproved",
      `Revision ${bound.revision} of plan ${bound.plan_id} awaits a person's approval.`,
    );
  }
  if (plan.budget_usd === null || plan.spent_usd < plan.budget_usd || lane.budget_waived) return [];
  const spent = `${dollars(plan.spent_usd)} of its ${dollars(plan.budget_usd)} budget`;
  return obstacle("plan_budget", `Plan ${bound.plan_id} has spent ${spent}.`);
}

export function gateOf(reasons: GateReason[], open: string): Gate {
  const allowed = reasons.length === 0;
  const text = reasons.slice(0, 5).map((reason) => reason.text);
  return { allowed, reason: allowed ? open : text.join(" "), reasons };
}

export function conflictReason({ error }: Refusal): GateReason {
  return { cause: "path_conflict", text: error, needs_person: false };
}

export function decideGate(lane: Applicant, facts: Facts, { activeLimit, now, paused }: GateContext): Admission {
  const obstacles = [...planObstacles(lane, facts.plan), ...dependencyObstacles(lane, facts.graph)];
  // Claims are checked when they are made, but dropping a dependency can leave two of them overlapping.
  const ahead = facts.rivals.filter(({ arrival, is_running }) => is_running || arrival < lane.arrival);
  const clash = pathConflict(lane, ahead, facts.graph);
  if (clash) obstacles.push({ ...conflictReason(clash), subject: claimSubject(clash.conflicting_lane_id ?? "") });
  const { room } = facts;
  const { heldUntil } = room ?? facts;
  const retry_at = heldUntil !== null && heldUntil > now ? heldUntil : null;
  if (retry_at) {
    const text = `The usage limit of ${lane.agent} is reached; the lane goes on at ${new Date(retry_at).toISOString()}.`;
    obstacles.push({ cause: "usage_limit", text, needs_person: false, subject: HUB_SUBJECT });
  }
  if (paused) obstacles.push({ cause: "hub_paused", text: paused, needs_person: false, subject: HUB_SUBJECT });
  if (room?.obstacle)
    obstacles.push({ ...room.obstacle, ...(room.obstacle.cause === "host_away" && { subject: HUB_SUBJECT }) });
  if (!room && facts.slotsTaken >= activeLimit) {
    obstacles.push({ cause: "active_limit", text: slotText(activeLimit), needs_person: false });
  }

  const gate = gateOf(
    obstacles.map(({ subject: _, ...reason }) => reason),
    "Nothing holds it back.",
  );
  const budget = lane.budget_waived ? null : (facts.plan?.budget_usd ?? null);
  return {
    ...gate,
    waits_on: obstacles.flatMap(({ subject }) => subject ?? []),
    retry_at,
    place: gate.allowed ? room?.place : undefined,
    dependencies: gate.allowed ? withDependencies(facts.graph, lane.depends_on).map(({ work }) => work) : [],
    plan_left_usd: budget === null ? null : budget - (facts.plan?.spent_usd ?? 0),
  };
}
