import { join } from "node:path";
import * as z from "zod";
import type { Check } from "../../../domain/manifest.ts";
import { shellWord } from "../git-shim.ts";
import type { Belongings } from "./preset.ts";

/** For an agent that uses the user's own folder. */
export const NO_BELONGINGS: Belongings = { env: {}, files: {}, logins: {}, shared: {} };

export const count = z.number().nonnegative().catch(0);
export const text = z.string().catch("");

export const toolInput = z.record(z.string(), z.unknown()).catch({});

const SUBJECTS = ["command", "file_path", "filePath", "pattern", "path", "dir_path", "url", "query", "description"];

/** "Bash npm test", "Edit src/a.ts". */
export function describeTool(name: string, input: Record<string, unknown>): string {
  const subject = SUBJECTS.map((key) => input[key]).find((value) => typeof value === "string");
  return `${name} ${subject ?? JSON.stringify(input)}`;
}

/** Each check as a shell command. Those with characters that an agent's rules would read as a pattern are left out. */
export function allowedCommands(checks: readonly Check[]): string[] {
  return checks.map((check) => check.command.map(shellWord).join(" ")).filter((line) => !/[*?(),\n\\]/.test(line));
}

export function pathsIn(folder: string, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, join(folder, name)]));
}

export function pick(settings: Record<string, unknown>, keys: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => keys.includes(key)));
}

export function omit(settings: Record<string, unknown>, keys: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(Object.entries(settings).filter(([key]) => !keys.includes(key)));
}

export const SERVER_NAME = "laneward";

/** What the lane's server needs from the agent's environment. They are passed by name, to keep the token out of files. */
export const SERVER_VARIABLES = ["HUB_URL", "LANEWARD_TOKEN"];

/** A lane's tools can start its app and run a whole flow in a browser. */
export const TOOL_TIMEOUT_MS = 15 * 60_000;
