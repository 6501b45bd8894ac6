import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import type { WorkspaceFolders } from "../process/types.ts";
import { replaceFile } from "./files.ts";
import { gitShimPath, shellWord } from "./git-shim.ts";

const here = import.meta.url;
const built = (name: string): string =>
  fileURLToPath(new URL(here.endsWith(".ts") ? `../../dist/${name}` : name, here));

/** These start this very Laneward, whatever is installed or on PATH. */
export const LANE_SERVER = { command: process.execPath, args: [built("lane-mcp.js")] };
const OWN_COMMAND = [process.execPath, "--", built("cli.js")];

/** Beside the git shim, so that any agent finds `laneward` on its PATH. */
export function writeOwnCommand(folders: WorkspaceFolders): void {
  const script = `#!/bin/sh\nexec ${OWN_COMMAND.map(shellWord).join(" ")} "$@"\n`;
  replaceFile(join(dirname(gitShimPath(folders)), "laneward"), script, 0o700);
}
