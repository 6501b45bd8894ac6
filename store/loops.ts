import type { LoopStatus } from "../domain/board-words.ts";
import type { LoopSummary } from "../domain/loop.ts";
import { type LoopState, loopSummary } from "../domain/loop-state.ts";
import type { Database } from "./database.ts";

async function read<T>(database: Database, text: "state" | "summary", rest: string, values: unknown[]): Promise<T[]> {
  const rows = await database.query<{ json: string }>(
    `SELECT ${text} AS json FROM laneward.loops WHERE ${rest}`,
    values,
  );
  return rows.map(({ json }) => JSON.parse(json) as T);
}

export async function findLoop(database: Database, loopId: string): Promise<LoopState | undefined> {
  return (await read<LoopState>(database, "state", "loop_id = $1", [loopId]))[0];
}

export async function findLoopSummary(database: Database, loopId: string): Promise<LoopSummary | undefined> {
  return (await read<LoopSummary>(database, "summary", "loop_id = $1", [loopId]))[0];
}

export function listLoops(
  database: Database,
  { repo, status, after, limit }: { repo?: string; status?: LoopStatus; after?: string; limit: number },
): Promise<LoopSummary[]> {
  return read(
    database,
    "summary",
    `($1::text IS NULL OR repo = $1) AND ($2::text IS NULL OR status = $2)
     AND ($3::text IS NULL OR arrival < (SELECT arrival FROM laneward.loops WHERE loop_id = $3))
     ORDER BY arrival DESC LIMIT $4`,
    [repo, status, after, limit],
  );
}

/** A newer row stays. */
export async function saveLoop(database: Database, state: LoopState): Promise<LoopSummary> {
  const summary = loopSummary(state);
  const { loop_id, created_at, repo, status } = summary;
  await database.query(
    `INSERT INTO laneward.loops (loop_id, version, arrival, repo, status, summary, state)
     VALUES ($1, $2, $3, $4, $5, $6, $7)
     ON CONFLICT (loop_id) DO UPDATE SET version = $2, status = $5, summary = $6, state = $7 WHERE loops.version <= $2`,
    [loop_id, state.version, `${created_at} ${loop_id}`, repo, status, JSON.stringify(summary), JSON.stringify(state)],
  );
  return summary;
}

/** Of these lanes, those whose row no longer has the `updated_at` that is given for it. */
export async function lanesThatWentOn(
  database: Database,
  lanes: { lane_id: string; as_of: string }[],
): Promise<string[]> {
  const rows = await database.query<{ lane_id: string }>(
    `SELECT lane_id FROM unnest($1::text[], $2::text[]) AS known (lane_id, as_of) JOIN laneward.lanes USING (lane_id)
     WHERE strpos(view, '"updated_at":"' || as_of || '"') = 0`,
    [lanes.map(({ lane_id }) => lane_id), lanes.map(({ as_of }) => as_of)],
  );
  return rows.map(({ lane_id }) => lane_id);
}
