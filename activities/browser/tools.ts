/** What each call does with a session, and what it leaves as evidence. No secret passes from here. */
import type { FlowResult, Look, LookInput, RunInput, Screenshot, ScreenshotInput } from "../../domain/app/calls.ts";
import { allSteps, type Flow } from "../../domain/app/commands.ts";
import { loadFlow, type ReadFlowFile } from "../../domain/app/flow.ts";
import { APP_LIMITS } from "../../domain/app/limits.ts";
import { originOf } from "../../domain/app/reach.ts";
import { describeStep, record } from "../../domain/app/recording.ts";
import { failureAtEnd } from "../../domain/app/reports.ts";
import { APP_URL, mapStrings } from "../../domain/app/variables.ts";
import { invalid, Refused } from "../../domain/errors.ts";
import { isSecretName } from "../../domain/secret-names.ts";
import { clip } from "../../domain/text.ts";
import type { Secrets } from "../process/types.ts";
import type { Album } from "./album.ts";
import type { HiddenValues } from "./hidden-values.ts";
import type { RunOutcome } from "./protocol.ts";
import type { Session, Use } from "./session.ts";

const EVIDENCE_LINES = 100;
const READING = { acts: false, withEdits: false };
const UNMASKED = /^(png|image_id|kind|status|at)$/;

export interface Bench {
  session: Session;
  album: Album;
  secrets: Secrets;
  hidden: HiddenValues;
  claim: readonly string[];
  signal: AbortSignal;
}

/** Evidence lasts, so it holds the value of no variable that a caller gave, secret or not. */
function concealer({ secrets, hidden }: Bench, use: "result" | "evidence" = "result"): (text: string) => string {
  const hide = hidden.hider(use === "evidence" ? "all" : "secrets");
  return (text) => hide(secrets.mask(text));
}

const concealed = <Value>(value: Value, conceal: (text: string) => string): Value =>
  mapStrings(value, (text, key) => (UNMASKED.test(key) ? text : conceal(text)));

async function using<T>(
  bench: Bench,
  how: Pick<Use, "acts" | "withEdits">,
  work: Parameters<typeof bench.session.use<T>>[1],
): Promise<T> {
  try {
    return await bench.session.use({ ...how, claim: bench.claim, signal: bench.signal }, work);
  } catch (error) {
    if (error instanceof Refused) {
      Object.assign(error.refusal, concealed(error.refusal, concealer(bench)));
      error.message = error.refusal.error;
    }
    throw error;
  }
}

export async function look(bench: Bench, input: LookInput): Promise<Look> {
  const seen = await using(bench, READING, (browser) => browser.ask("look", input, bench.signal));
  return concealed({ ...seen, console: [...bench.session.news.splice(0), ...seen.console] }, concealer(bench));
}

export async function screenshot(bench: Bench, input: ScreenshotInput): Promise<Screenshot> {
  const taken = await using(bench, READING, (browser) => browser.ask("screenshot", input, bench.signal));
  const { png, ...facts } = concealed(taken, concealer(bench));
  let image_id = "";
  bench.album.add([{ ...facts, png }], ([image], at) => {
    image_id = image?.image_id ?? "";
    return { kind: "screenshot", at, ...concealed(facts, concealer(bench, "evidence")), image_id };
  });
  return { ...facts, image_id, png };
}

function sourceOf({ yaml, file }: RunInput): { yaml: string } | { file: string } {
  if (yaml !== undefined && file === undefined) return { yaml };
  if (file !== undefined && yaml === undefined) return { file };
  throw invalid("yaml", "Give either yaml or file.", 'For example, yaml: "- tapOn: Sign in".');
}

/** Steps that passed prove nothing if the app died under them. */
function despiteEnding(report: RunOutcome["report"], ending: string | null): RunOutcome["report"] {
  if (!ending || report.failure) return report;
  return { ...report, passed: false, failure: failureAtEnd(report.steps, "app_exited", `the app ${ending}`) };
}

export interface Occasion {
  read: ReadFlowFile;
  /** The manifest's check that this is, if any. Checks are not recorded. */
  check?: { name: string; timeoutMs: number };
}

export async function run(bench: Bench, input: RunInput, { read, check }: Occasion): Promise<FlowResult> {
  const { session, album, hidden, signal } = bench;
  const source = sourceOf(input);
  const given = Object.entries(input.env ?? {});
  const origin = originOf({ firstPort: await session.port() });
  const loaded = await loadFlow(source, new Map([...given, [APP_URL, origin]]), read);
  const flow: Flow = { ...loaded, appId: input.appId ?? loaded.appId };
  const steps = allSteps(flow.steps);
  const declared = [flow.constants, ...steps.flatMap((step) => [step.constants, step.written.env || {}])];
  const constants = declared.flatMap((each) => Object.entries<string>(each as Record<string, string>));
  for (const [name, value] of given) hidden.add(name, value, isSecretName(name));
  for (const [name, value] of constants) if (isSecretName(name) && !value.includes("${")) hidden.add(name, value, true);

  const timeoutMs = check?.timeoutMs ?? APP_LIMITS.runMs;
  const order = { flow, quick: input.quick ?? false, isCheck: Boolean(check), timeoutMs };
  const relaunches = steps.some((step) => step.command === "launchApp" && step.args.stopApp !== false);
  const outcome = await using(bench, { acts: true, withEdits: relaunches }, (browser) =>
    browser.ask("run", order, signal, timeoutMs),
  );
  const { lessons, pictures, startedAt } = outcome;
  const typed = (value: string): boolean => lessons.passwords.includes(value);
  for (const [name, value] of constants) if (typed(value)) hidden.add(name, value, true);
  const passwordNames = new Map(lessons.passwords.map((value) => [value, hidden.addPassword(value)]));

  const conceal = concealer(bench);
  const report = despiteEnding(outcome.report, session.ending());
  const told = { ...report, console: [...session.news.splice(0), ...report.console] };
  const name = clip(check?.name ?? flow.name ?? (steps[0] ? describeStep(steps[0], lessons.passwords) : ""), 200);
  const screenshots = album.add(concealed(pictures, conceal), (images, at) => {
    const { changes: _, screen, ...rest } = told;
    const entry = { ...rest, screen: told.passed ? [] : screen.slice(0, EVIDENCE_LINES), screenshots: images, name };
    return { ...concealed(entry, concealer(bench, "evidence")), kind: "flow", at, check: Boolean(check) };
  });
  if (!check) album.keepTape(record(album.tape(), flow, lessons, { origin, startedAt, conceal, passwordNames }));
  const png = pictures.findLast((picture) => picture.name !== "failure")?.png ?? null;
  return { ...concealed(told, conceal), screenshots, png };
}
