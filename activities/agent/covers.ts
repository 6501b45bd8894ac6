import { join } from "node:path";
import { glob } from "tinyglobby";
import { isWithin, realPath, statOf } from "../sandbox/paths.ts";
import { replaceFile } from "./files.ts";
import type { RunPlan } from "./records.ts";

/** A comment in a .env file, and a heading in Markdown. */
const NOTICE = "# Laneward hides this file's content during this run.\n";

/** Mounts over the files that a judge's program would obey and cannot be told to leave unread. */
export async function covers(worktree: string, state: string, names: readonly string[]): Promise<RunPlan["mounts"]> {
  if (names.length === 0) return [];
  const root = realPath(worktree);
  // Each name is looked up in each folder, since a search for the names themselves would pass over links.
  const search = { cwd: root, dot: true, absolute: true, onlyDirectories: true, followSymbolicLinks: false };
  const found = [root, ...(await glob("**", search))]
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .filter((path) => statOf(path)?.isFile())
    .map(realPath)
    .filter((path) => isWithin(path, root));
  const source = join(state, "cover");
  replaceFile(source, NOTICE);
  return [...new Set(found)].map((target) => ({ source, target, writable: false }));
}
