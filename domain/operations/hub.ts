import * as z from "zod";
import { id, repoPath } from "../fields.ts";
import { diagnosisSchema, pendingSchema, statusSchema } from "../overview.ts";
import { operation } from "./operation.ts";

const nothing = z.strictObject({});

export const hubOperations = {
  health: operation({
    method: "GET",
    path: "/health",
    safety: "read",
    openTo: "anyone",
    description: "Answer 200 while Temporal and Postgres can be reached, and 503 while one cannot.",
    input: nothing,
    output: z.object({ ready: z.literal(true) }),
  }),
  laneward_status: operation({
    method: "GET",
    path: "/status",
    safety: "read",
    tool: true,
    description: "Count the lanes by status, and list everything that waits for a person. Start here.",
    input: nothing,
    output: statusSchema,
  }),
  pending: operation({
    method: "GET",
    path: "/pending",
    safety: "read",
    description: "List everything that waits for a person.",
    input: nothing,
    output: pendingSchema,
  }),
  doctor: operation({
    method: "GET",
    path: "/doctor",
    safety: "read",
    tool: true,
    description: "Check the agents, the sandbox, git, the servers and a repository, and give the fix for each fault.",
    input: z.strictObject({ repo: repoPath.optional() }),
    output: z.object({ healthy: z.boolean(), checks: z.array(diagnosisSchema) }),
  }),
  reset_stranded: operation({
    method: "POST",
    path: "/reset-stranded",
    safety: "destructive",
    tool: true,
    description:
      "Find lanes whose workflow was terminated, timed out, failed or is stuck, and reset each to its last good " +
      "point. A dry run unless dry_run is false.",
    input: z.strictObject({
      dry_run: z.boolean().default(true),
      failed: z.boolean().default(false).describe("Also retry failed lanes, with their attempts cleared"),
      lane_id: id.optional(),
    }),
    output: z.object({
      dry_run: z.boolean(),
      lanes: z.array(
        z.object({
          lane_id: z.string(),
          reason: z.string(),
          reset: z.boolean(),
          refusal: z.string().nullable().describe("Why it could not be reset"),
        }),
      ),
    }),
  }),
  rebuild: operation({
    method: "POST",
    path: "/rebuild",
    safety: "write",
    description: "Write every row of Postgres again from Temporal. Rows whose history has expired are kept.",
    input: nothing,
    output: z.object({
      lanes: z.number(),
      plans: z.number(),
      candidates: z.number(),
      cards: z.number(),
      loops: z.number(),
      unreadable: z.array(z.string()).describe("Workflows whose state could not be read"),
    }),
  }),
  stop_agents: operation({
    method: "POST",
    path: "/stop-agents",
    safety: "destructive",
    description:
      "Stop every running agent, keep its work and hand its lane back to the queue. None starts until the hub restarts.",
    input: nothing,
    output: z.object({
      lane_ids: z.array(z.string()),
      unreached: z
        .array(z.object({ lane_id: z.string(), host: z.string() }))
        .describe("Lanes whose host does not answer, so that their agents may still be at work"),
    }),
  }),
};
