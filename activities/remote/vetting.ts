/** The hub's side of a lane that runs elsewhere: where it starts from, and whether its host's word holds. */
import { ApplicationFailure } from "@temporalio/activity";
import type { Checkout, Commit, Workspace } from "../../domain/workspace.ts";
import type { Git } from "../git/git.ts";
import { combine } from "../git/merging.ts";
import { asCommit, isOurCommit, readObjects } from "../git/objects.ts";
import type { HostParts } from "../host/parts.ts";
import { claimIn, hasChecks } from "../host/steps.ts";
import type { Liaison } from "../types.ts";

const startRefs = ({ key }: Workspace): string => `refs/laneward/+starts/${key}`;

/** The commits that the hub has made for a lane to start from. */
export async function startsOf(git: Git, workspace: Workspace): Promise<string[]> {
  const listing = ["for-each-ref", "--format=%(objectname)", startRefs(workspace)];
  return (await git.text({ repo: workspace.repo }, listing)).match(/\w+/g) ?? [];
}

/** Null unless the commit is here, is marked as ours, and has one parent. */
export async function readSnapshot(git: Git, repo: string, id: string): Promise<(Commit & { parent: string }) | null> {
  const [object] = /^[\da-f]+$/.test(id) ? await readObjects(git, { repo }, [id]) : [];
  if (object?.type !== "commit" || object.id !== id || !isOurCommit(object)) return null;
  const [, parent] = /^tree \w+\nparent (\w+)\nauthor /.exec(object.content.toString("latin1")) ?? [];
  return parent ? { ...asCommit(object), parent } : null;
}

const untrue = ({ workspace }: Checkout, what: string): ApplicationFailure =>
  ApplicationFailure.nonRetryable(`host ${workspace.placement?.host} named ${what}`);

const isSameCommit = (a: Commit | null, b: Commit | null): boolean => a?.commit === b?.commit && a?.tree === b?.tree;

export function createVetting({
  git,
  snapshots,
  repositories,
}: Pick<HostParts, "git" | "snapshots" | "repositories">): Pick<Liaison, "combineFor" | "vetPosition" | "vetTurn"> {
  async function vetSnapshot(checkout: Checkout, start: Commit, snapshot: Commit): Promise<void> {
    if (isSameCommit(snapshot, checkout.snapshot ?? start) && isSameCommit(start, checkout.start)) return;
    const found = await readSnapshot(git, checkout.workspace.repo, snapshot.commit);
    if (isSameCommit(found, snapshot) && found?.parent === start.commit) return;
    throw untrue(checkout, "a snapshot that the hub does not have, or that is not built on the lane's start");
  }

  /** A host may stay at an earlier start that has the same content. */
  async function isStart(checkout: Checkout, start: Commit, combined: Commit): Promise<boolean> {
    if (start.tree !== combined.tree) return false;
    if ([combined, checkout.start, checkout.base].some((known) => isSameCommit(known, start))) return true;
    if (!(await startsOf(git, checkout.workspace)).includes(start.commit)) return false;
    const [object] = await readObjects(git, { repo: checkout.workspace.repo }, [start.commit]);
    return isSameCommit(object ? asCommit(object) : null, start);
  }

  return {
    async combineFor({ workspace, base }, dependencies) {
      const combined = await combine(git, workspace.repo, base, dependencies);
      if (combined.conflict) return combined;
      const { commit } = combined.result;
      await git.run({ repo: workspace.repo }, ["update-ref", `${startRefs(workspace)}/${commit}`, commit]);
      return { conflict: null, result: combined.result };
    },

    async vetPosition(checkout, { start, snapshot }, combined) {
      if (!(await isStart(checkout, start, combined))) throw untrue(checkout, "a start that the hub did not make");
      if (snapshot) await vetSnapshot(checkout, start, snapshot);
    },

    async vetTurn({ checkout, manifest_at }, snapshot, story) {
      await vetSnapshot(checkout, checkout.start, snapshot);
      const [score, reading] = await Promise.all([
        snapshots.score(checkout, snapshot.tree, claimIn(story)),
        repositories.manifest(checkout.workspace.repo, manifest_at),
      ]);
      return { score, has_checks: hasChecks(reading) };
    },
  };
}
