/**
 * Questions to a host that somebody waits for, and that need not outlive the hub: a screenshot, a diagnosis. They go
 * round Temporal, whose histories should hold no pictures. A worker keeps one request open, and is answered with them.
 */
import { randomUUID } from "node:crypto";
import { Refused } from "../../domain/errors.ts";
import { ERRAND_POLL_MS, type Errand, type ErrandList } from "../../domain/host-protocol.ts";
import type { Reply } from "../../domain/requests.ts";
import { type Fleet, type Member, reasonOf } from "./fleet.ts";

type Outcome = Reply<{ value: unknown }>;

interface Open {
  member: Member;
  errand: Errand;
  isTaken: boolean;
  settle(outcome: Outcome): void;
}

const away = (error: string): Outcome => ({
  refusal: { code: "unavailable", error, hint: "See `laneward host list`, and try again once the host answers." },
});

export class Errands {
  private readonly open = new Map<string, Open>();
  /** Ends the request that each host has open. */
  private readonly polls = new Map<Member, () => void>();

  constructor(fleet: Fleet) {
    fleet.on("change", (member) => {
      if (!member.isHeard) for (const { settle } of this.of(member)) settle(away(reasonOf(member)));
    });
  }

  private of(member: Member): Open[] {
    return [...this.open.values()].filter((open) => open.member === member);
  }

  async ask(member: Member, task: Errand["task"], signal: AbortSignal): Promise<unknown> {
    const id = randomUUID();
    const outcome = await new Promise<Outcome>((settle) => {
      if (!member.isHeard) return settle(away(reasonOf(member)));
      signal.throwIfAborted();
      signal.addEventListener("abort", () => settle(away(`Host ${member.state.name} did not answer in time.`)));
      this.open.set(id, { member, errand: { id, task }, isTaken: false, settle });
      this.polls.get(member)?.();
    });
    // If it was given up, the host is told so.
    if (this.open.delete(id) && signal.aborted) this.polls.get(member)?.();
    if (outcome.refusal) throw new Refused(outcome.refusal);
    return outcome.value;
  }

  /** `working` are those that the host is at. One that it took and does not list was lost on the way, or in a restart. */
  async poll(member: Member, working: readonly string[], signal: AbortSignal): Promise<ErrandList> {
    for (const { errand, isTaken, settle } of this.of(member)) {
      if (isTaken && !working.includes(errand.id)) settle(away(`The link to host ${member.state.name} was cut.`));
    }
    const untaken = (): Open[] => this.of(member).filter(({ isTaken }) => !isTaken);
    if (untaken().length === 0) {
      const isReplaced = await new Promise<boolean>((resolve) => {
        const wake = (): void => {
          clearTimeout(timer);
          resolve(this.polls.get(member) !== wake);
        };
        const timer = setTimeout(wake, ERRAND_POLL_MS);
        this.polls.set(member, wake);
      });
      if (isReplaced || signal.aborted) return { errands: [], given_up: [] };
    }
    const errands = untaken().map((open) => Object.assign(open, { isTaken: true }).errand);
    return { errands, given_up: working.filter((id) => !this.open.has(id)) };
  }

  answer(member: Member, id: string, outcome: Outcome): void {
    const open = this.open.get(id);
    if (open?.member === member) open.settle(outcome);
  }
}
