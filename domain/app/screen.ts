/** What a driver reads from a screen, and how that is put into lines. */
import { clip } from "../text.ts";
import type { Area, LookInput } from "./calls.ts";
import { APP_LIMITS } from "./limits.ts";

export interface Element {
  /** It stays the same for as long as the element lives, and is never given to another. */
  ref: string;
  /** The position in the list of the element that holds it, or -1. */
  parent: number;
  role: string;
  id: string;
  name: string;
  value: string;
  /** What else a text selector matches, such as a placeholder. */
  aliases: string[];
  states: string[];
  interactive: boolean;
  /** For text that is already part of another element's name: that element's ref. It gets no line of its own. */
  partOf: string | null;
  box: Area;
  /** The share of it that is on screen, from 0 to 1. */
  seen: number;
}

/** What can be told of a screen without reading its elements. */
export interface Glance {
  title: string;
  url: string;
  width: number;
  height: number;
  focus: "none" | "plain" | "secret";
  /** Why this is an error page, if it is. */
  fault: string | null;
}

export interface Screen extends Glance {
  /** Differs after each load of a page. */
  document: string;
  /** In reading order, each before those that it holds. */
  elements: Element[];
  /** There were too many elements to read them all. */
  cut: boolean;
}

const NAME_LENGTH = 200;
const DEEPEST_INDENT = 12;
const PICTURES = ["canvas", "img", "video", "iframe"];

/** Cut between words where it can be, so that no half of a secret escapes masking. */
export function shorten(text: string, length: number): string {
  return text.length <= length ? text : clip(text, length).replace(/(?<=\s)\S*…$/, "…");
}

const quoted = (text: string): string => JSON.stringify(shorten(text, NAME_LENGTH));

export function lineOf({ role, ref, id, name, value, states, seen, box }: Element, bounds = false): string {
  return [
    role,
    ref,
    id && `#${/^[!-~]{1,100}$/.test(id) ? id : quoted(id)}`,
    name && quoted(name),
    value && `value=${quoted(value)}`,
    ...states,
    seen === 0 && "offscreen",
    bounds && `at ${box.x},${box.y} ${box.width}x${box.height}`,
  ]
    .filter(Boolean)
    .join(" ");
}

export interface Listing {
  elements: string[];
  omitted: number;
}

/** When not all fits, what is on screen comes before the rest. */
function fit(rows: { line: string; isOnScreen: boolean }[], length: number): Listing {
  let left = length;
  const fits = ({ line }: { line: string }): boolean => {
    left -= line.length + 1;
    return left >= 0;
  };
  const byWorth = [...rows.filter((row) => row.isOnScreen), ...rows.filter((row) => !row.isOnScreen)];
  const kept = new Set(byWorth.filter(fits));
  return { elements: rows.filter((row) => kept.has(row)).map(({ line }) => line), omitted: rows.length - kept.size };
}

export function listScreen(
  { elements }: Screen,
  options: Omit<LookInput, "within"> & { root?: Element; length?: number } = {},
): Listing {
  const { interactiveOnly, depth = Number.POSITIVE_INFINITY, bounds, root } = options;
  /** For each element, the level of what it holds; undefined outside the root. */
  const levels: (number | undefined)[] = [];
  const rows = elements.flatMap((element, position) => {
    const level = element === root || (!root && element.parent < 0) ? 0 : levels[element.parent];
    if (level === undefined) return [];
    const isShown = element === root || (!element.partOf && (element.interactive || !interactiveOnly));
    levels[position] = level + Number(isShown);
    if (!isShown || level >= depth) return [];
    const indent = "  ".repeat(Math.min(level, DEEPEST_INDENT));
    return [{ line: indent + lineOf(element, bounds), isOnScreen: element.seen > 0 }];
  });
  return fit(rows, options.length ?? APP_LIMITS.screenLength);
}

export function withOmission({ elements, omitted }: Listing): string[] {
  return omitted > 0 ? [...elements, `… ${omitted} more`] : elements;
}

/** An element that was drawn again just as it was is no change, though it has a new ref. */
export function changesBetween(before: Screen, after: Screen, length: number): string[] {
  const linesOf = ({ elements }: Screen): Map<string, Element> =>
    new Map(elements.filter(({ partOf }) => !partOf).map((element) => [element.ref, element]));
  const content = (element: Element): string => lineOf({ ...element, ref: "" });
  const [earlier, later] = [linesOf(before), linesOf(after)];
  const gone = new Map<string, Element[]>();
  for (const element of [...earlier.values()].filter(({ ref }) => !later.has(ref))) {
    const alike = gone.get(content(element));
    if (alike) alike.push(element);
    else gone.set(content(element), [element]);
  }
  const row = (sign: string, element: Element) => ({
    line: `${sign} ${lineOf(element)}`,
    isOnScreen: element.seen > 0,
  });
  let redrawn = 0;
  const rows = [...later.values()].flatMap((element) => {
    const was = earlier.get(element.ref);
    if (was) return content(was) === content(element) ? [] : [row("~", element)];
    if (!gone.get(content(element))?.pop()) return [row("+", element)];
    redrawn += Number(element.interactive);
    return [];
  });
  const went = [...gone.values()].flat().map((element) => row("-", element));
  const note = redrawn > 0 ? [`~ ${redrawn} of the controls were drawn again, and have new refs`] : [];
  return [...withOmission(fit([...rows, ...went], length)), ...note];
}

/** Whether a picture would say more than the lines do. */
export function isNearlyEmpty({ elements, width, height }: Screen): boolean {
  const onScreen = elements.filter(({ seen, partOf }) => seen > 0 && !partOf);
  const pictures = onScreen.filter(({ role }) => PICTURES.includes(role));
  const readable = onScreen.filter((each) => (each.name || each.interactive) && !PICTURES.includes(each.role)).length;
  const isMostlyPicture = pictures.some(({ box, seen }) => box.width * box.height * seen > (width * height) / 4);
  return readable === 0 || (readable < 3 && pictures.length > 0) || (readable < 10 && isMostlyPicture);
}
