/**
 * Tells what an app wrote in a worktree from what the agent did, and clears it away before anything is scored.
 *
 * The app runs under a umask that nobody uses, so each file that it makes has a mode that marks it. A file that it
 * changes in place has no mark, and is known by having been written while the app was starting or being used.
 */
import { copyFileSync, lstatSync, rmdirSync, rmSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { ownerOf } from "../../domain/claims.ts";
import type { Checkout } from "../../domain/workspace.ts";
import { pathInside } from "../environment/files.ts";
import { renewByProducts } from "../git/by-products.ts";
import { commitTree } from "../git/objects.ts";
import { snapshotIndex } from "../git/snapshots.ts";
import { readStatus } from "../git/status.ts";
import { digest, namesIn } from "../records.ts";
import type { AppParts } from "./types.ts";

/** Nothing for the group, yet others may read. Git keeps none of these bits. */
export const APP_UMASK = 0o073;

/** What must be known to clear up after an app, in this process or a later one. */
export interface Traces {
  checkout: Checkout;
  /** What an agent that ran meanwhile could write. */
  claim: readonly string[];
  /** When the app first started, and when it was in use, in epoch milliseconds. */
  since: number;
  uses: [from: number, to: number, lateMs: number][];
  /** The app's latest job, until it is known to have ended. */
  job: string | null;
  browserFolder: string | null;
}

export const tracesFolder = (home: string): string => join(home, "apps");
export const tracesFile = (home: string, workspaceKey: string): string =>
  join(tracesFolder(home), `${workspaceKey}.json`);

const isMarked = (stats: Stats | undefined): boolean =>
  stats !== undefined && (stats.mode & 0o077) === (~APP_UMASK & 0o077);

async function survey({ git, snapshots }: AppParts, { checkout, claim, since, uses }: Traces) {
  const { workspace } = checkout;
  const options = await snapshots.indexOptions(checkout);
  const { modified, untracked } = await readStatus(git, { workspace }, options);
  const isOwned = ownerOf(claim);
  const wasInUse = (at: number, orJustAfter = false): boolean =>
    uses.some(([from, to, lateMs]) => at >= from && at <= to + (orJustAfter ? lateMs : 0));
  const sorted = {
    made: [] as string[],
    changed: [] as string[],
    touched: [] as string[],
    others: [] as [string, number][],
  };
  const tracked = new Set(modified);
  for (const path of [...modified, ...untracked.filter((each) => !each.endsWith("/"))]) {
    const file = pathInside(workspace.path, path);
    const stats = file ? lstatSync(file, { throwIfNoEntry: false }) : undefined;
    const { mtimeMs: at = 0, birthtimeMs: born = 0 } = stats ?? {};
    const isTracked = tracked.has(path);
    const hasMark = isMarked(stats) && (!isTracked || born >= since);
    // Within its claim, a file that the agent may have had a hand in is the agent's: `cp` and `sed` keep the mark.
    const isApps = isOwned(path) ? !isTracked && hasMark && wasInUse(at) : hasMark || wasInUse(at, true);
    if (!isApps) sorted.others.push([path, at]);
    else sorted[isTracked ? "changed" : hasMark || wasInUse(born) ? "made" : "touched"].push(path);
  }
  return { ...sorted, options };
}

/** Differs after any edit but the app's own. */
export async function editsDigest(parts: AppParts, traces: Traces): Promise<string> {
  return digest((await survey(parts, traces)).others);
}

function removeWithFolders(root: string, path: string): void {
  rmSync(join(root, path), { force: true });
  for (let up = dirname(path); up !== "."; up = dirname(up)) {
    const folder = join(root, up);
    if (!isMarked(lstatSync(folder)) || namesIn(folder).length > 0) return;
    rmdirSync(folder);
  }
}

/** The caller holds the worktree's lock, and no job runs there. What is undone is kept in a ref, and listed. */
export async function clearLeftovers(parts: AppParts, traces: Traces): Promise<string[]> {
  const { git, snapshots } = parts;
  const { workspace, start } = traces.checkout;
  const { made, changed, touched, options } = await survey(parts, traces);
  await renewByProducts(workspace, touched);
  if (made.length + changed.length === 0) return [];

  const listing = (paths: string[]): string => paths.map((path) => `${path}\0`).join("");
  const index = `${snapshotIndex(workspace)}-app`;
  rmSync(`${index}.lock`, { force: true });
  copyFileSync(snapshotIndex(workspace), index);
  const aside = { ...options, env: { GIT_INDEX_FILE: index } };
  const adding = ["update-index", "--add", "--replace", "-z", "--stdin"];
  await git.run({ workspace }, adding, { ...aside, input: listing([...made, ...changed]) });
  const tree = await git.text({ workspace }, ["write-tree"], aside);
  const left = await commitTree(git, workspace.repo, tree, [start.commit], `Left by the app of ${workspace.name}`);
  await snapshots.keep({ ...workspace, name: `+left-by-app/${workspace.name}` }, left);
  rmSync(index);

  for (const path of made) removeWithFolders(workspace.path, path);
  await git.run({ workspace }, ["checkout-index", "--force", "-z", "--stdin"], { ...options, input: listing(changed) });
  return [...made, ...changed];
}
