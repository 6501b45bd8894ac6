/** What each call does with a session, and what it leaves as evidence. No secret passes from here. */
import type {
  FlowReport,
  FlowResult,
  Look,
  LookInput,
  RunInput,
  Screenshot,
  ScreenshotInput,
} from "../../domain/app/calls.ts";
import { allSteps, type Flow } from "../../domain/app/commands.ts";
import { loadFlow, type ReadFlowFile } from "../../domain/app/flow.ts";
import { APP_LIMITS } from "../../domain/app/limits.ts";
import { originOf } from "../../domain/app/reach.ts";
import { describeStep, PASSWORD, record } from "../../domain/app/recording.ts";
import { APP_URL, hiding, mapStrings } from "../../domain/app/variables.ts";
import { invalid, Refused } from "../../domain/errors.ts";
import { isSecretName } from "../../domain/secret-names.ts";
import { clip } from "../../domain/text.ts";
import type { Secrets } from "../process/types.ts";
import type { Album } from "./album.ts";
import type { Session } from "./session.ts";

const MOST_HIDDEN = 100;
const EVIDENCE_LINES = 100;
const UNMASKED = /^(png|image_id|kind|status|at)$/;

export interface Bench {
  session: Session;
  album: Album;
  secrets: Secrets;
  /** The secrets that this lane's flows have been given, as value and name. */
  hidden: Map<string, string>;
  claim: readonly string[];
  signal: AbortSignal;
}

function concealer({ secrets, hidden }: Bench, more: Iterable<[string, string]> = []): (text: string) => string {
  const hide = hiding([...more, ...[...hidden].map(([value, name]) => [name, value] as const)]);
  return (text) => hide(secrets.mask(text));
}

const concealed = <Value>(value: Value, conceal: (text: string) => string): Value =>
  mapStrings(value, (text, key) => (UNMASKED.test(key) ? text : conceal(text)));

async function using<T>(
  bench: Bench,
  withEdits: boolean,
  work: Parameters<typeof bench.session.use<T>>[1],
): Promise<T> {
  try {
    return await bench.session.use({ claim: bench.claim, withEdits, signal: bench.signal }, work);
  } catch (error) {
    if (error instanceof Refused) {
      Object.assign(error.refusal, concealed(error.refusal, concealer(bench)));
      error.message = error.refusal.error;
    }
    throw error;
  }
}

export async function look(bench: Bench, input: LookInput): Promise<Look> {
  const seen = await using(bench, false, (browser) => browser.ask("look", input, bench.signal));
  return concealed({ ...seen, console: [...bench.session.news.splice(0), ...seen.console] }, concealer(bench));
}

export async function screenshot(bench: Bench, input: ScreenshotInput): Promise<Screenshot> {
  const taken = await using(bench, false, (browser) => browser.ask("screenshot", input, bench.signal));
  const { png, ...facts } = concealed(taken, concealer(bench));
  let image_id = "";
  bench.album.add([{ ...facts, png }], ([image], at) => {
    image_id = image?.image_id ?? "";
    return { kind: "screenshot", at, ...facts, image_id };
  });
  return { ...facts, image_id, png };
}

function rememberSecrets({ hidden }: Bench, values: Iterable<readonly [name: string, value: string]>): void {
  for (const [name, value] of values) if (!hidden.has(value)) hidden.set(value, name);
  for (const value of [...hidden.keys()].slice(0, -MOST_HIDDEN)) hidden.delete(value);
}

function sourceOf({ yaml, file }: RunInput): { yaml: string } | { file: string } {
  if (yaml !== undefined && file === undefined) return { yaml };
  if (file !== undefined && yaml === undefined) return { file };
  throw invalid("yaml", "Give either yaml or file.", 'For example, yaml: "- tapOn: Sign in".');
}

export interface Occasion {
  read: ReadFlowFile;
  /** The manifest's check that this is, if any. Checks are not recorded. */
  check?: { name: string; timeoutMs: number };
}

export async function run(bench: Bench, input: RunInput, { read, check }: Occasion): Promise<FlowResult> {
  const { session, album, signal } = bench;
  const source = sourceOf(input);
  const given = Object.entries(input.env ?? {});
  const origin = originOf({ firstPort: await session.port() });
  const loaded = await loadFlow(source, new Map([...given, [APP_URL, origin]]), read);
  const flow: Flow = { ...loaded, appId: input.appId ?? loaded.appId };
  const steps = allSteps(flow.steps);
  const declared = [flow.constants, ...steps.flatMap((step) => [step.constants, step.written.env || {}])];
  const variables = [...given, ...declared.flatMap((each) => Object.entries<string>(each as Record<string, string>))];
  rememberSecrets(
    bench,
    variables.filter(([name, value]) => isSecretName(name) && !value.includes("${")),
  );

  const timeoutMs = check?.timeoutMs ?? APP_LIMITS.runMs;
  const order = { flow, quick: input.quick ?? false, timeoutMs };
  const relaunches = steps.some((step) => step.command === "launchApp" && step.args.stopApp !== false);
  const outcome = await using(bench, relaunches, (browser) => browser.ask("run", order, signal, timeoutMs));
  const { lessons, pictures, startedAt } = outcome;
  const nameOf = (typed: string): string => variables.find(([, value]) => value === typed)?.[0] ?? PASSWORD;
  rememberSecrets(
    bench,
    lessons.passwords.map((typed) => [nameOf(typed), typed]),
  );

  const conceal = concealer(bench);
  const told = { ...outcome.report, console: [...session.news.splice(0), ...outcome.report.console] };
  const name = clip(check?.name ?? flow.name ?? (steps[0] ? describeStep(steps[0], lessons.passwords) : ""), 200);
  const screenshots = album.add(concealed(pictures, conceal), (images, at) => {
    const { changes: _, screen, ...report } = told;
    const entry = { ...report, screen: told.passed ? [] : screen.slice(0, EVIDENCE_LINES), screenshots: images, name };
    // Evidence lasts, so it holds the value of no variable that the caller gave.
    return { ...concealed(entry, concealer(bench, given)), kind: "flow", at, check: Boolean(check) };
  });
  if (!check) album.keepTape(record(album.tape(), flow, lessons, { origin, startedAt, conceal }));
  const report: FlowReport = { ...concealed(told, conceal), screenshots };
  return { ...report, png: pictures.findLast((picture) => picture.name !== "failure")?.png ?? null };
}
