/** Turns steps that passed into a flow that can be run again, in any lane. */
import { stringify } from "yaml";
import { isSecretName } from "../secret-names.ts";
import { clip } from "../text.ts";
import type { Recording } from "./calls.ts";
import { type Flow, type Selector, type Step, shortForm, type Written } from "./commands.ts";
import { APP_LIMITS } from "./limits.ts";
import { refIn } from "./select.ts";
import { APP_URL, mapStrings, namesIn, placeholderOf, withoutDefaults } from "./variables.ts";

export interface Tape {
  constants: Record<string, string>;
  commands: unknown[];
  full: boolean;
}

export const BLANK_TAPE: Tape = { constants: {}, commands: [], full: false };

/** What running a flow showed about how to write it down. */
export interface Lessons {
  /** The numbers of the steps that passed. One that never ran could hold a password that nothing has told of. */
  passed: string[];
  /** For each ref that was used. Null if the element has nothing else to be known by. */
  selectors: Record<string, Selector | null>;
  /** What was typed into password fields. */
  passwords: string[];
}

interface Circumstances {
  origin: string;
  /** The URL that was open before the flow. */
  startedAt: string | null;
  conceal(text: string): string;
  /** The variable that stands for each password. */
  passwordNames: ReadonlyMap<string, string>;
}

export const PASSWORD = "PASSWORD";

const NESTED_SELECTOR = /^((not)?visible|element|cropOn|above|below|(left|right|child)Of|contains\w+)$/i;

const yamlOf = (value: unknown, flow = false): string =>
  stringify(
    JSON.parse(JSON.stringify(value), (_, inner) => (typeof inner === "object" ? inner : String(inner))),
    { schema: "failsafe", lineWidth: 0, ...(flow && { collectionStyle: "flow", flowCollectionPadding: false }) },
  );

function withoutPassword(step: Step, nameOf: (typed: string) => string | undefined): Written {
  const name = step.command === "inputText" && nameOf(step.args.text);
  if (!name) return step.written;
  const text = withoutDefaults(String(step.written.text));
  return { ...step.written, text: namesIn(text).length > 0 ? text : placeholderOf(name) };
}

export function describeStep(step: Step, passwords: readonly string[]): string {
  if (step.label) return clip(step.label, 160);
  const { env: _, ...written } = withoutPassword(step, (typed) => (passwords.includes(typed) ? PASSWORD : undefined));
  const form = shortForm(step.command, written);
  if (typeof form === "string") return form;
  const given = (form as Written)[step.command];
  return clip(
    `${step.command}: ${typeof given === "string" ? given : yamlOf(given, true)}`.trim().replace(/\s+/g, " "),
    160,
  );
}

function withoutRefs(value: unknown, selectors: Lessons["selectors"], isSelector: boolean): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutRefs(item, selectors, isSelector));
  if (typeof value === "string") return (isSelector && Object.hasOwn(selectors, value) && selectors[value]) || value;
  if (typeof value !== "object" || value === null) return value;
  const ref = isSelector ? refIn(value as Selector) : undefined;
  const lasting = ref && selectors[ref];
  const rest = Object.entries(value)
    .filter(([, inner]) => !lasting || inner !== ref)
    .map(([key, inner]) => [key, withoutRefs(inner, selectors, NESTED_SELECTOR.test(key))]);
  return { ...lasting, ...Object.fromEntries(rest) };
}

function keepable(constants: unknown, passwords: readonly string[]): Record<string, string> {
  const entries = Object.entries((constants || {}) as Record<string, string>);
  const isSecret = (name: string, text: string): boolean =>
    passwords.some((password) => text.includes(password)) || (isSecretName(name) && !/^\$\{\w+\}$/.test(text));
  return Object.fromEntries(entries.filter(([name, text]) => !isSecret(name, text)));
}

const isEmpty = (value: object): boolean => Object.keys(value).length === 0;

const scoped = (env: Record<string, string>, commands: unknown[]): unknown[] =>
  isEmpty(env) ? commands : [{ runFlow: { env, commands } }];

/** Included files are written in, since the recording may be saved anywhere. */
function rewrite(step: Step, lessons: Lessons, passwordNames: Circumstances["passwordNames"]): unknown {
  const { selectors, passwords } = lessons;
  const safe = withoutPassword(step, (typed) => passwordNames.get(typed));
  const isSelector = /(tap|Press)On$|^assert/i.test(step.command);
  const { file: _, env, ...written } = withoutRefs(safe, selectors, isSelector) as Written;
  if (step.steps.length === 0) return shortForm(step.command, written);
  const inner = step.steps.map((each) => rewrite(each, lessons, passwordNames));
  const given = keepable(env, passwords);
  const commands = scoped(keepable(step.constants, passwords), inner);
  return { [step.command]: { ...written, ...(!isEmpty(given) && { env: given }), commands } };
}

function onlyPassed(steps: readonly Step[], passed: ReadonlySet<string>): Step[] {
  return steps.flatMap((step) => {
    const inner = onlyPassed(step.steps, passed);
    return passed.has(step.number) && (inner.length > 0 || step.steps.length === 0) ? [{ ...step, steps: inner }] : [];
  });
}

export function record(tape: Tape, flow: Flow, lessons: Lessons, circumstances: Circumstances): Tape {
  const { origin, startedAt, conceal, passwordNames } = circumstances;
  const passed = onlyPassed(flow.steps, new Set(lessons.passed));
  const [first] = passed;
  if (!first || tape.full) return tape;
  const opens = tape.commands.length > 0 || first.command === "launchApp" || first.command === "openLink";
  const opening = opens ? [] : [startedAt && startedAt !== `${origin}/` ? { openLink: startedAt } : "launchApp"];
  const start = flow.appId && /^(\/|https?:)/.test(flow.appId) && flow.appId !== origin ? { appId: flow.appId } : {};
  const steps = passed.map((step) =>
    rewrite(
      step.command === "launchApp" ? { ...step, written: { ...start, ...step.written } } : step,
      lessons,
      passwordNames,
    ),
  );
  const portable = <Value>(value: Value): Value =>
    mapStrings(value, (text) =>
      conceal(conceal(text) === text ? text : withoutDefaults(text)).replaceAll(origin, placeholderOf(APP_URL)),
    );
  const constants = portable(keepable(flow.constants, lessons.passwords));
  const clashes = Object.entries(constants).some(([name, text]) => (tape.constants[name] ?? text) !== text);
  const added = [...portable(opening), ...scoped(clashes ? constants : {}, portable(steps))];
  const next = {
    constants: clashes ? tape.constants : { ...tape.constants, ...constants },
    commands: [...tape.commands, ...added],
    full: false,
  };
  const fits = next.commands.length <= APP_LIMITS.recordedSteps && playBack(next).yaml.length <= APP_LIMITS.flowBytes;
  return fits ? next : { ...tape, full: true };
}

export function playBack({ constants, commands, full }: Tape): Recording {
  const header = { url: placeholderOf(APP_URL), ...(!isEmpty(constants) && { env: constants }) };
  const yaml = commands.length > 0 ? `${yamlOf(header)}---\n${yamlOf(commands)}` : "";
  const isDeclared = (name: string): boolean =>
    name === APP_URL || new RegExp(`^ +${name}: (?!\\$\\{${name}\\})`, "m").test(yaml);
  const variables = [...new Set(namesIn(yaml))].filter((name) => !isDeclared(name));
  return { yaml, step_count: commands.length, variables, full };
}
