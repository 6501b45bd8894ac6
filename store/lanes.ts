import type { Lane } from "../domain/lane.ts";
import { type LaneState, upgraded } from "../domain/lane-state.ts";
import { LIMITS } from "../domain/limits.ts";
import { LANE_STATUSES, type LaneStatus } from "../domain/vocabulary.ts";
import type { Database } from "./database.ts";

export interface StoredLane {
  view: Lane;
  state: LaneState;
}

export interface LaneFilter {
  status?: LaneStatus;
  repo?: string;
  plan_id?: string;
  archived?: boolean;
  after?: string;
  limit: number;
}

async function stored(database: Database, where: string, values: unknown[]): Promise<StoredLane[]> {
  const rows = await database.query<{ view: string; state: string }>(
    `SELECT view, state FROM laneward.lanes WHERE ${where} ORDER BY arrival`,
    values,
  );
  return rows.map(({ view, state }) => ({
    view: JSON.parse(view) as Lane,
    state: upgraded(JSON.parse(state) as LaneState),
  }));
}

/** `item` is an expression that gives a row's JSON. They come as one value, since the embedded server is slow to send many rows. */
async function joined<Item>(database: Database, item: string, rest: string, values: unknown[]): Promise<Item[]> {
  const [row] = await database.query<{ items: string | null }>(
    `SELECT string_agg(item, ',') AS items FROM (SELECT ${item} AS item FROM laneward.lanes WHERE ${rest}) AS page`,
    values,
  );
  return JSON.parse(`[${row?.items ?? ""}]`) as Item[];
}

export const views = (database: Database, rest: string, values: unknown[]): Promise<Lane[]> =>
  joined(database, "view", rest, values);

export async function findLane(database: Database, laneId: string): Promise<StoredLane | undefined> {
  return (await stored(database, "lane_id = $1", [laneId]))[0];
}

export async function findLaneView(database: Database, laneId: string): Promise<Lane | undefined> {
  return (await views(database, "lane_id = $1", [laneId]))[0];
}

/** A plan's lanes, and any others with these ids. */
export function findPlanLanes(database: Database, planId: string, alsoIds: string[] = []): Promise<StoredLane[]> {
  return stored(database, "plan_id = $1 OR lane_id = ANY ($2)", [planId, alsoIds]);
}

/** It changes with every write of the row. The version tells apart transaction ids that a crash gave out twice. */
const STAMP = "xmin || '.' || version";

export async function findLaneViews(database: Database, ids: string[]): Promise<{ stamp: string; lane: Lane }[]> {
  const item = `'{"stamp":"' || ${STAMP} || '","lane":' || view || '}'`;
  return joined(database, item, "lane_id = ANY ($1)", [ids]);
}

export function listLaneStamps(
  database: Database,
  { limit, after, archived, ...equal }: LaneFilter,
): Promise<[laneId: string, stamp: string][]> {
  const values: unknown[] = [limit];
  const conditions = [archived ? "archived" : "NOT archived"];
  for (const column of ["status", "repo", "plan_id"] as const) {
    if (equal[column] !== undefined) conditions.push(`${column} = $${values.push(equal[column])}`);
  }
  if (after) conditions.push(`arrival < (SELECT arrival FROM laneward.lanes WHERE lane_id = $${values.push(after)})`);
  const item = `'["' || lane_id || '","' || ${STAMP} || '"]'`;
  return joined(database, item, `${conditions.join(" AND ")} ORDER BY arrival DESC LIMIT $1`, values);
}

export function listPlanLanes(database: Database, planId: string): Promise<Lane[]> {
  return views(database, "plan_id = $1 ORDER BY arrival", [planId]);
}

export function lanesNeedingPerson(database: Database): Promise<Lane[]> {
  return views(database, "needs_person ORDER BY arrival LIMIT $1", [LIMITS.pendingLanes]);
}

export async function countLanes(database: Database): Promise<{ lanes: Record<LaneStatus, number>; repos: string[] }> {
  const rows = await database.query<{ status: LaneStatus; repo: string; count: number }>(
    "SELECT status, repo, count(*)::integer AS count FROM laneward.lanes WHERE NOT archived GROUP BY status, repo",
  );
  const lanes = Object.fromEntries(LANE_STATUSES.map((status) => [status, 0])) as Record<LaneStatus, number>;
  for (const { status, count } of rows) lanes[status] += count;
  return { lanes, repos: [...new Set(rows.map(({ repo }) => repo))].sort() };
}

const SELECTIONS = {
  open: "NOT torn_down",
  moving: "slot IS NOT NULL",
  running: "slot = 'held'",
  stranded_and_holding: "stranded AND claim_keys IS NOT NULL",
} as const;

export async function laneIds(database: Database, selection: keyof typeof SELECTIONS): Promise<string[]> {
  const rows = await database.query<{ lane_id: string }>(
    `SELECT lane_id FROM laneward.lanes WHERE ${SELECTIONS[selection]} ORDER BY arrival`,
  );
  return rows.map(({ lane_id }) => lane_id);
}

/** The lanes that are built on this one, however remotely, and are not torn down. */
export async function liveDependants(database: Database, laneId: string): Promise<string[]> {
  const rows = await database.query<{ lane_id: string }>(
    `WITH RECURSIVE heirs (lane_id, torn_down) AS (
       SELECT $1::text, true
       UNION SELECT lanes.lane_id, lanes.torn_down FROM laneward.lanes, heirs
       WHERE depends_on <> '{}' AND depends_on @> ARRAY[heirs.lane_id]
     ) SELECT lane_id FROM heirs WHERE NOT torn_down`,
    [laneId],
  );
  return rows.map(({ lane_id }) => lane_id);
}

export async function lanesLandedBefore(database: Database, time: number): Promise<string[]> {
  const rows = await database.query<{ lane_id: string }>(
    "SELECT lane_id FROM laneward.lanes WHERE landed_at IS NOT NULL AND landed_at <= $1 AND NOT stranded",
    [time],
  );
  return rows.map(({ lane_id }) => lane_id);
}

/** The workspaces of lanes that were torn down between two versions. */
export async function keysTornDown(database: Database, after: number, before: number): Promise<string[]> {
  const rows = await database.query<{ key: string }>(
    "SELECT key FROM laneward.lanes WHERE torn_down AND version > $1 AND version <= $2",
    [after, before],
  );
  return rows.map(({ key }) => key);
}
