/** What can be done to a card. The handlers, the GitHub import and the deletion of a lane all come here. */
import type { Column } from "../../domain/board-words.ts";
import type { Card, CardEdit, CardSpec } from "../../domain/card.ts";
import {
  type CardRequest,
  type CardState,
  cardView,
  noCard,
  overruling,
  type StoredCard,
  unique,
} from "../../domain/card-state.ts";
import { conflict, invalid, Refused } from "../../domain/errors.ts";
import type { LaneSpec } from "../../domain/lane.ts";
import { type Channel, isUnfinished } from "../../domain/vocabulary.ts";
import { findCard, lastPosition, positionAbove } from "../../store/cards.ts";
import type { ApiDependencies } from "../dependencies.ts";
import { granted } from "../handlers/common.ts";
import { temporalAway } from "../workflows.ts";
import { fingerprintOf, randomSuffix, stemOf, takenByOther } from "./identity.ts";

/** So that cards which are added at once, before any has a row, still stand in the order in which they came. */
let lastGiven = 0;

async function bottom({ database }: ApiDependencies): Promise<number> {
  const last = await lastPosition(database);
  lastGiven = Math.floor(Math.max(last, lastGiven)) + 1;
  return lastGiven;
}

export async function requireCard({ database }: ApiDependencies, cardId: string): Promise<StoredCard> {
  const card = await findCard(database, cardId);
  if (!card || card.state.deleted) throw new Refused(noCard(cardId));
  return card;
}

export function presentCard({ feed }: ApiDependencies, stored: StoredCard): Card {
  const card = cardView(stored);
  return { ...card, history_url: feed.historyUrl(card.workflow_id) };
}

export async function showCard(api: ApiDependencies, cardId: string): Promise<Card> {
  return presentCard(api, await requireCard(api, cardId));
}

/** Review and done say that work is checked and landed. An agent may not say so of work that is not. */
function assertMayPlace(channel: Channel, column: Column, card?: StoredCard): void {
  if (channel !== "mcp" || (column !== "review" && column !== "done")) return;
  if (card?.column === column) return;
  const proof = column === "done" ? "is landed" : "passes its checks";
  throw new Refused({
    code: "forbidden",
    field: "column",
    error: `Only a person can put a card in ${column}.`,
    hint: `It moves there by itself when its work ${proof}. Otherwise, ask the person to move it.`,
  });
}

async function ask(api: ApiDependencies, cardId: string, request: CardRequest): Promise<void> {
  const { board } = api.workflows;
  let reply = await board.askCard(cardId, request);
  if (!reply) {
    // Its workflow was stopped, and goes on from its row.
    await board.openCard((await requireCard(api, cardId)).state);
    reply = await board.askCard(cardId, request);
  }
  if (!reply) throw temporalAway(`the workflow of card ${cardId} does not start`);
  granted(reply);
}

/** `created` is false for a repeat, and for a source that has a card already. */
export async function createCard(
  api: ApiDependencies,
  spec: CardSpec,
  channel: Channel,
): Promise<{ card: Card; created: boolean }> {
  const { card_id: given, title, body, repo, column, labels, links, owned_paths, source, ...options } = spec;
  if (given && source) throw invalid("card_id", "A card with a source is named after it.", "Leave card_id out.");
  assertMayPlace(channel, column);
  const [position, { origin }] = await Promise.all([bottom(api), api.machine.inspect(repo, options.base, [])]);
  // A source gives the same id each time, so Temporal lets only one of two imports make the card.
  const bySource = source && fingerprintOf([origin.common_dir, source.kind, source.key.toLowerCase()]);
  const stem = stemOf(source ? (source.key.split("/").at(-1) ?? "").toLowerCase() : api.machine.mask(title));
  const card_id = given ?? `${stem}-${bySource?.slice(0, 10) ?? randomSuffix(3)}`;
  const fingerprint = bySource ?? fingerprintOf(spec);
  const now = new Date().toISOString();
  const before = (await findCard(api.database, card_id))?.state;
  const state: CardState = {
    ...{ card_id, key: randomSuffix(6), fingerprint, version: before?.version ?? 0, deleted: false },
    ...{ repo: origin.repo, placed: column, position, overrules: before?.overrules ?? [] },
    ...{ title: api.machine.mask(title), body: api.machine.mask(body), source: source ?? null, options },
    ...{ labels: unique(labels), links: unique(links), owned_paths: unique(owned_paths) },
    ...{ changed_by_agent_at: channel === "mcp" ? now : null, created_at: now, updated_at: now },
  };
  const opened = before && !before.deleted ? before : granted(await api.workflows.board.openCard(state));
  const created = opened.key === state.key;
  if (!created && !given && !source) return createCard(api, spec, channel);
  if (opened.fingerprint !== fingerprint) throw takenByOther("Card", card_id);
  return { card: await showCard(api, card_id), created };
}

export async function editCard(api: ApiDependencies, cardId: string, edit: CardEdit, channel: Channel): Promise<Card> {
  const { machine } = api;
  const { state } = await requireCard(api, cardId);
  if (edit.base) await machine.inspect(state.repo, edit.base, []);
  const masked = { title: edit.title && machine.mask(edit.title), body: edit.body && machine.mask(edit.body) };
  await ask(api, cardId, { type: "edit", edit: { ...edit, ...masked }, channel });
  return showCard(api, cardId);
}

export async function moveCard(
  api: ApiDependencies,
  { card_id, column, before }: { card_id: string; column: Column; before?: string },
  channel: Channel,
): Promise<Card> {
  const card = await requireCard(api, card_id);
  assertMayPlace(channel, column, card);
  const below = before ? await requireCard(api, before) : null;
  if (below && below.column !== column) {
    throw invalid("before", `Card ${before} is in ${below.column}, not in ${column}.`, `Name a card of ${column}.`);
  }
  const position = below ? await positionAbove(api.database, below) : await bottom(api);
  // A card that only changes its place in a column goes on following its lane.
  const { placed, overrules } = card.state;
  const where =
    column === card.column ? { placed, overrules } : { placed: column, overrules: overruling(card.lanes, column) };
  await ask(api, card_id, { type: "move", placement: { ...where, position }, channel });
  return showCard(api, card_id);
}

export async function deleteCard(api: ApiDependencies, cardId: string): Promise<void> {
  const { lanes } = await requireCard(api, cardId);
  const busy = lanes.find(({ view }) => isUnfinished(view.status))?.view.lane_id;
  if (busy)
    throw new Refused(conflict(`Lane ${busy} of card ${cardId} is not finished.`, "Cancel it, or wait for it."));
  await ask(api, cardId, { type: "delete", overrules: overruling(lanes, "done") });
}

/** Before a lane is deleted, its card takes over what that lane says of it, so that a done card stays done. */
export async function releaseLane(api: ApiDependencies, { card_id, lane_id }: LaneSpec): Promise<void> {
  const card = card_id ? await findCard(api.database, card_id) : undefined;
  if (!card || card.state.deleted) return;
  const { placed, position, overrules } = card.state;
  const others = card.lanes.filter(({ view }) => view.lane_id !== lane_id);
  const where =
    card.leader === lane_id
      ? { placed: card.column, overrules: overruling(others, card.column) }
      : { placed, overrules: overrules.filter((mark) => mark !== lane_id) };
  await ask(api, card.state.card_id, { type: "move", placement: { ...where, position } });
}
