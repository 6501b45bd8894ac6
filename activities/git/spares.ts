import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import type { Checkout, Workspace } from "../../domain/workspace.ts";
import type { FilterGuard } from "./filters.ts";
import type { Git } from "./git.ts";
import { INDEX_SETTLES_MS, REFRESH_INDEX, snapshotIndex } from "./snapshots.ts";

export const PARALLEL = "checkout.workers=0";

export const MOST_SPARES = 8;
const MOST_REPOSITORIES = 4;
const EXPIRY_MS = 3_600_000;
const QUIET_MS = 500;
// About 200 files. With fewer, a checkout is as quick as taking a spare.
const LEAST_INDEX_BYTES = 16_000;

/**
 * Checkouts made ahead of need. Each is a plain folder and an index in our home, unknown to the user's git, and has
 * never been a lane's.
 */
export interface Spares {
  /** Moves a spare's files and index to these places. Returns the tree that they hold, or null if there is none. */
  take(workspace: Workspace, folder: string, index: string): string | null;
  /** Makes spares like this worktree, which has been set up, once no other has been for a moment. */
  replenish(checkout: Checkout): void;
}

interface Dependencies {
  folder: string;
  /** How many lanes can run at once, and so how many spares a burst of them can use. */
  capacity?: number;
  git: Git;
  filterGuard: FilterGuard;
  /** Adds installed packages, if they can be had without running anything. */
  warm(folder: string, checkout: Checkout): Promise<unknown>;
  onError(error: unknown): void;
}

interface Pool {
  spares: { path: string; tree: string }[];
  timer?: NodeJS.Timeout;
}

export function createSpares({ folder, capacity = 2, git, filterGuard, warm, onError }: Dependencies): Spares {
  const inBackground = pLimit(1);
  const discard = (path: string): Promise<void> => rm(path, { recursive: true, force: true }).catch(onError);
  const pools = new LRUCache<string, Pool>({
    max: MOST_REPOSITORIES,
    ttl: EXPIRY_MS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose({ spares, timer }) {
      clearTimeout(timer);
      for (const { path } of spares.splice(0)) void discard(path);
    },
  });
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const leftover of readdirSync(folder)) void discard(join(folder, leftover));

  async function make(checkout: Checkout, path: string): Promise<void> {
    const { workspace, base } = checkout;
    const place = { gitDir: workspace.common_dir, workTree: join(path, "files") };
    const config = [...(await filterGuard(workspace.repo, base.commit)), PARALLEL];
    const options = { config, env: { GIT_INDEX_FILE: join(path, "index") } };
    mkdirSync(place.workTree, { recursive: true });
    await git.run(place, ["read-tree", "--reset", "-u", base.tree], options);
    await Promise.all([warm(place.workTree, checkout), sleep(INDEX_SETTLES_MS)]);
    await git.run(place, REFRESH_INDEX, options);
  }

  async function fill(pool: Pool, checkout: Checkout): Promise<void> {
    const isWanted = (): boolean => pools.peek(checkout.workspace.common_dir) === pool;
    while (isWanted() && !pool.timer && pool.spares.length < Math.min(capacity, MOST_SPARES)) {
      const path = join(folder, randomBytes(6).toString("hex"));
      try {
        await make(checkout, path);
        if (!isWanted()) return;
        renameSync(path, `${path}.ready`);
        pool.spares.push({ path: `${path}.ready`, tree: checkout.base.tree });
      } finally {
        await discard(path);
      }
    }
  }

  return {
    take(workspace, target, index) {
      const spare = pools.get(workspace.common_dir)?.spares.shift();
      if (!spare) return null;
      try {
        renameSync(join(spare.path, "index"), index);
        rmSync(target, { recursive: true });
        renameSync(join(spare.path, "files"), target);
        return spare.tree;
      } catch (error) {
        // As between two mounts of one disk. An ordinary checkout follows.
        onError(error);
        rmSync(index, { force: true });
        mkdirSync(target, { recursive: true });
        return null;
      } finally {
        void discard(spare.path);
      }
    },

    replenish(checkout) {
      const { common_dir, path } = checkout.workspace;
      const isSmall = statSync(snapshotIndex(checkout.workspace)).size < LEAST_INDEX_BYTES;
      if (isSmall && !existsSync(join(path, "node_modules"))) return;
      if (new Set([folder, common_dir, dirname(path)].map((place) => statSync(place).dev)).size > 1) return;
      const pool = pools.get(common_dir) ?? { spares: [] };
      if (!pools.has(common_dir)) pools.set(common_dir, pool);
      clearTimeout(pool.timer);
      pool.timer = setTimeout(() => {
        pool.timer = undefined;
        inBackground(() => fill(pool, checkout)).catch(onError);
      }, QUIET_MS).unref();
    },
  };
}
