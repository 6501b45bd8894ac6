import { standingOnCard } from "../domain/card-state.ts";
import { applicantOf, isAtGate, type LaneState, landingOf, viewOf, workOf } from "../domain/lane-state.ts";
import { needsPerson } from "../domain/settled.ts";
import { isUnfinished } from "../domain/vocabulary.ts";
import { storedKeys } from "./claim-keys.ts";

const COLUMNS = {
  lane_id: "text",
  key: "text",
  version: "bigint",
  arrival: "text",
  repo: "text",
  common_dir: "text",
  status: "text",
  plan_id: "text",
  plan_revision_id: "text",
  agent: "text",
  checker: "text",
  host: "text",
  placement_id: "bigint",
  owned_paths: "text[]",
  depends_on: "text[]",
  claim_keys: "text[]",
  slot: "text",
  held_until: "bigint",
  cost_usd: "double precision",
  run_count: "integer",
  card_id: "text",
  card_stage: "text",
  card_mark: "text",
  needs_person: "boolean",
  stranded: "boolean",
  torn_down: "boolean",
  work: "text",
  view: "text",
  state: "text",
  archived: "boolean",
  stale: "boolean",
  completed_at: "bigint",
  landed_at: "bigint",
  groups: "text[]",
  parent: "text",
  reports: "text",
} as const;
type Column = keyof typeof COLUMNS;

const NAMES = Object.keys(COLUMNS) as Column[];

/** A one-row table named `given`, filled by `rowValues`. */
export const GIVEN = `given AS (SELECT ${NAMES.map((name, index) => `$${index + 1}::${COLUMNS[name]} AS ${name}`)})`;
export const COLUMN_LIST = NAMES.join(", ");
export const NEXT_PARAMETER = `$${NAMES.length + 1}`;

/** Assignments from `source` to the row `lanes`. A lane that stays at the gate keeps what the gate last said of it. */
export function assignments(source: string): string {
  const stillBlocked = `${source}.slot = 'queued' AND lanes.slot = 'blocked'`;
  return [
    ...NAMES.filter((name) => name !== "slot" && name !== "lane_id").map((name) => `${name} = ${source}.${name}`),
    `slot = CASE WHEN ${stillBlocked} THEN 'blocked' ELSE ${source}.slot END`,
    `waits_on = CASE WHEN ${stillBlocked} THEN lanes.waits_on END`,
  ].join(", ");
}

export function rowValues(state: LaneState): unknown[] {
  const view = viewOf(state);
  const { arrival, common_dir, agent, checker = null } = applicantOf(state);
  const row: Record<Column, unknown> = {
    ...view,
    ...standingOnCard(state),
    key: state.key,
    placement_id: state.placement?.id ?? null,
    version: state.version,
    arrival,
    common_dir,
    agent,
    checker,
    claim_keys: isUnfinished(state.status) ? storedKeys(common_dir, view.owned_paths) : null,
    slot: state.status === "running" ? "held" : isAtGate(state) ? "queued" : null,
    held_until: state.held_until,
    cost_usd: state.usage.cost_usd ?? 0,
    needs_person: needsPerson(view),
    completed_at: view.checked ? Date.parse(view.finished_at ?? view.updated_at) : null,
    landed_at: state.keep || state.archived ? null : (landingOf(state)?.at ?? null),
    reports: view.told > 0 ? JSON.stringify(state.reports) : null,
    work: JSON.stringify(workOf(state)),
    view: JSON.stringify(view),
    state: JSON.stringify(state),
  };
  return NAMES.map((name) => row[name]);
}
