import { BOARD_LIMITS, COLUMNS } from "../../domain/board-words.ts";
import { cardSpecSchema } from "../../domain/card.ts";
import { laneSpecFor, startedLane } from "../../domain/card-lanes.ts";
import { conflict, invalid, Refused } from "../../domain/errors.ts";
import { parseInput } from "../../domain/fields.ts";
import { type LaneSpec, laneSpecSchema } from "../../domain/lane.ts";
import type { OutputOf } from "../../domain/operations/index.ts";
import { countCards, findCard, listCards, nextLaneId } from "../../store/cards.ts";
import { listLoops } from "../../store/loops.ts";
import type { ApiDependencies, Call, Handlers } from "../dependencies.ts";
import { laneChangeHandlers } from "../handlers/lane-changes.ts";
import { createCard, deleteCard, editCard, moveCard, presentCard, requireCard, showCard } from "./cards.ts";
import { presentLoop, showLoop } from "./loops.ts";

const LOOPS_ON_BOARD = 10;

type Names = "board_show" | `card_${"create" | "list" | "show" | "edit" | "move" | "save" | "start" | "delete"}`;

/** A card's lane passes the same checks as any other. */
export function openCardLane(api: ApiDependencies, spec: LaneSpec, call: Call): Promise<OutputOf<"lane_create">> {
  return laneChangeHandlers(api).lane_create(parseInput(laneSpecSchema, spec), call);
}

export function cardHandlers(api: ApiDependencies): Handlers<Names> {
  const { database } = api;

  async function assertListed(after: string | undefined): Promise<void> {
    if (!after || (await findCard(database, after))) return;
    throw invalid("after", `There is no card ${after} to go on after.`, "Use the last card_id of the previous page.");
  }

  const handlers: Handlers<Names> = {
    async board_show({ card_id, loop_id, limit, after, ...filter }) {
      const counts = await countCards(database, { ...filter, column: undefined });
      if (card_id || loop_id) {
        const cards = card_id ? [await showCard(api, card_id)] : [];
        return { counts, cards, loops: loop_id ? [await showLoop(api, loop_id)] : [] };
      }
      await assertListed(after);
      const columns = (filter.column ? [filter.column] : COLUMNS).filter((column) => counts[column] > 0);
      const pages = await Promise.all(
        columns.map((column) => listCards(database, { ...filter, column, limit, after })),
      );
      const { repo } = filter;
      const running = await listLoops(database, { repo, status: "running", limit: BOARD_LIMITS.items });
      const ended = (await listLoops(database, { repo, limit: LOOPS_ON_BOARD })).filter(
        (loop) => !running.some((other) => other.loop_id === loop.loop_id),
      );
      const loops = [...running, ...ended].map((loop) => presentLoop(api, loop));
      return { counts, cards: pages.flat().map((card) => presentCard(api, card)), loops };
    },

    async card_create(spec, call) {
      const { card, created } = await createCard(api, spec, call.channel);
      if (created) call.created();
      return card;
    },

    async card_list(filter, call) {
      await assertListed(filter.after);
      const cards = await listCards(database, { ...filter, limit: filter.limit + 1 });
      const page = cards.slice(0, filter.limit).map((card) => presentCard(api, card));
      if (cards.length > page.length) call.continueAfter(page.at(-1)?.card_id ?? "");
      return page;
    },

    card_show: ({ card_id }) => showCard(api, card_id),
    card_edit: ({ card_id, ...edit }, call) => editCard(api, card_id, edit, call.channel),
    card_move: (request, call) => moveCard(api, request, call.channel),

    async card_save({ card_id, repo, column, before, ...edit }, call) {
      const known = card_id ? await findCard(database, card_id) : undefined;
      if (!card_id || !known || known.state.deleted) {
        if (card_id && !edit.title) await requireCard(api, card_id);
        const { clear: _, ...fields } = edit;
        const card = await handlers.card_create(parseInput(cardSpecSchema, { card_id, repo, column, ...fields }), call);
        return before ? moveCard(api, { card_id: card.card_id, column: card.column, before }, call.channel) : card;
      }
      // The move goes first, since it is the one that can be forbidden.
      if (before || column) {
        await moveCard(api, { card_id, column: column ?? known.column, before }, call.channel);
      }
      return Object.keys(edit).length > 0 ? editCard(api, card_id, edit, call.channel) : showCard(api, card_id);
    },

    async card_start({ card_id, lane_id: named, ...order }, call) {
      const card = await requireCard(api, card_id);
      const earlier = named
        ? card.lanes.find(({ view }) => view.lane_id === named)?.view
        : startedLane(card, order.lane_type);
      if (earlier) return { ...presentCard(api, card), started: earlier.lane_id };
      if (card.lanes.length >= BOARD_LIMITS.lanesPerCard) {
        const error = `Card ${card_id} has reached ${BOARD_LIMITS.lanesPerCard} lanes.`;
        throw new Refused(conflict(error, "Tear some down and delete them, or make a new card."));
      }
      const lane_id = named ?? (await nextLaneId(database, card, order.lane_type));
      const [opening] = await Promise.allSettled([openCardLane(api, laneSpecFor(card, { ...order, lane_id }), call)]);
      const now = await showCard(api, card_id);
      // Another start, with other options, may have opened it first.
      const isBeaten =
        opening.status === "rejected" &&
        opening.reason instanceof Refused &&
        opening.reason.refusal.code === "conflict";
      if (opening.status === "rejected" && !(isBeaten && now.lane_ids.includes(lane_id))) throw opening.reason;
      return { ...now, started: lane_id };
    },

    async card_delete({ card_id }) {
      await deleteCard(api, card_id);
      return { card_id, deleted: true };
    },
  };
  return handlers;
}
