import * as z from "zod";
import { COLUMNS, LOOP_STATUSES } from "../board-words.ts";
import { cardEditSchema, cardId, cardSchema, cardSpecSchema, column, label, laneOptionsSchema } from "../card.ts";
import { id, repoPath } from "../fields.ts";
import { brief, laneSpecSchema, ownedPaths } from "../lane.ts";
import { LIMITS } from "../limits.ts";
import { loopSchema, loopSpecSchema, loopSummarySchema } from "../loop.ts";
import { LANE_TYPES } from "../vocabulary.ts";
import { operation } from "./operation.ts";
import { paging } from "./paging.ts";

const oneCard = z.strictObject({ card_id: cardId });
const oneLoop = z.strictObject({ loop_id: id });
const cardFilter = { repo: repoPath.optional(), column: column.optional(), label: label.optional() };
const before = cardId.optional().describe("Put it above this card; by default it goes to the bottom");

export const boardOperations = {
  board_show: operation({
    method: "GET",
    path: "/board",
    safety: "read",
    tool: true,
    description:
      "Read the board: how many cards each column has, the first of each, and the latest loops. With card_id or " +
      "loop_id, read just that card with its whole body, or that loop with its report.",
    input: z.strictObject({
      ...cardFilter,
      card_id: cardId.optional(),
      loop_id: id.optional(),
      limit: paging.limit.unwrap().default(20).describe("Cards for each column"),
      after: paging.after.describe("With column: the last card of the previous page"),
    }),
    output: z.object({
      counts: z.record(z.enum(COLUMNS), z.number()),
      cards: z.array(cardSchema),
      loops: z.array(loopSchema.partial({ report: true })),
    }),
  }),
  card_create: operation({
    method: "POST",
    path: "/cards",
    safety: "write",
    creates: true,
    description: "Add a card to the board. If its source has a card already, that one is returned unchanged.",
    input: cardSpecSchema,
    output: cardSchema,
  }),
  card_list: operation({
    method: "GET",
    path: "/cards",
    safety: "read",
    reply: "page",
    description: "List cards from the top of their columns down, each with its lanes.",
    input: z.strictObject({ ...cardFilter, ...paging }),
    output: z.array(cardSchema),
  }),
  card_show: operation({
    method: "GET",
    path: "/cards/:card_id",
    safety: "read",
    description: "Read one card.",
    input: oneCard,
    output: cardSchema,
  }),
  card_edit: operation({
    method: "POST",
    path: "/cards/:card_id/edit",
    safety: "write",
    description: "Change the fields that are given. A lane that is already open keeps its brief.",
    input: oneCard.extend(cardEditSchema.shape),
    output: cardSchema,
  }),
  card_move: operation({
    method: "POST",
    path: "/cards/:card_id/move",
    safety: "write",
    description: "Move a card to a column, or within its own. This starts and stops no lane.",
    input: oneCard.extend({ column, before }),
    output: cardSchema,
  }),
  card_save: operation({
    method: "POST",
    path: "/board/cards",
    safety: "write",
    tool: true,
    creates: true,
    description:
      "Add a card (give a title and a body), or change or move the card that has this card_id. Cards go to review " +
      "and done by themselves, when their work is checked and landed.",
    input: z.strictObject({
      card_id: cardId.optional(),
      repo: repoPath.optional().describe("For a new card: the absolute path of the git repository"),
      column: column.optional(),
      before,
      ...cardEditSchema.omit({ add_links: true }).shape,
    }),
    output: cardSchema,
  }),
  card_start: operation({
    method: "POST",
    path: "/cards/:card_id/start",
    safety: "write",
    tool: true,
    creates: true,
    description:
      "Open a card's lane, with its body as the brief. Starting it twice opens one. For a further lane give a " +
      "lane_id, or lane_type read_review for a review of its work.",
    input: oneCard.extend({
      lane_id: id.optional(),
      lane_type: z.enum(LANE_TYPES).default("write"),
      brief: brief.optional().describe("Instead of the card's body"),
      owned_paths: ownedPaths.optional().describe("Instead of the card's"),
      parent: laneSpecSchema.shape.parent,
      ...laneOptionsSchema.shape,
    }),
    output: cardSchema.extend({ started: z.string().describe("The lane that was opened, now or before") }),
  }),
  card_delete: operation({
    method: "DELETE",
    path: "/cards/:card_id",
    safety: "destructive",
    description: "Delete a card that has no unfinished lane. Its lanes and their work stay.",
    input: oneCard,
    output: z.object({ card_id: z.string(), deleted: z.literal(true) }),
  }),
  loop_start: operation({
    method: "POST",
    path: "/loops",
    safety: "write",
    tool: true,
    creates: true,
    description:
      "Drain a column or a label: open a lane for each card that has not been started, from the top, until each " +
      "has advanced, failed or needs a person. It runs unattended, and every lane costs money.",
    input: loopSpecSchema,
    output: loopSchema,
  }),
  loop_list: operation({
    method: "GET",
    path: "/loops",
    safety: "read",
    reply: "page",
    description: "List loops, newest first.",
    input: z.strictObject({ repo: repoPath.optional(), status: z.enum(LOOP_STATUSES).optional(), ...paging }),
    output: z.array(loopSummarySchema),
  }),
  loop_show: operation({
    method: "GET",
    path: "/loops/:loop_id",
    safety: "read",
    description: "Read one loop, with its report so far.",
    input: oneLoop,
    output: loopSchema,
  }),
  loop_wait: operation({
    method: "GET",
    path: "/loops/:loop_id/wait",
    safety: "read",
    description: "Return the loop as soon as it has ended or is between rounds, or as it is at the time-out.",
    input: oneLoop.extend({ timeout_ms: z.int().min(0).max(LIMITS.waitMs).default(LIMITS.toolWaitMs) }),
    output: loopSchema,
  }),
  loop_stop: operation({
    method: "POST",
    path: "/loops/:loop_id/stop",
    safety: "write",
    tool: true,
    description: "Stop a loop and its schedule, and return its report. Lanes that are at work go on, unless cancelled.",
    input: oneLoop.extend({ cancel_lanes: z.boolean().default(false).describe("Cancel them; their work is kept") }),
    output: loopSchema,
  }),
};
