import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import type { HubClient } from "../api/client.ts";
import { invalid, type Refusal } from "../domain/errors.ts";
import { parseInput } from "../domain/fields.ts";
import { LIMITS } from "../domain/limits.ts";
import type { InputOf, RequestOf, ToolName } from "../domain/operations/index.ts";
import { fitted } from "./fit.ts";
import { type JsonToolName, present, type Reply } from "./replies.ts";
import { readDiff, readLog } from "./texts.ts";
import { type Arguments, resultOf, withoutNulls } from "./toolbox.ts";
import { argumentsOf } from "./tools.ts";

export interface ToolContext {
  client: HubClient;
  laneDefaults: { repo?: string; model?: string; lane_type?: string; depends_on?: string[]; plan_revision_id?: string };
}

/** Clients give up at 60 s, so a wait ends before that even if the hub overruns its own time-out. */
const LONGEST_WAIT_MS = LIMITS.toolWaitMs + 4000;

function withDefaults({ laneDefaults }: ToolContext, name: ToolName, given: Arguments): Arguments {
  const sent = withoutNulls(given);
  if (name === "doctor") return { repo: laneDefaults.repo, ...sent };
  if (name !== "lane_create" && name !== "plan_apply") return sent;
  if (!sent.repo && !laneDefaults.repo) {
    throw invalid(
      "repo",
      "No repository is known: repo was not given, and LANE_REPO is not set for this server.",
      "Pass repo as the repository's absolute path, or have the person run `laneward init`, which sets LANE_REPO.",
    );
  }
  return { ...(name === "lane_create" ? laneDefaults : { repo: laneDefaults.repo }), ...sent };
}

async function wait(client: HubClient, request: RequestOf<"lane_wait">, signal: AbortSignal): Promise<Reply> {
  const overrun = AbortSignal.timeout(LONGEST_WAIT_MS);
  const bounded = { ...request, timeout_ms: Math.min(request.timeout_ms, LIMITS.toolWaitMs) };
  try {
    return present("lane_wait", await client.call("lane_wait", bounded, AbortSignal.any([signal, overrun])), bounded);
  } catch (error) {
    if (!overrun.aborted) throw error;
    const sentence = `The hub is slow, so take lane ${request.lane_id} to be still running and call lane_wait again.`;
    return { sentence, payload: { lane_id: request.lane_id } };
  }
}

async function run(context: ToolContext, name: ToolName, given: Arguments, signal: AbortSignal): Promise<string> {
  const { client } = context;
  const request = parseInput(argumentsOf(name), withDefaults(context, name, given));
  if (name === "lane_log") return readLog(client, request as { lane_id: string; lines: number }, signal);
  if (name === "lane_diff") return readDiff(client, request as RequestOf<"lane_diff">, signal);
  if (name === "lane_wait") return fitted(await wait(client, request as RequestOf<"lane_wait">, signal));
  const output = await client.call(name, request as InputOf<JsonToolName>, signal);
  return fitted(present(name, output, request as RequestOf<JsonToolName>));
}

function nextStep(name: ToolName, { code, hint }: Refusal): string {
  if (name !== "lane_teardown" || code !== "unlanded_work") return hint;
  return "Ask the person to land it with `laneward land`, or to give it up with `laneward lane teardown --discard`.";
}

export function callTool(
  context: ToolContext,
  name: ToolName,
  given: Arguments,
  signal: AbortSignal,
): Promise<CallToolResult> {
  return resultOf(run(context, name, given, signal), (refusal) => nextStep(name, refusal));
}
