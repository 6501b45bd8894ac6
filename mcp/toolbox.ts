/** What the hub's server and a lane's have in common. */
import type { Readable } from "node:stream";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  ListToolsRequestSchema,
  McpError,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import * as z from "zod";
import { messageOf, type Refusal, Refused } from "../domain/errors.ts";
import type { Operation } from "../domain/operations/operation.ts";
import { clip } from "../domain/text.ts";
import { fitted } from "./fit.ts";

export type Arguments = Record<string, unknown>;

/** Text alone, or a whole result, such as text and an image. */
export type Answer = string | CallToolResult;

export interface Toolbox {
  instructions: string;
  list(): Tool[];
  /** Null if there is no such tool. */
  call(name: string, given: Arguments, signal: AbortSignal): Promise<CallToolResult> | null;
}

export const SERVER_INFO = { name: "laneward", title: "Laneward" };

const LAST_REPLIES_MS = 2000;

/** The forms of a plan's content that a model is offered. */
const TEXT_OR_OBJECT: z.core.JSONSchema.BaseSchema[] = [
  { type: "string" },
  { type: "object", additionalProperties: true },
];

export function describeTool(
  name: string,
  { safety, description, input }: Pick<Operation, "safety" | "description" | "input">,
): Tool {
  const { $schema: _, ...inputSchema } = z.toJSONSchema(input, {
    io: "input",
    override: ({ zodSchema, jsonSchema }) => {
      // Some models' APIs refuse a parameter that has no type.
      if (zodSchema._zod.def.type === "unknown") jsonSchema.anyOf = TEXT_OR_OBJECT;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return {
    name,
    description: safety === "destructive" ? `DESTRUCTIVE: ask the person first. ${description}` : description,
    inputSchema: inputSchema as Tool["inputSchema"],
    // Headless Codex runs a tool without asking only if it is read-only, or neither destructive nor open to the world.
    annotations: { readOnlyHint: safety === "read", destructiveHint: safety === "destructive", openWorldHint: false },
  };
}

/** Models often send null for an argument that they mean to leave out. A plan's content may really be null. */
export function withoutNulls(given: Arguments): Arguments {
  return Object.fromEntries(Object.entries(given).filter(([key, value]) => value !== null || key === "content"));
}

/** There is no structuredContent: clients that get it show the model nothing else, and the sentence would be lost. */
export async function resultOf(work: Promise<Answer>, nextStep: (refusal: Refusal) => string): Promise<CallToolResult> {
  try {
    const answer = await work;
    return typeof answer === "string" ? { content: [{ type: "text", text: answer }] } : answer;
  } catch (error) {
    const refusal: Refusal =
      error instanceof Refused
        ? error.refusal
        : { code: "internal", error: `The call failed: ${messageOf(error)}.`, hint: "Call doctor, then try again." };
    const payload = { ...refusal, hint: nextStep(refusal) };
    const text = fitted({ sentence: `${clip(payload.error, 4000)} ${clip(payload.hint, 2000)}`, payload });
    return { isError: true, content: [{ type: "text", text }] };
  }
}

/** The SDK's lower-level server, because bad arguments must be refused in our words, with a next step. */
export function serverOf({ instructions, list, call }: Toolbox, version: string): Server {
  const server = new Server({ ...SERVER_INFO, version }, { capabilities: { tools: {} }, instructions });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: list() }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) => {
    const result = call(params.name, params.arguments ?? {}, signal);
    if (result) return result;
    throw new McpError(ErrorCode.InvalidParams, `There is no tool called ${params.name}. List the tools to see them.`);
  });
  return server;
}

export async function overStdio(server: Server, input: Readable = process.stdin): Promise<void> {
  // The client has gone. Replies that are nearly ready still go out, but a long wait must not keep the process alive.
  input.once("end", () => setTimeout(() => server.close(), LAST_REPLIES_MS).unref());
  await server.connect(new StdioServerTransport(input));
}
