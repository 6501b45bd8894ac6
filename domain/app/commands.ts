/** The commands and selectors of a flow. Every scalar arrives as text, so that `007` and `${COUNT}` survive. */
import * as z from "zod";
import { APP_LIMITS } from "./limits.ts";

const flag = z.stringbool({ truthy: ["true", "yes"], falsy: ["false", "no"], error: "must be true or false" });

const whole = (most: number, least = 0) =>
  z
    .string()
    .regex(/^-?\d[\d_]*$/, { error: "must be a whole number" })
    .transform((digits) => Number(digits.replaceAll("_", "")))
    .pipe(z.number().min(least).max(most));

const milliseconds = whole(APP_LIMITS.runMs);
const words = z.string().min(1);

/** Pixels, or shares of the screen or of an element. */
export interface Point {
  x: number;
  y: number;
  relative: boolean;
}

const point = z
  .string()
  .regex(/^\s*\d{1,5}(?:\.\d+)?(%?)\s*,\s*\d{1,5}(?:\.\d+)?\1\s*$/, { error: 'must be like "50%,50%" or "100,200"' })
  .transform((text): Point => {
    const relative = text.includes("%");
    const [x = 0, y = 0] = text.split(",").map((part) => Number.parseFloat(part) / (relative ? 100 : 1));
    return { x, y, relative };
  })
  .refine(({ x, y, relative }) => !relative || Math.max(x, y) <= 1, { error: "must not be over 100%" });

export const SIDES = ["above", "below", "leftOf", "rightOf"] as const;
export const STATES = ["enabled", "checked", "focused", "selected"] as const;

export type Selector = Partial<
  Record<"text" | "id" | "ref", string> &
    Record<"index" | "width" | "height" | "tolerance", number> &
    Record<(typeof STATES)[number], boolean>
> & { [Relation in (typeof SIDES)[number] | "childOf" | "containsChild"]?: Selector } & {
  containsDescendants?: Selector[];
};

const selector: z.ZodType<Selector> = z.lazy(() =>
  z.preprocess((given) => (typeof given === "string" ? { text: given } : given), selecting({})),
);

const unsupported = z.never({ error: "is not supported here: select by text, id or ref" });

const SELECTOR = {
  text: words,
  id: words,
  ref: z.string().regex(/^e\d+$/, { error: "must be a ref from look, such as e12" }),
  index: whole(100_000, -100_000),
  width: whole(100_000),
  height: whole(100_000),
  tolerance: whole(100_000),
  enabled: flag,
  checked: flag,
  focused: flag,
  selected: flag,
  above: selector,
  below: selector,
  leftOf: selector,
  rightOf: selector,
  childOf: selector,
  containsChild: selector,
  css: unsupported,
  traits: unsupported,
  containsDescendants: z.array(selector).min(1),
};

export const selects = (given: object): boolean =>
  Object.keys(given).some((key) => key in SELECTOR && key !== "index" && key !== "tolerance");

function selecting<More extends z.ZodRawShape>(more: More) {
  return z
    .strictObject({ ...SELECTOR, ...more })
    .partial()
    .refine((given) => selects(given) || "point" in given, { error: "must name an element, as by text or id" });
}

const platform = z
  .string()
  .toLowerCase()
  .pipe(z.enum(["web", "android", "ios"]));

const condition = z.strictObject({ visible: selector, notVisible: selector, platform, true: words }).partial();
export type Condition = z.infer<typeof condition>;

const tap = selecting({
  point,
  repeat: whole(1000, 1),
  delay: milliseconds,
  retryTapIfNoChange: flag,
  waitToSettleTimeoutMs: milliseconds,
});

/** By Maestro's names, and then by those of a keyboard. `Back` goes back in the browser's history. */
const KEYS: Record<string, string> = {
  enter: "Enter",
  backspace: "Backspace",
  tab: "Tab",
  back: "Back",
  "remote dpad up": "ArrowUp",
  "remote dpad down": "ArrowDown",
  "remote dpad left": "ArrowLeft",
  "remote dpad right": "ArrowRight",
  "remote dpad center": "Enter",
  escape: "Escape",
  space: "Space",
  delete: "Delete",
  arrowup: "ArrowUp",
  arrowdown: "ArrowDown",
  arrowleft: "ArrowLeft",
  arrowright: "ArrowRight",
};

const key = z
  .string()
  .toLowerCase()
  .pipe(z.enum(Object.keys(KEYS)))
  .transform((name) => KEYS[name] as string);

const DIRECTIONS = ["DOWN", "UP", "LEFT", "RIGHT"] as const;
export type Direction = (typeof DIRECTIONS)[number];

/** These mean something only on a phone. */
const ignored = z.unknown().optional();

export const COMMANDS = {
  launchApp: z
    .strictObject({ appId: words, url: words, clearState: flag, stopApp: flag })
    .extend({ clearKeychain: ignored, permissions: ignored, arguments: ignored })
    .partial(),
  openLink: z.strictObject({ link: words, autoVerify: ignored, browser: ignored }),
  tapOn: tap,
  doubleTapOn: tap,
  longPressOn: tap,
  inputText: z.strictObject({ text: z.string() }),
  eraseText: z.strictObject({ charactersToErase: whole(1000).default(50) }),
  pressKey: z.strictObject({ key }),
  back: z.strictObject({}),
  scroll: z.strictObject({}),
  scrollUntilVisible: z.strictObject({
    element: selector,
    direction: z.string().toUpperCase().pipe(z.enum(DIRECTIONS)).default("DOWN"),
    timeout: milliseconds.default(20_000),
    speed: whole(100).optional(),
    visibilityPercentage: whole(100).default(100),
    centerElement: flag.default(false),
    waitToSettleTimeoutMs: milliseconds.optional(),
  }),
  assertVisible: selecting({}),
  assertNotVisible: selecting({}),
  extendedWaitUntil: z
    .strictObject({ visible: selector, notVisible: selector, timeout: milliseconds })
    .partial()
    .refine(({ visible, notVisible }) => visible || notVisible, { error: "must have visible or notVisible" }),
  waitForAnimationToEnd: z.strictObject({ timeout: milliseconds.default(15_000) }),
  takeScreenshot: z.strictObject({
    path: words.max(200).refine((path) => !/^[/\\~]|(^|[/\\])\.\.([/\\]|$)/.test(path), {
      error: "must be a name: the picture is kept as evidence, and no file is written there",
    }),
    cropOn: selector.optional(),
  }),
  runFlow: z.strictObject({ file: words, when: condition }).partial(),
  repeat: z
    .strictObject({ times: whole(APP_LIMITS.stepsRun), while: condition })
    .partial()
    .refine((given) => given.times !== undefined || given.while, { error: "must have times or while" }),
};
export type CommandName = keyof typeof COMMANDS;

export const commonArguments = z.object({ optional: flag.default(false), label: z.string().optional() });

/** The argument that a command's short form gives, as in `tapOn: Save`. */
export const SHORT_FORMS: Partial<Record<CommandName, string>> = {
  launchApp: "appId",
  openLink: "link",
  tapOn: "text",
  doubleTapOn: "text",
  longPressOn: "text",
  inputText: "text",
  eraseText: "charactersToErase",
  pressKey: "key",
  assertVisible: "text",
  assertNotVisible: "text",
  takeScreenshot: "path",
  runFlow: "file",
};

export type Written = Record<string, unknown>;

export type Step = {
  number: string;
  optional: boolean;
  label: string | undefined;
  /** Its arguments as they were written, in long form and with their variables. */
  written: Written;
  /** Those of a `runFlow` or a `repeat`. */
  steps: Step[];
  /** What the header of a `runFlow`'s file declares, as it was written. */
  constants: Record<string, string>;
} & { [Name in CommandName]: { command: Name; args: z.output<(typeof COMMANDS)[Name]> } }[CommandName];

export interface Flow {
  name: string | null;
  /** Where `launchApp` starts. */
  appId: string | null;
  constants: Record<string, string>;
  steps: Step[];
}

export const allSteps = (steps: readonly Step[]): Step[] => steps.flatMap((step) => [step, ...allSteps(step.steps)]);

/** A command as a person would write it. */
export function shortForm(command: CommandName, written: Written): unknown {
  const names = Object.keys(written);
  if (names.length === 0) return command;
  const short = SHORT_FORMS[command];
  return { [command]: short && names.length === 1 && short in written ? written[short] : written };
}
