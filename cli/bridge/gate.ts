import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { json } from "node:stream/consumers";
import { invalid, messageOf, Refused } from "../../domain/errors.ts";
import { unless } from "../connection/unless.ts";
import { SHORT_PATIENCE_MS } from "../connection/watchdog.ts";
import { laneAround } from "../lane/around.ts";
import type { Session } from "../session.ts";
import { toJson } from "../terminal/inert.ts";

const FORBID_EXIT_CODE = 2;
const ONLY_READS = new Set(["Read", "Glob", "Grep", "LS", "NotebookRead", "WebFetch", "WebSearch"]);

interface HookInput {
  cwd?: unknown;
  tool_name?: unknown;
  tool_input?: { file_path?: unknown; notebook_path?: unknown };
}

/** The file that a call would change; for a shell command, the folder in which it runs. */
function touchedPath({ cwd, tool_name, tool_input }: HookInput): string | null {
  if (ONLY_READS.has(String(tool_name)) || String(tool_name).startsWith("mcp__")) return null;
  return resolve(String(cwd ?? "."), String(tool_input?.file_path ?? tool_input?.notebook_path ?? "."));
}

async function objection(session: Session, lane_id: string, worktree: string): Promise<string | null> {
  try {
    const client = session.connect("cli", SHORT_PATIENCE_MS);
    const lane = await unless("not_found", client.call("lane_show", { lane_id }));
    if (!lane || lane.torn_down || realpathSync(lane.worktree_path) !== worktree) return null;
    const { allowed, reason } = await client.call("lane_gate", { lane_id });
    return allowed ? null : `The gate of lane ${lane_id} is closed, so its worktree may not be edited. ${reason}`;
  } catch (error) {
    const hint = error instanceof Refused ? error.refusal.hint : "";
    return `This is the worktree of lane ${lane_id}, whose gate cannot be read. ${messageOf(error)} ${hint}`.trim();
  }
}

/** It never answers "allow", which would skip the person's own permission prompts: it forbids, or says nothing. */
export async function gate(session: Session): Promise<void> {
  const input = process.stdin.isTTY ? {} : await json(process.stdin).catch(() => null);
  if (typeof input !== "object" || input === null) {
    throw invalid("stdin", "Standard input is not a hook's JSON.", "Run this as Claude Code's PreToolUse hook.");
  }
  const path = touchedPath(input);
  const lane = path && laneAround(path);
  const reason = lane && (await objection(session, lane.lane_id, lane.worktree));
  if (reason) {
    session.progress(reason);
    process.exitCode = FORBID_EXIT_CODE;
  }
  if (!session.json) return;
  const denial = { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: reason };
  process.stdout.write(`${toJson(reason ? { hookSpecificOutput: denial } : {})}\n`);
}
