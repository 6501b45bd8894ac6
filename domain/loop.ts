import * as z from "zod";
import { BOARD_LIMITS, LOOP_DEFAULTS, LOOP_STATUSES, OUTCOMES } from "./board-words.ts";
import { column, label, laneOptionsSchema } from "./card.ts";
import { parseDuration } from "./duration.ts";
import { id, repoPath } from "./fields.ts";
import { budgetUsd } from "./lane.ts";
import { CHANNELS, LANE_TYPES } from "./vocabulary.ts";

const span = z.int().positive().max(BOARD_LIMITS.longestMs);

export const everyMs = (every: string | number): number =>
  typeof every === "number" ? every : (parseDuration(every) ?? 0);

const every = z
  .union([z.string().max(20), z.int()])
  .refine((given) => everyMs(given) >= BOARD_LIMITS.shortestEveryMs && everyMs(given) <= BOARD_LIMITS.longestMs, {
    error: 'must be a time from "1s" to "366d", such as "30m", or that many milliseconds',
  });

const { timeout_ms: laneTimeout, budget_usd: laneBudget, ...passedOn } = laneOptionsSchema.shape;

export const loopSpecSchema = z.strictObject({
  loop_id: id.optional().describe("By default one is made. With one, a repeat starts no second loop"),
  repo: repoPath.describe("The absolute path of the git repository"),
  column: column.optional().describe("By default backlog; with a label, also planning and implementation"),
  label: label.optional(),
  parallel: z.int().min(1).max(BOARD_LIMITS.parallel).default(LOOP_DEFAULTS.parallel),
  max_items: z
    .int()
    .min(1)
    .max(BOARD_LIMITS.items)
    .default(LOOP_DEFAULTS.max_items)
    .describe("The most cards that one round takes"),
  timeout_ms: span.default(LOOP_DEFAULTS.timeout_ms).describe("The longest that one round may take"),
  budget_usd: budgetUsd.optional().describe("What all its lanes together may cost"),
  every: every.optional().describe('Drain again this often, such as "30m". Without it there is one round'),
  max_rounds: z
    .int()
    .min(1)
    .max(BOARD_LIMITS.rounds)
    .optional()
    .describe(`With every: the most rounds that open a lane; by default ${LOOP_DEFAULTS.max_rounds}`),
  lifetime_ms: span.optional().describe("With every: how long it goes on; by default 30 days"),
  lane_type: z
    .enum(LANE_TYPES)
    .default("write")
    .describe("read_review opens a review of each card's work, and takes from the review column by default"),
  ...passedOn,
  lane_timeout_ms: laneTimeout,
  lane_budget_usd: laneBudget,
  pull_request: z
    .boolean()
    .default(false)
    .describe("Push each card's checked work and open a pull request. Only the command line can set it"),
});
export type LoopSpec = z.infer<typeof loopSpecSchema>;

export const loopItemSchema = z.object({
  card_id: z.string(),
  title: z.string(),
  lane_id: z.string().nullable().describe("Null if its lane could not be opened"),
  outcome: z.enum(OUTCOMES),
  reason: z.string(),
  cost_usd: z.number().nullable(),
  pull_request: z.string().nullable(),
});
export type LoopItem = z.infer<typeof loopItemSchema>;

export const loopSummarySchema = z.object({
  loop_id: z.string(),
  status: z
    .enum(LOOP_STATUSES)
    .describe("completed: it saw every card that it could take through. stopped: a person or a brake cut it short"),
  reason: z.string().describe("Why the loop is in that status"),
  draining: z.boolean().describe("A round is under way"),
  closing: z.boolean().describe("Its round, or the whole loop, takes no more cards"),
  repo: z.string(),
  columns: z.array(column),
  label: z.string().nullable(),
  lane_type: z.enum(LANE_TYPES),
  parallel: z.number(),
  max_items: z.number(),
  timeout_ms: z.number(),
  budget_usd: z.number().nullable(),
  every_ms: z.number().nullable(),
  max_rounds: z.number(),
  pull_request: z.boolean(),
  options: laneOptionsSchema,
  channel: z.enum(CHANNELS),
  rounds: z.number().describe("Rounds that opened a lane"),
  counts: z.record(z.enum(OUTCOMES), z.number()).describe("Cards by outcome, over all rounds"),
  cost_usd: z.number().nullable(),
  workflow_id: z.string(),
  history_url: z.string().nullable(),
  created_at: z.string(),
  expires_at: z.string().describe("When its clock stops it"),
  finished_at: z.string().nullable(),
  updated_at: z.string(),
});
export type LoopSummary = z.infer<typeof loopSummarySchema>;

export const loopSchema = loopSummarySchema.extend({
  report: z.array(loopItemSchema).describe(`Each card that it took, in order; the latest ${BOARD_LIMITS.items}`),
});
export type Loop = z.infer<typeof loopSchema>;

/** On `/events`. A card's is also sent when one of its lanes changes, and when it is deleted: read it again. */
export type BoardEvent = { type: "card"; card_id: string } | { type: "loop"; loop: LoopSummary };
