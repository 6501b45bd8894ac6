/** Reads a flow and all that it includes, so that whatever is wrong with it is refused before a step runs. */
import { closest, distance } from "fastest-levenshtein";
import { parseAllDocuments, type Scalar, visit } from "yaml";
import * as z from "zod";
import { invalid, messageOf, Refused } from "../errors.ts";
import { parseInput } from "../fields.ts";
import { clip, firstLine } from "../text.ts";
import { flowVariables } from "./calls.ts";
import {
  COMMANDS,
  type CommandName,
  commonArguments,
  type Flow,
  SHORT_FORMS,
  type Step,
  type Written,
} from "./commands.ts";
import { APP_LIMITS } from "./limits.ts";
import { mapStrings, type Scope, substitute, withConstants } from "./variables.ts";

/** Gives the text of a file by its path from the repository's root, or throws `Refused`. */
export type ReadFlowFile = (path: string) => Promise<string>;

const NAMES = Object.keys(COMMANDS);
const MOST_NESTING = 40;

const noHook = z.never({ error: "is not supported: put its commands in the flow itself" }).optional();
const variables = z.preprocess((given) => given || {}, flowVariables);

const headerSchema = z.strictObject({
  appId: z.string().optional(),
  url: z.string().optional(),
  name: z.string().optional(),
  env: variables,
  tags: z.unknown().optional(),
  properties: z.unknown().optional(),
  jsEngine: z.unknown().optional(),
  onFlowStart: noHook,
  onFlowComplete: noHook,
});
type Header = z.infer<typeof headerSchema>;

const refusal = (error: string, hint: string): Refused => invalid("yaml", error, hint);

const isMap = (value: unknown): value is Written =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** An alias can make a value hold itself. */
function isTooDeep(value: unknown, left = MOST_NESTING): boolean {
  if (typeof value !== "object" || value === null) return false;
  return left === 0 || Object.values(value).some((inner) => isTooDeep(inner, left - 1));
}

/** To YAML, `Order #12` is "Order" and a comment, so an assertion of it would hold for any order. */
function assertUncut(_key: unknown, { type, source, comment }: Scalar): void {
  if (type === "PLAIN" && source && /^\d/.test(comment ?? ""))
    throw new Error(`the #${comment} after "${source}" would be a comment`);
}

function documentsOf(text: string): unknown[] {
  const plain = text.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  try {
    return parseAllDocuments(plain, { schema: "failsafe", logLevel: "error" }).flatMap((document) => {
      if (document.errors[0]) throw document.errors[0];
      visit(document, { Scalar: assertUncut });
      const value: unknown = document.toJS();
      if (isTooDeep(value)) throw new Error(`it nests more than ${MOST_NESTING} levels`);
      return value ? [value] : [];
    });
  } catch (error) {
    const cause = firstLine(messageOf(error), 200).replace(/[.:]$/, "");
    throw refusal(`The flow is not valid YAML: ${cause}.`, 'Correct it; quote any text that holds ": " or " #".');
  }
}

function parseFile(text: string): { header: Header; commands: unknown[] } {
  const documents = documentsOf(text);
  const commands = documents.at(-1);
  if (!Array.isArray(commands) || commands.length === 0 || documents.length > 2) {
    const hint = 'Write one command a line, as in "- tapOn: Save". A header, if any, comes first and ends with "---".';
    throw refusal("The flow is not a list of commands.", hint);
  }
  const header = documents.length === 2 ? documents[0] : {};
  return { header: parseInput(z.object({ header: headerSchema }), { header }).header, commands };
}

/** A path from the repository's root. */
export function resolvePath(from: string | null, path: string): string {
  const segments = from ? from.split("/").slice(0, -1) : [];
  const leaves = (): Refused =>
    invalid("file", `The flow ${clip(path, 200)} is outside the worktree.`, "Give a relative path that stays in it.");
  if (path.startsWith("/") || /[\0\r\n]/.test(path)) throw leaves();
  for (const segment of path.split(/[/\\]/)) {
    if (segment === ".." && segments.pop() === undefined) throw leaves();
    if (!/^\.{0,2}$/.test(segment)) segments.push(segment);
  }
  return segments.join("/");
}

function commandOf(given: unknown): [CommandName, Written] {
  const entries = isMap(given) ? Object.entries(given) : [[given, null] as const];
  const [name, value] = entries[0] ?? [];
  if (typeof name !== "string" || entries.length > 1) {
    throw refusal("It is not one command.", "Start each command with a dash, and indent its arguments under its name.");
  }
  if (!NAMES.includes(name)) {
    const guess = closest(clip(name, 40), NAMES);
    const lead = distance(name.toLowerCase(), guess.toLowerCase()) <= 3 ? `Did you mean ${guess}? ` : "";
    throw refusal(`The command ${clip(name, 60)} is not supported.`, `${lead}The commands are ${NAMES.join(", ")}.`);
  }
  const command = name as CommandName;
  if (isMap(value)) return [command, value];
  const short = SHORT_FORMS[command];
  if (short && (value || (value === "" && command === "inputText"))) return [command, { [short]: value }];
  if (!value) return [command, {}];
  throw refusal(`${command} takes named arguments, not a value.`, "Indent its arguments under its name.");
}

interface Place {
  /** The files that are being read, the innermost last. */
  files: string[];
  scope: Scope;
  /** The number of the step that holds these, with its dot. */
  prefix: string;
}

class Loader {
  private stepCount = 0;
  private readonly texts = new Map<string, string>();

  constructor(private readonly readFile: ReadFlowFile) {}

  async text(path: string): Promise<string> {
    const text = this.texts.get(path) ?? (await this.readFile(path));
    if (this.texts.set(path, text).size <= APP_LIMITS.flowFiles) return text;
    throw refusal(`The flow includes more than ${APP_LIMITS.flowFiles} files.`, "Split it.");
  }

  async steps(commands: unknown, place: Place): Promise<Step[]> {
    if (!Array.isArray(commands) || commands.length === 0) {
      throw refusal("commands must be a list of commands.", "List them under it; a runFlow may have a file instead.");
    }
    if (place.prefix.split(".").length > APP_LIMITS.flowDepth + 1) {
      throw refusal(`The flow nests more than ${APP_LIMITS.flowDepth} levels.`, "Flatten it.");
    }
    const steps: Step[] = [];
    for (const given of commands) {
      const number = `${place.prefix}${steps.length + 1}`;
      try {
        steps.push(await this.step(given, number, place));
      } catch (error) {
        if (!(error instanceof Refused) || error.message.startsWith("Step ")) throw error;
        const file = place.files.length > 0 ? ` (in ${place.files.at(-1)})` : "";
        throw new Refused({ ...error.refusal, error: `Step ${number}${file}: ${error.message} No step has run.` });
      }
    }
    return steps;
  }

  private async step(given: unknown, number: string, place: Place): Promise<Step> {
    if (++this.stepCount > APP_LIMITS.flowSteps) {
      throw refusal(`The flow has more than ${APP_LIMITS.flowSteps} steps.`, "Split it, or use repeat.");
    }
    const [command, all] = commandOf(given);
    const { commands, ...withoutCommands } = all;
    const holdsSteps = command === "runFlow" || command === "repeat";
    const written = holdsSteps ? withoutCommands : all;
    const { env, ...withoutEnv } = written;
    const scope = command === "runFlow" ? withConstants(place.scope, parseInput(variables, env)) : place.scope;
    const filled = mapStrings(command === "runFlow" ? withoutEnv : written, (text) => substitute(text, scope));
    const { optional: _, label: __, ...own } = filled;
    const args = parseInput(z.object({ [command]: COMMANDS[command] }), { [command]: own })[command];
    const { optional, label } = parseInput(commonArguments, { ...filled, label: written.label });
    const step = { number, command, args, optional, label, written, steps: [], constants: {} } as Step;
    if (!holdsSteps) return step;

    const inner = { files: place.files, scope, prefix: `${number}.` };
    if (step.command !== "runFlow" || !step.args.file) return { ...step, steps: await this.steps(commands, inner) };
    if (commands) throw refusal("runFlow has both a file and commands.", "Keep one of them.");
    const path = resolvePath(place.files.at(-1) ?? null, step.args.file);
    if (place.files.includes(path)) throw refusal(`${path} includes itself.`, "Use repeat for a loop.");
    const file = parseFile(await this.text(path));
    const constants = file.header.env;
    const within = { ...inner, files: [...place.files, path], scope: withConstants(scope, constants) };
    return { ...step, constants, steps: await this.steps(file.commands, within) };
  }
}

export async function loadFlow(
  source: { yaml: string } | { file: string },
  scope: Scope,
  readFile: ReadFlowFile,
): Promise<Flow> {
  const loader = new Loader(readFile);
  const path = "file" in source ? resolvePath(null, source.file) : null;
  const { header, commands } = parseFile("yaml" in source ? source.yaml : await loader.text(path ?? ""));
  const inner = withConstants(scope, header.env);
  const appId = header.url ?? header.appId;
  return {
    name: header.name ?? path,
    appId: appId ? substitute(appId, inner) : null,
    constants: header.env,
    steps: await loader.steps(commands, { files: path ? [path] : [], scope: inner, prefix: "" }),
  };
}
