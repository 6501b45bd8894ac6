import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { digest, ifPresent } from "../records.ts";

export const isFile = (path: string): boolean => ifPresent(() => fs.statSync(path))?.isFile() ?? false;

export const readText = (path: string): string => new TextDecoder().decode(fs.readFileSync(path));

/** The absolute path, or null if the way there leaves `root` or passes a link or a file, which an agent may have left. */
export function pathInside(root: string, relative: string): string | null {
  const segments = relative.split("/");
  if (segments.includes("..")) return null;
  let folder = root;
  for (const segment of segments.slice(0, -1)) {
    folder = join(folder, segment);
    const stats = fs.lstatSync(folder, { throwIfNoEntry: false });
    if (stats && !stats.isDirectory()) return null;
  }
  return join(root, relative);
}

/** The content of a plain file that is reached through no link, else null. */
export function readInside(root: string, relative: string): Buffer | null {
  const path = pathInside(root, relative);
  return path && fs.lstatSync(path, { throwIfNoEntry: false })?.isFile() ? fs.readFileSync(path) : null;
}

/** Puts a new file at `path`. A link that is there is replaced, never followed. */
export async function replaceFile(path: string, create: (temporary: string) => Promise<void>): Promise<void> {
  await fs.promises.mkdir(dirname(path), { recursive: true });
  // Always the same name, so that the next try clears what a killed one left, before it is taken for the agent's work.
  const temporary = join(dirname(path), `.laneward-${digest(path).slice(0, 16)}`);
  await fs.promises.rm(temporary, { force: true });
  try {
    await create(temporary);
    await fs.promises.rename(temporary, path);
  } finally {
    await fs.promises.rm(temporary, { force: true });
  }
}
