/** What a lane does differently because its worktree may be on another machine. */
import { CancellationScope, condition } from "@temporalio/workflow";
import { conflict, type Refusal } from "../domain/errors.ts";
import type { LaneCommand, LaneEvent } from "../domain/lane-events.ts";
import { checkoutOf, type LaneState } from "../domain/lane-state.ts";
import { hostOf, isRemote, LOCAL_HOST } from "../domain/placement.ts";
import type { LaneRecord } from "./lane-record.ts";
import { type Grant, stopStep, takeStep } from "./lane-steps.ts";
import { causeOf, host } from "./proxies.ts";
import { answered, type Leaving, liaison } from "./remote.ts";

const MOST_STOPS = 20;

export interface BegunStep {
  ending: Promise<LaneEvent>;
  /** Its result has come, and `ending` is about to give it. */
  isAnswered(): boolean;
  /** Once this resolves, `ending` waits for no other machine. */
  stop(state: LaneState): Promise<void>;
}

/** A step on a host that does not answer is given up when it must stop. The host stops it when it is back. */
export function beginStep(state: LaneState, grant: Grant, turn: string): BegunStep {
  if (!isRemote(checkoutOf(state).workspace)) {
    return { ending: takeStep(state, grant, turn), isAnswered: () => false, stop: (now) => stopStep(now, turn) };
  }
  const scope = new CancellationScope();
  let hasEnded = false;
  return {
    ending: scope
      .run(() => takeStep(state, grant, turn))
      .finally(() => {
        hasEnded = true;
      }),
    isAnswered: () => answered.has(scope),
    async stop(now) {
      for (let stops = 0; stops < MOST_STOPS; stops++) {
        await stopStep(now, turn);
        if (!(await liaison.isHeard(hostOf(now)))) break;
        if (await condition(() => hasEnded, "3 seconds", { summary: "For the step to end" })) return;
      }
      scope.cancel();
    },
  };
}

/** Where a command sends the lane, if anywhere. A plan's revision moves it only by naming another host. */
function destinationOf(state: LaneState, command: LaneCommand): { host: string; agent: string } | null {
  if (command.type === "move") return command;
  if (command.type !== "rebind") return null;
  const { host = LOCAL_HOST } = command.task;
  return host === (state.spec.host ?? LOCAL_HOST) ? null : { host, agent: command.agent };
}

/** Gives up the lane's worktree, keeping all that can be had of it, and leaves the gate to find its new place. */
export async function moveIfAsked(record: LaneRecord, command: LaneCommand): Promise<Refusal | null> {
  const destination = destinationOf(record.state, command);
  if (!destination || destination.host === hostOf(record.state)) return null;
  const { state } = record;
  const order: Leaving = {
    moves: true,
    checkout: checkoutOf(state),
    base_ref: state.origin.base_ref,
    discard: true,
    dry_run: false,
  };
  try {
    const left = await host("Leave this host").tearDown(order);
    if (left.refusal) return left.refusal;
    record.apply({ type: "moved", host: destination.host, agent: destination.agent, snapshot: left.snapshot });
  } catch (error) {
    return conflict(
      `It could not leave its host: ${causeOf(error)}.`,
      "Mend that, or stop its worker to go on from the last snapshot, then move it again.",
    );
  }
  await record.save();
  return null;
}
