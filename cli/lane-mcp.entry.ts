// What `laneward mcp` serves inside a lane, without the command line's own start-up. Each preset's run waits for it.
import { loadLaneServer } from "../runtime/mcp.ts";
import { VERSION } from "../runtime/version.ts";

const serveLane = await loadLaneServer();
serveLane(async () => {
  const [{ laneOf }, { createSession }] = await Promise.all([import("./mcp.ts"), import("./session.ts")]);
  const lane = laneOf(createSession({}));
  if (!lane) throw new Error("This server was started outside a lane.");
  return lane;
}, VERSION);
