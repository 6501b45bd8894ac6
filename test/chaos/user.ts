/** What a user does with one lane: waits on it, answers it, retries it, stops it and tears it down. */
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Lane, Question } from "../../domain/lane.ts";
import { LOCAL_HOST } from "../../domain/placement.ts";
import { auditLane } from "./audit.ts";
import { type PatientClient, unless } from "./client.ts";
import { type Director, living } from "./director.ts";
import { type LaneFacts, type Ledger, type Project, SECOND_HOST, type Step } from "./ledger.ts";
import { nextMessage } from "./messages.ts";

const PAUSE_MS = 400;
const QUESTIONS: Partial<Record<Step, Question["kind"]>> = { ask: "approval", flawed: "checks", poor: "checker" };

export const taskOf = ({ id, brief, area, dependencies, hasChecker, asksFor }: LaneFacts) => ({
  lane_id: id,
  brief,
  owned_paths: [area],
  depends_on: dependencies.map((dependency) => dependency.id),
  ...(hasChecker && { checker: true }),
  ...(asksFor && { host: asksFor }),
});

export class User {
  constructor(
    readonly client: PatientClient,
    readonly ledger: Ledger,
    private readonly director: Director,
  ) {}

  declare(id: string, project: Project, steps: Step[], more: Partial<LaneFacts> = {}): LaneFacts {
    const blank = { runs: [], text: "", unconfirmed: "", decisions: [], barred: null, wasStopped: false };
    const counts = { gradings: 0, collisions: 0, messages: [], heard: 0, interruptedUntil: 0 };
    const task = { area: id, dependencies: [], brief: `The first task of ${id}.`, hasChecker: false };
    const host = more.asksFor ?? LOCAL_HOST;
    const lane: LaneFacts = { id, project, steps, host, declaredAt: Date.now(), ...blank, ...counts, ...task, ...more };
    this.ledger.lanes.set(id, lane);
    return lane;
  }

  /** Waits its turn while another lane holds the paths. */
  async create(lane: LaneFacts, fix_rounds = 0): Promise<void> {
    const request = { ...taskOf(lane), repo: lane.project.path, fix_rounds };
    for (let tries = 0; !(await this.client.call("lane_create", request).catch(unless("path_conflict"))); tries++) {
      if (lane.area === lane.id) throw new Error(`${lane.id} was refused paths that nobody else claims.`);
      if (tries === 0) this.ledger.count("overlapping claims refused");
      await sleep(3 * PAUSE_MS);
    }
  }

  async untilHolding(lane: LaneFacts): Promise<void> {
    if (!lane.text.endsWith("hold\n")) await once(this.ledger.events, `holding ${lane.id}`);
  }

  private noteSilence(lane: LaneFacts, sentAt: number): void {
    lane.mayBeGivenUp ||= lane.host !== LOCAL_HOST && this.ledger.mayHaveMissedHostSince(sentAt);
  }

  /** For when the hub has acknowledged a cancel or a revision. */
  async confirmStopped(lane: LaneFacts, why: string, sentAt: number): Promise<void> {
    this.noteSilence(lane, sentAt);
    lane.barred = why;
    lane.steps = lane.steps.filter((step) => step !== "hold");
    for (const { role } of await this.director.alive(lane)) {
      this.ledger.violateUnlessGivenUp(lane, "lost", `The ${role} of ${lane.id} runs on although ${why}.`);
    }
  }

  /** False if it had completed first. */
  async cancel(lane: LaneFacts): Promise<boolean> {
    lane.wasStopped = true;
    const mayComplete = !lane.steps.includes("hold");
    const sentAt = Date.now();
    const cancelling = this.client.call("lane_cancel", { lane_id: lane.id });
    const view = await (mayComplete ? cancelling.catch(unless("conflict")) : cancelling);
    if (!view) return false;
    this.ledger.count("cancels");
    if (view.status !== "cancelled") this.ledger.violate("lost", `${lane.id} is ${view.status} after its cancel.`);
    await this.confirmStopped(lane, "it was cancelled", sentAt);
    return true;
  }

  /** Gives the receipt's word on how it is delivered. */
  async send(lane: LaneFacts, interrupt: boolean): Promise<string> {
    const { ledger } = this;
    const text = nextMessage(lane);
    const agents = interrupt ? (await this.director.alive(lane)).filter(({ role }) => role === "agent") : [];
    if (interrupt) {
      Object.assign(lane, { wasStopped: true, interruptedUntil: Infinity });
      lane.steps = lane.steps.filter((step) => step !== "hold");
    }
    const at = Date.now();
    const message_id = `${lane.id}-${lane.messages.push({ text, at })}`;
    const { delivery } = await this.client.call("lane_send", { lane_id: lane.id, message_id, text, interrupt });
    if (interrupt) {
      lane.interruptedUntil = Date.now();
      this.noteSilence(lane, at);
    }
    if ((await living(agents)).length > 0)
      ledger.violateUnlessGivenUp(lane, "lost", `An agent of ${lane.id} runs on after "${text}"`);
    ledger.count(`messages: ${delivery}`);
    return delivery;
  }

  private async move(lane: LaneFacts): Promise<void> {
    lane.host = lane.host === SECOND_HOST ? LOCAL_HOST : SECOND_HOST;
    await this.client.call("lane_move", { lane_id: lane.id, host: lane.host });
    this.ledger.count("moves to another host");
  }

  async retry(lane: LaneFacts): Promise<void> {
    lane.barred = null;
    await this.client.call("lane_retry", { lane_id: lane.id }, "conflict");
    this.ledger.count("retries");
  }

  private async answer(lane: LaneFacts, { approval_id, kind, question }: Question): Promise<void> {
    const { ledger } = this;
    const step = lane.runs.at(-1)?.step;
    const isScripted = (step && kind === QUESTIONS[step]) || (kind === "collision" && lane.collisions > 0);
    const lostServer = ledger.lostDatabaseSince(lane.declaredAt, lane.project);
    if (isScripted) ledger.count("questions answered");
    else if (kind === "setup" && lostServer) ledger.count("set-ups that a killed database server failed");
    else ledger.violate("unaided", `${lane.id} asks (${kind}): ${question}`);
    if (lane.roams) await this.move(lane);
    const decision = `Decision ${lane.decisions.length + 1} for ${lane.id}.`;
    lane.decisions.push(decision);
    await this.client.call("lane_answer", { approval_id, decision }, "already_answered");
  }

  /** Sees a lane through until it has completed or is cancelled, or asks a question of the kind `upTo`. */
  async tend(lane: LaneFacts, upTo?: Question["kind"]): Promise<void> {
    const { ledger } = this;
    const seen = new Set<string>();
    for (;;) {
      const view = await this.client.call("lane_wait", { lane_id: lane.id, timeout_ms: 30_000 });
      const { status, question, reason } = view;
      if (view.stranded) throw new Error(`${lane.id} is stranded: ${reason}`);
      if (status === "cancelled" && !lane.wasStopped) throw new Error(`${lane.id} was cancelled unasked: ${reason}`);
      if (status === "completed" || status === "cancelled") {
        lane.verdict = view;
        return;
      }
      if (upTo && question?.kind === upTo) return;
      if (status === "failed") {
        if (lane.runs.filter(({ step }) => step === "fail").length < 3) throw new Error(`${lane.id} failed: ${reason}`);
        await this.retry(lane);
      } else if (question && question.kind !== "fault") {
        if (seen.has(question.approval_id)) throw new Error(`${question.approval_id} is open after its answer.`);
        await this.answer(lane, question);
      } else {
        // It is blocked by a lane that is being seen to, or has met a fault that it must get over by itself.
        if (question && !seen.has(question.approval_id)) {
          ledger.count("faults that a lane got over by itself");
          ledger.note(`${lane.id}: FAULT ${reason}`);
        }
        await sleep(PAUSE_MS);
      }
      if (question) seen.add(question.approval_id);
    }
  }

  /** For a lane that is torn down. */
  async close(lane: LaneFacts, expected: Lane["status"], deleted = false): Promise<void> {
    const lane_id = lane.id;
    lane.barred = "it was torn down";
    const view = await this.client.call("lane_show", { lane_id });
    const { verdict = view } = lane;
    if (verdict.status !== expected) this.ledger.violate("lost", `${lane_id} is not ${expected}: ${verdict.reason}`);
    // Discarding a lane's work cancels it, and keeps its snapshot.
    if (!view.torn_down || view.status !== "cancelled" || (verdict.snapshot && view.snapshot !== verdict.snapshot)) {
      this.ledger.violate("lost", `${lane_id} was discarded at ${verdict.snapshot}, but is ${JSON.stringify(view)}.`);
    }
    await auditLane(this.ledger, lane, verdict, (await this.client.call("lane_evidence", { lane_id })).evidence);
    if (deleted) await this.client.call("lane_delete", { lane_id }, "not_found");
    lane.ending = { status: view.status, snapshot: view.snapshot, deleted };
    this.ledger.count(`lanes ${verdict.status}`);
    this.ledger.finished++;
    this.ledger.events.emit("finished");
  }

  async tearDown(lane: LaneFacts, expected: Lane["status"] = "completed", deleted = false): Promise<void> {
    await this.client.call("lane_teardown", { lane_id: lane.id, discard: true });
    await this.close(lane, expected, deleted);
  }
}
