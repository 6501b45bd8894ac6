import * as z from "zod";
import { BOARD_LIMITS, COLUMNS } from "./board-words.ts";
import { id, line, repoPath, sizeLimit } from "./fields.ts";
import { baseRef, laneSchema, laneTaskSchema, ownedPaths } from "./lane.ts";
import { LIMITS } from "./limits.ts";

export const cardId = id
  .max(BOARD_LIMITS.cardIdLength)
  .describe(`1 to ${BOARD_LIMITS.cardIdLength} letters, digits, ".", "_" or "-"`);

export const column = z.enum(COLUMNS);
export const label = line(100);
export const labels = z.array(label).max(BOARD_LIMITS.labels);

/** Only web addresses, since the dashboard makes each one a link. */
export const link = z.url({ protocol: /^https?$/, error: "must be an http or https URL" }).max(2000);
export const links = z.array(link).max(BOARD_LIMITS.links);

export const sourceSchema = z.strictObject({
  kind: line(40).describe('Such as "github_issue"'),
  key: line(300).describe('Names it among its kind, such as "acme/shop#12"'),
  url: link.optional(),
});
export type Source = z.infer<typeof sourceSchema>;

/** What a card or a loop passes on to the lanes that it opens. None has a default here, so that they can be layered. */
export const laneOptionsSchema = z.strictObject({
  ...laneTaskSchema.pick({ agent: true, effort: true, host: true, timeout_ms: true, budget_usd: true }).shape,
  ...laneTaskSchema.pick({ fix_rounds: true, fix_timeout_ms: true, checker: true, plan_first: true }).shape,
  model: laneTaskSchema.shape.model.unwrap().optional(),
  base: baseRef.optional(),
});
export type LaneOptions = z.infer<typeof laneOptionsSchema>;

export const cardTitle = line(BOARD_LIMITS.titleLength);
export const cardBody = z
  .string()
  .check(sizeLimit(LIMITS.briefBytes))
  .describe("The brief of its lane; with no body, the title is");
export const cardPaths = ownedPaths.describe("With none, its lane may change whatever no other lane claims");

export const cardSpecSchema = z.strictObject({
  card_id: cardId.optional().describe("By default it is made from the title. With one, a repeat makes no second card"),
  title: cardTitle,
  body: cardBody.default(""),
  repo: repoPath.describe("The absolute path of the git repository"),
  column: column.default("backlog"),
  labels: labels.default([]),
  links: links.default([]),
  owned_paths: cardPaths.default([]),
  source: sourceSchema.optional().describe("Where it came from. A repository has one card for each source"),
  ...laneOptionsSchema.shape,
});
export type CardSpec = z.infer<typeof cardSpecSchema>;

export const cardEditSchema = z.strictObject({
  title: cardTitle.optional(),
  body: cardBody.optional(),
  labels: labels.optional(),
  links: links.optional(),
  add_links: links.optional().describe("Added to those that it has"),
  owned_paths: cardPaths.optional(),
  ...laneOptionsSchema.shape,
  clear: z.array(laneOptionsSchema.keyof()).max(20).optional().describe("Lane options to take off the card"),
});
export type CardEdit = z.infer<typeof cardEditSchema>;

export const cardLaneSchema = laneSchema.pick({
  lane_id: true,
  lane_type: true,
  status: true,
  reason: true,
  blocked: true,
  stranded: true,
  stale: true,
  landed: true,
  archived: true,
  torn_down: true,
});
export type CardLane = z.infer<typeof cardLaneSchema>;

export const cardSchema = z.object({
  card_id: z.string(),
  title: z.string(),
  body: z.string().describe(`In a list, only its first ${BOARD_LIMITS.listedBodyLength} characters`),
  body_length: z.number(),
  repo: z.string(),
  column,
  position: z.number().describe("A column is in ascending order of this, and a loop takes its cards in that order"),
  labels: z.array(z.string()),
  links: z.array(z.string()),
  source: sourceSchema.nullable(),
  owned_paths: z.array(z.string()),
  options: laneOptionsSchema,
  lane_id: z.string().nullable().describe("The lane that put it in its column; null if it was put there by hand"),
  lane_ids: z.array(z.string()).describe("Oldest first"),
  lanes: z.array(cardLaneSchema),
  workflow_id: z.string(),
  history_url: z.string().nullable(),
  created_at: z.string(),
  updated_at: z.string(),
});
export type Card = z.infer<typeof cardSchema>;
