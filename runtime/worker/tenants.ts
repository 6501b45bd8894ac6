/** The lanes that have a worktree on this host. It is on disk, so that a worker that was killed knows them again. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../../activities/host/index.ts";
import type { HostParts } from "../../activities/host/parts.ts";
import { createKeyedLock } from "../../activities/locks.ts";
import { digest, namesIn, readRecord, writeRecord } from "../../activities/records.ts";
import type { Packs } from "../../activities/remote/packs.ts";
import type { Tenancy } from "../../domain/host-protocol.ts";
import type { Checkout } from "../../domain/workspace.ts";
import { Courier, isUnfit } from "./courier.ts";
import type { Link } from "./link.ts";

interface Lease {
  tenancy: Tenancy;
  /** With this host's paths. */
  checkout: Checkout;
  /** The step that has begun here and not ended. */
  turn: string | null;
}

export interface Tenant extends Lease {
  courier: Courier;
}

export const commitsIn = ({ base, start, snapshot }: Checkout): string[] =>
  [base, start, snapshot ?? start].map(({ commit }) => commit);

export class Tenants {
  private readonly byPath = new Map<string, Tenant>();
  private readonly perPath = createKeyedLock();
  private readonly folder: string;

  constructor(
    private readonly parts: HostParts,
    private readonly host: Host,
    private readonly link: Link,
    private readonly packs: Packs,
  ) {
    this.folder = join(parts.settings.home, "tenants");
    for (const name of namesIn(this.folder).filter((file) => file.endsWith(".json"))) {
      const lease = readRecord<Lease>(join(this.folder, name));
      if (lease) this.add(lease);
    }
  }

  get all(): Tenant[] {
    return [...this.byPath.values()];
  }

  private fileOf({ checkout }: Lease): string {
    return join(this.folder, `${digest(checkout.workspace.path)}.json`);
  }

  private add(lease: Lease): Tenant {
    const tenant = { ...lease, courier: new Courier(this.link, this.packs, lease.tenancy, this.parts.settings.logDir) };
    this.byPath.set(lease.checkout.workspace.path, tenant);
    return tenant;
  }

  private isCurrent(tenant: Tenant): boolean {
    return this.byPath.get(tenant.checkout.workspace.path) === tenant;
  }

  update(tenant: Tenant, change: Partial<Lease>): void {
    const { courier: _, ...lease } = Object.assign(tenant, change);
    if (this.isCurrent(tenant)) writeRecord(this.fileOf(lease), lease);
  }

  /** Whatever an earlier stay left at that path goes first, or its agent's run would be taken for this one's. */
  admit(checkout: Checkout): Promise<Tenant> {
    const { path, name, key, placement } = checkout.workspace;
    const tenancy = { lane_id: name, key, placement: placement?.id ?? 0 };
    return this.perPath(path, async () => {
      const earlier = this.byPath.get(path);
      if (earlier?.tenancy.key === tenancy.key && earlier.tenancy.placement === tenancy.placement) return earlier;
      if (earlier) await this.clear(earlier);
      return this.add({ tenancy, checkout, turn: null });
    });
  }

  private async halt({ checkout, turn }: Tenant): Promise<void> {
    if (turn) await this.host.activities.stopStep(checkout.workspace, turn);
    else await this.parts.jobs.stopAll(checkout.workspace);
  }

  private async clear(tenant: Tenant): Promise<void> {
    await this.halt(tenant);
    await this.host.activities.removeWorktree(tenant.checkout);
    tenant.courier.dismiss();
    this.byPath.delete(tenant.checkout.workspace.path);
    rmSync(this.fileOf(tenant), { force: true });
  }

  /** Stops its agent and removes its worktree. What that held stays in a ref of this host's repository. */
  evict(tenant: Tenant): Promise<void> {
    return this.perPath(tenant.checkout.workspace.path, async () => {
      if (this.isCurrent(tenant)) await this.clear(tenant);
    });
  }

  /** Stops a step that the hub has given up, unless a later one has begun, and sends the hub its work. */
  stop(tenant: Tenant, turn: string | null): Promise<void> {
    const { checkout, courier } = tenant;
    return this.perPath(checkout.workspace.path, async () => {
      if (!this.isCurrent(tenant) || tenant.turn !== turn) return;
      await this.halt(tenant);
      const found = await this.host.activities.tearDown({ checkout, base_ref: "", discard: true, dry_run: true });
      const snapshot = found.refusal ? null : found.snapshot;
      if (snapshot)
        await courier
          .sendSnapshot(checkout.workspace.repo, snapshot.commit, commitsIn(checkout))
          .catch((error) => isUnfit(error) || Promise.reject(error));
      await courier.catchUp();
      if (tenant.turn === turn) this.update(tenant, { turn: null });
    });
  }
}
