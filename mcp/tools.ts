import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { repoPath } from "../domain/fields.ts";
import { LIMITS } from "../domain/limits.ts";
import { operations, type ToolName } from "../domain/operations/index.ts";
import type { Operation } from "../domain/operations/operation.ts";
import { describeTool } from "./toolbox.ts";

const repo = repoPath.optional().describe("The absolute path of the git repository; by default LANE_REPO");

/** Where a tool's arguments differ from its operation's. */
const ARGUMENTS: Partial<Record<ToolName, z.ZodObject>> = {
  lane_create: operations.lane_create.input.extend({ repo }),
  plan_apply: operations.plan_apply.input.extend({ repo }),
  lane_log: operations.lane_log.input.omit({ follow: true }).extend({
    lines: z.int().min(1).default(60).describe("How many lines, from the end"),
  }),
  lane_wait: operations.lane_wait.input.extend({
    timeout_ms: z
      .int()
      .min(0)
      .default(LIMITS.toolWaitMs)
      .describe(`Anything longer counts as ${LIMITS.toolWaitMs}; 0 reads the lane at once`),
  }),
  // Giving up unlanded work is for a person to do.
  lane_teardown: operations.lane_teardown.input.omit({ discard: true }),
};

const TOOL_NAMES = Object.entries<Operation>(operations).flatMap(([name, { tool }]) =>
  tool ? [name as ToolName] : [],
);

export function isToolName(name: string): name is ToolName {
  return TOOL_NAMES.includes(name as ToolName);
}

export function argumentsOf(name: ToolName): z.ZodObject {
  return ARGUMENTS[name] ?? operations[name].input;
}

let tools: Tool[] | undefined;

export function listTools(): Tool[] {
  tools ??= TOOL_NAMES.map((name) => describeTool(name, { ...operations[name], input: argumentsOf(name) }));
  return tools;
}
