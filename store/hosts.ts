import type { Applicant, GateContext } from "../domain/admission.ts";
import type { HostState } from "../domain/host.ts";
import type { Lane } from "../domain/lane.ts";
import { LOCAL_HOST } from "../domain/placement.ts";
import { type Berth, findRoom, lanesWithRoom, type Occupancy } from "../domain/room.ts";
import type { Database } from "./database.ts";
import { readFacts, type VersionedFacts } from "./facts.ts";

export async function saveHost(database: Database, state: HostState): Promise<void> {
  await database.query(
    `INSERT INTO laneward.hosts (name, version, state) VALUES ($1, $2, $3)
     ON CONFLICT (name) DO UPDATE SET version = $2, state = $3 WHERE hosts.version <= $2`,
    [state.name, state.version, JSON.stringify(state)],
  );
}

export async function listHosts(database: Database): Promise<HostState[]> {
  const rows = await database.query<{ state: string }>("SELECT state FROM laneward.hosts ORDER BY name");
  return rows.map(({ state }) => JSON.parse(state) as HostState);
}

// Of lanes that ask for the same host and agent, no more can be seated than there are slots in all.
const OCCUPANCY = `
SELECT
  (SELECT coalesce(json_agg(held), '[]') FROM (SELECT lane_id, host FROM laneward.lanes WHERE slot = 'held') held)
    AS running,
  (SELECT coalesce(json_agg(
      json_build_object('lane_id', lane_id, 'host', host, 'agent', agent, 'checker', checker) ORDER BY arrival), '[]')
    FROM (
      SELECT lane_id, host, agent, checker, arrival,
        row_number() OVER (PARTITION BY host, agent, checker ORDER BY arrival) AS rank
      FROM laneward.lanes WHERE slot = 'queued' AND ($2::text IS NULL OR arrival < $2)
    ) queued WHERE rank <= $1) AS queue,
  (SELECT coalesce(json_agg(met), '[]') FROM (
    SELECT host, agent, max(held_until) AS until FROM laneward.lanes WHERE held_until IS NOT NULL GROUP BY host, agent
  ) met) AS limits`;

/** With `before`, the queue ends at that arrival. */
async function readOccupancy(database: Database, berths: readonly Berth[], before?: string): Promise<Occupancy> {
  const slots = berths.reduce((sum, { capacity }) => sum + capacity, 0);
  return (await database.query<Occupancy>(OCCUPANCY, [slots, before ?? null]))[0] as Occupancy;
}

/** Room is read after the facts' version, so a write at that version finds it as it was. A lone hub skips this. */
export async function readGateFacts(
  database: Database,
  lane: Applicant,
  context: GateContext,
): Promise<VersionedFacts> {
  const { activeLimit, berths = [], now } = context;
  const facts = await readFacts(database, lane, activeLimit);
  if (berths.length <= 1 && !lane.host) return facts;
  const seeker = { ...lane, host: lane.host ?? LOCAL_HOST };
  return { ...facts, room: findRoom(seeker, berths, await readOccupancy(database, berths, lane.arrival), now) };
}

/** The queued lanes that some host has room for. Null on a lone hub, whose queue is plain. */
export async function lanesSeated(database: Database, { berths = [], now }: GateContext): Promise<string[] | null> {
  return berths.length > 1 ? lanesWithRoom(berths, await readOccupancy(database, berths), now) : null;
}

export interface HostLoad {
  host: string;
  running: number;
  queued: number;
}

export function hostLoads(database: Database): Promise<HostLoad[]> {
  return database.query<HostLoad>(
    `SELECT host, count(*) FILTER (WHERE slot = 'held')::integer AS running,
       count(*) FILTER (WHERE slot <> 'held')::integer AS queued
     FROM laneward.lanes WHERE slot IS NOT NULL GROUP BY host`,
  );
}

/** The lanes that run on a host, or wait at the gate for it. */
export async function lanesMovingOn(database: Database, host: string): Promise<Lane[]> {
  const rows = await database.query<{ view: string }>(
    "SELECT view FROM laneward.lanes WHERE slot IS NOT NULL AND host = $1",
    [host],
  );
  return rows.map(({ view }) => JSON.parse(view) as Lane);
}

export interface Whereabouts {
  lane_id: string;
  key: string;
  host: string;
  placement: number | null;
  is_running: boolean;
  torn_down: boolean;
}

export function findWhereabouts(database: Database, laneIds: readonly string[]): Promise<Whereabouts[]> {
  return database.query<Whereabouts>(
    `SELECT lane_id, key, host, placement_id::float8 AS placement, slot IS NOT DISTINCT FROM 'held' AS is_running,
       torn_down
     FROM laneward.lanes WHERE lane_id = ANY ($1)`,
    [laneIds],
  );
}

export async function deletedKeys(database: Database, keys: readonly string[]): Promise<string[]> {
  const rows = await database.query<{ key: string }>("SELECT key FROM laneward.deleted_lanes WHERE key = ANY ($1)", [
    keys,
  ]);
  return rows.map(({ key }) => key);
}
