import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  ErrorCode,
  GetPromptRequestSchema,
  ListPromptsRequestSchema,
  McpError,
} from "@modelcontextprotocol/sdk/types.js";
import { firstLine } from "../domain/text.ts";
import { callTool, type ToolContext } from "./call.ts";
import { serverOf } from "./toolbox.ts";
import { isToolName, listTools } from "./tools.ts";
import { WORKFLOW, WORKFLOW_PROMPT } from "./workflow.ts";

export interface McpOptions extends ToolContext {
  version: string;
}

export function createServer(options: McpOptions): Server {
  // Over HTTP each request has a server of its own, which has heard no name.
  const clientName = (): string => firstLine(server.getClientVersion()?.name ?? "", 100) || "mcp";
  const server: Server = serverOf(
    {
      instructions: WORKFLOW,
      list: listTools,
      call: (name, given, signal) =>
        isToolName(name) ? callTool({ ...options, parent: clientName() }, name, given, signal) : null,
    },
    options.version,
  );
  server.registerCapabilities({ prompts: {} });
  server.setRequestHandler(ListPromptsRequestSchema, () => ({ prompts: [WORKFLOW_PROMPT] }));
  server.setRequestHandler(GetPromptRequestSchema, ({ params }) => {
    if (params.name !== WORKFLOW_PROMPT.name) {
      throw new McpError(ErrorCode.InvalidParams, `The only prompt is ${WORKFLOW_PROMPT.name}.`);
    }
    return { messages: [{ role: "user", content: { type: "text", text: WORKFLOW } }] };
  });
  return server;
}
