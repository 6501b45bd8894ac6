/** The hub's orders, carried out with this host's own paths and objects. */

import { join } from "node:path";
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
import { checkoutIn, repositoryFolder, type Subject, workspaceIn, worktreeUnder } from "../../domain/placement.ts";
import type { Commit, Work, Workspace } from "../../domain/workspace.ts";
import { Unreached } from "./link.ts";
import { commitsIn, type Tenants } from "./tenants.ts";

type Activity = (...args: unknown[]) => Promise<unknown>;

interface OrderParts {
  parts: HostParts;
  host: Host;
  tenants: Tenants;
  mirrors: Mirrors;
  root: string;
  keyId: string;
}

export interface Orders {
  activities: Record<string, Activity>;
  useApp(call: AppCall, signal: AbortSignal): Promise<unknown>;
}

function onThisHost(root: string, workspace: Workspace): Workspace {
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

export function createOrders({ parts, host, tenants, mirrors, root, keyId }: OrderParts): Orders {
  const own = host.activities as unknown as Record<string, Activity>;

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

    const result = await perform();
    // The hub has the snapshot and the log before it hears the result.
    const snapshot = snapshotIn(result);
    const sending = snapshot && tenant.courier.sendSnapshot(workspace.repo, snapshot.commit, known);
    await Promise.all([sending, tenant.courier.sendFiles()]);
    if (isLasting && tenant.turn === turn) tenants.update(tenant, { turn: null });
    return result;
  }

  /** A failure to reach the hub is left to Temporal, which tries again for as long as it takes. */
  async function answer(name: string, order: HostOrder | undefined): Promise<HostAnswer> {
    if (order?.activity !== name) throw ApplicationFailure.nonRetryable("the order is not signed by the hub");
    try {
      return { key_id: keyId, value: await whileAlive((calledOff) => carryOut(name, order.args, calledOff)) };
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
      await courier.sendFiles();
      return result;
    },
  };
}
