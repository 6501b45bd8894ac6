import * as z from "zod";
import { inlineGlobstars, normalisePath, pathProblem } from "./claims.ts";
import { invalid, Refused } from "./errors.ts";
import { isValidId, parseRevisionId } from "./ids.ts";
import { LIMITS } from "./limits.ts";
import { clip, jsonBytes } from "./text.ts";

export const id = z
  .string()
  .refine(isValidId, {
    error:
      'must be 1 to 64 letters, digits, ".", "_" or "-", start with a letter or digit, ' +
      'and make a valid branch name (no "..", and no "." or ".lock" at the end)',
  })
  .describe('1 to 64 letters, digits, ".", "_" or "-"');

export const revisionIdField = z.string().refine((text) => parseRevisionId(text) !== null, {
  error: 'must be the revision_id of a plan revision, such as "my-plan.r1"',
});

/** One line of text that may reach a command line or a database column. */
export const line = (length: number): z.ZodString =>
  z
    .string()
    .trim()
    .min(1)
    .max(length)
    .regex(/^[^\r\n\0]*$/, { error: "must be one line of text" });

export const repoPath = line(4096).startsWith("/", { error: "must be the absolute path of a git repository" });

export const ownedPath = z
  .string()
  .max(LIMITS.pathLength)
  .superRefine((typed, context) => {
    const tooWild = inlineGlobstars(normalisePath(typed)) > 2 ? 'has more than two "**" inside its segments' : null;
    const problem = pathProblem(typed) ?? tooWild;
    if (problem) context.addIssue({ code: "custom", message: `(${JSON.stringify(clip(typed, 80))}) ${problem}` });
  })
  .overwrite(normalisePath);

export function nestsWithin(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return depth > 0 && Object.values(value).every((inner) => nestsWithin(inner, depth - 1));
}

/** Marks an issue as a matter of size, which is a 413 rather than a 400. */
export function sizeLimit(bytes: number): z.core.$ZodCheck<unknown> {
  return z.refine((value) => jsonBytes(value) <= bytes, {
    error: `is larger than the limit of ${bytes / 1024} KiB`,
    params: { tooLarge: true },
  });
}

function explain(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined ? "is required" : `must be of type ${issue.expected}`;
    case "invalid_value":
      return `must be ${issue.values.map((value) => JSON.stringify(value)).join(" or ")}`;
    case "unrecognized_keys":
      return "is not a known field";
    case "too_small":
      if (issue.origin !== "number") return issue.minimum === 1 ? "must not be empty" : undefined;
      return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
    case "too_big":
      if (issue.origin === "number") return `must be at most ${issue.maximum}`;
      return `must have at most ${issue.maximum} ${issue.origin === "string" ? "characters" : "items"}`;
    default:
      return undefined;
  }
}

/** Parses outside input, or throws a refusal that names the first bad field. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const result = schema.safeParse(input, { error: explain });
  if (result.success) return result.data;
  const [issue] = result.error.issues as [z.core.$ZodIssue];
  const path = issue.code === "unrecognized_keys" ? [...issue.path, clip(issue.keys[0] ?? "", 80)] : issue.path;
  const field = z.core.toDotPath(path) || "body";
  const error = `${field} ${issue.message}.`;
  if (issue.code === "custom" && issue.params?.tooLarge) {
    const hint = "Shorten it, or commit the long material to the repository and refer to it.";
    throw new Refused({ code: "too_large", field, error, hint });
  }
  const fix = issue.code === "unrecognized_keys" ? "Check its spelling or remove it" : `Correct ${field}`;
  throw invalid(field, error, `${fix}, then try again.`);
}
