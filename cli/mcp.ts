import { loadHubServer, loadLaneServer } from "../runtime/mcp.ts";
import { VERSION } from "../runtime/version.ts";
import { SHORT_PATIENCE_MS } from "./connection/watchdog.ts";
import { laneAround, leaveQuestion } from "./lane/around.ts";
import type { Session } from "./session.ts";

export async function mcp(session: Session): Promise<void> {
  const { token, laneDefaults } = session.config;
  const client = session.connect("mcp", SHORT_PATIENCE_MS);
  const around = laneAround(process.cwd());
  const laneId = /^lane:([^:]+):/.exec(token() ?? "")?.[1] ?? around?.lane_id;
  if (laneId) {
    const serveLane = await loadLaneServer();
    const gitFolder = around?.lane_id === laneId ? around.gitFolder : null;
    serveLane({ laneId, client, ask: (question) => leaveQuestion(gitFolder, question) }, VERSION);
  } else {
    const serveHub = await loadHubServer();
    await serveHub({ client, laneDefaults, version: VERSION });
  }
  if (process.stdin.isTTY) session.progress("Serving MCP on stdio. `laneward init` has your coding agent start this.");
}
