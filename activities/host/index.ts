import type { Checkout } from "../../domain/workspace.ts";
import { isOpen } from "../git/worktrees.ts";
import type { HostActivities, Shortcuts } from "../types.ts";
import { createCandidateSteps } from "./candidate.ts";
import { createChecker } from "./checker.ts";
import type { HostParts } from "./parts.ts";
import { createSteps } from "./steps.ts";
import { createTeardown } from "./teardown.ts";
import { createTurns } from "./turns.ts";

export interface Host {
  activities: HostActivities & Shortcuts;
  /** For a lane whose workflow has stopped: false while anything runs in it, else true once its work is in a ref. */
  putToRest(checkout: Checkout): Promise<boolean>;
}

const PATIENCE_MS = 700;

async function atOnce<T>(work: Promise<T>): Promise<T | null> {
  let timer: NodeJS.Timeout | undefined;
  const patience = new Promise<null>((resolve) => {
    timer = setTimeout(resolve, PATIENCE_MS, null);
  });
  return Promise.race([work.catch(() => null), patience]).finally(() => clearTimeout(timer));
}

export function createHost(parts: HostParts): Host {
  const turns = createTurns(parts);
  const steps = createSteps(parts, turns);
  const isBusy = async ({ workspace }: Checkout): Promise<boolean> => (await parts.jobs.live(workspace)).length > 0;

  async function keepWork(checkout: Checkout): Promise<void> {
    const { workspace, snapshot, start } = checkout;
    if (isOpen(workspace)) await parts.snapshots.capture({ ...checkout, snapshot: snapshot ?? start }, []);
  }

  return {
    activities: {
      ...steps,
      ...createChecker(parts, turns),
      ...createTeardown(parts, turns),
      ...createCandidateSteps(parts, turns),
      openAtOnce: (checkout) => atOnce(steps.openWorktree(checkout).then(() => true)),
      prepareAtOnce: (step, dependencies) => atOnce(steps.prepareWorktree(step, dependencies)),
      async stopStrays(checkout) {
        if (!(await isBusy(checkout))) return;
        await turns.plain(() => parts.jobs.stopAll(checkout.workspace));
        await turns.locked(checkout.workspace, null, () => keepWork(checkout));
      },
    },

    async putToRest(checkout) {
      const rested = await turns.ifIdle(checkout.workspace, async () => {
        if (await isBusy(checkout)) return false;
        await keepWork(checkout);
        return true;
      });
      return rested === true;
    },
  };
}
