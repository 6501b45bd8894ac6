/** Kills and freezes, spread evenly over the work, and the time that each takes to get over. */
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { LOCAL_HOST } from "../../domain/placement.ts";
import { type ProcessIdentity, signalProcess } from "../../runtime/processes.ts";
import type { Dice } from "./dice.ts";
import { type Blow, type Ledger, SECOND_HOST } from "./ledger.ts";
import { POINTS, type Points } from "./points.ts";
import type { Rig, Target } from "./rig.ts";

export const AT_RANDOM = "at random";
export const IN_RECOVERY = "during a recovery";

const TARGETS: Target[] = ["hub", "hub", "hub", "supervisor", "spawner", "temporal", "postgres", "all", "machine"];
const REMOTE_TARGETS: Target[] = ["worker", "host"];
const POINT_PATIENCE_MS = 20_000;

export interface Fault {
  action: Blow["action"];
  target: Target;
  moment: string;
  delayMs: number;
  frozenMs: number;
}

export function planFaults(
  dice: Dice,
  { kills, freezes, burst, hostLimit }: Record<"kills" | "freezes" | "burst" | "hostLimit", number>,
): Fault[] {
  const targets = hostLimit > 0 ? [...TARGETS, ...REMOTE_TARGETS] : TARGETS;
  const nextAction = dice.deck<Fault["action"]>([
    ...Array(Math.max(0, kills - 1)).fill("kill"),
    ...Array(freezes).fill("freeze"),
  ]);
  const nextTarget = { kill: dice.deck(targets), freeze: dice.deck([...new Set(targets)]) };
  const nextPoint = dice.deck(POINTS);
  const nextTiming = dice.deck([AT_RANDOM, ...Array(burst).fill(IN_RECOVERY), null, null]);
  return Array.from({ length: kills + freezes }, (_, index) => {
    // Freezes fall on both sides of the heartbeat's and the workflow task's time-outs.
    const times = { delayMs: dice.between(0, 2000), frozenMs: dice.between(500, 7000) };
    // Every run begins with the case that adoption exists for.
    if (index === 0 && kills > 0) return { action: "kill", target: "hub", moment: "agent start", ...times };
    const action = nextAction();
    return { action, target: nextTarget[action](), moment: nextTiming() ?? nextPoint(), ...times };
  });
}

function signalAll(processes: ProcessIdentity[], signal: NodeJS.Signals): void {
  for (const identity of processes) signalProcess(identity, signal);
}

export class Saboteur {
  private recovered: Promise<unknown> = Promise.resolve();

  /** `probe` is a write that needs the hub, its worker, Temporal and Postgres. */
  constructor(
    private readonly rig: Rig,
    private readonly points: Points,
    private readonly ledger: Ledger,
    private readonly probe: () => Promise<unknown>,
  ) {}

  /** Resolves once the hub has got over the last. They are spread over the first `lanes` lanes to finish. */
  async inflict(faults: Fault[], lanes: number, isTimeUp: () => boolean): Promise<void> {
    const { ledger } = this;
    for (const [index, fault] of faults.entries()) {
      if (isTimeUp()) break;
      if (fault.moment !== IN_RECOVERY) {
        await this.recovered;
        while (ledger.finished < Math.floor((lanes * index) / faults.length)) await once(ledger.events, "finished");
      }
      let blow: Promise<void> | null = null;
      if (POINTS.includes(fault.moment)) {
        await this.points.at(fault.moment, POINT_PATIENCE_MS, () => {
          blow = this.strike(fault, fault.moment);
        });
      } else await sleep(fault.delayMs / (fault.moment === AT_RANDOM ? 4 : 1));
      // A point that nothing came to, or a target that is not running just now, is no reason to count a blow.
      for (; !blow; await sleep(blow ? 0 : 100)) {
        blow = this.strike(fault, ledger.blows.at(-1)?.progressAt ? AT_RANDOM : IN_RECOVERY);
      }
      await blow;
    }
    await this.recovered;
  }

  /** Has struck by the time that it returns, unless the target is not running. */
  private strike({ action, target, frozenMs }: Fault, moment: string): Promise<void> | null {
    const victims = this.rig.processes(target);
    if (victims.length === 0) return null;
    // Stopped first, so that none of them sees another die.
    signalAll(victims, "SIGSTOP");
    if (target === "machine" || target === "host") {
      victims.push(...this.rig.processes(target));
      signalAll(victims, "SIGSTOP");
    }
    this.ledger.note(`BLOW ${action} ${target} ${moment}${action === "freeze" ? ` for ${frozenMs} ms` : ""}`);
    const blow = { action, target, moment, startedAt: Date.now(), at: Infinity };
    this.ledger.frozen = [blow];
    const finish = async (): Promise<void> => {
      signalAll(victims, action === "kill" ? "SIGKILL" : "SIGCONT");
      blow.at = Date.now();
      this.ledger.frozen = [];
      this.ledger.blows.push(blow);
      this.recovered = Promise.all([this.recovered, this.timeRecovery(blow)]);
    };
    return action === "kill" ? finish() : sleep(frozenMs).then(finish);
  }

  private async timeRecovery(blow: Blow): Promise<void> {
    await this.probe();
    blow.acceptedAt = Date.now();
    await once(
      this.ledger.events,
      `agent on ${REMOTE_TARGETS.some((target) => target === blow.target) ? SECOND_HOST : LOCAL_HOST}`,
    );
    blow.progressAt = Date.now();
    this.ledger.note(`Progress ${blow.progressAt - blow.at} ms after the ${blow.action} of ${blow.target}`);
  }
}
