import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  ErrorCode,
  GetPromptRequestSchema,
  ListPromptsRequestSchema,
  McpError,
} from "@modelcontextprotocol/sdk/types.js";
import { callTool, type ToolContext } from "./call.ts";
import { serverOf } from "./toolbox.ts";
import { isToolName, listTools } from "./tools.ts";
import { WORKFLOW, WORKFLOW_PROMPT } from "./workflow.ts";

export interface McpOptions extends ToolContext {
  version: string;
}

export function createServer(options: McpOptions): Server {
  const server = serverOf(
    {
      instructions: WORKFLOW,
      list: listTools,
      call: (name, given, signal) => (isToolName(name) ? callTool(options, name, given, signal) : null),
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
