// The command line reaches the MCP servers through here, as it does everything else that it starts.
export type { LaneContext } from "../mcp/lane/tool.ts";

export const loadHubServer = async () => (await import("../mcp/index.ts")).serveStdio;
export const loadLaneServer = async () => (await import("../mcp/lane/front.ts")).serveLane;
