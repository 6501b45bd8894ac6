import type { Workspace } from "../../domain/workspace.ts";
import type { AgentRequest } from "../agent/types.ts";

export const MOST_PATCH_BYTES = 200_000;
const REPLY_LENGTH = 100_000;

type Open = "agent" | "model" | "lastCounted" | "timeoutMs" | "budgetUsd";

/** What a checker's run and a reader's have in common: fresh, read-only, and with no way to reach the hub. */
export function judgingRun(workspace: Workspace, prompt: string, signal: AbortSignal): Omit<AgentRequest, Open> {
  const nothing = { resume: null, checks: [], env: {}, onDoing: () => {} };
  return { ...nothing, access: "read", workspace, prompt, signal, messageLength: REPLY_LENGTH };
}
