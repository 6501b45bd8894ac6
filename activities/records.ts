/** Small files of our own, and the digests that name them. */
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { codeOf } from "../domain/errors.ts";

export function digest(...parts: readonly unknown[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(part instanceof Uint8Array ? part : JSON.stringify(part ?? null)).update("\0");
  return hash.digest("hex");
}

/** Null where there is no such path. */
export function ifPresent<T>(read: () => T): T | null {
  try {
    return read();
  } catch (error) {
    if (["ENOENT", "ENOTDIR", "ELOOP"].includes(codeOf(error) ?? "")) return null;
    throw error;
  }
}

export const namesIn = (folder: string): string[] => ifPresent(() => fs.readdirSync(folder)) ?? [];

export function touch(path: string): void {
  const now = new Date();
  ifPresent(() => fs.utimesSync(path, now, now));
}

/** One of our own records. One that a power cut left empty reads as absent. */
export function readRecord<T>(path: string): T | null {
  const text = ifPresent(() => fs.readFileSync(path, "utf8"));
  return text ? (JSON.parse(text) as T) : null;
}

export function writeRecord(path: string, value: unknown, { flush = false } = {}): void {
  fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  fs.writeFileSync(`${path}.new`, JSON.stringify(value), { mode: 0o600, flush });
  fs.renameSync(`${path}.new`, path);
}
