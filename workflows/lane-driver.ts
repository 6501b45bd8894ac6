import { condition } from "@temporalio/workflow";
import type { Claimed, Entry } from "../activities/types.ts";
import { conflict, type Refusal } from "../domain/errors.ts";
import type { LaneCommand, LaneEvent, LaneSignal, Removal } from "../domain/lane-events.ts";
import { findMessage } from "../domain/lane-inbox.ts";
import { applicantOf, checkerOf, checkoutOf, type LaneState, landingOf, workOf } from "../domain/lane-state.ts";
import { interrupts, MOST_MENDS, refusalOf, wouldArchive } from "../domain/lane-transition.ts";
import type { NewMessage } from "../domain/messages.ts";
import { ACCEPTED, type Receipt, type Reply } from "../domain/requests.ts";
import { beginStep, moveIfAsked } from "./lane-host.ts";
import { LaneRecord } from "./lane-record.ts";
import { type Grant, offerMessages, stepOf, takeStep } from "./lane-steps.ts";
import type { Mailbox } from "./mailbox.ts";
import { LANE_SIGNALS } from "./messages.ts";
import { books, causeOf, host, nonce, shortcuts } from "./proxies.ts";
import { isTimeToRenew } from "./renewal.ts";

export type LaneMessage = LaneCommand | LaneSignal;

const PROBE_FOR_MS = 3 * 24 * 3_600_000;
const LONGEST_PROBE_GAP_MS = 5 * 60_000;

/** The moves that a lane's workflow is made of. */
export class LaneDriver {
  readonly record: LaneRecord;
  private grant: Grant | null = null;
  /** A set-up that was not done at once, and goes on under this name. */
  private begunTurn: string | null = null;
  /** The turn in which its agent is at work, and can be offered messages. */
  private agentsTurn: string | null = null;
  /** The message for which the last step was stopped. */
  private stoppedFor: LaneMessage | undefined;
  /** What its arrival has done at the gate already. The gate is its next move, before any message. */
  entry: Entry | null = null;
  private nudged = false;
  /** After a reset, an agent that this history knows nothing of may be at work. */
  private mayHaveStrays = false;

  constructor(
    state: LaneState,
    private readonly mailbox: Mailbox<LaneMessage>,
  ) {
    this.record = new LaneRecord(state);
  }

  get state(): LaneState {
    return this.record.state;
  }

  nudge(): void {
    this.nudged = true;
  }

  private hasNews(): boolean {
    return this.mailbox.next !== undefined || isTimeToRenew();
  }

  private async stopStrays(): Promise<void> {
    if (!this.mayHaveStrays) return;
    this.mayHaveStrays = false;
    await host("Stop what a reset left running").stopStrays(checkoutOf(this.state)).catch(causeOf);
  }

  /** Claims the lane's paths and makes its worktree. A refusal leaves nothing behind. */
  async open({ parks, at_once }: { parks: boolean; at_once?: boolean }): Promise<Refusal | null> {
    const arrive = async (state: LaneState): Promise<Claimed> => {
      const arrival = await books.arrive(state, nonce());
      this.entry = arrival.entry;
      return arrival;
    };
    const isDirect = at_once && !this.state.placement && !this.mailbox.next;
    const { refusal, existed } = await this.record.begin(isDirect ? arrive : books.claimLane);
    if (refusal || this.state.status !== "pending") return refusal;
    const event: LaneEvent = this.entry ? { type: "opened" } : await takeStep(this.state, NO_GRANT, nonce());
    if (event.type !== "fault" || parks || existed) {
      this.record.apply(event);
      return null;
    }
    await host("Undo the worktree").removeWorktree(checkoutOf(this.state)).catch(causeOf);
    await books.deleteLane(this.state.key, this.state.spec.lane_id);
    return { code: "conflict", error: `${event.cause}.`, hint: "Mend that, then create the lane again." };
  }

  async waitAtGate(): Promise<void> {
    // The gate reads rows, so what the last run cost, and any usage limit that it met, must be there first.
    if (this.record.hasUnsavedRun) await this.record.save();
    const { entry } = this;
    this.entry = null;
    if (!entry) this.nudged = false;
    const admission = entry?.admission ?? (await books.admitLane(applicantOf(this.state), this.state.key));
    this.grant = admission;
    this.record.apply({ type: "gate", admission });
    if (this.state.status === "running" && this.state.step === "prepare") await this.prepareAtOnce(admission, entry);
    await this.record.save();
    // Straight on, since a message that came meanwhile must find a step that it can stop.
    if (this.begunTurn && this.state.status === "running") return this.work();
    this.begunTurn = null;
    if (this.state.status !== "pending" || admission.reasons.every(({ cause }) => cause === "plan_budget")) return;
    await this.stopStrays();
    const mayHaveOpened = (): boolean => this.nudged || this.hasNews();
    if (admission.retry_at === null) await condition(mayHaveOpened);
    else await condition(mayHaveOpened, Math.max(1, admission.retry_at - Date.now()), { summary: "Usage limit" });
  }

  private async prepareAtOnce({ dependencies }: Grant, entry: Entry | null): Promise<void> {
    const turn = entry?.turn ?? nonce();
    const preparation = entry
      ? entry.preparation
      : await shortcuts.prepareAtOnce(stepOf(this.state, turn), dependencies);
    this.begunTurn = preparation ? null : turn;
    if (preparation) this.record.apply({ type: "prepared", preparation });
  }

  /** Does the next step, answering messages meanwhile. One that must stop the step waits until that is recorded. */
  async work(): Promise<void> {
    const before = this.state.status;
    const turn = this.begunTurn ?? nonce();
    this.begunTurn = null;
    await this.record.save();
    if (this.state.status !== before) return;
    // A run that starts from a recorded state has been granted nothing yet.
    if (before === "running" && !this.grant) return this.record.apply({ type: "pause" });

    let ended = false;
    this.agentsTurn = this.state.step === "run" ? turn : null;
    const step = beginStep(this.state, this.grant ?? NO_GRANT, turn);
    const ending = step.ending.finally(() => {
      ended = true;
    });
    let stopped = false;
    while (!ended && !stopped) {
      await condition(() => ended || this.mailbox.next !== undefined);
      // A step's result and a message can come in one task. The result is the older, but takes more turns to arrive.
      let looks = 0;
      await condition(() => looks++ > 0 && (ended || !step.isAnswered()));
      const message = this.mailbox.next;
      if (ended || !message) break;
      if (before === "running" && !interrupts(this.state, message)) await this.mailbox.answerNext(this.answer);
      else {
        stopped = true;
        this.stoppedFor = before === "running" ? message : undefined;
      }
      stopped ||= this.state.status !== before;
    }
    this.agentsTurn = null;
    if (stopped) await step.stop(this.state);
    const event = await ending;
    if (!stopped || isWorthKeeping(event)) this.record.apply(event);
    if (!this.state.spec.open_claim || this.state.status !== "running") return;
    // An open claim is part of the result: a lost task may have shown its outcome, and a message may rest on that.
    await (this.state.step === "claim" ? this.work() : this.record.save());
  }

  /** Waits for a person. A lane that a fault stopped also looks, ever less often, whether that is mended. */
  async rest(): Promise<void> {
    await this.record.save();
    const { question, setbacks, spec, status } = this.state;
    if (status === "pending") return;
    await this.stopStrays();
    const age = question ? Date.now() - Date.parse(question.asked_at) : 0;
    if (question?.kind !== "fault" || setbacks > MOST_MENDS || age > PROBE_FOR_MS) {
      return condition(() => this.hasNews());
    }
    const gap = Math.min(Math.max(age / 4, 1000 * 3 ** (setbacks - 1)), LONGEST_PROBE_GAP_MS);
    if (await condition(() => this.hasNews(), Math.round(gap), { summary: "Until the next look" })) return;
    const { agent, model, lane_type } = spec;
    const checker = this.state.step === "grade" && checkerOf(spec);
    const needed = checker ? ({ ...checker, lane_type: "read_review" } as const) : { agent, model, lane_type };
    const probe = host("Look whether the fault is mended").probeHost(checkoutOf(this.state), needed);
    const mended = await probe.catch((error) => void causeOf(error));
    if (mended) this.record.apply({ type: "mended", ...mended });
  }

  readonly answer = async (message: LaneMessage): Promise<Reply> => {
    if (isSignal(message)) {
      this.record.apply(message);
      this.mayHaveStrays ||= message.type === "sync";
      if (this.state.status === "running" || message.type === "sync") await this.record.save();
      return ACCEPTED;
    }
    const refusal = refusalOf(this.state, message);
    if (refusal) return { refusal };
    if (message.type === "teardown") return this.tearDown(message);
    if (message.type === "send") return this.takeMessage(message.message, this.stoppedFor === message);
    if (message.type === "move" || message.type === "rebind") {
      const unmoved = await moveIfAsked(this.record, message);
      if (unmoved || message.type === "move") return { refusal: unmoved };
    }
    if (message.type === "cancel") await this.stopStrays();
    if (message.type === "archive") {
      if (!wouldArchive(this.state, message)) return ACCEPTED;
      const resting = this.state.torn_down || host("Free its ports and processes").restWorktree(checkoutOf(this.state));
      const cause = await Promise.resolve(resting).then(() => null, causeOf);
      if (cause)
        return { refusal: conflict(`It could not be archived: ${cause}.`, "Mend that, then archive it again.") };
    }
    return { refusal: await this.record.claim(message) };
  };

  /** The message is on record before the agent can see it. */
  private async takeMessage(message: NewMessage, stopped: boolean): Promise<Reply<Receipt>> {
    const { message_id } = message;
    const isNew = !findMessage(this.state, message_id);
    const refusal = await this.record.claim({ type: "send", message, stopped });
    if (refusal) return { refusal };
    if (isNew && this.agentsTurn && (await offerMessages(this.state, this.agentsTurn))) {
      this.record.apply({ type: "offered", message_id });
      await this.record.save();
    }
    return { refusal: null, delivery: findMessage(this.state, message_id)?.delivery ?? "next_turn" };
  }

  private async tearDown({ discard, dry_run }: Extract<LaneCommand, { type: "teardown" }>): Promise<Reply> {
    await this.record.save();
    if (this.state.torn_down) return ACCEPTED;
    const order = {
      checkout: checkoutOf(this.state),
      base_ref: this.state.origin.base_ref,
      earlier: workOf(this.state).earlier,
      landed_as: landingOf(this.state)?.commit,
      discard,
      dry_run,
    };
    let outcome: Reply<Removal>;
    try {
      outcome = await host("Tear down").tearDown(order);
    } catch (error) {
      const hint = "Mend that, then tear it down again.";
      return { refusal: { code: "conflict", error: `The teardown did not finish: ${causeOf(error)}.`, hint } };
    }
    if (outcome.refusal || dry_run) return { refusal: outcome.refusal };
    this.record.apply({ ...outcome, type: "torn_down" });
    await this.record.save();
    return ACCEPTED;
  }
}

const isSignal = (message: LaneMessage): message is LaneSignal => LANE_SIGNALS.some((type) => type === message.type);

const NO_GRANT: Grant = { dependencies: [], plan_left_usd: null };

/** A set-up or check that we cut short has not failed. It is simply done again. */
function isWorthKeeping(event: LaneEvent): boolean {
  if (event.type === "prepared")
    return event.preparation.conflict === null && event.preparation.setup.status === "passed";
  return event.type === "ran" || event.type === "graded" || event.type === "opened";
}
