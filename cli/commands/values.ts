import { InvalidArgumentError } from "commander";
import { parseDuration } from "../../domain/duration.ts";

export function wholeNumber(typed: string): number {
  if (!/^\d{1,15}$/.test(typed)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(typed);
}

export function dollarAmount(typed: string): number {
  if (!/^\$?\d*\.?\d+$/.test(typed)) throw new InvalidArgumentError("It must be an amount such as 5 or 0.50.");
  return Number(typed.replace("$", ""));
}

export function duration(typed: string): number {
  const ms = parseDuration(typed);
  if (ms === null) throw new InvalidArgumentError("It must be a time with its unit, such as 90s, 20m or 2h.");
  return ms;
}

/** For a flag that may be repeated, or given a list with commas. */
export function names(typed: string, earlier: string[] = []): string[] {
  return [...earlier, ...typed.split(/[\s,]+/).filter(Boolean)];
}

export function repeated(typed: string, earlier: string[] = []): string[] {
  return [...earlier, typed];
}

export const PAGING_FLAGS = [
  ["--limit <count>", "show this many (default: 100)", wholeNumber],
  ["--after <id>", "start after this one"],
  ["--all", "page through all of them"],
] satisfies [string, string, typeof wholeNumber?][];
