import * as z from "zod";
import type { Card } from "../domain/card.ts";
import { repoPath } from "../domain/fields.ts";
import type { Loop } from "../domain/loop.ts";
import { boardOperations } from "../domain/operations/board.ts";
import { gitHubOperations } from "../domain/operations/github.ts";
import type { OutputOf, RequestOf } from "../domain/operations/index.ts";
import { counted } from "../domain/text.ts";
import type { Reply } from "./replies.ts";

const { board_show, card_save, loop_start } = boardOperations;
const { card_import } = gitHubOperations;
const repo = repoPath.optional().describe("The absolute path of the git repository; by default LANE_REPO");

/** Where the board's tools differ from their operations. Every argument costs the caller context. */
export const BOARD_ARGUMENTS = {
  board_show: board_show.input.extend({ repo, limit: board_show.input.shape.limit.unwrap().default(10) }),
  card_save: card_save.input.extend({ repo }),
  // Few enough to end within a client's time-out.
  card_import: card_import.input.extend({ repo, max_items: card_import.input.shape.max_items.unwrap().default(100) }),
  // Pushing is for a person to ask for. The hub refuses it on this channel too.
  loop_start: loop_start.input.omit({ pull_request: true }).extend({
    repo,
    every: z
      .string()
      .optional()
      .describe(loop_start.input.shape.every.description ?? ""),
  }),
};

function inBrief({ card_id, title, column, labels, lanes }: Card): object {
  return { card_id, title, column, labels, lanes: lanes.map(({ lane_id, status }) => ({ lane_id, status })) };
}

function loopReply(loop: Loop): Reply {
  const follow = `it goes on without you: call board_show with loop_id ${loop.loop_id} for its report`;
  const standing = loop.status === "running" ? follow : "its report says what became of each card";
  return {
    sentence: `Loop ${loop.loop_id} is ${loop.status}; ${standing}.`,
    payload: loop,
    rest: `loop show ${loop.loop_id}`,
  };
}

export const BOARD_REPLIES = {
  board_show(board: OutputOf<"board_show">, { card_id, loop_id }: RequestOf<"board_show">): Reply {
    const total = Object.values(board.counts).reduce((sum, count) => sum + count, 0);
    const lead = `The board has ${counted(total, "card")}`;
    if (card_id || loop_id) {
      const rest = card_id ? `card show ${card_id}` : `loop show ${loop_id}`;
      return { sentence: `${lead}; here is what you asked for.`, payload: board, rest };
    }
    const loops = board.loops.map(({ loop_id, status, reason }) => ({ loop_id, status, reason }));
    const more = board.cards.length < total ? "; for more, call again with column and after" : "";
    const payload = { counts: board.counts, cards: board.cards.map(inBrief), loops };
    return { sentence: `${lead}${more}.`, payload, rest: "card list" };
  },
  card_save: (card: Card): Reply => ({
    sentence: `Card ${card.card_id} is saved, in ${card.column}; saving starts nothing.`,
    payload: { ...card, body: undefined },
    rest: `card show ${card.card_id}`,
  }),
  card_start: (card: OutputOf<"card_start">): Reply => ({
    sentence: `Card ${card.card_id} is in ${card.column}, with lane ${card.started}: call lane_wait.`,
    payload: { ...card, body: undefined },
    rest: `card show ${card.card_id}`,
  }),
  card_import(imported: OutputOf<"card_import">): Reply {
    const { project, created, existing, more } = imported;
    const next = more ? "call again for the rest" : "importing starts nothing";
    return {
      sentence: `Made ${counted(created.length, "card")} from the issues of ${project}, and ${existing} had one already; ${next}.`,
      payload: imported,
      rest: "card list",
    };
  },
  loop_start: loopReply,
  loop_stop: loopReply,
};
