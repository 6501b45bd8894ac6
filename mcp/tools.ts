import type { Tool } from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { repoPath } from "../domain/fields.ts";
import { operations, type ToolName } from "../domain/operations/index.ts";
import type { Operation } from "../domain/operations/operation.ts";
import { BOARD_ARGUMENTS } from "./board.ts";
import { messagesArguments } from "./messages.ts";
import { describeTool } from "./toolbox.ts";
import { waitArguments } from "./waits.ts";

const repo = repoPath.optional().describe("The absolute path of the git repository; by default LANE_REPO");

/** Where a tool's arguments differ from its operation's. */
const ARGUMENTS: Partial<Record<ToolName, z.ZodObject>> = {
  ...BOARD_ARGUMENTS,
  lane_create: operations.lane_create.input.omit({ card_id: true }).extend({
    repo,
    parent: operations.lane_create.input.shape.parent.describe(
      "A name for you, under which lane_messages finds what it sends you; by default your client's",
    ),
  }),
  plan_apply: operations.plan_apply.input.extend({ repo }),
  lane_log: operations.lane_log.input.omit({ follow: true }).extend({
    lines: z.int().min(1).default(60).describe("How many lines, from the end"),
  }),
  lane_wait: waitArguments,
  lane_messages: messagesArguments,
  lane_archive: operations.lane_archive.input.extend({
    keep: z
      .boolean()
      .optional()
      .describe("Instead of archiving: true keeps it from being archived by itself once landed, false allows that"),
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
