/** How an agent that judges is shown outside text, and how its answer is found. */
import type * as z from "zod";
import { messageOf } from "./errors.ts";
import { parseInput } from "./fields.ts";

// With a prefix on every line, outside text cannot pass for a heading of ours.
export const indent = (text: string): string => text.trimEnd().replace(/^/gm, "    ");

/** Where the judge's own last object starts. One on a line of the prompt is an echo of what an agent wrote. */
function startOfObject(reply: string, prompt: string, keys: readonly string[]): number | undefined {
  const prompted = new Set(prompt.split("\n").map((line) => line.trim()));
  const lineAt = (index: number): string =>
    reply.slice(reply.lastIndexOf("\n", index) + 1, `${reply}\n`.indexOf("\n", index)).trim();
  const openings = [...reply.matchAll(new RegExp(`\\{\\s*(?="(?:${keys.join("|")})"\\s*:)`, "g"))];
  return openings.findLast(({ 0: gap, index }) => !prompted.has(lineAt(index + gap.length)))?.index;
}

/** The last JSON object in a reply that begins with one of these keys. */
export function lastObject<Schema extends z.ZodType>(
  reply: string,
  prompt: string,
  keys: readonly string[],
  schema: Schema,
): { value: z.output<Schema> } | { problem: string } {
  const start = startOfObject(reply, prompt, keys);
  if (start === undefined) return { problem: `it has no JSON object with "${keys[0]}"` };
  let depth = 0;
  for (const token of reply.slice(start).matchAll(/"(?:[^"\\]|\\.)*"|[{}]/g)) {
    depth += token[0] === "{" ? 1 : token[0] === "}" ? -1 : 0;
    if (depth > 0) continue;
    try {
      return { value: parseInput(schema, JSON.parse(reply.slice(start, start + token.index + 1))) };
    } catch (error) {
      return { problem: messageOf(error) };
    }
  }
  return { problem: "its JSON object is not closed" };
}
