import { invalid } from "../errors.ts";
import { clip } from "../text.ts";
import { APP_LIMITS } from "./limits.ts";

export type Scope = ReadonlyMap<string, string>;

/** The one variable that every flow has. */
export const APP_URL = "APP_URL";

const PLACEHOLDER = /(\\?)\$\{([^{}]*)\}/g;
const NAME_OR_DEFAULT = /^([A-Za-z_]\w*)(?:\s*\|\|\s*(?:"([^"]*)"|'([^']*)'|(\d+)))?$/;

/** A copy with each string changed, however deep it lies. */
export function mapStrings<Value>(value: Value, change: (text: string, key: string) => string, key = ""): Value {
  if (typeof value === "string") return change(value, key) as Value;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change, key)) as Value;
  const entries = Object.entries(value).map(([name, inner]) => [name, mapStrings(inner, change, name)]);
  return Object.fromEntries(entries) as Value;
}

/** In one pass, so that a value is never read as a placeholder itself. Nothing is evaluated. */
export function substitute(text: string, scope: Scope): string {
  let length = text.length;
  return text.replace(PLACEHOLDER, (placeholder, escaped: string, inside: string) => {
    if (escaped) return placeholder.slice(1);
    const [, name, ...defaults] = NAME_OR_DEFAULT.exec(inside.trim()) ?? [];
    if (!name) {
      const hint = "Use a plain variable, or put a backslash before the $ to keep it as text.";
      throw invalid("yaml", `${clip(placeholder, 80)} is JavaScript, which flows do not run here.`, hint);
    }
    const value = scope.get(name) || (defaults.find((given) => given !== undefined) ?? scope.get(name));
    if (value === undefined) {
      throw invalid("env", `The variable ${name} has no value.`, "Give it in env, or under env in the flow's header.");
    }
    length += value.length - placeholder.length;
    if (length <= APP_LIMITS.textLength) return value;
    throw invalid("env", `With ${name}, a text is over ${APP_LIMITS.textLength} characters.`, "Shorten it.");
  });
}

export function withConstants(scope: Scope, constants: Record<string, string>): Scope {
  const inner = new Map(scope);
  for (const [name, text] of Object.entries(constants)) inner.set(name, substitute(text, inner));
  return inner;
}

/** The names that a text needs a value for. */
export function namesIn(text: string): string[] {
  return [...text.matchAll(PLACEHOLDER)].flatMap(([, escaped, inside = ""]) =>
    !escaped && /^\s*\w+\s*$/.test(inside) ? [inside.trim()] : [],
  );
}

export const withoutDefaults = (text: string): string =>
  text.replace(PLACEHOLDER, (whole, escaped: string, inside: string) => {
    const name = !escaped && NAME_OR_DEFAULT.exec(inside.trim())?.[1];
    return name ? placeholderOf(name) : whole;
  });

export const placeholderOf = (name: string): string => `\${${name}}`;

/** Shorter values would garble ordinary text. */
const SHORTEST_HIDDEN = 6;

/** Puts each variable's name back wherever its value shows, as it is, quoted, or in a URL. */
export function hiding(values: Iterable<readonly [name: string, value: string]>): (text: string) => string {
  const names = new Map<string, string>();
  for (const [name, value] of values) {
    if (value.length < SHORTEST_HIDDEN || value === "password") continue;
    const inForm = new URLSearchParams({ value }).toString().slice("value=".length);
    const wellFormed = new URLSearchParams({ value }).get("value") ?? "";
    const inUrl = [encodeURIComponent(wellFormed), encodeURI(wellFormed)].flatMap((text) => [
      text,
      text.replaceAll("'", "%27"),
    ]);
    const spellings = [value, JSON.stringify(value).slice(1, -1), inForm, ...inUrl];
    for (const spelling of spellings) names.set(spelling, name);
  }
  if (names.size === 0) return (text) => text;
  const longestFirst = [...names.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(longestFirst.map(literally).join("|"), "g");
  return (text) => text.replace(pattern, (found) => placeholderOf(names.get(found) ?? ""));
}

/** A regular expression that matches just this text. */
export const literally = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
