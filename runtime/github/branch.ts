/**
 * The branch behind a pull request. Each commit that we put on it names, in a trailer, a local *record*: a commit of
 * just the work on the base, whose message lists the lanes' snapshots. So a repeat, even after a crash or a rebase,
 * knows what the branch has, and only ever adds to it.
 */
import { randomUUID } from "node:crypto";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { applyChange, type Change } from "../../activities/git/merging.ts";
import { asCommit, commitTree, readObjects, resolveCommit } from "../../activities/git/objects.ts";
import { Refused } from "../../domain/errors.ts";
import { listed } from "../../domain/text.ts";
import type { Commit } from "../../domain/workspace.ts";
import type { Cargo, LaneSnapshot } from "../land-cargo.ts";
import { complaintOf, refuse } from "../land-checkout.ts";
import type { Project } from "./project.ts";

const TRAILER = "Laneward-Work";
const RECORD_REFS = "refs/laneward/+pushed";
const TRANSFER = { timeoutMs: 480_000, more: { LC_ALL: "C" } };

export interface WorkRecord extends Change {
  lanes: LaneSnapshot[];
  /** It has the cargo as that is now. */
  isCurrent: boolean;
}

const heading = ({ name, created_at }: Cargo): string => `The work of ${name}, made ${created_at}\n\n`;
const manifest = (cargo: Cargo): string =>
  `${heading(cargo)}${cargo.lanes
    .map(({ lane_id, snapshot }) => `${lane_id} ${snapshot}\n`)
    .sort()
    .join("")}`;

/** A ref of a remote, or null if it has none. No branch, tag or remote-tracking ref of the user's moves. */
export async function fetchRef(
  { repo, git, asUser, mask }: Project,
  remote: string,
  ref: string,
): Promise<Commit | null> {
  const ours = `refs/laneward/+fetched/${randomUUID()}`;
  const quietly = [
    "--quiet",
    "--no-tags",
    "--no-prune",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--no-auto-gc",
  ];
  const problem = complaintOf(
    await asUser(["fetch", ...quietly, "--refmap=", "--", remote, `${ref}:${ours}`], TRANSFER),
  );
  if (problem?.includes("couldn't find remote ref")) return null;
  if (problem) {
    const hint = `See that \`git fetch ${remote}\` works without a prompt, then try again.`;
    throw new Refused({ code: "unavailable", error: `git could not fetch from ${remote}: ${mask(problem)}`, hint });
  }
  const tip = await resolveCommit(git, repo, ours);
  await git.run({ repo }, ["update-ref", "-d", ours]);
  return tip;
}

export async function fetchBase(project: Project, base: string): Promise<Commit> {
  const { name } = project.remote;
  const tip = await fetchRef(project, name, `refs/heads/${base}`);
  if (!tip) throw refuse(`The remote ${name} has no branch ${base}.`, "Push it, or name another with --base.");
  return tip;
}

/** The newest record of this cargo that a branch names. */
export async function recordOn({ repo, git }: Project, cargo: Cargo, tip: Commit): Promise<WorkRecord | null> {
  const log = ["log", "--no-show-signature", "--format=%B", "--max-count=1000", tip.commit, "--"];
  const names = (await git.text({ repo }, log)).match(new RegExp(`(?<=^${TRAILER}: )[0-9a-f]{40,64}$`, "gm"));
  for (const object of names ? await readObjects(git, { repo }, names) : []) {
    const text = object?.content.toString() ?? "";
    if (!object || !text.includes(`\n\n${heading(cargo)}`)) continue;
    const start = await resolveCommit(git, repo, `${object.id}^`);
    const listing = text.slice(text.indexOf(heading(cargo))).matchAll(/^(\S+) ([0-9a-f]{40,64})$/gm);
    const lanes = [...listing].map(([, lane_id = "", snapshot = ""]) => ({ lane_id, snapshot }));
    return { start, lanes, snapshot: asCommit(object), isCurrent: text.endsWith(manifest(cargo)) };
  }
  return null;
}

export async function writeRecord(
  { repo, git }: Project,
  cargo: Cargo,
  start: Commit,
  result: Commit,
): Promise<Change> {
  return { start, snapshot: await commitTree(git, repo, result.tree, [start.commit], manifest(cargo)) };
}

/** The tree of a branch once what the work has become replaces what it was. Other people's commits keep their effect. */
export async function updatedTree(
  { repo, git }: Project,
  { branch, tip }: { branch: string; tip: Commit },
  earlier: Change,
  later: Change,
): Promise<string> {
  const apply = async (change: Change, onto: string): Promise<string> => {
    const { tree, conflicts } = await applyChange(git, repo, change, onto);
    if (!conflicts) return tree;
    const hint = "Nothing was pushed. Merge it by hand, or open another pull request with --branch.";
    throw refuse(`The new work conflicts with the branch ${branch} in ${listed(conflicts)}.`, hint);
  };
  const was = await apply(earlier, later.start.tree);
  const start = await commitTree(git, repo, was, [later.start.commit], "Earlier work");
  return apply(
    { start, snapshot: await commitTree(git, repo, later.snapshot.tree, [start.commit], "Later work") },
    tip.tree,
  );
}

async function passCommitMessageHook({ asUser, mask }: Project, message: string): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "laneward-message-"));
  try {
    const file = join(folder, "message");
    await writeFile(file, message);
    const rejection = complaintOf(await asUser(["hook", "run", "--ignore-missing", "commit-msg", "--", file]));
    if (!rejection) return await readFile(file, "utf8");
    throw refuse(`Your commit-msg hook refused: ${mask(rejection)}`, "Nothing was pushed. Give a message with -m.");
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Commits as the user and pushes, never by force. */
export async function pushCommit(
  project: Project,
  {
    branch,
    parent,
    tree,
    message,
    record,
  }: { branch: string; parent: Commit; tree: string; message: string; record: Change },
): Promise<string> {
  const { repo, git, asUser, pushRemote, mask } = project;
  const { commit: recorded } = record.snapshot;
  const [input, signs] = await Promise.all([
    passCommitMessageHook(project, `${message.trim()}\n\n${TRAILER}: ${recorded}\n`),
    asUser(["config", "--type=bool", "commit.gpgSign"]),
    git.run({ repo }, ["update-ref", `${RECORD_REFS}/${recorded}`, recorded]),
  ]);
  const signing = signs.stdout.toString().startsWith("true") ? ["--gpg-sign"] : [];
  const made = await asUser(["commit-tree", ...signing, "-p", parent.commit, tree], { input });
  const problem = complaintOf(made);
  if (problem)
    throw refuse(`git did not make the commit: ${problem}`, "Nothing was pushed. Mend that, then try again.");

  const commit = made.stdout.toString().trim();
  const push = ["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", pushRemote.name];
  const rejection = complaintOf(await asUser([...push, `${commit}:refs/heads/${branch}`], TRANSFER));
  if (!rejection) return commit;
  throw refuse(
    `The push to ${pushRemote.name} failed: ${mask(rejection)}`,
    "Nothing was landed. Mend that, then try again.",
  );
}
