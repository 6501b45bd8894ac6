import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect } from "vitest";
import { LIMITS } from "../../domain/limits.ts";
import { CLI } from "../support/index.ts";

async function connect(transport) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);

  /** Checks what holds for every result, and splits it into its sentence and its payload. */
  async function call(name, args = {}, options = {}) {
    const {
      content,
      isError = false,
      structuredContent,
    } = await client.callTool({ name, arguments: args }, undefined, options);
    const [{ text }] = content;
    expect([content.length, structuredContent]).toEqual([1, undefined]);
    expect(text.length).toBeLessThan(LIMITS.toolResultLength);
    const [sentence, ...rest] = text.split("\n\n");
    const isText = !isError && (name === "lane_log" || name === "lane_diff");
    return { isError, sentence, payload: isText ? rest.join("\n\n") : JSON.parse(rest.join("\n\n")) };
  }
  return { client, call };
}

export function overStdio(
  env,
  { command = process.execPath, args = ["--", CLI, "mcp"], cwd = undefined as string | undefined } = {},
) {
  return connect(new StdioClientTransport({ command, args, env, cwd }));
}

export function overHttp(hub) {
  const requestInit = { headers: { authorization: `Bearer ${hub.token}` } };
  return connect(new StreamableHTTPClientTransport(new URL("/mcp", hub.url), { requestInit }));
}
