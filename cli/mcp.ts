import { type LaneContext, loadHubServer, loadLaneServer } from "../runtime/mcp.ts";
import { VERSION } from "../runtime/version.ts";
import { SHORT_PATIENCE_MS } from "./connection/watchdog.ts";
import { laneAround, leaveQuestion } from "./lane/around.ts";
import type { Session } from "./session.ts";

/** The lane whose token this process has, or else whose worktree it is in. */
export function laneOf(session: Session): LaneContext | null {
  const around = laneAround(process.cwd());
  const laneId = /^lane:([^:]+):/.exec(session.config.token() ?? "")?.[1] ?? around?.lane_id;
  if (!laneId) return null;
  const gitFolder = around?.lane_id === laneId ? around.gitFolder : null;
  const client = session.connect("mcp", SHORT_PATIENCE_MS);
  return { laneId, client, ask: (question) => leaveQuestion(gitFolder, question) };
}

export async function mcp(session: Session): Promise<void> {
  const lane = laneOf(session);
  if (lane) {
    const serveLane = await loadLaneServer();
    serveLane(async () => lane, VERSION);
  } else {
    const serveHub = await loadHubServer();
    const client = session.connect("mcp", SHORT_PATIENCE_MS);
    await serveHub({ client, laneDefaults: session.config.laneDefaults, version: VERSION });
  }
  if (process.stdin.isTTY) session.progress("Serving MCP on stdio. `laneward init` has your coding agent start this.");
}
