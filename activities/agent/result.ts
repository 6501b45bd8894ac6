/** Results that fit a JSON Schema. We ask and check in one way for every agent, and trust no agent's own check. */
import { runInNewContext } from "node:vm";
import type { ValidateFunction } from "ajv";
import { invalid, messageOf } from "../../domain/errors.ts";
import { nestsWithin } from "../../domain/fields.ts";
import { parseJson } from "../../domain/json.ts";
import { LIMITS } from "../../domain/limits.ts";
import { byteLength, clip } from "../../domain/text.ts";
import { wellFormed } from "./lines.ts";

export const RESULT_BYTES = 64 * 1024;

/** A schema's pattern can take for ever on an agent's text, and it runs in the hub. */
const CHECK_MS = 2000;
const MOST_STARTS = 50;
const MOST_ERRORS = 5;

const inTime = <Value>(work: () => Value): Value => runInNewContext("work()", { work }, { timeout: CHECK_MS });

function describe(subject: string, errors: ValidateFunction["errors"]): string {
  const phrases = (errors ?? []).slice(0, MOST_ERRORS).map(({ instancePath, message, params }) => {
    const particular = JSON.stringify(params.additionalProperty ?? params.allowedValues);
    return [subject + instancePath, message, particular].join(" ").trim();
  });
  return clip(phrases.join("; "), 600);
}

async function compile(schema: object): Promise<ValidateFunction> {
  const { $schema, $async, ...rest } = schema as Record<string, unknown>;
  if ($async) throw new Error("$async is not supported");
  if (!nestsWithin(schema, LIMITS.planDepth)) throw new Error(`it is nested more than ${LIMITS.planDepth} levels deep`);
  const draft =
    $schema === undefined ? "2020-12" : /json-schema\.org\/draft[-/](07|2020-12)\//.exec(String($schema))?.[1];
  if (!draft) throw new Error("$schema must name draft 2020-12 or draft-07");
  const { createValidator } = await import("./validator.ts");
  const validator = createValidator(draft === "07");
  if (validator.validateSchema(rest)) return inTime(() => validator.compile(rest));
  throw new Error(describe("schema", validator.errors?.slice(0, 1)));
}

export async function assertUsableSchema(schema: object): Promise<void> {
  try {
    const fits = await compile(schema);
    // One that refers to itself without end fails only when it is used.
    inTime(() => [null, 0, "", [], {}].map((value) => fits(value)));
  } catch (error) {
    const hint = "Correct result_schema, then try again.";
    throw invalid("result_schema", `result_schema cannot be used: ${clip(messageOf(error), 300)}.`, hint);
  }
}

export function resultInstruction(schema: object): string {
  const rule =
    "Unless you are asking a question, end your final message with one JSON value, on lines of its own, " +
    "that fits this JSON Schema:";
  return `\n## Your result\n\n${rule}\n> ${JSON.stringify(schema)}\n`;
}

/** The JSON that a message ends with, or else its last code fence. A broken result never lets an earlier one count. */
function jsonIn(message: string): string | undefined {
  const starts = [...message.matchAll(/^[[{]/gm)].slice(-MOST_STARTS).map(({ index }) => message.slice(index));
  const lastLine = /(?<=^|\n)\S.*$/.exec(message)?.[0] ?? "";
  const parts = message.split(/^[ \t]*```.*$/m);
  const endsInProse = parts.length % 2 === 1 && !/^[ \t]*[[{]/m.test(parts.at(-1) ?? "");
  const fenced = endsInProse ? parts.slice(-2, -1) : [];
  return [message, ...starts, lastLine, ...fenced].find((text) => parseJson(text) !== undefined);
}

/** False if storing it would change it: a number that JavaScript rounds, or half a surrogate pair. */
function isExact(value: unknown): boolean {
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  if (typeof value === "string") return wellFormed(value) === value;
  return typeof value !== "object" || value === null || Object.entries(value).flat().every(isExact);
}

/** `problem` is a phrase whose subject is the agent. */
export async function readResult(schema: object, message: string): Promise<{ result: unknown } | { problem: string }> {
  const text = jsonIn(message.trim());
  const limit = `${RESULT_BYTES / 1024} KiB`;
  if (text === undefined) return { problem: `did not end its final message with a JSON result of at most ${limit}` };
  const result = parseJson(text);
  if (byteLength(text) > RESULT_BYTES || !nestsWithin(result, LIMITS.planDepth)) {
    return { problem: `gave a result of more than ${limit}, or nested more than ${LIMITS.planDepth} levels deep` };
  }
  if (!isExact(result))
    return { problem: "gave a result with a number beyond 2^53, or text that is not valid Unicode" };
  try {
    const fits = await compile(schema);
    if (inTime(() => fits(result))) return { result };
    return { problem: `gave a result that does not fit the schema (${describe("result", fits.errors)})` };
  } catch (error) {
    return { problem: `gave a result that could not be checked against the schema (${messageOf(error)})` };
  }
}
