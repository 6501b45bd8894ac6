import * as z from "zod";
import { flowVariables } from "./app/calls.ts";
import { messageOf, Refused } from "./errors.ts";
import { line, ownedPath, parseInput } from "./fields.ts";
import { LIMITS } from "./limits.ts";
import { byteLength } from "./text.ts";

export const MANIFEST_PATH = ".laneward/project.json";

const argv = z
  .array(z.string().regex(/^[^\0]*$/, { error: "must not hold a NUL" }), {
    error: 'must be a list of arguments, such as ["npm", "test"]',
  })
  .refine(([program]) => Boolean(program), { error: "must start with a program" });

/** A script for the clean run's shell, or a list of arguments run without one. */
const script = z.union([z.string().min(1), argv], { error: "must be a shell command or a list of arguments" });

const regularExpression = z.string().superRefine((source, context) => {
  try {
    new RegExp(source, "m");
  } catch (error) {
    context.addIssue({ code: "custom", message: `is not a regular expression (${messageOf(error)})` });
  }
});

const flowPath = line(300).refine((path) => !path.startsWith("/") && !path.split("/").includes(".."), {
  error: "must be a file's path in the repository, such as flows/login.yaml",
});

/** A flow's `command` is how a person or an agent would try it. */
const checkSchema = z
  .strictObject({ name: line(100), command: argv.optional(), flow: flowPath.optional(), env: flowVariables.optional() })
  .refine(({ command, flow }) => !command !== !flow, { error: "must have either a command or a flow" })
  .refine(({ flow, env }) => flow || !env, { error: "can have env only with a flow" })
  .transform(({ command, ...check }) => ({ ...check, command: command ?? ["laneward", "run", check.flow ?? ""] }));
export type Check = z.infer<typeof checkSchema>;

const cleanRunSchema = z.strictObject({
  shell: z.record(z.string(), argv).optional(),
  environment: z
    .record(z.string(), z.string())
    .refine((variables) => !("DATABASE_URL" in variables), {
      error: "must not set DATABASE_URL: the candidate has a database of its own",
    })
    .default({}),
  seed: script.optional(),
  seed_timeout_ms: z.int().positive().max(3_600_000).default(30_000),
  start: script,
  observation_window_ms: z.int().positive().max(3_600_000),
  expectations: z
    .array(
      z
        .strictObject({
          name: line(100),
          must_appear: regularExpression.optional(),
          must_not_appear: regularExpression.optional(),
        })
        .refine((rule) => (rule.must_appear === undefined) !== (rule.must_not_appear === undefined), {
          error: "must have either must_appear or must_not_appear",
        }),
    )
    .min(1),
});
export type CleanRun = z.infer<typeof cleanRunSchema>;

const appSchema = z.strictObject({
  start: argv,
  ready_path: z
    .string()
    .regex(/^\/[!-~]*$/, { error: 'must be a path that starts with "/", such as /health' })
    .optional(),
  ready_timeout_ms: z.int().positive().max(600_000).default(60_000),
  allow_hosts: z
    .array(
      z
        .string()
        .toLowerCase()
        .regex(/^(\*\.)?[\w.-]+(:\d{1,5})?$/, { error: "must be a host such as cdn.example.com, with no scheme" }),
    )
    .max(100)
    .default([]),
});
export type App = z.infer<typeof appSchema>;

// Strict, because a misspelt "checks" would otherwise let lanes complete unchecked.
const manifestSchema = z
  .strictObject({
    $schema: z.string().optional(),
    version: z.literal(1),
    checks: z
      .strictObject({
        lane: z
          .array(checkSchema)
          .max(LIMITS.checks)
          .refine((checks) => new Set(checks.map((check) => check.name)).size === checks.length, {
            error: "must give each check a name of its own",
          })
          .default([]),
      })
      .default({ lane: [] }),
    reader: z.strictObject({ test_paths: z.array(ownedPath).min(1) }).optional(),
    clean_run: cleanRunSchema.optional(),
    setup: argv.or(z.tuple([])).optional(),
    migrate: argv.or(z.tuple([])).optional(),
    env: z.strictObject({ allow: z.array(line(200)).default([]) }).default({ allow: [] }),
    fix_rounds: z.int().min(0).max(LIMITS.fixRounds).default(0),
    app: appSchema.optional(),
  })
  .refine(({ app, checks }) => app || !checks.lane.some(({ flow }) => flow), {
    path: ["app"],
    error: "is required, since a check is a flow",
  });
export type Manifest = z.infer<typeof manifestSchema>;

/** An invalid manifest reads as an empty one with a `problem`, which makes checks unrunnable. */
export interface ManifestReading {
  manifest: Manifest;
  problem: string | null;
}

export function readManifest(text: string | null): ManifestReading {
  const empty = manifestSchema.parse({ version: 1 });
  const unusable = (why: string): ManifestReading => ({ manifest: empty, problem: `${MANIFEST_PATH} ${why}` });
  if (text === null) return { manifest: empty, problem: null };
  if (byteLength(text) > LIMITS.manifestBytes) return unusable(`is over ${LIMITS.manifestBytes / 1024} KiB.`);
  try {
    return { manifest: parseInput(manifestSchema, JSON.parse(text)), problem: null };
  } catch (error) {
    return unusable(error instanceof Refused ? `is invalid: ${error.message}` : `is not JSON: ${messageOf(error)}.`);
  }
}
