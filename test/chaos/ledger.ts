/** All that the driver knows of a run, none of it taken from the hub's word. */
import { EventEmitter } from "node:events";
import { appendFileSync } from "node:fs";
import { CHECK_IN_MS, SILENT_AFTER_MS } from "../../domain/host.ts";
import type { Lane } from "../../domain/lane.ts";
import { LOCAL_HOST } from "../../domain/placement.ts";
import type { ScratchRepo } from "../support/index.ts";

export const RULES = {
  lost: "No acknowledged request is lost",
  twice: "No agent is run twice, and each run is counted",
  beside: "Nothing runs beside another job in a worktree",
  limit: "Each lane runs on its host, within the limits of that host and of its drain",
  claim: "Claims, dependencies and approvals hold",
  work: "Each snapshot holds exactly its lane's work",
  decision: "Every decision reaches its agent",
  message: "Every message reaches its agent, in order and once",
  drain: "A drain opens one lane for each card, and reports it truly",
  unaided: "No fault costs an attempt, a 500 or a person's help",
  stuck: "Nothing is stuck",
  leak: "No process, worktree, branch or database is leaked",
  fsck: "The repositories are sound and unchanged",
} as const;
export type Rule = keyof typeof RULES;

/** What an agent does in one run. `flawed` work fails the check, `poor` the checker; `hold` goes on until stopped. */
export type Step = "done" | "flawed" | "poor" | "fail" | "ask" | "hold";

export const SECOND_HOST = "far";
export type HostName = typeof LOCAL_HOST | typeof SECOND_HOST;

export interface Project extends ScratchRepo {
  hasChecks: boolean;
  hasDatabase: boolean;
}

export interface Run {
  step: Step;
  startedAt: number;
  /** When it was told to exit. Unset if it was killed first. */
  exitedAt?: number;
  /** It was the first to be given some message. */
  hasNews?: boolean;
}

export interface Sent {
  text: string;
  at: number;
  /** The last run to which it was put as new. */
  newIn?: Run;
}

export interface LaneFacts {
  id: string;
  project: Project;
  /** The folder that it claims. */
  area: string;
  dependencies: LaneFacts[];
  brief: string;
  /** Those still to come. After them, every run is `done`. */
  steps: Step[];
  runs: Run[];
  /** Its file, as its agents last read or wrote it. */
  text: string;
  /** A line that an agent may have added just as it was killed. */
  unconfirmed: string;
  /** The file as a check last passed it. */
  checked?: string;
  hasChecker: boolean;
  /** Its checkers that were told to exit. */
  gradings: number;
  /** The file as a checker last passed it. */
  graded?: string;
  /** The host that its task names. */
  asksFor?: HostName | "any";
  /** Where it must run now. Once it has run, `any` becomes that host. */
  host: HostName | "any";
  /** It is moved to the other host whenever it asks. */
  roams?: boolean;
  /** Shared by the lanes of one drain, while that lasts. */
  drain?: { parallel: number };
  /** How often it was parked for writing in another lane's folder. */
  collisions: number;
  messages: Sent[];
  /** How many of them its latest run was given. */
  heard: number;
  /** When its last interrupting message was acknowledged; Infinity until it is. */
  interruptedUntil: number;
  decisions: string[];
  /** Why no agent may start just now. */
  barred: string | null;
  /** Whether a cancel, a revision or an interruption was ever sent. */
  wasStopped: boolean;
  /** A stop was sent while its host may have been silent. The hub then gives up the step, and the host ends it later. */
  mayBeGivenUp?: boolean;
  declaredAt: number;
  /** The lane as it read when it had last completed or been cancelled. */
  verdict?: Lane;
  ending?: { status: string; snapshot: string | null; deleted: boolean };
}

export const fileOf = ({ area, id }: LaneFacts): string => `${area}/${id}.txt`;

export const ancestorsOf = (lane: LaneFacts): LaneFacts[] => [
  ...new Set(lane.dependencies.flatMap((dependency) => [...ancestorsOf(dependency), dependency])),
];

export interface Blow {
  action: "kill" | "freeze";
  target: string;
  moment: string;
  startedAt: number;
  /** Of the kill, or of the thaw. */
  at: number;
  acceptedAt?: number;
  progressAt?: number;
}

export class Ledger {
  readonly lanes = new Map<string, LaneFacts>();
  readonly blows: Blow[] = [];
  readonly violations: { rule: Rule; text: string }[] = [];
  readonly counts: Record<string, number> = {};
  /** For each run that a blow fell in: how long after both were over its result was recorded. */
  readonly countingDelays: number[] = [];
  /** `agent` and `agent on <host>` when one starts, `holding <lane>` when one holds, and `finished` when a lane is torn down. */
  readonly events = new EventEmitter().setMaxListeners(0);
  /** The freeze that is under way. It joins the rest at its thaw. */
  frozen: Blow[] = [];
  finished = 0;
  readonly mostAtOnce: Partial<Record<HostName, number>> = {};
  /** The machine's load average, now and then. */
  readonly loads: number[] = [];

  constructor(private readonly journal: string) {}

  note(text: string): void {
    appendFileSync(this.journal, `${new Date().toISOString()} ${text}\n`);
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  violate(rule: Rule, text: string): void {
    this.violations.push({ rule, text });
    this.note(`VIOLATION ${rule}: ${text}`);
    console.error(`Violation (${rule}): ${text}`);
  }

  /** Whether the jobs of a lane on this host may have been killed since then. */
  lostJobsSince(time: number, { host, roams }: LaneFacts): boolean {
    const targets = [(roams || host !== SECOND_HOST) && "machine", (roams || host !== LOCAL_HOST) && "host"];
    return this.wasKilledSince(time, ...targets.filter((target) => target !== false));
  }

  /** Whether, at some time since then, the hub may not have heard from the second host for SILENT_AFTER_MS. */
  mayHaveMissedHostSince(time: number): boolean {
    return [...this.blows, ...this.frozen].some(({ action, target, startedAt, progressAt = Infinity }) => {
      const cutsOff =
        ["worker", "host"].includes(target) || (action === "freeze" && ["hub", "all", "machine"].includes(target));
      return (
        cutsOff && progressAt >= time && Math.min(progressAt, Date.now()) - startedAt >= SILENT_AFTER_MS - CHECK_IN_MS
      );
    });
  }

  /** For what a step that was given up may do, and no other. */
  violateUnlessGivenUp(lane: LaneFacts, rule: Rule, text: string): void {
    if (lane.mayBeGivenUp) {
      this.count("signs of a step that was given up on a silent host");
      this.note(`GIVEN UP: ${text}`);
    } else this.violate(rule, text);
  }

  lostDatabaseSince(time: number, { hasDatabase }: Project): boolean {
    return hasDatabase && this.wasKilledSince(time, "postgres", "all", "machine");
  }

  private wasKilledSince(time: number, ...targets: string[]): boolean {
    return this.blows.some(({ action, target, at }) => action === "kill" && at >= time && targets.includes(target));
  }
}
