import { createHash, randomBytes } from "node:crypto";
import { conflict, Refused } from "../../domain/errors.ts";

const STEM_LENGTH = 32;

export const randomSuffix = (bytes: number): string => randomBytes(bytes).toString("hex");

export const fingerprintOf = (request: unknown): string =>
  createHash("sha256").update(JSON.stringify(request)).digest("hex");

/** The first words of a text, fit to begin an id and so a branch name. */
export function stemOf(text: string): string {
  const words = text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["card"];
  const whole = words.join("-");
  return whole.length <= STEM_LENGTH ? whole : whole.slice(0, STEM_LENGTH + 1).replace(/-[^-]*$|.$/, "");
}

export function takenByOther(what: "Card" | "Loop", id: string): Refused {
  const field = `${what.toLowerCase()}_id`;
  return new Refused({ ...conflict(`${what} ${id} already exists, with other content.`, "Choose another id."), field });
}
