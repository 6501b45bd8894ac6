import * as z from "zod";
import { id, line, nestsWithin, revisionIdField, sizeLimit } from "../fields.ts";
import { budgetUsd } from "../lane.ts";
import { LIMITS } from "../limits.ts";
import {
  ADJUDICATIONS,
  candidateSchema,
  findingSchema,
  planChangesSchema,
  planGraphSchema,
  planSchema,
  planSummarySchema,
  planTitle,
  revisionSchema,
} from "../plan.ts";
import { operation } from "./operation.ts";
import { paging } from "./paging.ts";

const content = z
  .unknown()
  .refine((value) => value !== undefined, { error: "is required", abort: true })
  .refine((value) => nestsWithin(value, LIMITS.planDepth), {
    error: `is nested more than ${LIMITS.planDepth} levels deep`,
    abort: true,
  })
  .check(sizeLimit(LIMITS.planBytes))
  .describe("The plan: text, or any JSON value");

const onePlan = z.strictObject({ plan_id: id });

export const planOperations = {
  plan_submit: operation({
    method: "POST",
    path: "/plans",
    safety: "write",
    tool: true,
    creates: true,
    description: "Submit a plan as its first revision. Lanes bound to it wait until a person approves it.",
    input: z.strictObject({
      title: planTitle,
      content,
      plan_id: id.optional().describe("By default, made from the title"),
      budget_usd: budgetUsd.optional().describe("The plan's lanes park once together they have cost this much"),
    }),
    output: revisionSchema,
  }),
  plan_revise: operation({
    method: "POST",
    path: "/plans/:plan_id/revisions",
    safety: "write",
    tool: true,
    creates: true,
    description:
      "Add a revision to a plan. Its running agents stop with their work kept, and its lanes are blocked until each " +
      "is rebound or cancelled.",
    input: onePlan.extend({ content }),
    output: revisionSchema,
  }),
  plan_apply: operation({
    method: "POST",
    path: "/plans/:plan_id/apply",
    safety: "write",
    tool: true,
    creates: true,
    description:
      "Declare a plan's whole graph of lanes as a new revision, all or nothing. Unchanged lanes carry over, changed " +
      "ones are rebound and dropped ones are cancelled. The same graph again changes nothing.",
    input: onePlan.extend({
      ...planGraphSchema.shape,
      lanes: planGraphSchema.shape.lanes.check(sizeLimit(LIMITS.planBytes)),
      dry_run: z.boolean().default(false).describe("Validate and show the changes, but make none"),
    }),
    output: revisionSchema.pick({ plan_id: true, revision: true, revision_id: true }).extend({
      applied: z.boolean().describe("False for a dry run, and when the plan already is this graph"),
      approved: z.boolean(),
      changes: planChangesSchema,
    }),
  }),
  plan_approve: operation({
    method: "POST",
    path: "/plans/:plan_id/revisions/:revision/approve",
    safety: "destructive",
    tool: true,
    description: "Approve a plan's newest revision. Its lanes start at once and spend money; this cannot be withdrawn.",
    input: onePlan.extend({ revision: z.int().positive(), approved_by: line(100).optional() }),
    output: revisionSchema,
  }),
  plan_list: operation({
    method: "GET",
    path: "/plans",
    safety: "read",
    reply: "page",
    description: "List plans, newest first.",
    input: z.strictObject(paging),
    output: z.array(planSummarySchema),
  }),
  plan_show: operation({
    method: "GET",
    path: "/plans/:plan_id",
    safety: "read",
    tool: true,
    description: "Read a plan: its revisions, lanes, candidate and cost.",
    input: onePlan,
    output: planSchema,
  }),
  candidates_due: operation({
    method: "GET",
    path: "/candidates/due",
    safety: "read",
    tool: true,
    description: "List plans whose lanes have all completed and whose candidate is not yet built from that work.",
    input: z.strictObject({}),
    output: z.array(z.object({ plan_id: z.string(), revision: z.number(), plan_revision_id: z.string() })),
  }),
  build_candidate: operation({
    method: "POST",
    path: "/plans/:plan_id/candidate",
    safety: "destructive",
    tool: true,
    description:
      "Start combining a plan's completed lanes on an integration branch and verifying the result. With rebuild, " +
      "the existing candidate's branch, worktree and database are replaced.",
    input: onePlan.extend({ rebuild: z.boolean().default(false) }),
    output: candidateSchema,
  }),
  candidate_show: operation({
    method: "GET",
    path: "/plans/:plan_id/candidate",
    safety: "read",
    description: "Read a plan's latest candidate and its layers.",
    input: onePlan.extend({
      wait_ms: z.int().min(0).max(LIMITS.waitMs).default(0).describe("Wait this long for a due build to end"),
    }),
    output: candidateSchema,
  }),
  plan_teardown: operation({
    method: "POST",
    path: "/plans/:plan_id/teardown",
    safety: "destructive",
    description: "Tear down every lane and candidate of a plan. Refused, changing nothing, if any lane would refuse.",
    input: onePlan.extend({ discard: z.boolean().default(false) }),
    output: z.object({ plan_id: z.string(), lane_ids: z.array(z.string()) }),
  }),
  findings_list: operation({
    method: "GET",
    path: "/plan-revisions/:plan_revision_id/findings",
    safety: "read",
    tool: true,
    description: "List what the reader noticed in a revision's candidate. Findings advise; they block nothing.",
    input: z.strictObject({ plan_revision_id: revisionIdField }),
    output: z.array(findingSchema),
  }),
  finding_adjudicate: operation({
    method: "POST",
    path: "/verification-findings/:finding_id/adjudication",
    safety: "write",
    tool: true,
    description: "Accept, reject or defer a finding. The next reading is told of rejected ones, with the note.",
    input: z.strictObject({
      finding_id: line(120),
      state: z.enum(ADJUDICATIONS),
      note: z.string().max(2000).optional(),
    }),
    output: findingSchema,
  }),
};
