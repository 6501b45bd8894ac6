/** Tells the hub that this host is there and what it holds, and hears what became of its lanes meanwhile. */
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, type Refused } from "../../domain/errors.ts";
import { CHECK_IN_MS, type Offer } from "../../domain/host.ts";
import { type CheckIn, type Directions, MOST_TENANCIES, WORKER_PATH } from "../../domain/host-protocol.ts";
import { clip } from "../../domain/text.ts";
import { type Link, Unreached } from "./link.ts";
import type { Tenant, Tenants } from "./tenants.ts";

export const PATIENCE_MS = 5000;
export const RETRY_MS = 500;
/** Worktrees in which nothing runs are listed once in this many check-ins. */
const FULL_LIST_EVERY = 15;

interface Parts {
  link: Link;
  tenants: Tenants;
  offer: Offer;
  doing: ReadonlyMap<string, string>;
  say(text: string): void;
}

/** Goes on until the hub refuses this host, and gives that refusal. */
export async function keepCheckingIn({ link, tenants, offer, doing, say }: Parts): Promise<Refused> {
  const { instance, version } = offer;
  const obeying = new Set<Tenant>();
  let isAway = false;

  function report({ tenancy, turn }: Tenant): CheckIn["tenancies"][number] {
    const text = doing.get(tenancy.lane_id);
    return { ...tenancy, turn, doing: text === undefined ? null : clip(text, 1000) };
  }

  /** In the background: a check-in that came late would look like silence. What fails is asked for again. */
  function obey(tenant: Tenant, work: () => Promise<void>, done: string): void {
    if (obeying.has(tenant)) return;
    obeying.add(tenant);
    const lane = `Lane ${tenant.tenancy.lane_id}`;
    void work()
      .then(
        () => say(`${lane} ${done}`),
        (error) => say(`${lane} could not be put away yet: ${messageOf(error)}`),
      )
      .finally(() => obeying.delete(tenant));
  }

  async function checkIn(isFull: boolean): Promise<void> {
    const busy = tenants.all.filter(({ turn }) => turn !== null);
    const listed = (isFull ? [...new Set([...busy, ...tenants.all])] : busy).slice(0, MOST_TENANCIES);
    const body: CheckIn = { instance, version, tenancies: listed.map(report) };
    const limit = AbortSignal.timeout(PATIENCE_MS);
    const directions = await link.call<Directions>("POST", `${WORKER_PATH}/check-in`, body, limit);
    const [drop, stop] = [new Set(directions.drop), new Set(directions.stop)];
    for (const [index, tenant] of listed.entries()) {
      const { key } = tenant.tenancy;
      const turn = body.tenancies[index]?.turn ?? null;
      const kept = `has left this host. What its worktree held is under refs/laneward/ in ${tenant.checkout.workspace.repo}.`;
      if (drop.has(key)) obey(tenant, () => tenants.evict(tenant), kept);
      else if (stop.has(key))
        obey(tenant, () => tenants.stop(tenant, turn), "no longer runs, so its step was stopped.");
      else if (tenant.courier.isBehind) void tenant.courier.shipSoon();
    }
  }

  for (let count = 0; ; count++) {
    try {
      await checkIn(isAway || count % FULL_LIST_EVERY === 0);
      if (isAway) say("The hub answers again.");
      isAway = false;
    } catch (error) {
      if (!(error instanceof Unreached)) return error as Refused;
      if (!isAway) say(`The hub cannot be reached (${error.message}). Agents go on, and this keeps trying.`);
      isAway = true;
      link.sever();
    }
    await sleep(isAway ? RETRY_MS : CHECK_IN_MS);
  }
}
