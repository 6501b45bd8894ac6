import type { Database } from "./database.ts";

/** The version of the latest change that Postgres has, or 0 if it has none. */
export async function latestVersion(database: Database): Promise<number> {
  const [row] = await database.query<{ version: string | null }>(
    `SELECT greatest((SELECT max(version) FROM laneward.lanes), (SELECT max(version) FROM laneward.plans),
       (SELECT max(version) FROM laneward.candidates), (SELECT max(version) FROM laneward.cards),
       (SELECT max(version) FROM laneward.loops)) AS version`,
  );
  return Number(row?.version ?? 0);
}

/** The versions of the rows that these workflows own, by workflow id. */
export async function rowVersions(database: Database): Promise<Map<string, number>> {
  const rows = await database.query<{ owner: string; version: string }>(
    `SELECT 'lane/' || lane_id AS owner, version FROM laneward.lanes
     UNION ALL SELECT 'host/' || name, version FROM laneward.hosts
     UNION ALL SELECT 'plan/' || plan_id, version FROM laneward.plans
     UNION ALL SELECT 'revision/' || revision_id, version FROM laneward.revisions
     UNION ALL SELECT 'candidate/' || revision_id, version FROM laneward.candidates
     UNION ALL SELECT 'card/' || card_id, version FROM laneward.cards
     UNION ALL SELECT 'loop/' || loop_id, version FROM laneward.loops`,
  );
  return new Map(rows.map(({ owner, version }) => [owner, Number(version)]));
}

/** The embedded server has no autovacuum. */
export async function vacuum(database: Database): Promise<void> {
  await database.script(
    "VACUUM (ANALYZE) laneward.lanes, laneward.admission, laneward.plans, laneward.candidates, laneward.cards, laneward.loops",
  );
}
