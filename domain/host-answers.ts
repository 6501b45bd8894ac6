/** The shape that each answer of a host must have before a lane's workflow reads it. */
import * as z from "zod";
import { checksReportSchema, RUN_OUTCOMES, setupReportSchema, usageSchema } from "./evidence.ts";
import { refusalSchema } from "./host-protocol.ts";
import { CONFINEMENTS } from "./vocabulary.ts";

const texts = z.array(z.string());
const commit = z.object({ commit: z.string(), tree: z.string() });
const fixDefaults = { fix_rounds: z.number(), fix_timeout_ms: z.number().optional() };

const run = z.object({
  run_id: z.string(),
  outcome: z.enum(RUN_OUTCOMES),
  detail: z.string(),
  question: z.object({ kind: z.enum(["approval", "host_verification"]), text: z.string() }).nullable(),
  resets_at: z.number().nullable(),
  exit_code: z.number().nullable(),
  started_at: z.string(),
  duration_ms: z.number(),
  confinement: z.enum(CONFINEMENTS),
  resumed: z.boolean(),
  session: z.object({ agent: z.string(), id: z.string(), usage: usageSchema }).nullable(),
  usage: usageSchema,
  final_message: z.string().nullable(),
  output_tail: z.string(),
  git_refusals: texts,
  heard: texts.optional(),
});

/** Of other activities' answers nothing is read, or only whether they are true. */
export const ANSWER_SCHEMAS: Partial<Record<string, z.ZodType>> = {
  prepareWorktree: z.union([
    z.object({ conflict: z.null(), start: commit, snapshot: commit.nullable(), setup: setupReportSchema }),
    z.object({ conflict: z.object({ lane_id: z.string(), against: texts, files: texts }) }),
  ]),
  runAgent: z.object({
    run,
    capture: z.object({
      snapshot: commit,
      new_ignored_paths: texts,
      nested_repositories: texts,
      moved: z.string().nullable(),
    }),
  }),
  runChecks: z.object({ report: checksReportSchema, ...fixDefaults }).nullable(),
  runChecker: z
    .object({
      run,
      grade: z.object({ verdict: z.enum(["pass", "reject", "unreadable"]), reasons: z.string() }).nullable(),
      ...fixDefaults,
    })
    .nullable(),
  probeHost: z.strictObject({ reopened: z.boolean() }).nullable(),
  tearDown: z.union([
    z.object({ refusal: z.null(), snapshot: commit.nullable() }),
    z.object({ refusal: refusalSchema }),
  ]),
};
