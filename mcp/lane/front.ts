/**
 * An agent calls its model only once this server has listed its tools, and most runs then call none. So the opening
 * exchange is answered from a value, and the SDK and the schemas, which take several times longer to load than Node
 * does to start, wait for the first call.
 */
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { parseJson } from "../../domain/json.ts";
import { greeting } from "./greeting.ts";
import type { LaneContext } from "./tool.ts";

interface Incoming {
  id?: unknown;
  method?: unknown;
  params?: { protocolVersion?: unknown } | null;
}

const METHOD_NOT_FOUND = -32601;

function replyTo({ method, params }: Incoming, version: string): object {
  const { serverInfo, latestVersion, versions, instructions, tools } = greeting;
  if (method === "tools/list") return { result: { tools } };
  if (method === "ping") return { result: {} };
  if (method !== "initialize") return { error: { code: METHOD_NOT_FOUND, message: "Method not found" } };
  const protocolVersion = versions.find((known) => known === params?.protocolVersion) ?? latestVersion;
  return {
    result: { protocolVersion, capabilities: { tools: {} }, serverInfo: { ...serverInfo, version }, instructions },
  };
}

export function serveLane(findLane: () => Promise<LaneContext>, version: string): void {
  let toServer: PassThrough | undefined;

  function startServer(): PassThrough {
    const input = new PassThrough();
    void Promise.all([import("./index.ts"), findLane()]).then(([{ serveCalls }, lane]) =>
      serveCalls(lane, version, input),
    );
    return input;
  }

  createInterface({ input: process.stdin })
    .on("line", (line) => {
      const message = (parseJson(line) ?? {}) as Incoming;
      if (message.method === "tools/call") toServer ??= startServer();
      if (toServer) toServer.write(`${line}\n`);
      else if (message.id !== undefined && message.method !== undefined) {
        process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id: message.id, ...replyTo(message, version) })}\n`);
      }
    })
    .on("close", () => toServer?.end());
}
