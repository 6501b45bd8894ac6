import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { lstat, readlink } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Workspace } from "../../domain/workspace.ts";
import { note } from "./notes.ts";
import type { WorktreeStatus } from "./status.ts";

/** What set-up and checks left in a worktree. It is not the agent's work for as long as it stays as they left it. */
interface ByProducts {
  files: [path: string, fingerprint: string][];
  /** Installed packages that the repository does not ignore. There are too many to compare one by one. */
  folders: string[];
  ignored: string[];
}

const recorded = note<ByProducts>("by-products", { files: [], folders: [], ignored: [] });

const packageFolder = (path: string): string | undefined => /^(?:.*?\/)??(?:node_modules|\.venv)\//.exec(path)?.[0];

async function fingerprint(file: string): Promise<string> {
  const stats = await lstat(file).catch(() => null);
  if (!stats) return "absent";
  if (stats.isSymbolicLink()) return `link ${await readlink(file)}`;
  if (!stats.isFile()) return "folder";
  const hash = createHash("sha256");
  await pipeline(createReadStream(file), hash);
  return `${stats.mode} ${hash.digest("hex")}`;
}

/** Takes the packages and ignored files that are there now as by-products; with `keepsFiles`, all else that differs. */
export async function recordByProducts(
  workspace: Workspace,
  status: WorktreeStatus,
  { keepsFiles }: { keepsFiles: boolean },
): Promise<void> {
  const folders = new Set(status.untracked.flatMap((path) => packageFolder(path) ?? []));
  const files: ByProducts["files"] = keepsFiles ? [] : recorded.read(workspace).files;
  const differing = [...status.modified, ...status.untracked.filter((path) => !packageFolder(path))];
  for (const path of keepsFiles ? differing : []) files.push([path, await fingerprint(join(workspace.path, path))]);
  recorded.write(workspace, { files, folders: [...folders], ignored: status.ignored });
}

/** Those of these files that are by-products stay so, though they have changed. */
export async function renewByProducts(workspace: Workspace, paths: readonly string[]): Promise<void> {
  const known = recorded.read(workspace);
  const stale = known.files.filter(([path]) => paths.includes(path));
  for (const file of stale) file[1] = await fingerprint(join(workspace.path, file[0]));
  if (stale.length > 0) recorded.write(workspace, known);
}

export function forgetByProductFiles(workspace: Workspace): void {
  recorded.write(workspace, { ...recorded.read(workspace), files: [] });
}

export interface Sorted {
  own: string[];
  foreign: string[];
  newlyIgnored: string[];
}

/** Tells the agent's changes from everything else that differs. */
export async function sortChanges(workspace: Workspace, status: WorktreeStatus, copied: string[]): Promise<Sorted> {
  const known = recorded.read(workspace);
  const fingerprints = new Map(known.files);
  const editedFolders = new Set(status.modified.map(packageFolder));
  const folders = new Set([...known.folders, ...copied].filter((folder) => !editedFolders.has(folder)));
  const own: string[] = [];
  const foreign = new Set<string>();
  for (const path of [...status.modified, ...status.untracked]) {
    const folder = packageFolder(path);
    const left = fingerprints.get(path);
    if (folder && folders.has(folder)) foreign.add(folder);
    else if (copied.includes(path) || (left && left === (await fingerprint(join(workspace.path, path))))) {
      foreign.add(path);
    } else own.push(path);
  }
  const ignoredBefore = new Set([...known.ignored, ...copied]);
  return { own, foreign: [...foreign], newlyIgnored: status.ignored.filter((path) => !ignoredBefore.has(path)) };
}
