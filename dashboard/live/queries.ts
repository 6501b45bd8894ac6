import { useRef } from "preact/hooks";
import type { Host } from "../../domain/host.ts";
import type { Lane } from "../../domain/lane.ts";
import { LIMITS } from "../../domain/limits.ts";
import type { HubEvent } from "../../domain/overview.ts";
import type { Plan, PlanSummary } from "../../domain/plan.ts";
import type { LaneFilter } from "../route.ts";
import { hub } from "./hub.ts";
import { laneMoves, withEvent } from "./lane-changes.ts";
import { createQuery, type Query, useQuery } from "./query.ts";

export interface Listing<Item> {
  items: Item[];
  hasMore: boolean;
}

export async function readPages<Item>(
  count: number,
  readPage: (limit: number, last: Item | undefined) => Promise<Item[]>,
): Promise<Listing<Item>> {
  const items: Item[] = [];
  // One more than is shown tells whether there are more.
  while (items.length <= count) {
    const limit = Math.min(LIMITS.pageSize, count + 1 - items.length);
    const page = await readPage(limit, items.at(-1));
    items.push(...page);
    if (page.length < limit) break;
  }
  return { items: items.slice(0, count), hasMore: items.length > count };
}

function matches(lane: Lane, { status, repo, plan_id, archived }: LaneFilter): boolean {
  if (lane.archived !== Boolean(archived)) return false;
  return (!status || lane.status === status) && (!repo || lane.repo === repo) && (!plan_id || lane.plan_id === plan_id);
}

export function useLanes(filter: LaneFilter, pageSize: number): Query<Listing<Lane>> & { showMore(): void } {
  const count = useRef(pageSize);
  const query: Query<Listing<Lane>> = useQuery<Listing<Lane>>(() => {
    count.current = pageSize;
    return {
      read: (signal) =>
        readPages<Lane>(count.current, (limit, last) =>
          hub.call("lane_list", { ...filter, limit, after: last?.lane_id }, signal),
        ),
      apply(listing, event) {
        const oldest = listing.hasMore ? (listing.items.at(-1)?.created_at ?? "") : "";
        const items = withEvent(listing.items, event, (lane) =>
          matches(lane, filter) && lane.created_at >= oldest ? lane : null,
        );
        if (items === listing.items) return listing;
        items.sort((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));
        return { items: items.slice(0, count.current), hasMore: listing.hasMore || items.length > count.current };
      },
      outdatedBy() {
        const listing = query.data.peek();
        return listing?.hasMore === true && listing.items.length < count.current;
      },
    };
  }, [filter.status, filter.repo, filter.plan_id, filter.archived]);
  const showMore = (): void => {
    count.current += pageSize;
    query.refresh();
  };
  return { ...query, showMore };
}

let planList: Query<PlanSummary[]> | undefined;

/** Every plan. Several views and cards want it, so it is read on first use and then kept current. */
export function allPlans(): Query<PlanSummary[]> {
  if (planList) return planList;
  planList = createQuery<PlanSummary[]>({
    async read(signal) {
      const all = await readPages<PlanSummary>(Number.POSITIVE_INFINITY, (limit, last) =>
        hub.call("plan_list", { limit, after: last?.plan_id }, signal),
      );
      return all.items;
    },
    outdatedBy: (event) => event.type === "plan",
  });
  planList.start();
  return planList;
}

let hostList: Query<Host[]> | undefined;

/** For the hosts' names and health, which change seldom. Their counts of lanes are not kept current. */
export function allHosts(): Query<Host[]> {
  if (hostList) return hostList;
  hostList = createQuery<Host[]>({
    read: (signal) => hub.call("host_list", {}, signal),
    outdatedBy: (event) => event.type === "host",
  });
  hostList.start();
  return hostList;
}

export function useLane(lane_id: string): Query<Lane> {
  const isOwn = (event: HubEvent): event is HubEvent & { type: "lane" } =>
    event.type === "lane" && event.lane.lane_id === lane_id;
  const query: Query<Lane> = useQuery<Lane>(
    () => ({
      read: (signal) => hub.call("lane_show", { lane_id }, signal),
      apply: (lane, event) => (isOwn(event) ? event.lane : lane),
      outdatedBy: (event) =>
        event.type === "lane_deleted" ? event.lane_id === lane_id : isOwn(event) && !query.data.peek(),
    }),
    [lane_id],
  );
  return query;
}

/** Something about a lane that is read again whenever the lane moves on. */
export function useLaneDetail<Data>(laneId: string, read: (signal: AbortSignal) => Promise<Data>): Query<Data> {
  return useQuery(() => ({ read, outdatedBy: laneMoves((lane) => lane.lane_id === laneId) }), [laneId]);
}

export function usePlan(plan_id: string): Query<Plan> {
  return useQuery<Plan>(() => {
    const moved = laneMoves((lane) => lane.plan_id === plan_id);
    return {
      read: (signal) => hub.call("plan_show", { plan_id }, signal),
      apply(plan, event) {
        const lanes = withEvent(plan.lanes, event, (lane) => (lane.plan_id === plan_id ? lane : null));
        return lanes === plan.lanes ? plan : { ...plan, lanes };
      },
      outdatedBy: (event) => (event.type === "plan" ? event.plan_id === plan_id : moved(event)),
    };
  }, [plan_id]);
}
