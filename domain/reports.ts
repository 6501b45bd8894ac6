/** What a lane sends to its parent. Workflows import this, so it holds no schema. */
import type { Refusal } from "./errors.ts";
import { LIMITS } from "./limits.ts";
import type { Report } from "./peers.ts";
import { jsonBytes } from "./text.ts";

export function reportRefusal(earlier: readonly Report[], added: Omit<Report, "sent_at">): Refusal | null {
  if (earlier.length < LIMITS.reports && jsonBytes([...earlier, added]) <= LIMITS.reportsBytes) return null;
  const limits = `${LIMITS.reports} messages or ${LIMITS.reportsBytes / 1024} KiB`;
  const error = `This lane has sent its parent all that it may (${limits}).`;
  return { code: "conflict", error, hint: "Put the rest in your final message." };
}
