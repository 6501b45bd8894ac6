/** Commits finished work to the user's current branch. It runs in the user's own process, and nowhere else. */
import { createGit } from "../activities/git/git.ts";
import { rememberCombination } from "../activities/git/merging.ts";
import { changedPaths } from "../activities/git/objects.ts";
import { patchText } from "../activities/git/patches.ts";
import { createExec } from "../activities/process/index.ts";
import type { HubClient } from "../api/client.ts";
import type { Variables } from "../domain/settings.ts";
import type { Work } from "../domain/workspace.ts";
import { applyCargo, loadCargo, reportLanded, type Target } from "./land-cargo.ts";
import { commitAsUser, currentBranch, refuse, refuseOverEdits } from "./land-checkout.ts";

/** What the person is shown before they say yes. */
export interface Preview {
  repo: string;
  branch: string;
  message: string;
  stat: string;
  notes: string[];
  patch(): Promise<string>;
}

export interface Landing extends Preview {
  commit(): Promise<{ commit: string; warnings: string[] }>;
}

export async function prepareLanding(
  client: HubClient,
  target: Target,
  variables: Variables,
  options: { message?: string; dryRun?: boolean } = {},
): Promise<Landing> {
  const exec = createExec();
  const git = createGit({ exec, variables });
  const cargo = await loadCargo(client, git, target);
  const { name, repo, works } = cargo;
  const message = options.message ?? cargo.message;
  const { branch, head } = await currentBranch(git, repo);
  const onConflict = "Nothing was changed. Open a lane on today's base to redo that part, or merge it by hand.";
  const combined = await applyCargo(git, cargo, { branch, head }, onConflict);
  const { result } = combined;
  const paths = await changedPaths(git, repo, head, result);
  if (paths.length === 0) {
    // It came in by another way, such as a pull request, and the hub may not know.
    if (!options.dryRun) await reportLanded(client, cargo, head.commit);
    const error = `There is nothing to land: ${branch} has, or has had, all the work of ${name}.`;
    throw refuse(error, "Tear it down when you like. If its landing was reverted, revert that.");
  }
  await refuseOverEdits(git, repo, paths);

  const range = { repo, from: head.commit, to: result.commit };
  const twice = cargo.landed
    ? [`It has landed before, as ${cargo.landed.slice(0, 12)}. If that was a pull request, pull instead.`]
    : [];
  return {
    repo,
    branch,
    message,
    notes: [...cargo.notes, ...combined.notes, ...twice],
    stat: await patchText(git, { ...range, stat: true }),
    patch: () => patchText(git, range),
    async commit() {
      // The person may have read the change for a long time.
      const trees = (all: Work[]): string => all.map(({ snapshot }) => snapshot.tree).join();
      const [again, now] = await Promise.all([loadCargo(client, git, target), currentBranch(git, repo)]);
      if (trees(again.works) !== trees(works) || now.branch !== branch || now.head.commit !== head.commit) {
        throw refuse(`${branch} or ${name} has changed since it was shown.`, "Land it again.");
      }
      await refuseOverEdits(git, repo, paths);
      await rememberCombination(git, repo, head, combined);
      const { commit } = await commitAsUser(git, exec, variables, { repo, head, result, paths, message });
      return { commit, warnings: await reportLanded(client, cargo, commit) };
    },
  };
}
