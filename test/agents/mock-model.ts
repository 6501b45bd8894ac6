import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** One reply of the model. */
export type Step =
  | { say: string; after?: Promise<unknown> }
  | { shell: string }
  | { read: string }
  | { write: string; content: string }
  | { mcp: string; input: object }
  | { status: number; error: object; headers?: Record<string, string> }
  | { hang: true };
type Reply = Exclude<Step, { status: number } | { hang: true }>;

/** What every reply says that it used. */
export const TOKENS = { input: 1000, output: 50 };

export interface MockModel {
  url: string;
  /** Replaces the replies to come. The last one repeats. */
  script(...steps: Step[]): void;
  /** Each request that offered tools since the script was set. */
  requests: { body: string; key: string; model: string }[];
  close(): void;
}

let serial = 0;

function send(response: ServerResponse, events: object[]): void {
  response.writeHead(200, { "content-type": "text/event-stream" });
  const frame = (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
  response.end(events.map(frame).join(""));
}

function anthropic(reply: Reply, body): object[] {
  const opencode = body.tools?.some((tool) => tool.name === "read");
  function call(): [string, object] {
    if ("shell" in reply) return [opencode ? "bash" : "Bash", { command: reply.shell, description: "Run it" }];
    if ("read" in reply) return opencode ? ["read", { filePath: reply.read }] : ["Read", { file_path: reply.read }];
    if ("mcp" in reply) return [`${opencode ? "laneward_" : "mcp__laneward__"}${reply.mcp}`, reply.input];
    const { write, content } = reply as { write: string; content: string };
    return opencode ? ["write", { filePath: write, content }] : ["Write", { file_path: write, content }];
  }
  const [name, input] = "say" in reply ? [] : call();
  const usage = { input_tokens: TOKENS.input, output_tokens: 1 };
  const message = { id: `msg_${++serial}`, type: "message", role: "assistant", model: body.model, content: [], usage };
  const [content_block, delta] =
    "say" in reply
      ? [
          { type: "text", text: "" },
          { type: "text_delta", text: reply.say },
        ]
      : [
          { type: "tool_use", id: `toolu_${serial}`, name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(input) },
        ];
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    {
      type: "message_delta",
      delta: { stop_reason: name ? "tool_use" : "end_turn" },
      usage: { output_tokens: TOKENS.output },
    },
    { type: "message_stop" },
  ];
}

function openai(reply: Reply): object[] {
  const call_id = `call_${++serial}`;
  const call = (name, input) => ({ type: "function_call", call_id, name, arguments: JSON.stringify(input) });
  function item(): object {
    if ("say" in reply)
      return { type: "message", role: "assistant", content: [{ type: "output_text", text: reply.say }] };
    if ("shell" in reply) return call("exec_command", { cmd: reply.shell, yield_time_ms: 30_000 });
    if ("read" in reply) return call("exec_command", { cmd: `cat ${reply.read}` });
    if ("mcp" in reply) return { ...call(reply.mcp, reply.input), namespace: "mcp__laneward" };
    const input = `*** Begin Patch\n*** Add File: ${reply.write}\n+${reply.content.trimEnd()}\n*** End Patch\n`;
    return { type: "custom_tool_call", call_id, name: "apply_patch", input };
  }
  const usage = {
    input_tokens: TOKENS.input,
    output_tokens: TOKENS.output,
    total_tokens: TOKENS.input + TOKENS.output,
  };
  return [
    { type: "response.output_item.done", item: item() },
    { type: "response.completed", response: { id: `resp_${serial}`, usage } },
  ];
}

function google(reply: Reply): object[] {
  const usageMetadata = { promptTokenCount: TOKENS.input, candidatesTokenCount: TOKENS.output };
  const chunk = (part, last = true) => ({
    candidates: [{ content: { role: "model", parts: [part] }, ...(last && { finishReason: "STOP" }) }],
    ...(last && { usageMetadata }),
  });
  // Text comes in pieces, which can split a marker.
  if ("say" in reply) return [chunk({ text: reply.say.slice(0, 4) }, false), chunk({ text: reply.say.slice(4) })];
  if ("shell" in reply) return [chunk({ functionCall: { name: "run_shell_command", args: { command: reply.shell } } })];
  if ("read" in reply) return [chunk({ functionCall: { name: "read_file", args: { file_path: reply.read } } })];
  if ("mcp" in reply) return [chunk({ functionCall: { name: `mcp_laneward_${reply.mcp}`, args: reply.input } })];
  return [chunk({ functionCall: { name: "write_file", args: { file_path: reply.write, content: reply.content } } })];
}

/** Anthropic's, OpenAI's and Google's streaming APIs on loopback. As a proxy, it refuses every connection. */
export async function startMockModel(): Promise<MockModel> {
  let steps: Step[] = [];
  const requests: MockModel["requests"] = [];
  const server = createServer(async (request, response) => {
    const url = request.url ?? "";
    const api = [
      { path: /^\/v1\/messages(\?|$)/, events: anthropic },
      { path: /^\/v1\/responses$/, events: openai },
      { path: /^\/v1.*:streamGenerateContent/, events: google },
    ].find(({ path }) => path.test(url));
    if (!api || request.method !== "POST") return void response.writeHead(404).end();
    // biome-ignore lint/suspicious/noExplicitAny: whatever the agent sent
    const body: any = await json(request).catch(() => ({}));
    // Agents also ask for titles and summaries, with no tools.
    if (api.events !== openai && !body.tools?.length) return send(response, api.events({ say: "Title" }, body));
    const { authorization, "x-api-key": key, "x-goog-api-key": googleKey } = request.headers;
    requests.push({
      body: JSON.stringify(body),
      key: String(authorization ?? key ?? googleKey),
      model: body.model ?? url,
    });
    const step = (steps.length > 1 ? steps.shift() : steps[0]) ?? { say: "There is no script." };
    if ("hang" in step) return;
    if ("after" in step) await step.after;
    if (!("status" in step)) return send(response, api.events(step, body));
    response.writeHead(step.status, { "content-type": "application/json", ...step.headers });
    response.end(JSON.stringify({ type: "error", error: step.error }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    script(...next) {
      steps = next;
      requests.length = 0;
    },
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
