import * as z from "zod";
import type { Usage } from "./usage.ts";
import { CONFINEMENTS } from "./vocabulary.ts";

export const usageSchema: z.ZodType<Usage> = z.object({
  input_tokens: z.number(),
  output_tokens: z.number(),
  cost_usd: z.number().nullable(),
});

/** How one declared command ended: a check, a set-up step or a seed. */
export const commandResultSchema = z.object({
  name: z.string(),
  command: z.array(z.string()),
  status: z.enum(["passed", "failed", "unrunnable"]),
  detail: z.string().describe("Why it has that status, as a phrase"),
  exit_code: z.number().nullable(),
  duration_ms: z.number(),
  output_tail: z.string(),
  confinement: z.enum(CONFINEMENTS),
});
export type CommandResult = z.infer<typeof commandResultSchema>;

export const checksReportSchema = z.object({
  overall: z.enum(["passed", "failed", "unrunnable", "not_configured"]),
  detail: z.string(),
  checks: z.array(commandResultSchema),
});
export type ChecksReport = z.infer<typeof checksReportSchema>;

export const setupReportSchema = z.object({
  status: z.enum(["passed", "failed"]),
  detail: z.string(),
  steps: z.array(commandResultSchema),
  notes: z.array(z.string()).describe("What was withheld or left out, and why"),
  port: z.number().nullable().describe("The first of the lane's block of ports"),
  database: z.string().nullable().describe("The name of the lane's own database"),
});
export type SetupReport = z.infer<typeof setupReportSchema>;

export const RUN_OUTCOMES = [
  "done",
  "asked",
  "failed",
  "stopped",
  "interrupted",
  "usage_limit",
  "over_budget",
  "account_error",
] as const;
export type RunOutcome = (typeof RUN_OUTCOMES)[number];

const runEvidenceSchema = z.object({
  kind: z.literal("run"),
  at: z.string(),
  run_id: z.string(),
  started_at: z.string(),
  duration_ms: z.number(),
  outcome: z.enum(RUN_OUTCOMES),
  detail: z.string(),
  exit_code: z.number().nullable(),
  confinement: z.enum(CONFINEMENTS),
  resumed: z.boolean(),
  usage: usageSchema,
  final_message: z.string().nullable(),
  snapshot: z.string(),
  changed_count: z.number(),
  changed_paths: z.array(z.string()),
  outside_claim: z.array(z.string()),
  new_ignored_paths: z.array(z.string()),
  set_aside: z.array(z.string()).optional().describe("What the lane's app wrote, and was undone before the snapshot"),
  git_refusals: z.array(z.string()),
  fix_round: z.number().optional().describe("Which fix round it was, if it was one"),
  heard: z.array(z.string()).optional().describe("The messages that it took"),
  result: z.unknown().optional().describe("The value that fits the lane's result_schema"),
});
export type RunEvidence = z.infer<typeof runEvidenceSchema>;

const checkerEvidenceSchema = z.object({
  kind: z.literal("checker"),
  at: z.string(),
  run_id: z.string(),
  snapshot: z.string(),
  agent: z.string(),
  verdict: z.enum(["pass", "reject", "unreadable"]),
  reasons: z.string(),
  duration_ms: z.number(),
  confinement: z.enum(CONFINEMENTS),
  usage: usageSchema,
});

export const evidenceSchema = z.discriminatedUnion("kind", [
  runEvidenceSchema,
  checksReportSchema.extend({ kind: z.literal("checks"), at: z.string(), snapshot: z.string() }),
  setupReportSchema.extend({ kind: z.literal("setup"), at: z.string() }),
  checkerEvidenceSchema,
]);
export type Evidence = z.infer<typeof evidenceSchema>;
