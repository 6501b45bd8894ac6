import { BOARD_LIMITS, type LoopStatus, loopWorkflowId, OUTCOMES, type Outcome } from "./board-words.ts";
import type { LaneOptions } from "./card.ts";
import type { StoredCard } from "./card-state.ts";
import { writeDuration } from "./duration.ts";
import type { Lane } from "./lane.ts";
import type { Loop, LoopItem, LoopSummary } from "./loop.ts";
import { isSettled } from "./settled.ts";
import { clip, counted, dollars, firstLine } from "./text.ts";
import { addUsage, NO_USAGE } from "./usage.ts";
import type { LaneType } from "./vocabulary.ts";

const REASON_LENGTH = 200;
const LEAST_BUDGET_USD = 0.01;

export type LoopSettings = Pick<
  LoopSummary,
  | ("repo" | "columns" | "label" | "lane_type" | "options" | "pull_request" | "channel")
  | ("parallel" | "max_items" | "timeout_ms" | "budget_usd" | "every_ms" | "max_rounds")
  | ("created_at" | "expires_at")
>;

/** A card at one version, with the id that its lane is to have. */
export interface Choice {
  card_id: string;
  card_version: number;
  title: string;
  lane_id: string;
}

/** How a card's lane stands. `as_of` is that lane's `updated_at`, or null while there is no lane. */
export interface Progress extends Pick<LoopItem, "outcome" | "reason" | "cost_usd"> {
  as_of: string | null;
  /** Its work is to be offered as a pull request. */
  to_push?: true;
}

export interface Item extends Choice, Progress {
  budget_usd: number | null;
  pull_request: string | null;
}

export interface Round {
  ends_at: number;
  taken: number;
  /** Cards whose lane could not be opened. They have a count of their own, so that they keep no other card waiting. */
  unopened: number;
  has_opened_a_lane: boolean;
  /** It takes no more cards, and waits for no lane. */
  closing: boolean;
}

export interface Ending {
  status: Exclude<LoopStatus, "running">;
  why: string;
  cancel_lanes?: boolean;
  by_person?: boolean;
}

type Totals = Pick<LoopSummary, "counts" | "cost_usd">;

export interface LoopState {
  loop_id: string;
  key: string;
  fingerprint: string;
  version: number;
  settings: LoopSettings;
  scheduled: boolean;
  round: Round | null;
  rounds: number;
  items: Item[];
  /** Of the items that have dropped out of the report. */
  earlier: Totals;
  ending: Ending | null;
  finished_at: string | null;
  updated_at: string;
}

export interface LoopInput {
  kind: "loop";
  state: LoopState;
  seen: string[];
}

export interface LoopRequest {
  type: "stop";
  ending: Ending;
}

/** All that one card's activity is told. */
export interface CardOrder extends Choice {
  loop_id: string;
  lane_type: LaneType;
  options: LaneOptions;
  budget_usd: number | null;
  /** When a person asked this loop for pull requests, if they did. */
  pushes_since: string | null;
}

export const NO_TOTALS: Totals = { counts: { advanced: 0, needs_person: 0, failed: 0, working: 0 }, cost_usd: null };

export const choiceKey = ({ card_id, card_version }: Choice): string => `${card_id} ${card_version}`;

export function unopened(outcome: Outcome, reason: string): Progress {
  return { outcome, reason: clip(reason, 2 * REASON_LENGTH), cost_usd: null, as_of: null };
}

function outcomeOf(lane: Lane): Outcome {
  if (!isSettled(lane)) return "working";
  if (lane.status === "completed") return "advanced";
  return lane.stranded || lane.blocked || lane.status === "waiting_approval" ? "needs_person" : "failed";
}

export function progressOf(lane: Lane): Progress {
  const reason = firstLine(lane.question?.question ?? lane.reason, REASON_LENGTH);
  return { outcome: outcomeOf(lane), reason, cost_usd: lane.usage.cost_usd, as_of: lane.updated_at };
}

/** For a lane of a loop that pushes. Only what a person left on the board, and in review, is pushed. */
export function offering(progress: Progress, laneId: string, card: StoredCard | undefined, since: string): Progress {
  if (progress.outcome !== "advanced") {
    const later = `If it completes after the loop has ended, run \`laneward land ${laneId} --pr\`.`;
    return { ...progress, reason: `${progress.reason} ${later}` };
  }
  if (!card || card.state.deleted || card.column !== "review" || card.leader !== laneId) {
    return { ...progress, reason: "It is not pushed, since its card is no longer in review for this work." };
  }
  const { changed_by_agent_at } = card.state;
  if (!changed_by_agent_at || changed_by_agent_at < since) return { ...progress, to_push: true };
  const reason = `It is not pushed, since its card was written through MCP after the loop began. Run \`laneward land ${laneId} --pr\`.`;
  return { ...progress, outcome: "needs_person", reason };
}

function totalsOf(items: Item[], before: Totals): Totals {
  const counts = { ...before.counts };
  let usage = { ...NO_USAGE, cost_usd: before.cost_usd };
  for (const { outcome, cost_usd } of items) {
    counts[outcome]++;
    usage = addUsage(usage, { ...NO_USAGE, cost_usd });
  }
  return { counts, cost_usd: usage.cost_usd };
}

export const workingItems = ({ items }: LoopState): Item[] => items.filter(({ outcome }) => outcome === "working");

/** What is neither spent nor promised to a lane at work. */
function moneyLeft(state: LoopState): number {
  if (state.settings.budget_usd === null) return Number.POSITIVE_INFINITY;
  const spent = totalsOf(state.items, state.earlier).cost_usd ?? 0;
  const unspent = workingItems(state).map(({ budget_usd, cost_usd }) =>
    Math.max(0, (budget_usd ?? 0) - (cost_usd ?? 0)),
  );
  return unspent.reduce((left, promised) => left - promised, state.settings.budget_usd - spent);
}

/** Beside other lanes, a card starts only with what a card has cost so far, or it would park while they have plenty. */
function cardsAffordable(state: LoopState): number {
  const left = moneyLeft(state);
  const costs = state.items.flatMap(({ outcome, cost_usd }) => (outcome === "advanced" && cost_usd) || []);
  const usual = costs.reduce((sum, cost) => sum + cost / costs.length, 0);
  const isAlone = workingItems(state).length === 0 && left >= LEAST_BUDGET_USD;
  return Math.max(isAlone ? 1 : 0, Math.floor(left / Math.max(usual, LEAST_BUDGET_USD)));
}

/** How many more cards may be taken now. */
export function room(state: LoopState): number {
  const { round, settings } = state;
  if (!round || round.closing || round.unopened >= BOARD_LIMITS.unopened) return 0;
  const free = settings.parallel - workingItems(state).length;
  return Math.max(0, Math.min(free, settings.max_items - round.taken, cardsAffordable(state)));
}

/** Under a cost cap, the cards that start together share what is left, so that the cap holds however they spend. */
export function take(state: LoopState, choices: Choice[]): LoopState {
  if (!state.round || choices.length === 0) return state;
  const share = Math.floor((moneyLeft(state) / choices.length) * 1e6) / 1e6;
  const budget_usd = Number.isFinite(share) ? share : null;
  const waiting = unopened("working", "It is under way.");
  const taken = choices.map((choice): Item => ({ ...choice, ...waiting, budget_usd, pull_request: null }));
  // A card whose lane could not be opened is tried again, and reported once.
  const isRetried = (item: Item): boolean =>
    item.as_of === null && item.outcome !== "working" && choices.some(({ card_id }) => card_id === item.card_id);
  const all = [...state.items.filter((item) => !isRetried(item)), ...taken];
  const dropped = all
    .filter(({ outcome }) => outcome !== "working")
    .slice(0, Math.max(0, all.length - BOARD_LIMITS.items));
  return {
    ...state,
    round: { ...state.round, taken: state.round.taken + choices.length },
    items: all.filter((item) => !dropped.includes(item)),
    earlier: totalsOf(dropped, state.earlier),
  };
}

/** Null gives the card back: somebody else started or changed it first. */
export function record(state: LoopState, item: Item, news: Partial<Item> | null): LoopState {
  const items = state.items.flatMap((other) => (other !== item ? other : news ? { ...item, ...news } : []));
  const { round } = state;
  if (!round) return { ...state, items };
  if (!news) return { ...state, items, round: { ...round, taken: round.taken - 1 } };
  if (news.as_of === null && news.outcome !== "working") {
    return { ...state, items, round: { ...round, taken: round.taken - 1, unopened: round.unopened + 1 } };
  }
  const isFirst = !round.has_opened_a_lane && item.as_of === null && Boolean(news.as_of);
  if (!isFirst) return { ...state, items };
  return { ...state, items, rounds: state.rounds + 1, round: { ...round, has_opened_a_lane: true } };
}

export function beginRound(state: LoopState, now: number): LoopState {
  const ends_at = Math.min(now + state.settings.timeout_ms, Date.parse(state.settings.expires_at));
  return { ...state, round: { ends_at, taken: 0, unopened: 0, has_opened_a_lane: false, closing: false } };
}

export const stopped = (why: string): Ending => ({ status: "stopped", why });

/** Whether the loop ends with the round that has just ended. `hasMore`: there are cards that it has not taken. */
export function endingAfter(state: LoopState, hasMore: boolean): Ending | null {
  const { every_ms, max_items, max_rounds, budget_usd, timeout_ms } = state.settings;
  const isUnfinished = hasMore || workingItems(state).length > 0;
  if (every_ms === null && !isUnfinished) return { status: "completed", why: "No card is left to take" };
  if (workingItems(state).length === 0 && moneyLeft(state) < LEAST_BUDGET_USD) {
    return stopped(`It reached its cost cap of ${dollars(budget_usd ?? 0)}`);
  }
  if (every_ms !== null) {
    return state.rounds >= max_rounds ? stopped(`It reached its limit of ${counted(max_rounds, "round")}`) : null;
  }
  if (state.round?.closing) return stopped(`It reached its time limit of ${writeDuration(timeout_ms)}`);
  if (state.round && state.round.unopened >= BOARD_LIMITS.unopened)
    return stopped("Too many cards could not be started");
  return { status: "completed", why: `It took its ${counted(max_items, "card")}, and more are left` };
}

const SAID: Record<Outcome, (count: number) => string> = {
  advanced: (count) => `${count} advanced`,
  needs_person: (count) => `${count} ${count === 1 ? "needs" : "need"} a person`,
  failed: (count) => `${count} failed`,
  working: (count) => `${count} still at work`,
};

function reasonOf({ ending, round, settings }: LoopState, { counts }: Totals): string {
  const between = `It waits for its next round, every ${writeDuration(settings.every_ms ?? 0)}`;
  const tally = OUTCOMES.flatMap((outcome) => (counts[outcome] > 0 ? SAID[outcome](counts[outcome]) : [])).join(", ");
  return `${ending?.why ?? (round ? "It is draining" : between)}${tally && `: ${tally}`}.`;
}

/** The loop as clients list it. The API adds `history_url`. */
export function loopSummary(state: LoopState): LoopSummary {
  const { loop_id, round, rounds, ending, finished_at, updated_at } = state;
  const totals = totalsOf(state.items, state.earlier);
  return {
    loop_id,
    status: (finished_at && ending?.status) || "running",
    reason: reasonOf(state, totals),
    draining: round !== null,
    closing: ending !== null || round?.closing === true,
    ...state.settings,
    ...{ rounds, ...totals, workflow_id: loopWorkflowId(loop_id), history_url: null, finished_at, updated_at },
  };
}

export function loopView(state: LoopState): Loop {
  const report = state.items.map(({ card_id, title, lane_id, as_of, outcome, reason, cost_usd, pull_request }) => ({
    ...{ card_id, title, lane_id: as_of !== null || outcome === "working" ? lane_id : null },
    ...{ outcome, reason, cost_usd, pull_request },
  }));
  return { ...loopSummary(state), report };
}

/** Ended, or between rounds: where a wait for a loop ends. */
export const isIdle = ({ status, draining, closing }: LoopSummary): boolean =>
  status !== "running" || !(draining || closing);
