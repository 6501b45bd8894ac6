/** The hub's orders, carried out with this host's own paths and objects. */

import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ApplicationFailure } from "@temporalio/activity";
import { TemporalFailure } from "@temporalio/common";
import { whileAlive } from "../../activities/heartbeat.ts";
import type { Host } from "../../activities/host/index.ts";
import type { HostParts } from "../../activities/host/parts.ts";
import type { Mirrors } from "../../activities/remote/mirrors.ts";
import type { Step } from "../../activities/types.ts";
import type { AppCall } from "../../domain/app/calls.ts";
import { messageOf } from "../../domain/errors.ts";
import { type HostAnswer, type HostOrder, LASTING_ACTIVITIES } from "../../domain/host-orders.ts";
import type { Turn } from "../../domain/lane-events.ts";
import { checkoutIn, repositoryFolder, type Subject, workspaceIn, worktreeUnder } from "../../domain/placement.ts";
import { clip } from "../../domain/text.ts";
import type { Checkout, Commit, Work, Workspace } from "../../domain/workspace.ts";
import { isUnfit } from "./courier.ts";
import { type Link, Unreached } from "./link.ts";
import { commitsIn, type Tenants } from "./tenants.ts";

const MOST_MISHAPS = 5;
const MISHAP_GAP_MS = 1000;

type Activity = (...args: unknown[]) => Promise<unknown>;

interface OrderParts {
  parts: HostParts;
  link: Link;
  host: Host;
  tenants: Tenants;
  mirrors: Mirrors;
  root: string;
  keyId: string;
}

export interface Orders {
  activities: Record<string, Activity>;
  useApp(call: AppCall, signal: AbortSignal): Promise<unknown>;
  /** As a host's `putToRest`. An order that is under way counts as running, since it may be about to start a process. */
  putToRest(workspace: Workspace): Promise<boolean>;
}

export function onThisHost(root: string, workspace: Workspace): Workspace {
  const repo = join(root, repositoryFolder(workspace), "repository");
  return { ...workspace, repo, common_dir: join(repo, ".git"), path: worktreeUnder(root, workspace) };
}

function withWorkspace(subject: Subject, workspace: Workspace): Subject {
  if ("checkout" in subject) return { ...subject, checkout: { ...subject.checkout, workspace } };
  return "workspace" in subject ? { ...subject, workspace } : workspace;
}

function snapshotIn(result: unknown): Commit | null {
  const { capture, snapshot } = (result ?? {}) as { capture?: { snapshot: Commit }; snapshot?: Commit | null };
  return capture?.snapshot ?? snapshot ?? null;
}

/** The run counts and its lane parks, as for any work that no snapshot can hold. After an answer the agent can undo it. */
function withoutSnapshot(turn: Turn, { start, snapshot }: Checkout, why: string): Turn {
  const nested_repositories = [`a file (${clip(why.replace(/\s+/g, " "), 500)})`, ...turn.capture.nested_repositories];
  return { ...turn, capture: { ...turn.capture, snapshot: snapshot ?? start, nested_repositories } };
}

export function createOrders({ parts, link, host, tenants, mirrors, root, keyId }: OrderParts): Orders {
  const own = host.activities as unknown as Record<string, Activity>;
  const underWay = new Set<HostOrder>();

  async function carryOut(name: string, [given, ...rest]: unknown[], calledOff: AbortSignal): Promise<unknown> {
    const workspace = onThisHost(root, workspaceIn(given as Subject));
    const subject = withWorkspace(given as Subject, workspace);
    const perform = (): Promise<unknown> => (own[name] as Activity)(subject, ...rest);
    const checkout = checkoutIn(subject);
    if (!checkout) return perform();

    const tenant = await tenants.admit(checkout);
    if (name === "removeWorktree") return tenants.evict(tenant);
    const { turn = null, manifest_at } = subject as Partial<Step>;
    const isLasting = LASTING_ACTIVITIES.includes(name);
    const dependencies = name === "prepareWorktree" ? (rest[0] as Work[]) : [];
    const known = [...commitsIn(checkout), ...dependencies.map(({ snapshot }) => snapshot.commit)];
    tenants.update(tenant, { checkout, ...(isLasting && { turn }) });
    await mirrors.provide(workspace.repo, manifest_at ? [...known, manifest_at] : known, tenant.courier);
    calledOff.throwIfAborted();
    if (name === "prepareWorktree") await host.activities.openWorktree(checkout);

    let result = await perform();
    // The hub has the snapshot and the log before it hears the result.
    const snapshot = snapshotIn(result);
    const sending = snapshot && tenant.courier.sendSnapshot(workspace.repo, snapshot.commit, known);
    const [sent, logged] = await Promise.allSettled([sending, tenant.courier.catchUp()]);
    if (logged.status === "rejected") throw logged.reason;
    if (sent.status === "rejected") {
      if (name !== "runAgent" || !isUnfit(sent.reason)) throw sent.reason;
      result = withoutSnapshot(result as Turn, checkout, sent.reason.message);
    }
    if (isLasting && tenant.turn === turn) tenants.update(tenant, { turn: null });
    return result;
  }

  /** An outage is left to Temporal, which tries again for as long as it takes. What fails without one parks the lane. */
  async function persevere({ activity, args }: HostOrder, calledOff: AbortSignal): Promise<unknown> {
    for (let mishaps = 1; ; mishaps++) {
      const { outages } = link;
      try {
        return await carryOut(activity, args, calledOff);
      } catch (error) {
        if (!(error instanceof Unreached)) throw error;
        await sleep(MISHAP_GAP_MS);
        if (link.outages !== outages) throw error;
        if (mishaps === MOST_MISHAPS) throw new Error(`its host could not deal with the hub: ${error.message}`);
      }
    }
  }

  /** The work outlasts an activity that is called off, so it is counted here and not around the answer. */
  function takeOn(order: HostOrder, calledOff: AbortSignal): Promise<unknown> {
    underWay.add(order);
    return persevere(order, calledOff).finally(() => underWay.delete(order));
  }

  async function answer(name: string, order: HostOrder | undefined): Promise<HostAnswer> {
    if (order?.activity !== name) throw ApplicationFailure.nonRetryable("the order is not signed by the hub");
    try {
      return { key_id: keyId, value: await whileAlive((calledOff) => takeOn(order, calledOff)) };
    } catch (error) {
      if (error instanceof TemporalFailure || error instanceof Unreached) throw error;
      throw ApplicationFailure.nonRetryable(parts.secrets.mask(messageOf(error)).replace(/\.$/, ""));
    }
  }

  return {
    activities: Object.fromEntries(Object.keys(own).map((name) => [name, (order) => answer(name, order as HostOrder)])),

    async useApp(call, signal) {
      const checkout = { ...call.checkout, workspace: onThisHost(root, call.checkout.workspace) };
      const { courier } = await tenants.admit(checkout);
      const result = await parts.apps.call({ ...call, checkout }, signal);
      await courier.catchUp();
      return result;
    },

    async putToRest({ key }) {
      const isOrdered = (): boolean => [...underWay].some(({ args }) => workspaceIn(args[0] as Subject).key === key);
      const tenant = tenants.all.find(({ tenancy }) => tenancy.key === key);
      if (isOrdered()) return false;
      // A snapshot that fails loses nothing, since the worktree stays, and must not hold the claim for ever.
      return !tenant || ((await host.putToRest(tenant.checkout).catch(() => true)) && !isOrdered());
    },
  };
}
