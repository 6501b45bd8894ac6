/** Tells lanes, clients and the person what has become of a host. */
import { SILENT_AFTER_MS } from "../../domain/host.ts";
import { listed } from "../../domain/text.ts";
import { lanesMovingOn } from "../../store/hosts.ts";
import { absenceOf, type Fleet, type Member, reasonOf } from "./fleet.ts";
import type { HostingParts } from "./index.ts";

/** Most silences are a restart or a change of network, and are not worth a notification. */
const NOTIFY_AFTER_MS = 60_000;

/** Gives the names of the hosts that are known to be away. Just after the hub starts, it cannot know that of any. */
export function announceChanges(fleet: Fleet, hub: HostingParts): ReadonlySet<string> {
  const { feed, database, log } = hub;
  const away = new Set<string>();
  const timers = new Map<string, NodeJS.Timeout>();
  const graceEnds = performance.now() + 2 * SILENT_AFTER_MS;
  const report = (error: unknown): void => log.warn({ err: error }, "A host's change was not announced");

  function later(name: string, ms: number, work: () => Promise<void>): void {
    timers.set(name, setTimeout(() => work().catch(report), ms).unref());
  }

  async function notify(member: Member): Promise<void> {
    const { name, version } = member.state;
    const waiting = (await lanesMovingOn(database, name)).map(({ lane_id }) => lane_id);
    if (waiting.length === 0) return;
    const id = `host ${name} ${version} away since ${member.seenAt}`;
    const text = `${reasonOf(member)} Waiting for it: ${listed(waiting)}.`;
    await hub.notify({ id, class: "lane_failed", title: `Host ${name} is away`, text });
  }

  async function announce(member: Member): Promise<void> {
    const { name, key_id } = member.state;
    clearTimeout(timers.get(name));
    const grace = graceEnds - performance.now();
    const mayYetCall = key_id !== null && member.seenAt === null && grace > 0;
    const absence = mayYetCall ? null : absenceOf(member);
    if (mayYetCall) later(name, grace + 1, () => announce(member));
    if (absence) later(name, NOTIFY_AFTER_MS, () => notify(member));
    const isNews = absence !== null || away.has(name);
    if (absence) away.add(name);
    else away.delete(name);
    feed.reportAbsence(name, absence);
    feed.publish({ type: "host", name });
    if (isNews) feed.presentAgain(await lanesMovingOn(database, name));
    if (!mayYetCall) await hub.reopenGate();
  }

  fleet.on("change", (member) => void announce(member).catch(report));
  return away;
}
