import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer, type McpOptions } from "./server.ts";
import { overStdio } from "./toolbox.ts";

export type { McpOptions };

export const serveStdio = (options: McpOptions): Promise<void> => overStdio(createServer(options));

/** Streamable HTTP with no sessions: each request gets a server of its own, which ends with its connection. */
export function createMcpHandler(
  options: McpOptions,
): (request: IncomingMessage, response: ServerResponse, body: unknown) => Promise<void> {
  return async (request, response, body) => {
    if (request.method !== "POST") {
      response.writeHead(405, { allow: "POST" }).end();
      return;
    }
    const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
    const server = createServer(options);
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    response.once("close", () => server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response, body);
  };
}
