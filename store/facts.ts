import type { Applicant, Facts, KnownLane, Reservation } from "../domain/admission.ts";
import { graphOf } from "../domain/graph.ts";
import { parseRevisionId } from "../domain/ids.ts";
import { searchKeys } from "./claim-keys.ts";
import type { Database } from "./database.ts";

/** Facts, and the version of the admission row that they were read at. */
export interface VersionedFacts extends Facts {
  version: string;
}

interface FactsRow {
  version: string;
  rivals: Facts["rivals"] | null;
  graph: KnownLane[] | null;
  reservations: Reservation[] | null;
  plan: Facts["plan"];
  slots_taken: string;
  held_until: string | null;
}

const FACTS = `
WITH RECURSIVE rivals AS (
  SELECT lane_id, owned_paths, depends_on, arrival, slot IS NOT DISTINCT FROM 'held' AS is_running,
    false AS has_completed
  FROM laneward.lanes
  WHERE claim_keys IS NOT NULL AND claim_keys && $2::text[] AND common_dir = $3 AND lane_id <> $1
  UNION ALL
  SELECT lane_id, owned_paths, depends_on, arrival, false, true FROM laneward.lanes
  WHERE completed_at IS NOT NULL AND completed_at >= $9 AND common_dir = $3 AND lane_id <> $1
), reached (lane_id) AS (
  SELECT unnest($4::text[]) UNION SELECT unnest(depends_on) FROM rivals
  UNION SELECT unnest((SELECT depends_on FROM laneward.lanes WHERE lane_id = reached.lane_id)) FROM reached
)
SELECT
  (SELECT version FROM laneward.admission) AS version,
  (SELECT json_agg(rivals ORDER BY arrival) FROM rivals) AS rivals,
  (SELECT json_agg(known) FROM (
    SELECT lane_id, depends_on, status, common_dir, work::json FROM laneward.lanes
    WHERE lane_id = ANY (ARRAY(SELECT lane_id FROM reached))
  ) known) AS graph,
  (SELECT json_agg(reservation::json) FROM laneward.reservations) AS reservations,
  (SELECT json_build_object('revision', revision, 'approved', approved, 'budget_usd', budget_usd, 'spent_usd',
    CASE WHEN budget_usd IS NULL THEN 0
    ELSE (SELECT coalesce(sum(cost_usd), 0) FROM laneward.lanes WHERE plan_id = $5) END
  ) FROM laneward.plans WHERE plan_id = $5) AS plan,
  CASE WHEN EXISTS (SELECT FROM laneward.lanes WHERE lane_id = $1 AND slot = 'held') THEN 0 ELSE
    (SELECT count(*) FROM laneward.lanes WHERE slot = 'held') + (SELECT count(*) FROM (
      SELECT FROM laneward.lanes WHERE slot = 'queued' AND arrival < $6 ORDER BY arrival LIMIT $7
    ) earlier)
  END AS slots_taken,
  (SELECT max(held_until) FROM laneward.lanes WHERE agent = $8 AND held_until IS NOT NULL) AS held_until`;

/** One statement, so that all of it was true at one instant. Lanes that completed `since` a time are rivals too. */
export async function readFacts(
  database: Database,
  lane: Applicant,
  activeLimit: number,
  since: number | null = null,
): Promise<VersionedFacts> {
  const [row] = (await database.query<FactsRow>(FACTS, [
    lane.lane_id,
    searchKeys(lane.common_dir, lane.owned_paths),
    lane.common_dir,
    lane.depends_on,
    parseRevisionId(lane.plan_revision_id ?? "")?.plan_id ?? null,
    lane.arrival,
    activeLimit,
    lane.agent,
    since,
  ])) as [FactsRow];
  return {
    version: row.version,
    rivals: row.rivals ?? [],
    graph: graphOf(row.graph ?? []),
    reservations: row.reservations ?? [],
    plan: row.plan,
    slotsTaken: Number(row.slots_taken),
    heldUntil: row.held_until === null ? null : Number(row.held_until),
  };
}
