/** The hosts that the hub knows, and which of them it hears. A hub with none sets no timer and does nothing. */
import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { createKeyedLock } from "../../activities/locks.ts";
import { conflict, Refused } from "../../domain/errors.ts";
import { type HostState, type HostStatus, MOST_HOSTS, type Offer, SILENT_AFTER_MS } from "../../domain/host.ts";
import { nextVersion } from "../../domain/lane-state.ts";
import type { Berth } from "../../domain/room.ts";
import { listed } from "../../domain/text.ts";

export interface Member {
  state: HostState;
  /** In epoch milliseconds. Null if it has not been heard since the hub started. */
  seenAt: number | null;
  isHeard: boolean;
}

export function statusOf({ state, isHeard }: Member): HostStatus {
  if (state.key_id === null) return "revoked";
  return isHeard ? "healthy" : state.offer ? "silent" : "not_joined";
}

export function reasonOf(member: Member): string {
  const { name } = member.state;
  const since = member.seenAt === null ? "the hub started" : new Date(member.seenAt).toISOString();
  return {
    healthy: `Host ${name} answers.`,
    silent: `Host ${name} has been silent since ${since}.`,
    not_joined: `Host ${name} has not joined yet.`,
    revoked: `The token of host ${name} is revoked.`,
  }[statusOf(member)];
}

/** What a lane on that host says. */
export function absenceOf(member: Member): Berth["absence"] {
  const status = statusOf(member);
  if (status === "healthy") return null;
  const way =
    status === "revoked" ? "Issue it a new one" : "The lane goes on when the host answers, and spends nothing";
  const text = `${reasonOf(member)} ${way}; or move the lane with \`laneward lane move\`.`;
  return { text, needs_person: status === "revoked" };
}

/** Emits `change` with a member whose status or offer has changed. */
export class Fleet extends EventEmitter<{ change: [Member] }> {
  private readonly members = new Map<string, Member>();
  private readonly silences = new Map<string, NodeJS.Timeout>();
  private readonly perHost = createKeyedLock();

  /** `record` resolves once Temporal has the state. */
  constructor(private readonly record: (state: HostState) => Promise<void>) {
    super();
    this.setMaxListeners(0);
  }

  get all(): Member[] {
    return [...this.members.values()].sort((a, b) => (a.state.name < b.state.name ? -1 : 1));
  }

  find(name: string): Member | undefined {
    return this.members.get(name);
  }

  require(name: string, field = "name"): Member {
    const member = this.find(name);
    if (member) return member;
    const known = listed(this.all.map(({ state }) => state.name));
    const hint = `${known ? `The hosts are ${known}. ` : ""}Add one with \`laneward host add ${name}\`.`;
    throw new Refused({
      code: field === "name" ? "not_found" : "invalid_request",
      field,
      error: `There is no host ${name}.`,
      hint,
    });
  }

  /** Takes in a state that is on record. */
  learn(state: HostState): void {
    const member = this.find(state.name) ?? { state, seenAt: null, isHeard: false };
    if (this.members.has(state.name) && member.state.version >= state.version) return;
    if (member.state.key_id !== state.key_id) member.isHeard = false;
    this.members.set(state.name, Object.assign(member, { state }));
    this.emit("change", member);
  }

  hear(member: Member): void {
    const { name } = member.state;
    const setHeard = (isHeard: boolean): void => {
      if (member.isHeard === isHeard) return;
      member.isHeard = isHeard;
      this.emit("change", member);
    };
    member.seenAt = Date.now();
    clearTimeout(this.silences.get(name));
    this.silences.set(name, setTimeout(setHeard, SILENT_AFTER_MS, false).unref());
    setHeard(true);
  }

  private change(name: string, decide: (now: HostState | undefined) => Omit<HostState, "version">): Promise<HostState> {
    return this.perHost(name, async () => {
      const now = this.find(name)?.state;
      const decided = decide(now);
      if (now && JSON.stringify(now) === JSON.stringify({ ...now, ...decided })) return now;
      const state = { ...decided, version: nextVersion(now?.version ?? 0, Date.now()) };
      await this.record(state);
      this.learn(state);
      return state;
    });
  }

  issue(name: string, replace: boolean): Promise<HostState> {
    return this.change(name, (now) => {
      if (now?.key_id && !replace) {
        const hint = `To withdraw that one and get another, run \`laneward host add ${name} --replace\`.`;
        throw new Refused(conflict(`Host ${name} already has a token.`, hint));
      }
      if (!now && this.members.size >= MOST_HOSTS) {
        throw new Refused(conflict(`A hub has at most ${MOST_HOSTS} hosts.`, "Use the name of a revoked one again."));
      }
      const key_id = randomBytes(8).toString("hex");
      return { name, key_id, issued_at: new Date().toISOString(), offer: now?.offer ?? null };
    });
  }

  revoke(name: string): Promise<HostState> {
    return this.change(name, () => ({ ...this.require(name).state, key_id: null }));
  }

  join(member: Member, offer: Offer): Promise<HostState> {
    const { name } = member.state;
    return this.change(name, () => {
      if (member.isHeard && member.state.offer?.instance !== offer.instance) {
        const hint = "Give each machine a name and a token of its own, or stop that worker and wait ten seconds.";
        throw new Refused(conflict(`Another machine is already working as host ${name}.`, hint));
      }
      return { ...member.state, offer };
    });
  }
}
