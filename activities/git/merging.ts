/** Puts lanes' work together, and judges whether a branch has it. Nothing here needs a worktree. */
import { LIMITS } from "../../domain/limits.ts";
import type { Commit, MergeConflict, Work } from "../../domain/workspace.ts";
import type { Git } from "./git.ts";
import { asCommit, changedPaths, commitTree, readObjects } from "./objects.ts";

const COMBINED_REFS = "refs/laneward/+combined";
const LANDING_SEARCH_DEPTH = 100;
const PLAIN_DRIVER = "git merge-file -q %A %O %B || exit 1";

/** `start` is the only parent of `snapshot`. */
export type Change = Pick<Work, "start" | "snapshot">;

export type Combination = { conflict: MergeConflict } | { conflict: null; result: Commit; included: Work[] };

interface Merged {
  tree: string;
  conflicts: string[] | null;
}

/** `descendant` is a commit of the tree `onto` that is known to descend from the change's start. */
type Merge = (change: Change, onto: string, descendant?: string) => Promise<Merged>;

/** A merge driver of the user's could hang, or keep one side without a word, so each merges as plain text here. */
async function plainDrivers(git: Git, repo: string): Promise<string[]> {
  const listing = ["config", "-z", "--name-only", "--get-regexp", "^merge\\..+\\.driver$"];
  const keys = await git.fields({ repo }, listing, { okCodes: [0, 1] });
  return ["merge.default=text", ...keys.map((key) => `${key}=${PLAIN_DRIVER}`)];
}

function createMerge(git: Git, repo: string): Merge {
  let drivers: Promise<string[]> | undefined;
  return async ({ start, snapshot }, onto, descendant) => {
    if (onto === start.tree) return { tree: snapshot.tree, conflicts: null };
    if (onto === snapshot.tree || snapshot.tree === start.tree) return { tree: onto, conflicts: null };
    drivers ??= plainDrivers(git, repo);
    // Before git 2.40, merge-tree finds the base itself, so give it a side that descends from that base.
    const [config, side] = await Promise.all([
      drivers,
      descendant ?? commitTree(git, repo, onto, [start.commit], "Merge side").then(({ commit }) => commit),
    ]);
    const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", side, snapshot.commit];
    const { code, stdout } = await git.run({ repo }, args, { okCodes: [0, 1], config });
    const [tree, ...files] = stdout.toString().split("\0").filter(Boolean);
    if (!tree) throw new Error(`The snapshot ${snapshot.commit} is no longer in ${repo}`);
    // A file that a folder is in the way of is listed as `<path>~<commit>`.
    return { tree, conflicts: code === 0 ? null : files.map((file) => file.replace(/~[0-9a-f]{40,}$/, "")) };
  };
}

/** Applies a change to another tree, three-way. */
export function applyChange(git: Git, repo: string, change: Change, onto: string): Promise<Merged> {
  return createMerge(git, repo)(change, onto);
}

/** A commit that holds a change's content: the tip, or one since `since` after which it was edited further. */
async function holderOf(git: Git, repo: string, change: Change, since: string, tip: Commit): Promise<string | null> {
  const merge = createMerge(git, repo);
  const isIn = async (tree: string): Promise<boolean> => {
    const applied = await merge(change, tree);
    return applied.conflicts === null && applied.tree === tree;
  };
  if (await isIn(tip.tree)) return tip.commit;
  if (tip.commit === since) return null;
  const paths = (await changedPaths(git, repo, change.start, change.snapshot)).slice(0, LIMITS.listedPaths);
  const walk = ["rev-list", "--reverse", "--format=%H:%T", "--no-commit-header", tip.commit, `^${since}`];
  const found = await git.text({ repo }, [...walk, "--", ...paths], { env: { GIT_LITERAL_PATHSPECS: "1" } });
  for (const [, commit = "", tree = ""] of [...found.matchAll(/(\w+):(\w+)/g)].slice(0, LANDING_SEARCH_DEPTH)) {
    if (await isIn(tree)) return commit;
  }
  return null;
}

/**
 * Of a lane that went on after completing, what the tip lacks. The whole would conflict with its own landed part, and
 * would not show what it has since undone. Each earlier result is looked for as a step from the last that was found.
 */
async function remainderOf(git: Git, repo: string, tip: Commit, work: Work): Promise<Work> {
  const stepTo = (from: Commit, tree: string): Promise<Commit> => commitTree(git, repo, tree, [from.commit], "A turn");
  let { start, base_commit } = work;
  for (const earlier of work.earlier ?? []) {
    const { tree, conflicts } = await applyChange(git, repo, earlier, work.start.tree);
    if (conflicts || tree === start.tree) continue;
    const snapshot = await stepTo(start, tree);
    const holder = await holderOf(git, repo, { start, snapshot }, base_commit, tip);
    if (holder) [start, base_commit] = [snapshot, holder];
  }
  if (start === work.start) return { ...work, earlier: [] };
  return { lane_id: work.lane_id, base_commit, start, snapshot: await stepTo(start, work.snapshot.tree) };
}

/** Judged by content, so a squash or a rebase counts. So does landing a combination in which others edited the work. */
export async function isLanded(git: Git, repo: string, work: Work, tip: Commit): Promise<boolean> {
  const rest = await remainderOf(git, repo, tip, work);
  if (await holderOf(git, repo, rest, rest.base_commit, tip)) return true;
  const contains = ["for-each-ref", "--format=%(objectname)", "--contains", work.snapshot.commit, COMBINED_REFS];
  for (const [name] of (await git.text({ repo }, contains)).matchAll(/\w+/g)) {
    const [combined, base] = await readObjects(git, { repo }, [name, `${name}^1`]);
    if (!combined || !base) continue;
    const start = asCommit(base);
    const snapshot = await commitTree(git, repo, asCommit(combined).tree, [start.commit], "Combined work");
    if (await holderOf(git, repo, { start, snapshot }, start.commit, tip)) return true;
  }
  return false;
}

/** The paths that each of these changes, in one process. Each must change something. */
async function pathsChangedBy(git: Git, repo: string, works: readonly Work[]): Promise<Map<Work, string[]>> {
  const headings = works.map(({ start, snapshot }) => `${start.tree} ${snapshot.tree}\n`);
  const args = ["diff-tree", "--stdin", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"];
  const lists: string[][] = [];
  for (const field of await git.fields({ repo }, args, { input: headings.join("") })) {
    const heading = headings[lists.length];
    if (heading && field.startsWith(heading)) lists.push([field.slice(heading.length)]);
    else lists.at(-1)?.push(field);
  }
  return new Map(works.map((work, index) => [work, lists[index] ?? []]));
}

async function withoutLanded(git: Git, repo: string, base: Commit, works: Work[]): Promise<Work[]> {
  const earlierBases = new Set(works.map(({ base_commit }) => base_commit).filter((commit) => commit !== base.commit));
  if (earlierBases.size === 0) return works;
  const log = ["log", "--format=", "--name-only", "-z", "--no-renames", "--diff-merges=first-parent"];
  const [paths, ...touched] = await Promise.all([
    pathsChangedBy(git, repo, works),
    ...[...earlierBases].map((since) =>
      git.fields({ repo }, [...log, "--no-show-signature", `${since}..${base.commit}`]),
    ),
  ]);
  // Usually the base has moved on in other files only, which spares a search for each lane.
  const touchedInBase = new Set(touched.flat());
  if (![...paths.values()].flat().some((path) => touchedInBase.has(path))) return works;

  const unlanded: Work[] = [];
  const comingPaths = new Set<string>();
  for (const [work, own] of paths) {
    // A lane that undoes what an unlanded lane did looks as if the base had its work.
    const mayBeLanded = work.base_commit !== base.commit && !own.some((path) => comingPaths.has(path));
    if (mayBeLanded && (await isLanded(git, repo, work, base))) continue;
    unlanded.push(work);
    for (const path of own) comingPaths.add(path);
  }
  return unlanded;
}

async function blame(git: Git, repo: string, earlier: readonly Work[], files: readonly string[]): Promise<string[]> {
  const clashes = (path: string): boolean => files.some((file) => `${path}/`.startsWith(`${file}/`));
  const paths = await pathsChangedBy(git, repo, earlier);
  return [...paths].flatMap(([{ lane_id }, own]) => (own.some(clashes) ? lane_id : []));
}

/** Applies each lane's own change to a base, in order, as a commit each. Work that the base has is left out. */
export async function combine(git: Git, repo: string, base: Commit, works: readonly Work[]): Promise<Combination> {
  const merge = createMerge(git, repo);
  const remainders = await Promise.all(works.map((work) => remainderOf(git, repo, base, work)));
  const changing = remainders.filter(({ start, snapshot }) => snapshot.tree !== start.tree);
  const included = await withoutLanded(git, repo, base, changing);
  let result = base;
  for (const [index, work] of included.entries()) {
    // Along a chain of dependants, each snapshot already is the next commit.
    if (work.start.commit === result.commit) {
      result = work.snapshot;
      continue;
    }
    const descendant = work.start.commit === base.commit ? result.commit : undefined;
    const { tree, conflicts } = await merge(work, result.tree, descendant);
    if (conflicts) {
      const files = conflicts.slice(0, LIMITS.listedPaths);
      const against = await blame(git, repo, included.slice(0, index), files);
      return { conflict: { lane_id: work.lane_id, against, files } };
    }
    result = await commitTree(git, repo, tree, [result.commit], `Lane ${work.lane_id}`);
  }
  const ids = new Set(included.map(({ lane_id }) => lane_id));
  return { conflict: null, result, included: works.filter(({ lane_id }) => ids.has(lane_id)) };
}

/** Records which snapshots went into a combination, so that landing it counts as landing each. */
export async function rememberCombination(
  git: Git,
  repo: string,
  base: Commit,
  { result, included }: { result: Commit; included: Work[] },
): Promise<void> {
  if (included.length < 2 || result.tree === base.tree) return;
  const parents = [base.commit, ...included.map(({ snapshot }) => snapshot.commit)];
  const { commit } = await commitTree(git, repo, result.tree, parents, "Combined work");
  await git.run({ repo }, ["update-ref", `${COMBINED_REFS}/${commit}`, commit]);
}
