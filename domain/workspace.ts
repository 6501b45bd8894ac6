import type { Placement } from "./placement.ts";
import { listed } from "./text.ts";

/** A worktree of ours: a lane's or a candidate's. */
export interface Workspace {
  /** Never repeats, even when a lane's id is used again. It names the workspace's folders and database. */
  key: string;
  /** The lane's id, or the candidate's name. */
  name: string;
  /** The user's own checkout. */
  repo: string;
  /** The repository's git folder, which all its worktrees share. */
  common_dir: string;
  path: string;
  branch: string;
  /** The paths above are the hub's. A host puts its own in their place. */
  placement?: Placement & { agent: string };
}

export interface Commit {
  commit: string;
  tree: string;
}

/** Where a worktree comes from, as found when it was asked for. */
export interface Origin {
  repo: string;
  common_dir: string;
  /** The folder that holds the repository's worktrees. */
  root: string;
  /** A full ref name, or a commit when the base is on no branch. */
  base_ref: string;
  base: Commit;
  /** The base is a snapshot, so what an agent wrote may be in it. */
  base_is_ours: boolean;
  /** The commit to read the manifest at. It is the user's own, never a snapshot. */
  manifest_at: string;
}

/** A worktree, and where it stands. */
export interface Checkout {
  workspace: Workspace;
  base: Commit;
  /** What its branch points at: the base, with any dependencies' work. */
  start: Commit;
  snapshot: Commit | null;
}

export interface MergeConflict {
  lane_id: string;
  /** The lanes whose work it meets in those files. None means the commit that it was applied to. */
  against: string[];
  files: string[];
}

export function describeConflict({ lane_id, against, files }: MergeConflict, otherwise: string): string {
  const other = against.length > 0 ? `lane ${listed(against)}` : otherwise;
  return `The work of lane ${lane_id} conflicts with ${other} in ${listed(files)}.`;
}

export function shortRef(ref: string): string {
  return ref.replace(/^refs\/(heads|remotes|tags)\//, "");
}

/** One lane's own change: what `snapshot` holds that `start` does not. */
export interface Work {
  lane_id: string;
  base_commit: string;
  start: Commit;
  snapshot: Commit;
  /** What it had completed before it went on, oldest first. Any of these may have been landed. */
  earlier?: Pick<Work, "start" | "snapshot">[];
}

/** What a snapshot found in a worktree. */
export interface Capture {
  snapshot: Commit;
  changed_count: number;
  changed_paths: string[];
  outside_count: number;
  outside_claim: string[];
  new_ignored_paths: string[];
  /** What no snapshot can hold: edited submodules, repositories made in the worktree, and files that git refuses. */
  nested_repositories: string[];
  /** How HEAD or the branch was moved, if it was. */
  moved: string | null;
  /** For an open claim: the claim that covers what was changed. */
  claimable?: string[];
}

/** The part of a capture that follows from the snapshot alone. */
export type Score = Omit<Capture, "snapshot" | "new_ignored_paths" | "nested_repositories" | "moved">;
