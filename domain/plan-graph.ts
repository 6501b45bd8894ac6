/** What applying a graph of lanes would change, or why it cannot be applied. */
import { type Claim, dependencyCycle, type KnownLane, pathConflict, type Reservation } from "./admission.ts";
import { conflict, invalid, type Refusal } from "./errors.ts";
import { graphOf, type Node, withDependencies } from "./graph.ts";
import { parseRevisionId } from "./ids.ts";
import type { LaneTask } from "./lane.ts";
import type { LaneState } from "./lane-state.ts";
import { isSameWork } from "./lane-transition.ts";
import type { PlanChanges } from "./plan.ts";
import type { Declaration } from "./plan-state.ts";
import { isUnfinished } from "./vocabulary.ts";
import { shortRef } from "./workspace.ts";

export interface GraphFacts {
  /** The plan's lanes, and any others that have an id of the graph's. */
  existing: { state: LaneState; stranded: boolean }[];
  /** Unfinished lanes of the repository whose claims might overlap the graph's. */
  rivals: Claim[];
  known: ReadonlyMap<string, KnownLane>;
  reservations: Reservation[];
}

export type GraphVerdict = { refusal: Refusal } | { refusal: null; changes: PlanChanges; claims: Claim[] };

const planOf = ({ spec }: LaneState): string | undefined => parseRevisionId(spec.plan_revision_id ?? "")?.plan_id;

export function carriesAll({ created, rebound, cancelled }: PlanChanges): boolean {
  return created.length + rebound.length + cancelled.length === 0;
}

export function taskRefusal(task: LaneTask, field = "owned_paths"): Refusal | null {
  const { lane_id, lane_type, owned_paths, open_claim } = task;
  if (lane_type === "read_review") {
    const option = (["checker", "plan_first", "open_claim"] as const).find((name) => task[name]);
    const error = `${option} is for a lane that writes, and lane ${lane_id} is a review.`;
    return option ? invalid(field.replace("owned_paths", option), error, `Remove ${option}.`).refusal : null;
  }
  if (open_claim && owned_paths.length > 0) {
    return invalid(field, `Lane ${lane_id} has both owned_paths and open_claim.`, "Remove one of them.").refusal;
  }
  if (open_claim || owned_paths.length > 0) return null;
  const hint =
    'Name the files, folders or globs that it may change, set open_claim, or set lane_type to "read_review".';
  return invalid(field, `${field} of lane ${lane_id} is empty.`, hint).refusal;
}

function identityRefusal(planId: string, { graph, origin }: Declaration, facts: GraphFacts): Refusal | null {
  const tasks = graphOf(graph.lanes);
  const twice = graph.lanes.find((task) => tasks.get(task.lane_id) !== task);
  if (twice) return invalid("lanes", `lanes lists ${twice.lane_id} twice.`, "Give each lane its own id.").refusal;
  for (const { state, stranded } of facts.existing) {
    const lane = `Lane ${state.spec.lane_id}`;
    const task = tasks.get(state.spec.lane_id);
    if (planOf(state) !== planId) return conflict(`${lane} already exists outside this plan.`, "Choose another id.");
    if (stranded) return conflict(`${lane} is stranded.`, "Run `laneward reset-stranded` first.");
    if (!task) continue;
    if (state.torn_down && (state.status !== "completed" || !isSameWork(state.spec, task))) {
      return conflict(
        `${lane} is torn down, so it cannot run again.`,
        "Give the lane a new id, or delete the old one.",
      );
    }
    if (state.origin.common_dir !== origin.common_dir || state.origin.base_ref !== origin.base_ref) {
      const where = `${shortRef(state.origin.base_ref)} of ${state.origin.repo}`;
      return conflict(
        `${lane} starts from ${where}, which a revision cannot change.`,
        "Use new lane ids, or a new plan.",
      );
    }
  }
  const reserved = facts.reservations.flatMap(({ claims }) => claims).find(({ lane_id }) => tasks.has(lane_id));
  return reserved
    ? conflict(`Lane ${reserved.lane_id} is being declared by another plan.`, "Choose another id.")
    : null;
}

const SETTINGS: (keyof LaneTask)[] = [
  "model",
  "agent",
  "effort",
  "result_schema",
  "timeout_ms",
  "budget_usd",
  "fix_rounds",
  "fix_timeout_ms",
  "checker",
  "plan_first",
  "groups",
  "host",
];

function hasSameSettings(a: LaneTask, b: LaneTask): boolean {
  return SETTINGS.every((key) => JSON.stringify(a[key]) === JSON.stringify(b[key]));
}

/** Another model or budget is no reason to redo completed work, but it is one to try a failed lane again. */
function fateOf(state: LaneState | undefined, task: LaneTask): Exclude<keyof PlanChanges, "cancelled"> {
  if (!state) return "created";
  if (state.status === "cancelled" || !isSameWork(state.spec, task)) return "rebound";
  return state.status === "completed" || hasSameSettings(state.spec, task) ? "carried" : "rebound";
}

/** Whether one of two lanes depends on the other. Each lane's dependencies are walked once, not once for each pair. */
function kinship(graph: ReadonlyMap<string, Node>): (a: Node, b: Node) => boolean {
  const ancestries = new Map<Node, Set<string>>();
  function ancestry(lane: Node): Set<string> {
    const found =
      ancestries.get(lane) ?? new Set(withDependencies(graph, lane.depends_on).map(({ lane_id }) => lane_id));
    ancestries.set(lane, found);
    return found;
  }
  return (a, b) => ancestry(a).has(b.lane_id) || ancestry(b).has(a.lane_id);
}

export function judgeGraph(planId: string, declaration: Declaration, facts: GraphFacts): GraphVerdict {
  const { lanes } = declaration.graph;
  const { common_dir } = declaration.origin;
  const identity = identityRefusal(planId, declaration, facts);
  if (identity) return { refusal: identity };

  const states = new Map(facts.existing.map(({ state }) => [state.spec.lane_id, state]));
  const tasks = graphOf(lanes);
  const changes: PlanChanges = { created: [], rebound: [], carried: [], cancelled: [] };
  const claims: Claim[] = [];
  for (const task of lanes) {
    const { lane_id, depends_on, owned_paths } = task;
    const state = states.get(lane_id);
    const fate = fateOf(state, task);
    changes[fate].push(lane_id);
    const staysFinished = state && fate === "carried" && !isUnfinished(state.status);
    claims.push({ lane_id, depends_on, owned_paths: staysFinished ? [] : owned_paths });
  }
  for (const [id, state] of states) {
    if (!tasks.has(id) && !state.torn_down && state.status !== "cancelled") changes.cancelled.push(id);
  }

  function isUsable(id: string): boolean {
    if (tasks.has(id)) return true;
    const dropped = states.get(id);
    const canComplete = !dropped || (dropped.torn_down && dropped.status === "completed");
    return canComplete && facts.known.get(id)?.common_dir === common_dir;
  }

  const graph = new Map<string, Node>([...facts.known, ...tasks]);
  const areKin = kinship(graph);
  const outsiders = [
    ...facts.rivals.filter(({ lane_id }) => !states.has(lane_id)),
    ...facts.reservations.flatMap((held) => (held.common_dir === common_dir ? held.claims : [])),
  ];
  for (const [index, task] of lanes.entries()) {
    const claim = claims[index] as Claim;
    const lacking = task.depends_on.find((id) => !isUsable(id));
    const field = `lanes[${index}].depends_on`;
    const error = `${field} names ${lacking}, which is neither in this graph nor another lane of this repository.`;
    const rivals = [...claims.slice(0, index), ...outsiders].filter((other) => !areKin(claim, other));
    const refusal =
      taskRefusal(task, `lanes[${index}].owned_paths`) ??
      (lacking ? invalid(field, error, "Add that lane, or correct the name.").refusal : null) ??
      (areKin(claim, claim) ? dependencyCycle(task, graph) : null) ??
      pathConflict(claim, rivals, graph);
    if (refusal) return { refusal };
  }
  return { refusal: null, changes, claims };
}
