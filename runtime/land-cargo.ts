/** What there is to land for a lane or a plan, wherever it is to go. */
import { existsSync } from "node:fs";
import pLimit from "p-limit";
import type { Git } from "../activities/git/git.ts";
import { combine } from "../activities/git/merging.ts";
import { commitTree, readObjects, resolveCommit } from "../activities/git/objects.ts";
import type { HubClient } from "../api/client.ts";
import { messageOf } from "../domain/errors.ts";
import { inertTitle } from "../domain/github.ts";
import { listed } from "../domain/text.ts";
import { unless } from "../domain/unless.ts";
import { type Commit, describeConflict, type Work } from "../domain/workspace.ts";
import { refuse } from "./land-checkout.ts";

export type Target = { lane_id: string } | { plan_id: string };

export interface Cargo {
  name: string;
  repo: string;
  message: string;
  works: Work[];
  /** Every lane whose work is in it, dependencies included. */
  lanes: LaneSnapshot[];
  /** The branch or commit that the work started from. */
  base: string;
  created_at: string;
  notes: string[];
  /** The commit in which all of it has landed already, on whatever branch or remote. */
  landed: string | null;
}

export interface LaneSnapshot {
  lane_id: string;
  snapshot: string;
}

/** For calls that are made once for each lane of a plan. */
export const fewAtOnce = pLimit(8);

const changing = (works: readonly Work[]): LaneSnapshot[] =>
  works
    .filter(({ start, snapshot, earlier }) => snapshot.tree !== start.tree || earlier)
    .map(({ lane_id, snapshot }) => ({ lane_id, snapshot: snapshot.commit }));

function requireRepository(repo: string): void {
  if (!existsSync(repo)) throw refuse(`The repository ${repo} is gone.`, "Put it back there, then land again.");
}

async function laneCargo(client: HubClient, lane_id: string): Promise<Cargo> {
  const [lane, works] = await Promise.all([
    client.call("lane_show", { lane_id }),
    client.call("lane_work", { lane_id }),
  ]);
  const unfinished = works.findLast(({ status }) => status !== "completed");
  if (unfinished) {
    const relation = unfinished.lane_id === lane_id ? "" : `, on which ${lane_id} depends,`;
    throw refuse(
      `Lane ${unfinished.lane_id}${relation} is ${unfinished.status}.`,
      "Only completed work can be landed.",
    );
  }
  if (lane.stale) {
    const hint = `Bring it up to date with \`laneward lane retry ${lane_id}\`, or send it a message.`;
    throw refuse(`Lane ${lane_id} is stale: a lane that it was built on has gone on since.`, hint);
  }
  requireRepository(lane.repo);
  const { repo, base, created_at, card_id, landed } = lane;
  const card = card_id ? await unless("not_found", client.call("card_show", { card_id })) : null;
  const title = card?.title ?? lane.title.replace(/^#+\s*/, "");
  // A card's words may be a stranger's, from an issue.
  const message = (card_id ? inertTitle(title) : title) || `Lane ${lane_id}`;
  return { name: `lane ${lane_id}`, repo, message, works, lanes: changing(works), base, created_at, notes: [], landed };
}

async function planCargo(client: HubClient, git: Git, plan_id: string): Promise<Cargo> {
  const { title, candidate, created_at } = await client.call("plan_show", { plan_id });
  const name = `the candidate of plan ${plan_id}`;
  const look = `See \`laneward plan candidate ${plan_id}\`.`;
  if (!candidate) throw refuse(`Plan ${plan_id} has no candidate yet.`, look);
  const { repo, branch, base_commit, commit, status, stale, torn_down, lane_ids } = candidate;
  if (torn_down) throw refuse(`The candidate of plan ${plan_id} is torn down.`, "Its lanes' snapshots are kept.");
  if (stale) {
    const error = `The candidate of plan ${plan_id} is stale: the plan or a lane has changed since it was built.`;
    throw refuse(error, `It is built again when due. ${look}`);
  }
  if (status === "building") throw refuse(`The candidate of plan ${plan_id} is still being built.`, look);
  if (status === "failed" || !base_commit || !commit) throw refuse(`The candidate of plan ${plan_id} failed.`, look);

  requireRepository(repo);
  const [start, verified, [tip], own] = await Promise.all([
    resolveCommit(git, repo, base_commit),
    resolveCommit(git, repo, commit),
    readObjects(git, { repo }, [`refs/heads/${branch}`]),
    fewAtOnce.map(lane_ids, (lane_id) => client.call("lane_show", { lane_id })),
  ]);
  const snapshot = await commitTree(git, repo, verified.tree, [start.commit], "Combined work");
  const notes = tip && tip.id !== commit ? [`What was committed to ${branch} after it was built is left out.`] : [];
  const message = `${title}\n\nLanes: ${lane_ids.join(", ")}`;
  const outside = new Set(own.flatMap(({ depends_on }) => depends_on).filter((id) => !lane_ids.includes(id)));
  const borrowed = await fewAtOnce.map(outside, (lane_id) => client.call("lane_work", { lane_id }));
  const all = [
    ...changing(borrowed.flat()),
    ...own.flatMap(({ lane_id, snapshot }) => (snapshot ? { lane_id, snapshot } : [])),
  ];
  const lanes = [...new Map(all.map((lane) => [lane.lane_id, lane])).values()];
  const works = [{ lane_id: plan_id, base_commit, start, snapshot }];
  const landed = own.every((lane) => lane.landed === own[0]?.landed) ? (own[0]?.landed ?? null) : null;
  return { name, repo, message, works, lanes, base: own[0]?.base ?? base_commit, created_at, notes, landed };
}

export function loadCargo(client: HubClient, git: Git, target: Target): Promise<Cargo> {
  return "lane_id" in target ? laneCargo(client, target.lane_id) : planCargo(client, git, target.plan_id);
}

/** The cargo applied to a commit of a branch, with what the person should know of the result. */
export async function applyCargo(
  git: Git,
  { name, repo, works }: Cargo,
  { branch, head }: { branch: string; head: Commit },
  onConflict: string,
): Promise<{ result: Commit; included: Work[]; notes: string[] }> {
  const combined = await combine(git, repo, head, works);
  if (combined.conflict) {
    const error = name.startsWith("lane ")
      ? describeConflict(combined.conflict, branch)
      : `The work of ${name} conflicts with ${branch} in ${listed(combined.conflict.files)}.`;
    throw refuse(error, onConflict);
  }
  const { result, included } = combined;
  const notes: string[] = [];
  const own = works.at(-1) as Work;
  const others = included.filter((work) => work !== own).map(({ lane_id }) => lane_id);
  if (others.length > 0) notes.push(`It includes the work of the lanes that it depends on: ${listed(others)}.`);
  if (result.tree !== own.snapshot.tree) {
    notes.push(`${branch} is not what ${name} was built on, so no check has run on this result.`);
  }
  return { result, included, notes };
}

/** The work is in by now, so a hub that does not hear of it is a note, not a failure. */
export async function reportLanded(
  client: HubClient,
  { lanes }: Pick<Cargo, "lanes">,
  commit: string,
): Promise<string[]> {
  const notes = await fewAtOnce.map(lanes, (lane) =>
    client.call("lane_landed", { ...lane, commit }).then(
      () => [],
      (error) => [`Lane ${lane.lane_id} is not marked as landed: ${messageOf(error)}`],
    ),
  );
  return notes.flat();
}
