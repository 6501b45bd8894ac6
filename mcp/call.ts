import type { CallToolResult } from "@modelcontextprotocol/sdk/types.js";
import type { HubClient } from "../api/client.ts";
import { invalid, type Refusal } from "../domain/errors.ts";
import { parseInput } from "../domain/fields.ts";
import type { InputOf, RequestOf, ToolName } from "../domain/operations/index.ts";
import { fitted } from "./fit.ts";
import { readMessages } from "./messages.ts";
import { type JsonToolName, present } from "./replies.ts";
import { readDiff, readLog } from "./texts.ts";
import { type Arguments, resultOf, withoutNulls } from "./toolbox.ts";
import { argumentsOf } from "./tools.ts";
import { type Wait, wait } from "./waits.ts";

export interface ToolContext {
  client: HubClient;
  laneDefaults: { repo?: string; model?: string; lane_type?: string; depends_on?: string[]; plan_revision_id?: string };
}

/** `parent` names the client, to the lanes that it creates. */
type Caller = ToolContext & { parent: string };

const NEED_A_REPO: readonly ToolName[] = ["lane_create", "plan_apply", "loop_start", "card_import"];

function withDefaults({ laneDefaults, parent }: Caller, name: ToolName, given: Arguments): Arguments {
  const sent = withoutNulls(given);
  if (name === "lane_messages" || name === "card_start") return { parent, ...sent };
  if (name === "doctor" || name === "board_show" || name === "card_save") return { repo: laneDefaults.repo, ...sent };
  if (!NEED_A_REPO.includes(name)) return sent;
  if (!sent.repo && !laneDefaults.repo) {
    throw invalid(
      "repo",
      "No repository is known: repo was not given, and LANE_REPO is not set for this server.",
      "Pass repo as the repository's absolute path, or have the person run `laneward init`, which sets LANE_REPO.",
    );
  }
  return { ...(name === "lane_create" ? { ...laneDefaults, parent } : { repo: laneDefaults.repo }), ...sent };
}

async function run(context: Caller, name: ToolName, given: Arguments, signal: AbortSignal): Promise<string> {
  const { client } = context;
  const request = parseInput(argumentsOf(name), withDefaults(context, name, given));
  if (name === "lane_log") return readLog(client, request as { lane_id: string; lines: number }, signal);
  if (name === "lane_diff") return readDiff(client, request as RequestOf<"lane_diff">, signal);
  if (name === "lane_wait") return fitted(await wait(client, request as Wait, signal));
  if (name === "lane_messages") return fitted(await readMessages(client, request, signal));
  if (name === "lane_archive" && request.keep !== undefined) {
    const lane = await client.call("lane_keep", request as InputOf<"lane_keep">, signal);
    const sentence = `Lane ${lane.lane_id} will ${lane.keep ? "not " : ""}be archived by itself once it has landed.`;
    return fitted({ sentence, payload: lane });
  }
  const output = await client.call(name, request as InputOf<JsonToolName>, signal);
  return fitted(present(name, output, request as RequestOf<JsonToolName>));
}

function nextStep(name: ToolName, { code, hint }: Refusal): string {
  if (name !== "lane_teardown" || code !== "unlanded_work") return hint;
  return "Ask the person to land it with `laneward land`, or to give it up with `laneward lane teardown --discard`.";
}

export function callTool(
  context: Caller,
  name: ToolName,
  given: Arguments,
  signal: AbortSignal,
): Promise<CallToolResult> {
  return resultOf(run(context, name, given, signal), (refusal) => nextStep(name, refusal));
}
