import type { Lane } from "../domain/lane.ts";
import { LIMITS } from "../domain/limits.ts";
import type { Report } from "../domain/peers.ts";
import type { Database } from "./database.ts";
import { views } from "./lanes.ts";

export type AddressedReport = Report & { lane_id: string; parent: string | null };

/** The lanes in any of this one's groups or in its plan, newest first. */
export function lanesAround(database: Database, { groups, plan_id }: Lane): Promise<Lane[]> {
  const isNear = "((groups <> '{}' AND groups && $1) OR plan_id = $2) AND NOT torn_down AND NOT archived";
  return views(database, `${isNear} ORDER BY arrival DESC LIMIT $3`, [groups, plan_id, LIMITS.pageSize]);
}

/** What lanes have told their parents, newest first. Null if `after` names no such message. */
export async function listReports(
  database: Database,
  { parent, since, after, limit }: { parent?: string; since?: string; after?: string; limit: number },
): Promise<AddressedReport[] | null> {
  const all = `SELECT lane_id, parent, report->>'message_id' AS message_id, report->>'text' AS text,
                 (report->>'sent_at') COLLATE "C" AS sent_at
               FROM laneward.lanes, jsonb_array_elements(reports::jsonb) AS report WHERE reports IS NOT NULL`;
  const [last] = after
    ? await database.query<AddressedReport>(`SELECT * FROM (${all}) AS sent WHERE message_id = $1`, [after])
    : [];
  if (after && !last) return null;
  return database.query<AddressedReport>(
    `SELECT * FROM (${all}) AS sent
     WHERE ($1::text IS NULL OR parent IS NULL OR parent = $1) AND sent_at > $2
       AND ($3::text IS NULL OR (sent_at, message_id) < ($3, $4))
     ORDER BY sent_at DESC, message_id DESC LIMIT $5`,
    [parent ?? null, since ? new Date(since).toISOString() : "", last?.sent_at ?? null, after ?? "", limit],
  );
}
