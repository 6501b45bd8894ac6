/** Every write to a lane's row. What adds a claim or takes a slot is one statement, valid only at the version read. */

import { type Admission, type Applicant, claimRefusal, decideGate, type GateContext } from "../domain/admission.ts";
import { conflict } from "../domain/errors.ts";
import type { Lane } from "../domain/lane.ts";
import type { Loss } from "../domain/lane-events.ts";
import { applicantOf, isClaiming, type LaneState, upgraded } from "../domain/lane-state.ts";
import { hostOf } from "../domain/placement.ts";
import { needsPerson } from "../domain/settled.ts";
import { isUnfinished } from "../domain/vocabulary.ts";
import type { Database } from "./database.ts";
import { readFacts } from "./facts.ts";
import { readGateFacts } from "./hosts.ts";
import { assignments, COLUMN_LIST, GIVEN, NEXT_PARAMETER, rowValues } from "./lane-row.ts";

const MOST_SWAPS = 100;

export const swapAt = (parameter: string): string =>
  `swap AS (UPDATE laneward.admission SET version = version + 1 WHERE version = ${parameter} RETURNING 1)`;

/** Repeats a read and its write until no other writer came between them. */
export async function untilSwapped<T>(attempt: () => Promise<T | undefined>): Promise<T> {
  for (let tries = 0; tries < MOST_SWAPS; tries++) {
    const result = await attempt();
    if (result !== undefined) return result;
  }
  throw new Error("Too many writers are changing claims at once");
}

const UPDATE_WITHIN_RIGHTS = `
WITH ${GIVEN}
UPDATE laneward.lanes SET ${assignments("given")} FROM given
WHERE lanes.lane_id = given.lane_id AND lanes.key = given.key AND lanes.version <= given.version
  AND (given.torn_down OR NOT lanes.torn_down)
  AND (given.slot IS DISTINCT FROM 'held' OR (lanes.slot = 'held' AND lanes.host = given.host))
  AND (given.claim_keys IS NULL OR (lanes.claim_keys IS NOT NULL
    AND lanes.owned_paths = given.owned_paths AND lanes.depends_on = given.depends_on))
RETURNING 1`;

const upsert = (condition: string): string => `
INSERT INTO laneward.lanes (${COLUMN_LIST}) SELECT * FROM given
WHERE ${condition} AND NOT EXISTS (SELECT FROM laneward.deleted_lanes WHERE key = given.key)
ON CONFLICT (lane_id) DO UPDATE SET ${assignments("excluded")} WHERE lanes.version <= excluded.version
RETURNING 1`;

const CLAIM = `WITH ${GIVEN}, ${swapAt(NEXT_PARAMETER)} ${upsert("EXISTS (SELECT FROM swap)")}`;
const RESTORE = `WITH ${GIVEN} ${upsert("true")}`;

const STANDING = `
SELECT lanes.key, version, slot, host, torn_down, EXISTS (SELECT FROM laneward.deleted_lanes WHERE key = $2) AS deleted
FROM (SELECT) AS always LEFT JOIN laneward.lanes ON lane_id = $1`;

interface Standing {
  key: string | null;
  version: string | null;
  slot: string | null;
  host: string | null;
  torn_down: boolean | null;
  deleted: boolean;
}

export type Saved = (Loss | { type: "saved"; claimed: boolean } | { type: "outdated" }) & { existed: boolean };

/** Writes a lane's state, claiming its paths first if its row does not hold them. */
export async function saveLane(database: Database, state: LaneState, isNew: boolean): Promise<Saved> {
  const values = rowValues(state);
  // A rebuild may have written an open claim that was never checked.
  if (!isNew && !isClaiming(state) && (await database.query(UPDATE_WITHIN_RIGHTS, values)).length > 0)
    return { type: "saved", claimed: false, existed: true };

  const lane = applicantOf(state);
  return untilSwapped<Saved>(async () => {
    const facts = await readFacts(database, lane, 0, state.open_since);
    const [row] = (await database.query<Standing>(STANDING, [lane.lane_id, state.key])) as [Standing];
    if (row.deleted || (row.key !== null && row.key !== state.key) || (row.torn_down && !state.torn_down)) {
      return {
        type: "id_lost",
        refusal: conflict(`The id ${lane.lane_id} is taken.`, "Choose another id."),
        existed: false,
      };
    }
    const existed = row.key !== null;
    if (Number(row.version) > state.version) return { type: "outdated", existed };
    const rivals = facts.rivals.filter(
      ({ lane_id, has_completed }) => !has_completed || !state.excused.includes(lane_id),
    );
    const refusal = isUnfinished(state.status) ? claimRefusal(lane, { ...facts, rivals }) : null;
    if (refusal) return { type: "claim_lost", refusal, existed };
    if (state.status === "running" && (row.slot !== "held" || row.host !== hostOf(state)))
      return { type: "slot_lost", existed };
    const written = await database.query(CLAIM, [...values, facts.version]);
    return written.length > 0 ? { type: "saved", claimed: true, existed } : undefined;
  });
}

/** Writes what Temporal says of a lane without asking again for its claim or slot. A newer row stays. */
export async function restoreLane(database: Database, state: LaneState): Promise<void> {
  await database.query(RESTORE, rowValues(upgraded(state)));
}

const TAKE_PLACE = `
WITH ${swapAt("$5")}, placed AS (
  UPDATE laneward.lanes SET slot = $3, waits_on = $4, host = coalesce($6, host) FROM swap
  WHERE lane_id = $1 AND key = $2 AND NOT torn_down
) SELECT FROM swap`;

/** Decides a lane's gate and, in the same step, gives it a slot or a place in the queue. */
export function admitLane(database: Database, lane: Applicant, key: string, context: GateContext): Promise<Admission> {
  return untilSwapped(async () => {
    const facts = await readGateFacts(database, lane, context);
    const admission = decideGate(lane, facts, context);
    const waitsOn = admission.waits_on.length > 0 ? admission.waits_on : null;
    const slot = admission.allowed ? "held" : waitsOn ? "blocked" : "queued";
    const host = admission.place?.host ?? null;
    const swapped = await database.query(TAKE_PLACE, [lane.lane_id, key, slot, waitsOn, facts.version, host]);
    return swapped.length > 0 ? admission : undefined;
  });
}

const WAKEABLE = `
(SELECT lane_id FROM laneward.lanes WHERE slot = 'queued' ORDER BY arrival
  LIMIT greatest(0, $1 - (SELECT count(*) FROM laneward.lanes WHERE slot = 'held')))
UNION ALL
(SELECT lane_id FROM laneward.lanes WHERE waits_on IS NOT NULL AND waits_on && $2::text[] ORDER BY arrival)`;

/** The lanes for which a slot is free, and those that wait on one of these subjects. */
export async function lanesToWake(database: Database, activeLimit: number, subjects: string[]): Promise<string[]> {
  const rows = await database.query<{ lane_id: string }>(WAKEABLE, [activeLimit, subjects]);
  return rows.map(({ lane_id }) => lane_id);
}

/** Shows a lane as stranded. Unless it `holds` on, its claim and its place at the gate are given up. */
export async function markStranded(database: Database, state: LaneState, view: Lane, holds: boolean): Promise<boolean> {
  const marked = await database.query(
    `UPDATE laneward.lanes SET stranded = true, view = $3, status = $4, needs_person = $5, waits_on = NULL,
       claim_keys = CASE WHEN $6 THEN claim_keys END, slot = CASE WHEN $6 AND slot = 'held' THEN slot END
     WHERE lane_id = $1 AND version = $2 RETURNING 1`,
    [view.lane_id, state.version, JSON.stringify(view), view.status, needsPerson(view), holds],
  );
  return marked.length > 0;
}

export async function deleteLane(database: Database, key: string, laneId: string): Promise<void> {
  await database.query(
    `WITH gone AS (DELETE FROM laneward.lanes WHERE lane_id = $2 AND key = $1)
     INSERT INTO laneward.deleted_lanes (key) VALUES ($1) ON CONFLICT DO NOTHING`,
    [key, laneId],
  );
}
