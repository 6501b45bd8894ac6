import * as z from "zod";
import { usageSchema } from "./evidence.ts";
import { id, line, ownedPath, repoPath, revisionIdField, sizeLimit } from "./fields.ts";
import { hostChoice } from "./host.ts";
import { LIMITS } from "./limits.ts";
import { AGENT_NAMES, CHANNELS, EFFORTS, LANE_STATUSES, LANE_TYPES, MODEL_TIERS } from "./vocabulary.ts";

export const brief = z
  .string()
  .regex(/\S/, { error: "must not be empty" })
  .check(sizeLimit(LIMITS.briefBytes))
  .describe("The task, as the agent should read it");

export const ownedPaths = z
  .array(ownedPath)
  .max(LIMITS.ownedPaths)
  .describe("Files, folders or globs that the lane may change, from the repository's root");

export const dependsOn = z
  .array(id)
  .max(LIMITS.dependencies)
  .describe("Lanes that must complete first; this one starts from their work");

export const baseRef = line(255)
  .regex(/^[^-]/, { error: "must be a branch, tag or commit" })
  .describe("The branch, tag or commit to start from; by default the repository's current branch");

export const budgetUsd = z.number().positive().max(1_000_000);

const durationMs = z.int().positive().max(604_800_000);

const checkerSchema = z.strictObject({
  agent: z.enum(AGENT_NAMES).optional(),
  model: z.enum(MODEL_TIERS).optional(),
});

/** What a lane is asked to do, apart from where. A plan file lists these. */
export const laneTaskSchema = z.strictObject({
  lane_id: id,
  brief,
  owned_paths: ownedPaths.default([]),
  lane_type: z.enum(LANE_TYPES).default("write").describe("A read_review lane claims nothing and may change nothing"),
  model: z.enum(MODEL_TIERS).default("balanced"),
  depends_on: dependsOn.default([]),
  agent: z.enum(AGENT_NAMES).optional().describe("A preset, instead of the hub's own agent"),
  fix_rounds: z
    .int()
    .min(0)
    .max(LIMITS.fixRounds)
    .optional()
    .describe("How many times failed checks go back to the agent before a person is asked"),
  timeout_ms: durationMs.optional().describe("The longest that one run may take"),
  budget_usd: budgetUsd.optional().describe("The lane parks once it has cost this much"),
  fix_timeout_ms: durationMs.optional().describe("No fix round starts this long after the first; by default 4 hours"),
  checker: z
    .union([z.boolean(), checkerSchema], {
      error: 'must be true, or an object with an "agent" preset or a "model" tier',
    })
    .optional()
    .describe("A fresh read-only agent grades the diff against the brief; a rejection is a fix round"),
  plan_first: z.boolean().optional().describe("Start read-only, and write only once the approach is answered"),
  open_claim: z.boolean().optional().describe("Instead of owned_paths: claim what was changed, when it is scored"),
  groups: z.array(id).max(LIMITS.groups).optional().describe("Lanes that share a group can message each other"),
  effort: z.enum(EFFORTS).optional().describe("How hard the agent thinks"),
  result_schema: z
    .record(z.string(), z.unknown())
    .check(sizeLimit(LIMITS.resultSchemaBytes))
    .optional()
    .describe("A JSON Schema that each turn's result must fit"),
  keep: z.boolean().optional().describe("Do not archive it by itself once it has landed"),
  host: hostChoice.optional(),
});
export type LaneTask = z.infer<typeof laneTaskSchema>;

export const laneSpecSchema = laneTaskSchema.extend({
  repo: repoPath.describe("The absolute path of the git repository"),
  base: baseRef.optional(),
  plan_revision_id: revisionIdField
    .optional()
    .describe("The lane runs only while this revision is approved and newest"),
  card_id: line(100).optional().describe("The card that it works for"),
  parent: line(100).optional().describe("The client that created it"),
});
export type LaneSpec = z.infer<typeof laneSpecSchema>;

export const QUESTION_KINDS = [
  "approval",
  "host_verification",
  "no_changes",
  "checks",
  "setup",
  "nested_repository",
  "dependency_conflict",
  "budget",
  "account",
  "fault",
  "plan",
  "checker",
  "collision",
] as const;

export const questionSchema = z.object({
  approval_id: z.string(),
  kind: z
    .enum(QUESTION_KINDS)
    .describe("approval, host_verification and plan are the agent's; the rest are Laneward's"),
  question: z.string(),
  asked_at: z.string(),
});
export type Question = z.infer<typeof questionSchema>;
export type QuestionKind = Question["kind"];

export const decisionSchema = questionSchema.extend({
  decision: z.string(),
  resolved_by: z.string(),
  verified_by: z.string().nullable(),
  channel: z.enum(CHANNELS),
  resolved_at: z.string(),
  request_id: z.string(),
});
export type Decision = z.infer<typeof decisionSchema>;

export const laneSchema = z.object({
  lane_id: z.string(),
  title: z.string().describe("The first line of the brief"),
  status: z.enum(LANE_STATUSES),
  reason: z.string().describe("Why the lane is in that status"),
  question: questionSchema.nullable(),
  blocked: z.boolean().describe("It cannot start, or go on, until a person acts"),
  stranded: z.boolean().describe("Its workflow has stopped; reset-stranded revives it"),
  torn_down: z.boolean(),
  doing: z.string().nullable().describe("What the agent is doing now"),
  final_message: z.string().nullable(),
  repo: z.string(),
  worktree_path: z.string().describe("On its host. Empty until a lane that names a host has passed its gate"),
  branch: z.string(),
  base: z.string(),
  start_commit: z.string().describe("The base with the dependencies' work; the lane's diff starts here"),
  snapshot: z.string().nullable().describe("The commit that holds the lane's work"),
  lane_type: z.enum(LANE_TYPES),
  model: z.enum(MODEL_TIERS),
  agent: z.string(),
  owned_paths: z.array(z.string()),
  depends_on: z.array(z.string()),
  attempt_count: z.number().describe("Failed attempts since the lane was created or retried"),
  run_count: z.number(),
  plan_revision_id: z.string().nullable(),
  plan_id: z.string().nullable(),
  revision: z.number().nullable(),
  usage: usageSchema,
  budget_usd: z.number().nullable(),
  port: z.number().nullable(),
  host: z.string(),
  workflow_id: z.string(),
  history_url: z.string().nullable(),
  created_at: z.string(),
  started_at: z.string().nullable(),
  finished_at: z.string().nullable(),
  updated_at: z.string(),
  checked: z.boolean().describe("It completed with a real diff, and whatever checks there are passed"),
  stale: z.boolean().describe("A lane that it was built on has gone on since"),
  landed: z.string().nullable().describe("A commit of the user's that holds its present work"),
  archived: z.boolean(),
  keep: z.boolean(),
  open_claim: z.boolean(),
  unread: z.number().describe("Messages that no finished turn has taken"),
  told: z.number().describe("Messages that it has sent to its parent"),
  card_id: z.string().nullable(),
  groups: z.array(z.string()),
  parent: z.string().nullable(),
});
export type Lane = z.infer<typeof laneSchema>;

export const GATE_CAUSES = [
  "not_pending",
  "active_limit",
  "path_conflict",
  "dependency_unfinished",
  "dependency_failed",
  "dependency_missing",
  "plan_unapproved",
  "plan_superseded",
  "plan_budget",
  "usage_limit",
  "hub_paused",
  "host_away",
] as const;

export const gateSchema = z.object({
  allowed: z.boolean(),
  reason: z.string(),
  reasons: z.array(z.object({ cause: z.enum(GATE_CAUSES), text: z.string(), needs_person: z.boolean() })),
});
export type Gate = z.infer<typeof gateSchema>;
export type GateReason = Gate["reasons"][number];
