import { signal } from "@preact/signals";
import { isValidId } from "../domain/ids.ts";
import { LANE_STATUSES, type LaneStatus } from "../domain/vocabulary.ts";
import "./live/page-key.ts";

export const LANE_TABS = ["timeline", "messages", "log", "diff", "checks"] as const;
export type LaneTab = (typeof LANE_TABS)[number];

export interface LaneFilter {
  status?: LaneStatus;
  repo?: string;
  plan_id?: string;
  archived?: true;
}

export interface BoardFilter {
  repo?: string;
  label?: string;
}

export type Route =
  | { view: "inbox" | "plans" | "loops" | "hosts" | "unknown" }
  | { view: "board"; filter: BoardFilter }
  | { view: "lanes"; filter: LaneFilter }
  | { view: "lane"; id: string; tab: LaneTab }
  | { view: "plan" | "card" | "loop"; id: string };

const SINGULARS = new Map<string, "plan" | "card" | "loop">([
  ["plans", "plan"],
  ["cards", "card"],
  ["loops", "loop"],
]);

function parseFilter(query: URLSearchParams): LaneFilter {
  return {
    status: LANE_STATUSES.find((status) => status === query.get("status")),
    repo: query.get("repo") || undefined,
    plan_id: query.get("plan_id") || undefined,
    archived: query.has("archived") || undefined,
  };
}

function parseRoute(hash: string): Route {
  const [path = "", ...rest] = hash.slice(1).split("?");
  const query = new URLSearchParams(rest.join("?"));
  const [section, id, part = "timeline"] = path.split("/").filter(Boolean);
  if (!section) return { view: "inbox" };
  if (!id && section === "lanes") return { view: "lanes", filter: parseFilter(query) };
  if (!id && section === "board") {
    return { view: "board", filter: { repo: query.get("repo") || undefined, label: query.get("label") || undefined } };
  }
  if (!id && (section === "plans" || section === "loops" || section === "hosts")) return { view: section };
  if (!id || !isValidId(id)) return { view: "unknown" };
  const tab = LANE_TABS.find((name) => name === part);
  if (section === "lanes" && tab) return { view: "lane", id, tab };
  const view = SINGULARS.get(section);
  return view ? { view, id } : { view: "unknown" };
}

export const route = signal(parseRoute(location.hash));
addEventListener("hashchange", () => {
  route.value = parseRoute(location.hash);
});

export const INBOX_LINK = "#/";
export const PLANS_LINK = "#/plans";
export const LOOPS_LINK = "#/loops";
export const HOSTS_LINK = "#/hosts";
export const cardLink = (id: string): string => `#/cards/${id}`;
export const loopLink = (id: string): string => `#/loops/${id}`;
export const planLink = (id: string): string => `#/plans/${id}`;

export function laneLink(id: string, tab: LaneTab = "timeline"): string {
  return tab === "timeline" ? `#/lanes/${id}` : `#/lanes/${id}/${tab}`;
}

function filtered(link: string, filter: object): string {
  const query = new URLSearchParams(Object.entries(filter).filter(([, value]) => value));
  return query.size > 0 ? `${link}?${query}` : link;
}

export const lanesLink = (filter: LaneFilter = {}): string => filtered("#/lanes", filter);
export const boardLink = (filter: BoardFilter = {}): string => filtered("#/board", filter);
