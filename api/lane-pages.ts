/** Pages of lanes. Most rows are as they were at the last request, and reading them again was most of its time. */
import { LRUCache } from "lru-cache";
import type { Lane } from "../domain/lane.ts";
import { LOCAL_HOST } from "../domain/placement.ts";
import type { Database } from "../store/database.ts";
import { findLaneViews, type LaneFilter, listLaneStamps } from "../store/lanes.ts";
import type { Feed } from "./feed.ts";
import { Serialised } from "./serialised.ts";

const CACHE_BYTES = 16 * 1024 * 1024;

interface Entry {
  stamp: string;
  lane: Lane;
  json: Buffer;
}

/** What an agent is doing, and whether a host answers, are in no row. */
const hasLiveFields = ({ status, host }: Lane): boolean =>
  status === "running" || (status === "pending" && host !== LOCAL_HOST);

export type LanePages = (filter: LaneFilter) => Promise<{ ids: string[]; page: Serialised }>;

export function createLanePages(database: Database, feed: Feed): LanePages {
  const cache = new LRUCache<string, Entry>({ maxSize: CACHE_BYTES, sizeCalculation: ({ json }) => json.length });
  const toJson = (lane: Lane): Buffer => Buffer.from(`,${JSON.stringify(feed.present(lane))}`);

  return async (filter) => {
    const stamps = await listLaneStamps(database, filter);
    const entries = new Map(
      stamps.map(([id, stamp]) => [id, cache.peek(id)?.stamp === stamp ? cache.get(id) : undefined]),
    );
    const changed = stamps.flatMap(([id]) => (entries.get(id) ? [] : id));
    for (const { stamp, lane } of changed.length > 0 ? await findLaneViews(database, changed) : []) {
      const entry = { stamp, lane, json: toJson(lane) };
      cache.set(lane.lane_id, entry);
      entries.set(lane.lane_id, entry);
    }
    // Between the two reads, a lane may have been deleted or have left the status that was asked for.
    const found = [...entries.values()].filter((entry) => !!entry);
    const listed = found.filter(({ lane }) => lane.status === (filter.status ?? lane.status));
    const items = listed.map(({ lane, json }) => (hasLiveFields(lane) ? toJson(lane) : json));
    // Each item starts with a comma, and the first one's makes way for the bracket.
    const json = Buffer.concat([...items, Buffer.from(items.length > 0 ? "]" : "[]")]);
    json.write("[");
    return { ids: stamps.map(([id]) => id), page: new Serialised(json) };
  };
}
