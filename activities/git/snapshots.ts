import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { claimFor, ownerOf } from "../../domain/claims.ts";
import { LIMITS } from "../../domain/limits.ts";
import { clip } from "../../domain/text.ts";
import type { Capture, Checkout, Commit, Score, Workspace } from "../../domain/workspace.ts";
import { forgetByProductFiles, recordByProducts, sortChanges } from "./by-products.ts";
import type { FilterGuard } from "./filters.ts";
import { adminDir, type Git, type GitOptions } from "./git.ts";
import { note } from "./notes.ts";
import { changedPaths, commitTree } from "./objects.ts";
import { stage } from "./staging.ts";
import { readStatus, type WorktreeStatus } from "./status.ts";
import { inspectSubmodules } from "./submodules.ts";

/** The caller holds the worktree's lock. */
export interface Snapshots {
  /** Writes the worktree to a commit under refs/laneward/, leaving it as it is, and scores it against a claim. */
  capture(checkout: Checkout, claim: readonly string[] | "open"): Promise<Capture>;
  /** Needs no worktree. */
  score(checkout: Checkout, tree: string, claim: readonly string[] | "open"): Promise<Score>;
  /** Like `capture`, but by-products too: for a worktree that is about to be deleted. */
  captureEverything(checkout: Checkout): Promise<void>;
  /** Call before set-up or checks write to the worktree. Returns the tree that it held when it was lent. */
  lend(checkout: Checkout, to: Loan["to"]): Promise<string>;
  /**
   * Ends a loan, if there is one: whatever changed meanwhile is not the agent's work. What set-up wrote stays. What
   * checks wrote is undone, or the next checks could pass on content that no snapshot holds.
   */
  takeBack(checkout: Checkout): Promise<void>;
  /** While `work` runs, readies a new worktree's index, so that the capture after it need not read every file. */
  settling<T>(checkout: Checkout, work: Promise<T>): Promise<T>;
  /** Keeps a commit reachable under the workspace's name. */
  keep(workspace: Workspace, commit: Pick<Commit, "commit">): Promise<void>;
  /** For git commands on our own index, which holds the last snapshot. */
  indexOptions(checkout: Checkout): Promise<GitOptions>;
}

interface Dependencies {
  git: Git;
  filterGuard: FilterGuard;
  copiedFiles(workspace: Workspace): Promise<string[]>;
}

interface Loan {
  to: "setup" | "checks";
  tree: string;
}

type Reading = { tree: string } & Pick<Capture, "new_ignored_paths" | "nested_repositories" | "moved">;

/** Git rereads every file that is as new as its index, and tells times apart by whole seconds. */
export const INDEX_SETTLES_MS = 1100;
export const REFRESH_INDEX = ["update-index", "-q", "--ignore-submodules", "--refresh", "--force-write-index"];

const onLoan = note<Loan | null>("on-loan", null);

export const snapshotIndex = (workspace: Workspace): string => join(adminDir(workspace), "laneward-index");

const sample = (paths: string[]): string[] =>
  paths.slice(0, LIMITS.listedPaths).map((path) => clip(path, LIMITS.pathLength));

function describeMove({ workspace, start }: Checkout, status: WorktreeStatus): string | null {
  if (status.branch !== workspace.branch) return `HEAD was moved from ${workspace.branch} to ${status.branch}`;
  if (status.head === start.commit) return null;
  return `the branch ${workspace.branch} was moved from ${start.commit.slice(0, 12)} to ${status.head.slice(0, 12)}`;
}

export function createSnapshots({ git, filterGuard, copiedFiles }: Dependencies): Snapshots {
  const indexOptions: Snapshots["indexOptions"] = async ({ workspace, base }) => {
    // Only we use this index, and only under the worktree's lock, so a lock file is a killed command's.
    rmSync(`${snapshotIndex(workspace)}.lock`, { force: true });
    return {
      env: { GIT_INDEX_FILE: snapshotIndex(workspace) },
      config: await filterGuard(workspace.repo, base.commit),
    };
  };

  const keep: Snapshots["keep"] = async (workspace, { commit }) => {
    const name = `${new Date().toISOString().replace(/[-:.]/g, "")}-${randomBytes(3).toString("hex")}`;
    await git.run({ repo: workspace.repo }, ["update-ref", `refs/laneward/${workspace.name}/${name}`, commit]);
  };

  async function commit({ workspace, start, snapshot }: Checkout, tree: string): Promise<Commit> {
    if (snapshot?.tree === tree) return snapshot;
    const made = await commitTree(git, workspace.repo, tree, [start.commit], `Snapshot of ${workspace.name}`);
    await keep(workspace, made);
    return made;
  }

  async function writeTree(checkout: Checkout): Promise<Reading> {
    const { workspace } = checkout;
    const options = await indexOptions(checkout);
    const [status, submodules, copied] = await Promise.all([
      readStatus(git, { workspace }, options),
      inspectSubmodules(git, workspace),
      copiedFiles(workspace),
    ]);
    const { own, foreign, newlyIgnored } = await sortChanges(workspace, status, copied);
    const repositories = own.filter((path) => path.endsWith("/"));
    const files = own.filter((path) => !path.endsWith("/"));
    const skipped = [...foreign, ...repositories, ...submodules.map(({ path }) => path)];
    const refused = await stage({ git, workspace, options }, { files, skipped, newlyIgnored });
    const editedSubmodules = submodules.filter(({ edited }) => edited).map(({ path }) => path);
    return {
      tree: await git.text({ workspace }, ["write-tree"], options),
      new_ignored_paths: sample(newlyIgnored),
      nested_repositories: sample([...repositories, ...editedSubmodules, ...refused]),
      moved: describeMove(checkout, status),
    };
  }

  async function undo(checkout: Checkout, { tree: before }: Loan): Promise<void> {
    const { workspace, start } = checkout;
    const { tree } = await writeTree(checkout);
    if (tree === before) return;
    // A person may have been editing there too.
    const left = await commitTree(git, workspace.repo, tree, [start.commit], `Left by the checks of ${workspace.name}`);
    await keep({ ...workspace, name: `+left-by-checks/${workspace.name}` }, left);
    await git.run({ workspace }, ["read-tree", "-m", "-u", tree, before], await indexOptions(checkout));
  }

  const takeBack: Snapshots["takeBack"] = async (checkout) => {
    const { workspace } = checkout;
    const loan = onLoan.read(workspace);
    if (!loan) return;
    const status = await readStatus(git, { workspace }, await indexOptions(checkout));
    await recordByProducts(workspace, status, { keepsFiles: loan.to === "setup" });
    if (loan.to === "checks") await undo(checkout, loan);
    onLoan.forget(workspace);
  };

  const score: Snapshots["score"] = async ({ workspace, start }, tree, claim) => {
    const changed = await changedPaths(git, workspace.repo, start, { tree });
    const isOwned = claim === "open" ? () => true : ownerOf(claim);
    const outside = changed.filter((path) => !isOwned(path));
    return {
      changed_count: changed.length,
      changed_paths: sample(changed),
      outside_count: outside.length,
      outside_claim: sample(outside),
      ...(claim === "open" && { claimable: claimFor(changed) }),
    };
  };

  return {
    score,
    indexOptions,
    keep,
    takeBack,

    async settling(checkout, work) {
      let refresh: Promise<unknown> | undefined;
      const timer = setTimeout(() => {
        const { workspace } = checkout;
        // It only saves time, so its failure is left for the capture to meet.
        refresh = indexOptions(checkout)
          .then((options) => git.run({ workspace }, REFRESH_INDEX, options))
          .catch(() => {});
      }, INDEX_SETTLES_MS);
      try {
        return await work;
      } finally {
        clearTimeout(timer);
        await refresh;
      }
    },

    async capture(checkout, claim) {
      await takeBack(checkout);
      const { tree, ...findings } = await writeTree(checkout);
      const [snapshot, scored] = await Promise.all([commit(checkout, tree), score(checkout, tree, claim)]);
      return { ...findings, snapshot, ...scored };
    },

    async captureEverything(checkout) {
      forgetByProductFiles(checkout.workspace);
      const { tree } = await writeTree(checkout);
      await commit({ ...checkout, snapshot: checkout.snapshot ?? checkout.start }, tree);
    },

    async lend(checkout, to) {
      const lent = onLoan.read(checkout.workspace);
      if (lent?.to === to) return lent.tree;
      await takeBack(checkout);
      const { tree } = await writeTree(checkout);
      onLoan.write(checkout.workspace, { to, tree });
      return tree;
    },
  };
}
