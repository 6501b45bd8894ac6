import * as z from "zod";
import { appEvidenceSchema } from "../app/calls.ts";
import { pathProblem } from "../claims.ts";
import { evidenceSchema } from "../evidence.ts";
import { id, line, repoPath, revisionIdField } from "../fields.ts";
import { brief, decisionSchema, dependsOn, gateSchema, laneSchema, laneSpecSchema, ownedPaths } from "../lane.ts";
import { LIMITS } from "../limits.ts";
import { LANE_STATUSES } from "../vocabulary.ts";
import { operation } from "./operation.ts";
import { paging } from "./paging.ts";

const oneLane = z.strictObject({ lane_id: id });

const commit = z.object({ commit: z.string(), tree: z.string() });

const objectId = z.string().regex(/^[0-9a-f]{40}([0-9a-f]{24})?$/, { error: "must be a commit's full id" });

const waitMs = z.int().min(0).max(LIMITS.waitMs).default(LIMITS.toolWaitMs);

export const laneOperations = {
  lane_create: operation({
    method: "POST",
    path: "/lanes",
    safety: "write",
    tool: true,
    creates: true,
    description:
      "Open a lane: claim its paths, make its worktree and branch, and start its agent as soon as the gate allows. " +
      "Repeating the same request returns the same lane.",
    input: laneSpecSchema,
    output: laneSchema,
  }),
  lane_list: operation({
    method: "GET",
    path: "/lanes",
    safety: "read",
    tool: true,
    reply: "page",
    description: "List lanes, newest first, each with its status and the reason for it.",
    input: z.strictObject({
      status: z.enum(LANE_STATUSES).optional(),
      repo: repoPath.optional(),
      plan_id: id.optional(),
      archived: z.boolean().optional().describe("List the archived lanes, which are otherwise left out"),
      ...paging,
    }),
    output: z.array(laneSchema),
  }),
  lane_show: operation({
    method: "GET",
    path: "/lanes/:lane_id",
    safety: "read",
    openTo: "own_lane",
    description: "Read one lane.",
    input: oneLane,
    output: laneSchema,
  }),
  lane_story: operation({
    method: "GET",
    path: "/lanes/:lane_id/story",
    safety: "read",
    openTo: "own_lane",
    description: "Read a lane's brief, and every question with its decision, oldest first.",
    input: oneLane,
    output: z.object({ lane_id: z.string(), brief: z.string(), decisions: z.array(decisionSchema) }),
  }),
  lane_work: operation({
    method: "GET",
    path: "/lanes/:lane_id/work",
    safety: "read",
    description: "List the commits that landing a lane applies: its dependencies' changes in order, then its own.",
    input: oneLane,
    output: z.array(
      z.object({
        lane_id: z.string(),
        status: z.enum(LANE_STATUSES),
        base_commit: z.string(),
        start: commit,
        snapshot: commit,
        earlier: z
          .array(z.object({ start: commit, snapshot: commit }))
          .optional()
          .describe("What it had completed before it went on"),
      }),
    ),
  }),
  lane_gate: operation({
    method: "GET",
    path: "/lanes/:lane_id/gate",
    safety: "read",
    tool: true,
    openTo: "own_lane",
    description: "Say whether a lane may run now, with every reason why not. A closed gate is not an error.",
    input: oneLane,
    output: gateSchema,
  }),
  lane_log: operation({
    method: "GET",
    path: "/lanes/:lane_id/log",
    safety: "read",
    tool: true,
    reply: "text",
    description: "Read what a lane's agent said and did, over all of its runs.",
    input: oneLane.extend({
      lines: z.int().min(1).max(1_000_000).optional().describe("Only this many lines from the end"),
      follow: z.boolean().default(false).describe("Keep sending until the lane is finished or needs a person"),
    }),
    output: z.string(),
  }),
  lane_diff: operation({
    method: "GET",
    path: "/lanes/:lane_id/diff",
    safety: "read",
    tool: true,
    reply: "text",
    openTo: "own_lane",
    description: "Read a lane's own changes as a patch, as of its last run.",
    input: oneLane.extend({
      stat: z.boolean().default(false).describe("Only the files, with counts of changed lines"),
      path: line(1000)
        .refine((path) => pathProblem(path) === null, { error: "must be a path inside the repository, from its root" })
        .optional()
        .describe("Only this file or folder"),
    }),
    output: z.string(),
  }),
  lane_evidence: operation({
    method: "GET",
    path: "/lanes/:lane_id/evidence",
    safety: "read",
    tool: true,
    openTo: "own_lane",
    description: "Read what a lane's verdict rests on, newest first: each run's changed paths and each check's result.",
    input: oneLane,
    output: z.object({
      lane_id: z.string(),
      evidence: z.array(evidenceSchema),
      app: z.array(appEvidenceSchema).optional().describe("Screenshots and flow results, if there are any"),
    }),
  }),
  lane_wait: operation({
    method: "GET",
    path: "/lanes/:lane_id/wait",
    safety: "read",
    tool: true,
    description:
      "Wait until a lane is finished or needs a person, and return it. At the time-out it is returned as it stands: " +
      "call again to go on waiting.",
    input: oneLane.extend({ timeout_ms: waitMs }),
    output: laneSchema,
  }),
  lanes_wait: operation({
    method: "POST",
    path: "/wait",
    safety: "read",
    description:
      "Wait until any, or all, of several lanes or of a plan's lanes are finished. One that has failed or needs a " +
      "person ends the wait either way.",
    input: z.strictObject({
      lane_ids: z.array(id).max(LIMITS.pageSize).optional(),
      plan_id: id.optional(),
      until: z.enum(["any", "all"]).default("all"),
      timeout_ms: waitMs,
    }),
    output: z.object({
      timed_out: z.boolean(),
      ready: z.array(z.string()).describe("The lanes that are finished or need a person"),
      lanes: z.array(laneSchema),
    }),
  }),
  lane_answer: operation({
    method: "POST",
    path: "/approvals/:approval_id",
    safety: "write",
    tool: true,
    description:
      "Answer a lane's question, so that it goes on with the decision. Pass on the person's decision; do not make one " +
      "up. Only the first answer counts.",
    input: z.strictObject({
      approval_id: line(100),
      decision: z.string().trim().min(1).max(LIMITS.decisionLength),
      resolved_by: line(100).optional().describe("Who decided"),
      verified_by: line(100).optional().describe("Who carried out a host verification"),
    }),
    output: decisionSchema.extend({ lane_id: z.string() }),
  }),
  lane_cancel: operation({
    method: "POST",
    path: "/lanes/:lane_id/cancel",
    safety: "write",
    tool: true,
    description: "Stop a lane and its agent, and release its paths. Its work is kept, and it can be retried.",
    input: oneLane,
    output: laneSchema,
  }),
  lane_retry: operation({
    method: "POST",
    path: "/lanes/:lane_id/retry",
    safety: "write",
    description: "Run a failed, cancelled or stale lane again on its kept work, with its attempts cleared.",
    input: oneLane,
    output: laneSchema,
  }),
  lane_rebind: operation({
    method: "POST",
    path: "/lanes/:lane_id/rebind",
    safety: "write",
    tool: true,
    description:
      "Bind a lane to its plan's newest revision. With a new brief, paths or dependencies it runs again on its kept " +
      "work; without, it keeps its status.",
    input: oneLane.extend({
      plan_revision_id: revisionIdField,
      brief: brief.optional(),
      owned_paths: ownedPaths.optional(),
      depends_on: dependsOn.optional(),
    }),
    output: laneSchema,
  }),
  lane_archive: operation({
    method: "POST",
    path: "/lanes/:lane_id/archive",
    safety: "write",
    tool: true,
    description:
      "Take a finished lane out of the default lists, and free its ports and processes. Nothing is destroyed, and a " +
      "message wakes it.",
    input: oneLane,
    output: laneSchema,
  }),
  lane_keep: operation({
    method: "POST",
    path: "/lanes/:lane_id/keep",
    safety: "write",
    description: "Keep a lane from being archived by itself once it has landed, or allow that again.",
    input: oneLane.extend({ keep: z.boolean().default(true) }),
    output: laneSchema,
  }),
  lane_landed: operation({
    method: "POST",
    path: "/lanes/:lane_id/landed",
    safety: "write",
    description:
      "Record that a lane's snapshot has been landed in a commit, as `laneward land` does. It moves no branch.",
    input: oneLane.extend({ commit: objectId, snapshot: objectId }),
    output: laneSchema,
  }),
  lane_teardown: operation({
    method: "POST",
    path: "/lanes/:lane_id/teardown",
    safety: "destructive",
    tool: true,
    description:
      "Remove a lane's worktree, branch and database. Its record and snapshots stay. Refused while its agent runs, " +
      "or while its work is not in the base.",
    input: oneLane.extend({
      discard: z.boolean().default(false).describe("Tear down although the work is not landed; the snapshot stays"),
    }),
    output: laneSchema,
  }),
  lane_delete: operation({
    method: "DELETE",
    path: "/lanes/:lane_id",
    safety: "destructive",
    description: "Forget a lane that has been torn down, with its logs, and free its id. Its snapshots stay in git.",
    input: oneLane,
    output: z.object({ lane_id: z.string(), deleted: z.literal(true) }),
  }),
};
