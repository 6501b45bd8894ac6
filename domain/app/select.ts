/** Finds the elements that a selector means. */
import { distance } from "fastest-levenshtein";
import type { Area } from "./calls.ts";
import { type Selector, SIDES, STATES } from "./commands.ts";
import type { Element, Screen } from "./screen.ts";
import { literally } from "./variables.ts";

const NEAR_COUNT = 5;
const NEAR_LENGTH = 80;

const textsOf = ({ name, value, aliases }: Element): string[] => [name, value, ...aliases].filter(Boolean);

/** The whole text must match, in any letter case, as a regular expression or just as it is written. */
function matcher(pattern: string): (text: string) => boolean {
  const plain = pattern.replace(/\s+/g, " ").trim().toLowerCase();
  try {
    const { source } = new RegExp(pattern.replace(/^\(\?[ims]+\)/, ""));
    const expression = new RegExp(`^(?:${source})$`, "is");
    return (text) => expression.test(text) || text.toLowerCase() === plain;
  } catch {
    return (text) => text.toLowerCase() === plain;
  }
}

function stateOf({ states }: Element, state: (typeof STATES)[number]): boolean | undefined {
  if (state === "enabled") return !states.includes("disabled");
  if (state === "checked" && !states.includes("checked")) return states.includes("unchecked") ? false : undefined;
  return states.includes(state);
}

const IS_ON_SIDE: Record<(typeof SIDES)[number], (box: Area, anchor: Area) => boolean> = {
  above: (box, anchor) => box.y + box.height / 2 < anchor.y,
  below: (box, anchor) => box.y + box.height / 2 > anchor.y + anchor.height,
  leftOf: (box, anchor) => box.x + box.width / 2 < anchor.x,
  rightOf: (box, anchor) => box.x + box.width / 2 > anchor.x + anchor.width,
};

const gapBetween = (a: Area, b: Area): number =>
  Math.hypot(a.x + a.width / 2 - b.x - b.width / 2, a.y + a.height / 2 - b.y - b.height / 2);

function ancestorsOf({ elements }: Screen, inner: readonly Element[]): Set<Element> {
  const found = new Set<Element>();
  for (const { parent } of inner) {
    for (let up = elements[parent]; up && !found.has(up); up = elements[up.parent]) found.add(up);
  }
  return found;
}

function descendantsOf({ elements }: Screen, outer: readonly Element[]): Set<Element> {
  const [roots, found] = [new Set(outer), new Set<Element>()];
  for (const element of elements) {
    const parent = elements[element.parent];
    if (parent && (roots.has(parent) || found.has(parent))) found.add(element);
  }
  return found;
}

export interface Search {
  /** Counts what is scrolled out of sight too. */
  anywhere?: boolean;
  /** Lets a text or id such as e12, which matches nothing as it is, stand for that ref. */
  refs?: boolean;
}

export const refIn = ({ ref, text, id }: Selector): string | undefined =>
  [ref, text, id].find((given) => given && /^e\d+$/.test(given));

/** Best first: the nearest to an anchor, else top to bottom and left to right. */
export function select(screen: Screen, selector: Selector, search: Search = {}): Element[] {
  const { text, id, ref, index, width, height, tolerance = 0 } = selector;
  const related = (other: Selector): Element[] => select(screen, other, search);
  let found = screen.elements.filter(({ seen }) => search.anywhere || seen > 0);
  const keep = (test: (element: Element) => boolean): void => {
    found = found.filter(test);
  };

  if (ref) keep((element) => element.ref === ref);
  const [hasText, hasId] = [text, id].map((pattern) => pattern && matcher(pattern));
  if (hasText) keep((element) => textsOf(element).some(hasText));
  if (hasId) keep((element) => element.id !== "" && hasId(element.id));
  const meant = search.refs && !ref && found.length === 0 && refIn(selector);
  if (meant) return related({ ...selector, [meant === text ? "text" : "id"]: undefined, ref: meant });

  if (width !== undefined) keep(({ box }) => Math.abs(box.width - width) <= tolerance);
  if (height !== undefined) keep(({ box }) => Math.abs(box.height - height) <= tolerance);
  for (const state of STATES) {
    if (selector[state] !== undefined) keep((element) => stateOf(element, state) === selector[state]);
  }
  if (selector.childOf) {
    const inside = descendantsOf(screen, related(selector.childOf));
    keep((element) => inside.has(element));
  }
  if (selector.containsChild) {
    const parents = new Set(related(selector.containsChild).map(({ parent }) => screen.elements[parent]));
    keep((element) => parents.has(element));
  }
  for (const descendant of selector.containsDescendants ?? []) {
    const around = ancestorsOf(screen, related(descendant));
    keep((element) => around.has(element));
  }

  // One thing on screen is one match, however many elements carry its text.
  const refs = new Set(found.map((element) => element.ref));
  keep(({ partOf }) => !partOf || !refs.has(partOf));
  if (!id) {
    const outer = ancestorsOf(screen, found);
    keep((element) => !outer.has(element));
  }

  let rank = (_: Element): number => 0;
  for (const side of SIDES) {
    const anchors = selector[side] && related(selector[side]).slice(0, 20);
    if (!anchors) continue;
    const gap = ({ box }: Element): number =>
      Math.min(...anchors.filter((at) => IS_ON_SIDE[side](box, at.box)).map((at) => gapBetween(box, at.box)));
    keep((element) => Number.isFinite(gap(element)));
    if (index === undefined) rank = gap;
  }
  found.sort((a, b) => rank(a) - rank(b) || a.box.y - b.box.y || a.box.x - b.box.x);
  const chosen = index === undefined ? null : found.at(index);
  return chosen === null ? found : chosen ? [chosen] : [];
}

/** What `within` and `crop` name: a ref, an id or a text. */
export function findTarget(screen: Screen, target: string): Element | undefined {
  const ways: Selector[] = [{ ref: target }, { id: target.replace(/^#/, "") }, { text: target }];
  return ways.flatMap((selector) => select(screen, selector, { anywhere: true }))[0];
}

/** A selector that finds this element on another day, when its ref means nothing. */
export function lastingSelector(screen: Screen, element: Element): Selector | null {
  const text = textsOf(element).find((each) => each.length <= 200);
  const ways: Selector[] = [
    ...(element.id ? [{ id: literally(element.id) }] : []),
    ...(text ? [{ text: literally(text) }] : []),
    { width: element.box.width, height: element.box.height },
  ];
  const search = { anywhere: element.seen === 0 };
  const tried = ways.map((way) => ({ way, matches: select(screen, way, search) }));
  const best = tried.find(({ matches }) => matches.includes(element));
  if (!best) return null;
  return best.matches.length === 1 ? best.way : { ...best.way, index: best.matches.indexOf(element) };
}

/** Selectors of what is there and most like what was asked for. */
export function nearSelectors(screen: Screen, { text, id }: Selector): string[] {
  const wanted = (text ?? id ?? "").replaceAll(".*", "").toLowerCase().slice(0, NEAR_LENGTH);
  const unlikeness = (candidate: string): number => {
    const other = candidate.toLowerCase().slice(0, NEAR_LENGTH);
    const overlaps = other.includes(wanted) || (other.length > 2 && wanted.includes(other));
    return distance(wanted, other) / Math.max(wanted.length, other.length) - Number(overlaps);
  };
  const scored = screen.elements.flatMap((element) => {
    const ways = [["id", element.id], ...textsOf(element).map((each) => ["text", each])] as [string, string][];
    return ways
      .filter(([, value]) => value && value.length <= 200 && !element.partOf)
      .map(([key, value]) => ({ key, value, score: unlikeness(value) - Number(element.interactive) / 10 }));
  });
  const best = scored.sort((a, b) => a.score - b.score).slice(0, 100);
  return [...new Set(best.map(({ key, value }) => `{${key}: ${JSON.stringify(value)}}`))].slice(0, NEAR_COUNT);
}
