import {
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  defineUpdate,
  setHandler,
  upsertSearchAttributes,
} from "@temporalio/workflow";
import { initialState, isAtGate, nextVersion, upgraded } from "../domain/lane-state.ts";
import type { DeletionInput, Holding, LaneInput, OpenReply } from "../domain/requests.ts";
import { LaneDriver, type LaneMessage } from "./lane-driver.ts";
import { Mailbox } from "./mailbox.ts";
import {
  HOLDING_QUERY,
  LANE_SIGNALS,
  LANE_UPDATES,
  NUDGE_SIGNAL,
  OPENED_UPDATE,
  SEARCH_ATTRIBUTES,
} from "./messages.ts";
import { books, host } from "./proxies.ts";
import { isTimeToRenew } from "./renewal.ts";

/** A lane, from its claim to its teardown. An input that the hub did not sign arrives as undefined. */
export async function lane(input: LaneInput | undefined): Promise<Holding> {
  if (input?.kind !== "lane" && input?.kind !== "continued_lane") return { kind: "refused" };
  const isNew = input.kind === "lane";
  const mailbox = new Mailbox<LaneMessage>(isNew ? [] : input.seen);
  const driver = new LaneDriver(isNew ? initialState(input.opening) : upgraded(input.state), mailbox);
  const { key, fingerprint } = driver.state;
  let opened: OpenReply | null = isNew ? null : { refusal: null, key, fingerprint };
  let wasCancelled = false;

  mailbox.acceptUpdates(LANE_UPDATES);
  mailbox.acceptSignals(LANE_SIGNALS);
  setHandler(defineSignal(NUDGE_SIGNAL), () => driver.nudge());
  setHandler(defineQuery<Holding>(HOLDING_QUERY), () => ({ kind: "lane", state: driver.state }));
  setHandler(defineUpdate<OpenReply | null>(OPENED_UPDATE), async () => {
    await CancellationScope.nonCancellable(() => condition(() => opened !== null));
    return opened;
  });
  // Cancelling the workflow in Temporal cancels the lane, which stays open to be retried or torn down.
  CancellationScope.current().cancelRequested.catch(() => {
    wasCancelled = true;
    mailbox.post({ type: "cancel" });
  });

  return CancellationScope.nonCancellable(async (): Promise<Holding> => {
    if (isNew) {
      const refusal = await driver.open(input);
      opened = refusal ? { refusal } : { refusal: null, key, fingerprint };
      if (refusal) {
        await mailbox.drain(async () => ({ refusal }));
        return { kind: "refused" };
      }
    }

    while (!driver.state.torn_down) {
      const { status } = driver.state;
      if (driver.entry) await driver.waitAtGate();
      else if (mailbox.next) await mailbox.answerNext(driver.answer);
      else if (status !== "running" && (wasCancelled || isTimeToRenew())) {
        const seen = await mailbox.drain(driver.answer);
        if (!driver.state.torn_down)
          await continueAsNew<typeof lane>({ kind: "continued_lane", state: driver.state, seen });
      } else if (isAtGate(driver.state)) await driver.waitAtGate();
      else if (status === "running" || status === "pending") await driver.work();
      else await driver.rest();
    }
    await mailbox.drain(driver.answer);
    return { kind: "lane", state: driver.state };
  });
}

/** Takes the workflow id of a lane that is torn down, so that Temporal too says that it was deleted. */
export async function deletion(input: DeletionInput | undefined): Promise<Holding> {
  if (input?.kind !== "deletion") return { kind: "refused" };
  const { key, lane_id } = input;
  await host("Delete the logs").deleteLogs(key);
  await books.deleteLane(key, lane_id);
  upsertSearchAttributes([
    { key: SEARCH_ATTRIBUTES.status, value: "deleted" },
    { key: SEARCH_ATTRIBUTES.version, value: nextVersion(0, Date.now()) },
  ]);
  return { kind: "deleted", key, lane_id };
}
