import { LATEST_PROTOCOL_VERSION, SUPPORTED_PROTOCOL_VERSIONS } from "@modelcontextprotocol/sdk/types.js";
import { SERVER_INFO } from "../toolbox.ts";
import { INSTRUCTIONS, listLaneTools } from "./index.ts";

/** All that a client asks before it calls a tool. The build replaces this module with its value. */
export const greeting = {
  serverInfo: SERVER_INFO,
  latestVersion: LATEST_PROTOCOL_VERSION,
  versions: SUPPORTED_PROTOCOL_VERSIONS,
  instructions: INSTRUCTIONS,
  tools: listLaneTools(),
};
