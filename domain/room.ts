/** Which host has room for which lane. The gate and whoever wakes lanes go by this one rule. */
import type { GateReason } from "./lane.ts";
import { ANY_HOST, LOCAL_HOST } from "./placement.ts";
import { counted } from "./text.ts";

export interface Place {
  host: string;
  /** Null on the hub's machine, where each repository has its own. */
  root: string | null;
}

/** A host as the gate sees it. */
export interface Berth extends Place {
  capacity: number;
  agents: readonly string[];
  /** Why it takes no lane just now, if so. */
  absence: Omit<GateReason, "cause"> | null;
}

export interface Seeker {
  lane_id: string;
  host: string;
  agent: string;
  checker?: string | null;
}

export interface Occupancy {
  /** The lanes that hold a slot. */
  running: Pick<Seeker, "lane_id" | "host">[];
  /** Those that lack only a slot, in order of arrival. */
  queue: Seeker[];
  /** Each host has logins of its own, and so usage limits of its own. */
  limits: { host: string; agent: string; until: number }[];
}

/** At most one of the three is set. */
export interface Room {
  place?: Place;
  obstacle?: GateReason;
  heldUntil: number | null;
}

/** What a host lists if it has a raw read command. Its raw write command is `custom`, and cannot grade. */
export const CUSTOM_READER = "custom-reader";

/** The agent that a host must have to run this one as a checker. */
export const asChecker = (agent: string): string => (agent === "custom" ? CUSTOM_READER : agent);

const agentsOf = ({ agent, checker }: Seeker): string[] => [...new Set([agent, checker ?? agent])];

class Seating {
  private readonly taken = new Map<string, number>();

  constructor(
    private readonly berths: readonly Berth[],
    private readonly occupancy: Occupancy,
    private readonly now: number,
  ) {
    for (const { host } of occupancy.running) this.take(host);
  }

  private take(host: string): void {
    this.taken.set(host, (this.taken.get(host) ?? 0) + 1);
  }

  private load({ host, capacity }: Berth): number {
    return (this.taken.get(host) ?? 0) / capacity;
  }

  suited(seeker: Seeker): Berth[] {
    if (seeker.host !== ANY_HOST) return this.berths.filter(({ host }) => host === seeker.host);
    return this.berths.filter(({ agents }) => agentsOf(seeker).every((agent) => agents.includes(agent)));
  }

  limitOn({ host }: Berth, { agent }: Seeker): number | null {
    const limit = this.occupancy.limits.find((other) => other.host === host && other.agent === agent);
    return limit && limit.until > this.now ? limit.until : null;
  }

  /** Takes a slot on the least loaded host that can run the lane now. Of equals, the hub's own machine comes last. */
  seat(seeker: Seeker): Berth | undefined {
    const [best] = this.suited(seeker)
      .filter((berth) => !berth.absence && !this.limitOn(berth, seeker) && this.load(berth) < 1)
      .sort((a, b) => this.load(a) - this.load(b) || Number(a.host === LOCAL_HOST) - Number(b.host === LOCAL_HOST));
    if (best) this.take(best.host);
    return best;
  }
}

/** The queued lanes that a slot is free for. */
export function lanesWithRoom(berths: readonly Berth[], occupancy: Occupancy, now: number): string[] {
  const seating = new Seating(berths, occupancy, now);
  return occupancy.queue.filter((seeker) => seating.seat(seeker)).map(({ lane_id }) => lane_id);
}

function absenceOf(seeker: Seeker, suited: readonly Berth[]): GateReason {
  const { host } = seeker;
  const own = host === ANY_HOST ? null : suited[0]?.absence;
  const text =
    host === ANY_HOST
      ? `No host that answers has ${agentsOf(seeker).join(" and ")}: start a worker that has it, or cancel the lane.`
      : `There is no host ${host}: add it, or move the lane.`;
  const mayReturn = suited.some(({ absence }) => !absence?.needs_person);
  return { cause: "host_away", ...(own ?? { text, needs_person: !mayReturn }) };
}

export function slotText(limit: number): string {
  return `It waits for a slot: the active limit is ${counted(limit, "lane")} (MAX_ACTIVE_LANES).`;
}

function fullText(seeker: Seeker, { capacity }: Berth): string {
  const { host } = seeker;
  if (host === ANY_HOST) return `It waits for a slot on any host that has ${agentsOf(seeker).join(" and ")}.`;
  if (host === LOCAL_HOST) return slotText(capacity);
  return `It waits for a slot on host ${host}, which runs ${counted(capacity, "lane")} at once.`;
}

/** The queue holds the lanes that came before this one. A lane that has a slot keeps it. */
export function findRoom(seeker: Seeker, berths: readonly Berth[], occupancy: Occupancy, now: number): Room {
  const own = occupancy.running.find(({ lane_id }) => lane_id === seeker.lane_id);
  const kept = berths.find(({ host }) => host === own?.host && [host, ANY_HOST].includes(seeker.host));
  const seating = new Seating(berths, occupancy, now);
  for (const earlier of occupancy.queue) seating.seat(earlier);
  const berth = kept ?? seating.seat(seeker);
  if (berth) return { place: { host: berth.host, root: berth.root }, heldUntil: null };

  const suited = seating.suited(seeker);
  const present = suited.filter(({ absence }) => !absence);
  if (present.length === 0) return { obstacle: absenceOf(seeker, suited), heldUntil: null };
  const full = present.find((other) => !seating.limitOn(other, seeker));
  if (!full) return { heldUntil: Math.min(...present.map((other) => seating.limitOn(other, seeker) ?? now)) };
  return { obstacle: { cause: "active_limit", text: fullText(seeker, full), needs_person: false }, heldUntil: null };
}
