/** What landing does to the user's own checkout. */
import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "../activities/git/git.ts";
import { asCommit, changedPaths, readObjects, resolveCommit } from "../activities/git/objects.ts";
import type { Exec, ExecResult } from "../activities/process/types.ts";
import { conflict, Refused } from "../domain/errors.ts";
import type { Variables } from "../domain/settings.ts";
import { clipStart, listed } from "../domain/text.ts";
import type { Commit } from "../domain/workspace.ts";

const UNDER_WAY = { MERGE_HEAD: "merge", CHERRY_PICK_HEAD: "cherry-pick", REVERT_HEAD: "revert" };
const OTHER_REPOSITORY = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|\w+_PATHSPECS)$/;
const INTERRUPTS = ["SIGINT", "SIGHUP", "SIGTERM"] as const;

export const refuse = (error: string, hint: string): Refused => new Refused(conflict(error, hint));

export async function currentBranch(git: Git, repo: string): Promise<{ branch: string; head: Commit }> {
  const [ref, [head, ...underWay]] = await Promise.all([
    git.text({ repo }, ["symbolic-ref", "--quiet", "HEAD"], { okCodes: [0, 1] }),
    readObjects(git, { repo }, ["HEAD^{commit}", ...Object.keys(UNDER_WAY)]),
  ]);
  if (!ref || !head) {
    throw refuse(`${repo} is not on a branch that has a commit.`, "Switch to the branch that should have the work.");
  }
  const unfinished = Object.values(UNDER_WAY).find((_, index) => underWay[index]);
  if (unfinished) throw refuse(`${repo} is in the middle of a ${unfinished}.`, "Finish or abort it, then land again.");
  return { branch: ref.replace("refs/heads/", ""), head: asCommit(head) };
}

/** Ignored files count too: git would overwrite one without a word. */
export async function refuseOverEdits(git: Git, repo: string, paths: readonly string[]): Promise<void> {
  const status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching"];
  const edited = (await git.fields({ repo }, status)).map((entry) => entry.slice(3));
  const foldersOf = (path: string): string[] => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
  const touched = new Set(paths);
  const above = new Set(paths.flatMap(foldersOf));
  const clashes = edited.flatMap((entry) => {
    const path = entry.replace(/\/$/, "");
    if (touched.has(path) || foldersOf(path).some((folder) => touched.has(folder))) return path;
    if (!above.has(path)) return [];
    return entry === path ? path : paths.filter((inner) => inner.startsWith(entry) && existsSync(join(repo, inner)));
  });
  if (clashes.length > 0) {
    const hint = "Nothing was changed. Commit, stash or move them, then land again.";
    throw refuse(`You have uncommitted changes to ${listed([...new Set(clashes)])}.`, hint);
  }
}

/** Null if it worked; otherwise what git said. */
export const complaintOf = ({ code, stdout, stderr }: ExecResult): string | null =>
  code === 0 ? null : clipStart(`${stdout}${stderr}`.trim(), 4000) || "it gave no reason.";

export type UserGit = (
  args: string[],
  options?: { input?: string; more?: Variables; timeoutMs?: number },
) => Promise<ExecResult>;

/** Plain git, as the user: their identity, their hooks, their signing, their credentials. */
export function userGit(exec: Exec, variables: Variables, repo: string): UserGit {
  const env = Object.fromEntries(Object.entries(variables).filter(([name]) => !OTHER_REPOSITORY.test(name)));
  return (args, { more, ...options } = {}) => exec("git", args, { ...options, cwd: repo, env: { ...env, ...more } });
}

export interface Move {
  repo: string;
  head: Commit;
  result: Commit;
  paths: string[];
  message: string;
}

/**
 * The commit is made from an index of its own, so it holds exactly the result, even in a sparse checkout, and what the
 * user has staged stays staged.
 */
export async function commitAsUser(git: Git, exec: Exec, variables: Variables, move: Move): Promise<Commit> {
  const { repo, head, result, paths, message } = move;
  const asUser = userGit(exec, variables, repo);
  const index = join(await git.text({ repo }, ["rev-parse", "--absolute-git-dir"]), `laneward-land-${randomUUID()}`);

  const attempt = (...call: Parameters<UserGit>): Promise<string | null> => asUser(...call).then(complaintOf);

  async function checkOut(from: Commit, to: Commit): Promise<string | null> {
    await attempt(["update-index", "-q", "--refresh"]);
    return attempt(["read-tree", "-m", "-u", from.tree, to.tree]);
  }

  async function undo(rejection: string): Promise<Refused> {
    // A hook may have edited the files, and git moves only those that are as its index has them.
    await attempt(["checkout-index", "--force", "--quiet", "-z", "--stdin"], { input: paths.join("\0") });
    const leftover = await checkOut(result, head);
    const hint = leftover
      ? `The work is still in your checkout: ${leftover}`
      : "Nothing was changed. Mend that, then land again.";
    return refuse(`git did not make the commit: ${rejection}`, hint);
  }

  // Ctrl-C reaches git and its hooks too. This process stays to put the checkout back.
  const stay = (): void => {};
  for (const signal of INTERRUPTS) process.on(signal, stay);
  try {
    const problem = await checkOut(head, result);
    if (problem) throw refuse(`git could not update your checkout: ${problem}`, "Mend that, then land again.");
    const rejection =
      (await attempt(["read-tree", "--reset", `--index-output=${index}`, result.tree])) ??
      (await attempt(["commit", "--quiet", "--message", message], { more: { GIT_INDEX_FILE: index } }));
    const landed = await resolveCommit(git, repo, "HEAD");
    if (rejection && landed.commit === head.commit) throw await undo(rejection);
    const byHooks = (await changedPaths(git, repo, result, landed)).map((path) => `:(literal)${path}`).join("\0");
    if (byHooks)
      await attempt(["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul"], { input: byHooks });
    return landed;
  } finally {
    rmSync(index, { force: true });
    for (const signal of INTERRUPTS) process.off(signal, stay);
  }
}
