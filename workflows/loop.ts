import {
  CancellationScope,
  continueAsNew,
  defineQuery,
  defineSignal,
  getExternalWorkflowHandle,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import { type LoopInput, type LoopRequest, stopped } from "../domain/loop-state.ts";
import type { Holding } from "../domain/requests.ts";
import { ACCEPTED, type Reply } from "../domain/requests.ts";
import { answerOnceSaved } from "./board-record.ts";
import { LoopDriver } from "./loop-driver.ts";
import { Mailbox } from "./mailbox.ts";
import { HOLDING_QUERY, LOOP_UPDATES, TICK_SIGNAL } from "./messages.ts";
import { isTimeToRenew } from "./renewal.ts";

/** A drain: one round, or one for each tick of its schedule, until it runs out of cards or a brake stops it. */
export async function loop(input: LoopInput | undefined): Promise<Holding> {
  if (input?.kind !== "loop") return { kind: "refused" };
  const mailbox = new Mailbox<LoopRequest>(input.seen);
  const driver = new LoopDriver(input.state, () => mailbox.next !== undefined);
  mailbox.acceptUpdates(LOOP_UPDATES);
  answerOnceSaved(() => driver.saved);
  setHandler(defineQuery<Holding>(HOLDING_QUERY), () => ({ kind: "loop", state: driver.state }));
  setHandler(defineSignal(TICK_SIGNAL), () => driver.tick());
  CancellationScope.current().cancelRequested.catch(() => {
    mailbox.post({ type: "stop", ending: stopped("Its workflow was cancelled in Temporal") });
  });

  async function stop({ ending }: LoopRequest): Promise<Reply> {
    await driver.end(ending);
    return ACCEPTED;
  }

  return CancellationScope.nonCancellable(async (): Promise<Holding> => {
    await driver.schedule();
    while (!driver.state.finished_at) {
      if (driver.state.ending) await driver.end(driver.state.ending);
      else if (mailbox.next) await mailbox.answerNext(stop);
      else if (isTimeToRenew() && driver.canBeHandedOver) {
        const seen = await mailbox.drain(stop);
        if (!driver.state.finished_at) await continueAsNew<typeof loop>({ kind: "loop", state: driver.state, seen });
      } else if (driver.state.round) await driver.drain();
      else await driver.rest();
    }
    await mailbox.drain(stop);
    return { kind: "loop", state: driver.state };
  });
}

/**
 * What a loop's schedule starts. It can have no input, since a payload is signed for one workflow id and a schedule
 * makes up a new id each time. The schedule has the id of its loop's workflow.
 */
export async function tick(): Promise<void> {
  const [loopWorkflowId] = workflowInfo().searchAttributes.TemporalScheduledById ?? [];
  if (typeof loopWorkflowId !== "string") return;
  // The loop may just have ended.
  await getExternalWorkflowHandle(loopWorkflowId)
    .signal(TICK_SIGNAL)
    .catch(() => {});
}
