/** The few shapes that a change to a lane takes. */
import type { Evidence } from "./evidence.ts";
import type { QuestionKind } from "./lane.ts";
import type { LaneState } from "./lane-state.ts";
import { LIMITS } from "./limits.ts";
import { clip, jsonBytes } from "./text.ts";

export type Change = Partial<LaneState> & { ask?: { kind: QuestionKind; text: string } };

/** The brakes on fixing, released. */
export const NO_FIXES = { fix_rounds_used: 0, fixing_since: null, setbacks: 0, disturbances: 0 };

export const FRESH_START = { ...NO_FIXES, attempt_count: 0 };

export const queue = (reason: string): Change => ({ status: "pending", reason });

export const fail = (reason: string): Change => ({ status: "failed", reason });

export function park(kind: QuestionKind, reason: string, text: string): Change {
  return { status: "waiting_approval", reason, ask: { kind, text: clip(text, LIMITS.questionLength) } };
}

export function withEvidence(earlier: readonly Evidence[], ...added: Evidence[]): Evidence[] {
  const all = [...earlier, ...added];
  let size = jsonBytes(all);
  while (all.length > 1 && size > LIMITS.evidenceBytes) size -= jsonBytes(all.shift());
  return all;
}
