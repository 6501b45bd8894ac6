/** What is done to any text that an agent gives us. */
import { stripVTControlCharacters } from "node:util";
import type { Secrets } from "../process/types.ts";

const CONTROL = /[^\P{Cc}\t\n]/u;
const CONTROLS = new RegExp(CONTROL, "gu");

export function readable(text: string, secrets: Secrets): string {
  return secrets.mask(CONTROL.test(text) ? stripVTControlCharacters(text).replace(CONTROLS, "") : text);
}

/** Cutting text can halve a surrogate pair, and an event can hold half of one. Postgres refuses both. */
export const wellFormed = (text: string): string => text.replace(/\p{Cs}/gu, "");
