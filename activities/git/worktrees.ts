import { existsSync, linkSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Checkout, Commit, MergeConflict, Work, Workspace } from "../../domain/workspace.ts";
import { createKeyedLock } from "../locks.ts";
import { ifPresent } from "../records.ts";
import type { FilterGuard } from "./filters.ts";
import { adminDir, type Git } from "./git.ts";
import { applyChange, combine } from "./merging.ts";
import { note } from "./notes.ts";
import { commitTree, readObjects } from "./objects.ts";
import { type Snapshots, snapshotIndex } from "./snapshots.ts";
import { PARALLEL, type Spares } from "./spares.ts";

type Position = Pick<Checkout, "start" | "snapshot">;

export type Move = { conflict: MergeConflict } | ({ conflict: null } & Position);

/** Each is safe to run twice, and to be killed in. The caller holds the worktree's lock. */
export interface Worktrees {
  /** Makes the worktree, or makes it again from its snapshot if it has gone. */
  open(checkout: Checkout): Promise<void>;
  /** Moves the worktree to its base with these lanes' work on top, carrying its own work along. */
  moveOnto(checkout: Checkout, dependencies: readonly Work[]): Promise<Move>;
  /** Deletes the worktree and its branch. The caller has captured it. */
  remove(checkout: Checkout): Promise<void>;
}

interface Dependencies {
  git: Git;
  snapshots: Snapshots;
  filterGuard: FilterGuard;
  spares: Spares;
}

/** Where the worktree was last moved to, and the starts that a caller who missed that would still name. */
const lastMove = note<({ unheardBy: string[]; done: boolean } & Position) | null>("move", null);

/** Where a worktree is filled and emptied, so that at its own path it is either whole or absent. */
const stagingPath = (workspace: Workspace): string =>
  join(dirname(workspace.path), ".laneward", basename(adminDir(workspace)));

/** A hard link keeps the index's time, which git needs to notice an edit made in the same instant as the checkout. */
function shareIndex(from: string, to: string): void {
  rmSync(to, { force: true });
  linkSync(from, to);
}

/**
 * Git locks `packed-refs` to delete any ref, and if it is killed then, the user can delete no branch until they find
 * that lock. So a ref that is one file and nothing more is deleted here. False if it takes git.
 */
function unlinkLooseRef(commonDir: string, ref: string, tip: string): boolean {
  const read = (name: string): Buffer | null => ifPresent(() => readFileSync(join(commonDir, name)));
  if (read("packed-refs")?.includes(` ${ref}\n`) || read(`${ref}.lock`)) return false;
  if (read(ref)?.toString() !== `${tip}\n`) return false;
  for (const name of [join("logs", ref), ref]) rmSync(join(commonDir, name), { force: true });
  return true;
}

export function isOpen(workspace: Workspace): boolean {
  return existsSync(workspace.path) && existsSync(snapshotIndex(workspace));
}

export function createWorktrees({ git, snapshots, filterGuard, spares }: Dependencies): Worktrees {
  // Adding a worktree reads every other one's git folder, and fails on one that is half made.
  const inRepository = createKeyedLock();

  /** Git has waited seconds for a lock before it fails, so one on our own branch is a killed command's. */
  async function changeBranch(workspace: Workspace, args: string[]): Promise<void> {
    try {
      await git.run({ repo: workspace.repo }, args);
    } catch (error) {
      const lock = join(workspace.common_dir, "refs", "heads", `${workspace.branch}.lock`);
      if (existsSync(lock)) rmSync(lock);
      throw error;
    }
  }

  /** An earlier try may have made the branch. One that points anywhere else is somebody's work. */
  async function makeBranch(workspace: Workspace, commit: string): Promise<void> {
    const ref = `refs/heads/${workspace.branch}`;
    try {
      await changeBranch(workspace, ["update-ref", "-m", "laneward: opened", ref, commit, ""]);
    } catch (error) {
      const [existing] = await readObjects(git, { repo: workspace.repo }, [ref]);
      if (existing?.id !== commit) throw error;
    }
  }

  /** Leaves an empty worktree in the staging folder. */
  async function register(workspace: Workspace, commit: string): Promise<void> {
    const { repo, common_dir, branch } = workspace;
    const [admin, staged] = [adminDir(workspace), stagingPath(workspace)];
    await Promise.all([staged, admin].map((path) => rm(path, { recursive: true, force: true })));
    if (existsSync(join(common_dir, "reftable"))) {
      await makeBranch(workspace, commit);
      await inRepository(common_dir, () =>
        git.run({ repo }, ["worktree", "add", "-q", "--no-checkout", staged, branch]),
      );
      return;
    }
    // The three files of gitrepository-layout(5). `git worktree add` takes three processes to write them, reads every
    // other worktree first, and fails if it meets one that is half made.
    const draft = join(common_dir, basename(admin));
    for (const folder of [staged, draft, dirname(admin)]) mkdirSync(folder, { recursive: true });
    writeFileSync(join(draft, "HEAD"), `ref: refs/heads/${branch}\n`);
    writeFileSync(join(draft, "commondir"), "../..\n");
    writeFileSync(join(draft, "gitdir"), `${join(staged, ".git")}\n`);
    writeFileSync(join(staged, ".git"), `gitdir: ${admin}\n`);
    renameSync(draft, admin);
  }

  async function removeBranch({ workspace, start }: Checkout): Promise<void> {
    const { repo, common_dir } = workspace;
    const branch = `refs/heads/${workspace.branch}`;
    const [listing, usersHead] = await Promise.all([
      inRepository(common_dir, () =>
        git.text({ repo }, ["for-each-ref", "--format=%(objectname) %(worktreepath)", branch]),
      ),
      git.text({ repo }, ["symbolic-ref", "-q", "HEAD"], { okCodes: [0, 1] }),
    ]);
    const [, tip, checkedOutAt] = /^(\w+) (.*)$/.exec(listing) ?? [];
    const wasOpened = existsSync(snapshotIndex(workspace));
    // A branch that kept the worktree from opening is somebody else's.
    if (!tip || (tip !== start.commit && !wasOpened)) return;
    // Somebody may have committed to ours, or switched a checkout of their own to it.
    if (tip !== start.commit) await snapshots.keep(workspace, { commit: tip });
    if (usersHead === branch || (checkedOutAt && existsSync(checkedOutAt))) return;
    if (!unlinkLooseRef(common_dir, branch, tip)) await changeBranch(workspace, ["update-ref", "-d", branch, tip]);
  }

  async function settle(checkout: Checkout, target: Position): Promise<void> {
    const { workspace } = checkout;
    const tree = (target.snapshot ?? target.start).tree;
    await git.run({ workspace }, ["read-tree", "--reset", "-u", tree], await snapshots.indexOptions(checkout));
    const index = join(adminDir(workspace), "index");
    rmSync(`${index}.lock`, { force: true });
    shareIndex(snapshotIndex(workspace), index);
    if (tree !== target.start.tree) await git.run({ workspace }, ["read-tree", "--reset", target.start.tree]);
    await changeBranch(workspace, ["update-ref", `refs/heads/${workspace.branch}`, target.start.commit]);
  }

  async function carryWork(checkout: Checkout, start: Commit): Promise<Move> {
    const { workspace } = checkout;
    const { snapshot } = await snapshots.capture({ ...checkout, snapshot: checkout.snapshot ?? checkout.start }, []);
    if (snapshot.tree === checkout.start.tree) return { conflict: null, start, snapshot: null };
    const { tree, conflicts } = await applyChange(git, workspace.repo, { start: checkout.start, snapshot }, start.tree);
    if (conflicts) return { conflict: { lane_id: workspace.name, against: [], files: conflicts } };
    const carried = await commitTree(git, workspace.repo, tree, [start.commit], `Snapshot of ${workspace.name}`);
    await snapshots.keep(workspace, carried);
    return { conflict: null, start, snapshot: carried };
  }

  return {
    async open(checkout) {
      const { workspace, start, base, snapshot } = checkout;
      const admin = adminDir(workspace);
      const staged = stagingPath(workspace);
      if (!isOpen(workspace) || existsSync(staged)) {
        if (existsSync(workspace.path)) throw new Error(`The folder ${workspace.path} is in the way`);
        if (!existsSync(workspace.common_dir)) throw new Error(`the repository ${workspace.repo} is gone`);
        mkdirSync(dirname(staged), { recursive: true });
        const [config] = await Promise.all([
          filterGuard(workspace.repo, base.commit),
          register(workspace, start.commit),
        ]);
        const tree = (snapshot ?? start).tree;
        const isFilled = spares.take(workspace, staged, join(admin, "index")) === tree;
        const place = { gitDir: admin, workTree: staged };
        const filling =
          isFilled || git.run(place, ["read-tree", "--reset", "-u", tree], { config: [...config, PARALLEL] });
        // Neither may still be running when a failure of the other is cleaned up.
        const [branching] = await Promise.allSettled([makeBranch(workspace, start.commit), filling]);
        if (branching.status === "rejected") {
          await Promise.all([staged, admin].map((path) => rm(path, { recursive: true, force: true })));
          throw branching.reason;
        }
        await filling;
        shareIndex(join(admin, "index"), snapshotIndex(workspace));
        if (snapshot) await git.run(place, ["read-tree", "--reset", start.tree]);
        writeFileSync(join(staged, ".git"), `gitdir: ${admin}\n`);
        renameSync(staged, workspace.path);
      }
      writeFileSync(join(admin, "gitdir"), `${join(workspace.path, ".git")}\n`);
    },

    async moveOnto(given, dependencies) {
      const { workspace } = given;
      const from = given.start.commit;
      // The caller may not have heard of the last move, after a crash, a stop or a reset.
      const earlier = lastMove.read(workspace);
      const isUnheard = earlier?.unheardBy.includes(from) === true;
      if (earlier && isUnheard && !earlier.done) await settle(given, earlier);
      const checkout = earlier && isUnheard ? { ...given, start: earlier.start, snapshot: earlier.snapshot } : given;

      const combined = await combine(git, workspace.repo, checkout.base, dependencies);
      if (combined.conflict) return combined;
      const { start, snapshot } = checkout;
      const stays = combined.result.tree === start.tree;
      const move: Move = stays ? { conflict: null, start, snapshot } : await carryWork(checkout, combined.result);
      if (move.conflict || (stays && (!isUnheard || earlier?.done))) return move;
      const unheardBy = [...new Set([from, start.commit])].filter((commit) => commit !== move.start.commit);
      if (!stays) {
        lastMove.write(workspace, { ...move, unheardBy, done: false });
        await settle(checkout, move);
      }
      lastMove.write(workspace, { ...move, unheardBy, done: true });
      return move;
    },

    async remove(checkout) {
      const { workspace } = checkout;
      if (isOpen(workspace) && !existsSync(stagingPath(workspace))) {
        mkdirSync(dirname(stagingPath(workspace)), { recursive: true });
        renameSync(workspace.path, stagingPath(workspace));
      }
      await rm(stagingPath(workspace), { recursive: true, force: true });
      if (!existsSync(adminDir(workspace))) return;
      await removeBranch(checkout);
      await inRepository(workspace.common_dir, () => rm(adminDir(workspace), { recursive: true, force: true }));
    },
  };
}
