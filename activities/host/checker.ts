import { checkerPrompt, parseGrade } from "../../domain/grading.ts";
import { LIMITS } from "../../domain/limits.ts";
import { clip } from "../../domain/text.ts";
import { patchText } from "../git/patches.ts";
import { digest } from "../records.ts";
import type { HostActivities } from "../types.ts";
import { judgingRun, MOST_PATCH_BYTES } from "./judging.ts";
import type { HostParts } from "./parts.ts";
import { assertPresent, fixDefaults, taskOfLastRun } from "./steps.ts";
import type { Turns } from "./turns.ts";

export function createChecker(parts: HostParts, turns: Turns): Pick<HostActivities, "runChecker"> {
  const { git, repositories, snapshots, agents } = parts;

  return {
    runChecker: ({ checkout, manifest_at, turn }, order) =>
      turns.locked(checkout.workspace, turn, async (signal) => {
        const { workspace, start } = checkout;
        const snapshot = checkout.snapshot ?? start;
        assertPresent(workspace);
        const task = digest("grade", order.assignment, snapshot.tree);
        if (!agents.hasUncounted(workspace, order.last_run_id)) taskOfLastRun.write(workspace, task);
        // A reset has rewound the lane to before some other run, which its own step must count.
        if (taskOfLastRun.read(workspace) !== task) return null;

        const change = { repo: workspace.repo, from: start.commit, to: snapshot.commit, paths: [] };
        const [{ manifest }, patch, tree] = await Promise.all([
          repositories.manifest(workspace.repo, manifest_at),
          patchText(git, change, MOST_PATCH_BYTES),
          snapshots.lend(checkout, "checks"),
        ]);
        const prompt = checkerPrompt(order.assignment, patch, order.checks);
        const request = {
          ...judgingRun(workspace, prompt, signal),
          agent: order.agent ?? null,
          model: order.model,
          lastCounted: order.last_run_id,
          timeoutMs: order.timeout_ms,
          budgetUsd: order.budget_usd,
        };
        const run = tree === snapshot.tree ? await agents.run(request) : null;
        await snapshots.takeBack(checkout);
        if (!run) return null;
        const found = run.outcome === "done" ? parseGrade(run.final_message ?? "", prompt) : null;
        const grade = found && { ...found, reasons: clip(found.reasons.trim(), LIMITS.outputTailLength) };
        return { run: { ...run, final_message: null }, grade, ...fixDefaults(manifest) };
      }),
  };
}
