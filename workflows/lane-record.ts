import { ApplicationFailure, setCurrentDetails, upsertSearchAttributes } from "@temporalio/workflow";
import type { Claimed } from "../activities/types.ts";
import type { Refusal } from "../domain/errors.ts";
import type { LaneEvent, Loss } from "../domain/lane-events.ts";
import { isClaiming, type LaneState } from "../domain/lane-state.ts";
import { transition } from "../domain/lane-transition.ts";
import { firstLine } from "../domain/text.ts";
import { asPlainText, SEARCH_ATTRIBUTES } from "./messages.ts";
import { books, nonce } from "./proxies.ts";
import { pauseForRebuild } from "./rebuilding.ts";

/** The summary is what the web UI's timeline shows. */
async function write(state: LaneState, asksForPaths: boolean): Promise<Loss | null> {
  const summary = firstLine(`${state.status}: ${state.reason}`, 90);
  for (;;) {
    const outcome = await books.saveLane.executeWithOptions({ summary }, [state, asksForPaths]);
    if (outcome !== "not_yet") return outcome;
    await pauseForRebuild();
  }
}

/** A lane's state and its copy in Postgres. Events apply at once; the copy is written before the workflow next waits. */
export class LaneRecord {
  private saved: LaneState | null = null;

  constructor(public state: LaneState) {}

  private after(event: LaneEvent): LaneState {
    return transition(this.state, event, { now: Date.now(), nonce });
  }

  get hasUnsavedRun(): boolean {
    return this.saved?.last_run_id !== this.state.last_run_id;
  }

  apply(event: LaneEvent): void {
    this.state = this.after(event);
  }

  async save(): Promise<void> {
    while (this.saved !== this.state) {
      const loss = await write(this.state, isClaiming(this.state));
      // An old run was revived after its lane was torn down or deleted.
      if (loss?.type === "id_lost") throw ApplicationFailure.nonRetryable(loss.refusal.error);
      if (loss) this.apply(loss);
      else this.publish();
    }
  }

  /** Claims a new lane's id and paths. */
  async begin(claim: (state: LaneState) => Promise<Claimed>): Promise<{ refusal: Refusal | null; existed: boolean }> {
    this.apply({ type: "sync" });
    const { loss, existed } = await claim(this.state);
    if (loss?.type === "id_lost" || (loss?.type === "claim_lost" && !existed))
      return { refusal: loss.refusal, existed };
    // Temporal's listing hears of it with its next state, which is most often in this same task.
    if (loss) this.apply(loss);
    else this.saved = this.state;
    return { refusal: null, existed };
  }

  /** Applies an event that needs a claim only if the claim is granted. */
  async claim(event: LaneEvent): Promise<Refusal | null> {
    const next = this.after(event);
    const loss = await write(next, true);
    if (loss && loss.type !== "slot_lost") return loss.refusal;
    this.state = next;
    if (!loss) this.publish();
    return null;
  }

  private publish(): void {
    const { status, version, reason } = this.state;
    this.saved = this.state;
    setCurrentDetails(`**${status}**: ${asPlainText(reason)}`);
    upsertSearchAttributes([
      { key: SEARCH_ATTRIBUTES.status, value: status },
      { key: SEARCH_ATTRIBUTES.version, value: version },
    ]);
  }
}
