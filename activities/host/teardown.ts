import { existsSync } from "node:fs";
import { conflict, type Refusal } from "../../domain/errors.ts";
import { listed } from "../../domain/text.ts";
import { type Checkout, type Commit, shortRef } from "../../domain/workspace.ts";
import { isLanded } from "../git/merging.ts";
import { asCommit, readObjects } from "../git/objects.ts";
import { isOpen } from "../git/worktrees.ts";
import type { HostActivities, TeardownOrder } from "../types.ts";
import type { HostParts } from "./parts.ts";
import type { Turns } from "./turns.ts";

type Teardown = Pick<HostActivities, "tearDown" | "restWorktree" | "removeWorktree" | "deleteLogs">;

function unlandedRefusal({ checkout, base_ref, landed_as }: TeardownOrder, found: Commit): Refusal {
  const { name, path } = checkout.workspace;
  const isEditedSince = found.tree !== (checkout.snapshot ?? checkout.start).tree;
  const keep = isEditedSince
    ? `${path} has edits that no run made, and landing leaves those out: copy them`
    : landed_as
      ? `It was landed as ${landed_as.slice(0, 12)}: pull or merge that first`
      : `Once it has completed, land it with \`laneward land ${name}\``;
  return {
    code: "unlanded_work",
    error: `Lane ${name} holds work that is not in ${shortRef(base_ref)}.`,
    hint: `${keep}, or run \`laneward lane teardown ${name} --discard\`; its snapshot stays.`,
  };
}

export function createTeardown(parts: HostParts, turns: Turns): Teardown {
  const { git, worktrees, snapshots, jobs, environments, logs } = parts;

  async function remove(checkout: Checkout): Promise<void> {
    const { workspace } = checkout;
    await jobs.stopAll(workspace);
    // With the repository gone, the folder is the only copy of the work, and stays.
    if (existsSync(workspace.common_dir)) {
      if (isOpen(workspace)) await snapshots.captureEverything(checkout);
      await worktrees.remove(checkout);
    }
    await environments.release(workspace);
    await jobs.remove(workspace);
  }

  /** The tip that holds this work, if one does. */
  async function findInBase(
    { checkout, base_ref, earlier, landed_as }: TeardownOrder,
    snapshot: Commit,
  ): Promise<string | undefined> {
    const { workspace, base, start } = checkout;
    const { repo, name } = workspace;
    if (!existsSync(workspace.common_dir) || (snapshot.tree === start.tree && !earlier)) return undefined;
    const work = { lane_id: name, base_commit: base.commit, start, snapshot, earlier };
    // `land` commits to the user's current branch, which need not be the one that the lane started from.
    const current = await git.text({ repo }, ["symbolic-ref", "--quiet", "HEAD"], { okCodes: [0, 1] });
    const names = [...new Set([base_ref, current || base_ref])].map((ref) => `${ref}^{commit}`);
    for (const tip of await readObjects(git, { repo }, names)) {
      if (tip && (await isLanded(git, repo, work, asCommit(tip)))) return tip.id;
      if (!tip || !landed_as || snapshot.tree !== checkout.snapshot?.tree) continue;
      const ancestry = ["merge-base", "--is-ancestor", landed_as, tip.id];
      if ((await git.run({ repo }, ancestry, { okCodes: [0, 1, 128] })).code === 0) return landed_as;
    }
    return undefined;
  }

  return {
    tearDown: (order) =>
      turns.locked(order.checkout.workspace, null, async () => {
        const { checkout, discard, dry_run } = order;
        const { workspace, start } = checkout;
        if ((await jobs.live(workspace)).length > 0) {
          return { refusal: conflict(`Something still runs in lane ${workspace.name}.`, "Cancel the lane first.") };
        }
        const standing = { ...checkout, snapshot: checkout.snapshot ?? start };
        const capture = isOpen(workspace) ? await snapshots.capture(standing, []) : null;
        if (capture && capture.nested_repositories.length > 0) {
          const error = `${listed(capture.nested_repositories)} in ${workspace.path} holds work that no snapshot can.`;
          return { refusal: conflict(error, "Move that elsewhere or undo it, then tear the lane down.") };
        }
        const { snapshot } = capture ?? standing;
        const hasWork = snapshot.tree !== start.tree || order.earlier !== undefined;
        const heldBy = discard ? undefined : await findInBase(order, snapshot);
        if (hasWork && !discard && !heldBy) return { refusal: unlandedRefusal(order, snapshot) };
        const judged = standing.snapshot;
        const isFound = !discard && snapshot.tree === judged.tree;
        const landed_in = isFound || dry_run ? heldBy : await findInBase(order, judged);
        const discarded = discard && !dry_run && judged.tree !== start.tree && !landed_in;
        if (!dry_run) await remove({ ...checkout, snapshot });
        return { refusal: null, snapshot: hasWork ? snapshot : checkout.snapshot, discarded, landed_in };
      }),

    restWorktree: ({ workspace }) =>
      turns.locked(workspace, null, async () => {
        await jobs.stopAll(workspace);
        environments.freePorts(workspace);
      }),

    removeWorktree: (checkout) =>
      turns.locked(checkout.workspace, null, async () => {
        await remove(checkout);
        await logs.remove(checkout.workspace.key);
      }),

    deleteLogs: (key) => turns.plain(() => logs.remove(key)),
  };
}
