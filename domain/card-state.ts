/**
 * A card holds what people wrote on it and where they last put it. Its lanes hold how far its work has come, so its
 * column is read from both, and there is no message between them to lose.
 */

import { BOARD_LIMITS, type Column, cardWorkflowId } from "./board-words.ts";
import type { Card, CardEdit, CardLane, LaneOptions, Source } from "./card.ts";
import { conflict, type Refusal } from "./errors.ts";
import type { Lane } from "./lane.ts";
import { type LaneState, landingOf } from "./lane-state.ts";
import type { Reply } from "./requests.ts";
import type { Channel } from "./vocabulary.ts";

export interface Placement {
  placed: Column;
  position: number;
  /** The marks or ids of lanes that this placement overrules. */
  overrules: string[];
}

export interface CardState extends Placement {
  card_id: string;
  /** Never repeats, even when the card's id is used again. */
  key: string;
  fingerprint: string;
  version: number;
  deleted: boolean;
  repo: string;
  title: string;
  body: string;
  labels: string[];
  links: string[];
  source: Source | null;
  owned_paths: string[];
  options: LaneOptions;
  /** Set by a change through MCP, and cleared by the next of a person's. */
  changed_by_agent_at: string | null;
  created_at: string;
  updated_at: string;
}

export interface CardInput {
  kind: "card";
  state: CardState;
  seen: string[];
}

/** A move with no channel is the hub's own. */
export type CardRequest =
  | { type: "edit"; edit: CardEdit; channel: Channel }
  | { type: "move"; placement: Placement; channel?: Channel }
  | { type: "delete"; overrules: string[] };

export interface MarkedLane {
  view: Lane;
  stage: Column | null;
  mark: string | null;
}

/** A card's row, with what its lanes' rows say. */
export interface StoredCard {
  state: CardState;
  body_length: number;
  column: Column;
  /** The lane that decides its column. */
  leader: string | null;
  /** Oldest first. */
  lanes: MarkedLane[];
}

/** The column that a lane puts its card in. A review has no say, nor has work that was given up. */
function stageOf(state: LaneState): Column | null {
  if (landingOf(state)) return "done";
  // Giving up a follow-up does not take back what has landed.
  if (state.status === "cancelled") return state.landed ? "done" : null;
  if (state.status === "completed") return "review";
  return state.proposing ? "planning" : "implementation";
}

/** What a lane's row says of its card. The mark changes whenever the lane has news for the card, and sorts by when. */
export function standingOnCard(state: LaneState): { card_stage: Column | null; card_mark: string | null } {
  const { card_id, lane_id, lane_type } = state.spec;
  if (!card_id || lane_type !== "write") return { card_stage: null, card_mark: null };
  const card_stage = stageOf(state);
  const landing = landingOf(state);
  const at = landing ? new Date(landing.at).toISOString() : (state.finished_at ?? state.created_at);
  return { card_stage, card_mark: `${at} ${lane_id} ${card_stage}` };
}

/**
 * A card that is put in done or misc stays there whatever its lanes do; elsewhere, until one of them has news. Put back
 * where a lane would have it, it follows that lane again.
 */
export function overruling(lanes: MarkedLane[], column: Column): string[] {
  const isFinal = column === "done" || column === "misc";
  return lanes.flatMap(({ view, stage, mark }) =>
    mark === null ? [] : isFinal ? view.lane_id : stage === column ? [] : mark,
  );
}

export const unique = <T>(items: T[]): T[] => [...new Set(items)];

function edited(state: CardState, edit: CardEdit): CardState {
  const { title, body, labels, links, add_links = [], owned_paths, clear = [], ...options } = edit;
  const kept = Object.entries(state.options).filter(([name]) => !(clear as string[]).includes(name));
  return {
    ...state,
    title: title ?? state.title,
    body: body ?? state.body,
    labels: unique(labels ?? state.labels),
    links: unique([...(links ?? state.links), ...add_links]),
    owned_paths: unique(owned_paths ?? state.owned_paths),
    options: { ...Object.fromEntries(kept), ...options },
  };
}

export function noCard(cardId: string): Refusal {
  return { code: "not_found", error: `There is no card ${cardId}.`, hint: "List the cards to see their ids." };
}

export function changeCard(before: CardState, request: CardRequest, now: string): Reply<{ state: CardState }> {
  if (before.deleted) return { refusal: noCard(before.card_id) };
  const state = { ...before, updated_at: now };
  if (request.type !== "delete" && request.channel) state.changed_by_agent_at = request.channel === "mcp" ? now : null;
  if (request.type === "move") return { refusal: null, state: { ...state, ...request.placement } };
  if (request.type === "delete") {
    return { refusal: null, state: { ...state, deleted: true, body: "", overrules: request.overrules } };
  }
  const next = edited(state, request.edit);
  if (next.links.length <= BOARD_LIMITS.links) return { refusal: null, state: next };
  return { refusal: conflict(`A card can have ${BOARD_LIMITS.links} links at most.`, "Take some off first.") };
}

function onCard(lane: Lane): CardLane {
  const { lane_id, lane_type, status, reason, blocked, stranded, stale, landed, archived, torn_down } = lane;
  return { lane_id, lane_type, status, reason, blocked, stranded, stale, landed, archived, torn_down };
}

/** The card as clients read it. The API adds `history_url`. */
export function cardView({ state, body_length, column, leader, lanes }: StoredCard): Card {
  const { card_id, title, body, repo, position, labels, links, source, owned_paths, options } = state;
  return {
    ...{ card_id, title, body, body_length, repo, column, position, labels, links, source, owned_paths, options },
    lane_id: leader,
    lane_ids: lanes.map(({ view }) => view.lane_id),
    lanes: lanes.map(({ view }) => onCard(view)),
    workflow_id: cardWorkflowId(card_id),
    history_url: null,
    created_at: state.created_at,
    updated_at: state.updated_at,
  };
}
