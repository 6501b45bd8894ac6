import { proxyActivities, proxyLocalActivities, uuid4 } from "@temporalio/workflow";

import { isRemote, type Subject, workspaceIn } from "../domain/placement.ts";
import { AGENT_NAMES } from "../domain/vocabulary.ts";
import type { Checkout } from "../domain/workspace.ts";
import { RemoteHost } from "./remote.ts";

export { causeOf } from "./failures.ts";

import type {
  Arrivals,
  BoardBookkeeping,
  Bookkeeping,
  HostActivities,
  PlanActivities,
  Shortcuts,
} from "../activities/types.ts";

/** Rides out half an hour without Postgres. After that the workflow fails, and its lane shows as stranded. */
export const books = proxyLocalActivities<Bookkeeping & BoardBookkeeping & Arrivals>({
  startToCloseTimeout: "2 minutes",
  retry: { initialInterval: "50 ms", maximumInterval: "1 second", maximumAttempts: 1800 },
});

const hubShortcuts = proxyLocalActivities<Shortcuts>({
  startToCloseTimeout: "2 minutes",
  retry: { maximumAttempts: 3 },
});

/** A lane with a placement has no worktree until its gate has opened: setting it up makes one. */
export const shortcuts: Shortcuts = {
  openAtOnce: (checkout) => (checkout.workspace.placement ? Promise.resolve(true) : hubShortcuts.openAtOnce(checkout)),
  prepareAtOnce: (step, dependencies) =>
    step.checkout.workspace.placement ? Promise.resolve(null) : hubShortcuts.prepareAtOnce(step, dependencies),
};

export const planning = proxyActivities<PlanActivities>({
  startToCloseTimeout: "1 hour",
  heartbeatTimeout: "4 seconds",
  retry: { initialInterval: "200 ms", maximumInterval: "2 seconds", maximumAttempts: 1000 },
});

/** Each restart of the hub costs an attempt, so there are many. An activity that fails by itself gives up much sooner. */
function onHub(summary: string): HostActivities {
  return proxyActivities<HostActivities>({
    summary,
    startToCloseTimeout: "8 days",
    heartbeatTimeout: "4 seconds",
    retry: { initialInterval: "200 ms", maximumInterval: "500 ms", maximumAttempts: 1000 },
  });
}

const AGENT_ACTIVITIES = ["runAgent", "runChecker", "probeHost"];

/** A lane's agent was settled when it was made. It need not be the default of the machine that the gate then chose. */
function withAgent([subject, options]: unknown[], settled: string): unknown[] {
  const { agent = AGENT_NAMES.find((name) => name === settled) } = options as { agent?: string };
  return [subject, { ...(options as object), agent }];
}

/** Runs a host activity on the machine that holds the worktree which its first argument is about. */
function callHost(summary: string, activity: keyof HostActivities, given: unknown[]): Promise<unknown> {
  const hub = onHub(summary);
  const workspace = typeof given[0] === "object" ? workspaceIn(given[0] as Subject) : null;
  const here = (args: unknown[]): Promise<unknown> =>
    (hub[activity] as (...args: unknown[]) => Promise<unknown>)(...args);
  if (!workspace?.placement) return here(given);
  const args = AGENT_ACTIVITIES.includes(activity) ? withAgent(given, workspace.placement.agent) : given;
  if (isRemote(workspace)) return new RemoteHost(workspace.placement, summary, hub).perform(activity, args);
  if (activity !== "prepareWorktree") return here(args);
  return hub.openWorktree((args[0] as { checkout: Checkout }).checkout).then(() => here(args));
}

/** Work in a worktree; `summary` labels it in the web UI. */
export function host(summary: string): HostActivities {
  return new Proxy({} as HostActivities, {
    get:
      (_, activity: keyof HostActivities) =>
      (...args: unknown[]) =>
        callHost(summary, activity, args),
  });
}

/** A reset gives the workflow a new seed, so these do not repeat across one. */
export const nonce = (): string => uuid4().replaceAll("-", "").slice(0, 12);
