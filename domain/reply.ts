/** How an agent that judges is shown outside text, and how its answer is found. */
import type * as z from "zod";
import { messageOf } from "./errors.ts";
import { parseInput } from "./fields.ts";

// With a prefix on every line, outside text cannot pass for a heading of ours.
export const indent = (text: string): string => text.trimEnd().replace(/^/gm, "    ");

/** The text of the JSON object that begins here, or all the rest if it is not closed. */
function objectAt(reply: string, start: number): string {
  let depth = 0;
  for (const token of reply.slice(start).matchAll(/"(?:[^"\\]|\\.)*"|[{}]/g)) {
    depth += token[0] === "{" ? 1 : token[0] === "}" ? -1 : 0;
    if (depth === 0) return reply.slice(start, start + token.index + 1);
  }
  return reply.slice(start);
}

/** The objects in a reply that begin with one of these keys. One on a line of the prompt is an echo. */
export function objectsIn(reply: string, prompt: string, keys: readonly string[]): string[] {
  const prompted = new Set(prompt.split("\n").map((line) => line.trim()));
  const lineAt = (index: number): string =>
    reply.slice(reply.lastIndexOf("\n", index) + 1, `${reply}\n`.indexOf("\n", index)).trim();
  return [...reply.matchAll(new RegExp(`\\{\\s*(?="(?:${keys.join("|")})"\\s*:)`, "g"))]
    .filter(({ 0: gap, index }) => !prompted.has(lineAt(index + gap.length)))
    .map(({ index }) => objectAt(reply, index));
}

export function parseObject<Schema extends z.ZodType>(
  text: string,
  schema: Schema,
): { value: z.output<Schema> } | { problem: string } {
  try {
    return { value: parseInput(schema, JSON.parse(text)) };
  } catch (error) {
    return { problem: text.endsWith("}") ? messageOf(error) : "its JSON object is not closed" };
  }
}
