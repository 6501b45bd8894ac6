/** What the tools for a lane's app take and give, and what they leave as evidence. */
import * as z from "zod";
import { line, sizeLimit } from "../fields.ts";
import type { Checkout } from "../workspace.ts";
import { APP_LIMITS } from "./limits.ts";

const target = line(500);
const browser = z.boolean().optional().describe("Use the lane's browser, which is the default");
const pixels = z.number().max(100_000);

export const variableName = z.string().regex(/^[A-Za-z_]\w{0,99}$/, { error: "must be a name such as USER_NAME" });
export const flowVariables = z.record(variableName, z.string().max(APP_LIMITS.textLength));

export const lookInput = z.strictObject({
  interactiveOnly: z.boolean().optional().describe("Only what can be tapped or typed in"),
  within: target.optional().describe("Only this element and what it holds: a ref, an id or a text"),
  depth: z.int().min(1).optional().describe("How many levels of nesting to show"),
  bounds: z.boolean().optional().describe("Add each element's x,y and size, in pixels"),
  browser,
});
export type LookInput = z.infer<typeof lookInput>;

export const runInput = z.strictObject({
  yaml: z.string().check(sizeLimit(APP_LIMITS.flowBytes)).optional().describe("The flow, with or without its header"),
  file: line(1000).optional().describe("Or a flow file, by its path in the worktree"),
  appId: line(2000).optional().describe("Where launchApp starts: a path, or a URL whose path is used"),
  quick: z.boolean().optional().describe("Do not wait for the page to settle after each step"),
  env: flowVariables.optional().describe("Values for the flow's variables"),
});
export type RunInput = z.infer<typeof runInput>;

const areaSchema = z.strictObject({
  x: pixels.min(0),
  y: pixels.min(0),
  width: pixels.positive(),
  height: pixels.positive(),
});
export type Area = z.infer<typeof areaSchema>;

export const screenshotInput = z.strictObject({
  scale: z.number().min(0.1).max(2).optional().describe("1 by default; 0.5 gives a quarter of the pixels"),
  crop: z
    .union([target, areaSchema], { error: "must be a ref, an id, a text, or {x, y, width, height}" })
    .optional()
    .describe("An element (a ref, an id or a text), or an area of the screen in pixels"),
  browser,
});
export type ScreenshotInput = z.infer<typeof screenshotInput>;

const png = z.string().describe("A PNG, in base64");
export const imageId = z.string().regex(/^[\da-z]{1,20}-[\da-f]{8}-\d{1,2}$/, { error: "must be an image's id" });

const imageSchema = z.object({ image_id: z.string(), name: z.string(), width: z.number(), height: z.number() });
export type Image = z.infer<typeof imageSchema>;

const place = { title: z.string(), url: z.string() };
const newErrors = z.array(z.string()).describe("Console errors, failed requests and dialogs since the last call");

export const lookSchema = z.object({
  ...place,
  elements: z.array(z.string()).describe("A line for each element, indented by nesting"),
  omitted: z.number().describe("How many more did not fit"),
  console: newErrors,
  png: png.nullable().describe("A screenshot in base64, when there is next to nothing to read"),
});
export type Look = z.infer<typeof lookSchema>;

export const screenshotSchema = z.object({ ...place, ...imageSchema.shape, png });
export type Screenshot = z.infer<typeof screenshotSchema>;

export const FAILURE_KINDS = [
  "not_found",
  "covered",
  "assertion",
  "navigation",
  "blocked",
  "app_exited",
  "page_hung",
  "limit",
  "browser",
] as const;
export type FailureKind = (typeof FAILURE_KINDS)[number];

const stepResultSchema = z.object({
  number: z.string().describe('Its place in the flow, such as "3", or "3.1" inside step 3'),
  step: z.string().describe("The command as it was written, or its label"),
  status: z.enum(["passed", "warned", "skipped", "failed"]),
  duration_ms: z.number(),
});
export type StepResult = z.infer<typeof stepResultSchema>;

const flowFailureSchema = z.object({
  number: z.string(),
  step: z.string(),
  kind: z.enum(FAILURE_KINDS),
  reached_page: z.boolean().describe("Whether the step had acted on the page before it failed"),
  message: z.string(),
  near: z.array(z.string()).describe("Selectors to try instead"),
});
export type FlowFailure = z.infer<typeof flowFailureSchema>;

export const flowReportSchema = z.object({
  ...place,
  passed: z.boolean(),
  duration_ms: z.number(),
  step_count: z.number(),
  steps: z.array(stepResultSchema).describe("The last 50 that ran"),
  failure: flowFailureSchema.nullable(),
  changes: z.array(z.string()).describe("Elements that came (+), went (-) or changed (~)"),
  screen: z.array(z.string()).describe("The whole screen instead, after a failure or on a new page"),
  console: newErrors,
  screenshots: z.array(imageSchema),
});
export type FlowReport = z.infer<typeof flowReportSchema>;

export const flowResultSchema = flowReportSchema.extend({
  png: png.nullable().describe("What the last takeScreenshot saw, in base64"),
});
export type FlowResult = z.infer<typeof flowResultSchema>;

export const recordingSchema = z.object({
  yaml: z.string(),
  step_count: z.number(),
  variables: z.array(z.string()).describe("Those that need a value when the flow is run"),
  full: z.boolean().describe("Later steps were left out, since the recording had reached its limit"),
});
export type Recording = z.infer<typeof recordingSchema>;

export const appEvidenceSchema = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("screenshot"), at: z.string(), ...place, ...imageSchema.shape }),
  flowReportSchema.omit({ changes: true }).extend({
    kind: z.literal("flow"),
    at: z.string(),
    name: z.string().describe("The check's name, the flow's name or file, or its first step"),
    check: z.boolean().describe("It ran as one of the manifest's checks"),
  }),
]);
export type AppEvidence = z.infer<typeof appEvidenceSchema>;

export interface AppCalls {
  look: { input: LookInput; output: Look };
  run: { input: RunInput; output: FlowResult };
  screenshot: { input: ScreenshotInput; output: Screenshot };
  recording: { input: { clear?: boolean }; output: Recording };
  evidence: { input: object; output: AppEvidence[] };
  image: { input: { image_id: string }; output: { png: string } };
}
export type AppCallName = keyof AppCalls;

/** All that a machine needs to serve one call. It is plain JSON, as is the reply. */
export interface AppCall<Name extends AppCallName = AppCallName> {
  name: Name;
  input: AppCalls[Name]["input"];
  checkout: Checkout;
  manifest_at: string;
}

export type CallApp = <Name extends AppCallName>(
  call: AppCall<Name>,
  signal: AbortSignal,
) => Promise<AppCalls[Name]["output"]>;
