/** Which machine a lane's worktree is on. */
import type { LaneTask } from "./lane.ts";
import type { Change } from "./lane-changes.ts";
import type { LaneState } from "./lane-state.ts";
import type { Place } from "./room.ts";
import { isUnfinished } from "./vocabulary.ts";
import type { Checkout, Commit, Workspace } from "./workspace.ts";

export const LOCAL_HOST = "local";
export const ANY_HOST = "any";

/** A lane that names no host, and was never moved, has none. */
export interface Placement {
  /** `any` until the gate has chosen. */
  host: string;
  /** New with each move, so that what an earlier host did for the lane can be told from what this one does. */
  id: number;
  /** Where that host keeps the worktree. Null until the gate has let the lane through: it has none before. */
  path: string | null;
}

export type PlacedWorkspace = Workspace & Required<Pick<Workspace, "placement">>;

/** What the first argument of a host activity may be. */
export type Subject = Workspace | Checkout | { checkout: Checkout };

export function workspaceIn(subject: Subject): Workspace {
  if ("checkout" in subject) return subject.checkout.workspace;
  return "workspace" in subject ? subject.workspace : subject;
}

export function checkoutIn(subject: Subject): Checkout | null {
  if ("checkout" in subject) return subject.checkout;
  return "workspace" in subject ? subject : null;
}

export function isRemote(workspace: Workspace): workspace is PlacedWorkspace {
  const { placement } = workspace;
  return placement !== undefined && placement.path !== null && placement.host !== LOCAL_HOST;
}

export const hostOf = ({ placement }: Pick<LaneState, "placement">): string => placement?.host ?? LOCAL_HOST;

export function firstPlacement(host: string | undefined): Pick<LaneState, "placement"> {
  return host && host !== LOCAL_HOST ? { placement: { host, id: 0, path: null } } : {};
}

/** The folder, under a host's root, for one of the hub's repositories. Two may have the same name. */
export function repositoryFolder({ repo, common_dir }: Pick<Workspace, "repo" | "common_dir">): string {
  let hash = 0;
  for (const character of common_dir) hash = (hash * 131 + (character.codePointAt(0) ?? 0)) % 2 ** 45;
  return `${repo.slice(repo.lastIndexOf("/") + 1).slice(0, 50)}-${hash.toString(36)}`;
}

export function worktreeUnder(root: string, workspace: Pick<Workspace, "repo" | "common_dir" | "name">): string {
  return `${root}/${repositoryFolder(workspace)}/worktrees/${workspace.name}`;
}

/** A worktree at a path that is new to the lane has yet to be made and set up. */
export function settleAt({ placement, origin, spec }: LaneState, place: Place | undefined): Change {
  if (!placement || !place) return {};
  const name = spec.lane_id;
  const path = place.root === null ? `${origin.root}/${name}` : worktreeUnder(place.root, { ...origin, name });
  return path === placement.path ? {} : { placement: { ...placement, host: place.host, path }, step: "prepare" };
}

/** A lane that was moved keeps the agent that it got there, unless its new task names another host or agent. */
export function agentAfterRebind({ placement, spec, agent }: LaneState, task: LaneTask, settled: string): string {
  return placement?.id && task.host === spec.host && task.agent === spec.agent ? agent : settled;
}

export interface Departure {
  host: string;
  agent: string;
  /** All that the hub has of its work. */
  snapshot: Commit | null;
}

const MOVED_NEWS = "You now work on another machine. The worktree holds your work as it was last saved.";

export function moveTo(state: LaneState, { host, agent, snapshot }: Departure): Change {
  const moved: Change = {
    placement: { host, id: state.version, path: null },
    agent,
    step: "prepare",
    port: null,
    session: null,
    held_until: null,
    news: state.news ?? (snapshot ? MOVED_NEWS : null),
  };
  // A completed lane's snapshot is what was judged.
  if (state.status === "completed") return moved;
  // A fault was the old machine's, and the new one has no worktree yet in which to look for its end.
  const isAsking = state.question !== null && state.question.kind !== "fault";
  if (isAsking || !isUnfinished(state.status)) return { ...moved, snapshot };
  return { ...moved, snapshot, status: "pending", reason: `It was moved to ${host}.`, blocked: false };
}
