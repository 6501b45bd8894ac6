import type { AppCallName, AppCalls } from "../../domain/app/calls.ts";
import { conflict, Refused } from "../../domain/errors.ts";
import { checkoutOf, type LaneState } from "../../domain/lane-state.ts";
import type { ApiDependencies, Call, Handlers } from "../dependencies.ts";
import { requireLane } from "./common.ts";

type Names = `app_${"look" | "run" | "screenshot" | "recording" | "recording_clear" | "evidence" | "image"}`;

function assertServable({ spec: { lane_id }, torn_down, archived, port, status, step }: LaneState): void {
  const refuse = (why: string, hint: string): never => {
    throw new Refused(conflict(`Lane ${lane_id} ${why}, so it has no app to show.`, hint));
  };
  if (torn_down) refuse("has been torn down", "Use a lane that still has its worktree.");
  if (archived) refuse("is archived", `Send it a message to bring it back: \`laneward lane send ${lane_id} <text>\`.`);
  if (port === null || (status === "pending" && step === "prepare")) {
    refuse("is not set up yet", `Try again once it runs; \`laneward lane gate ${lane_id}\` says what it waits for.`);
  }
}

export function askApp<Name extends AppCallName>(
  { machine }: ApiDependencies,
  state: LaneState,
  name: Name,
  input: AppCalls[Name]["input"],
  { signal }: Call,
): Promise<AppCalls[Name]["output"]> {
  return machine.app({ name, input, checkout: checkoutOf(state), manifest_at: state.origin.manifest_at }, signal);
}

export function appHandlers(api: ApiDependencies): Handlers<Names> {
  async function ask<Name extends AppCallName>(
    name: Name,
    laneId: string,
    input: AppCalls[Name]["input"],
    call: Call,
  ): Promise<AppCalls[Name]["output"]> {
    const { state } = await requireLane(api, laneId);
    const leavesEvidence = name === "run" || name === "screenshot";
    if (leavesEvidence || name === "look") assertServable(state);
    const output = await askApp(api, state, name, input, call);
    if (leavesEvidence) api.feed.publish({ type: "app_evidence", lane_id: laneId });
    return output;
  }

  return {
    app_look: ({ lane_id, ...input }, call) => ask("look", lane_id, input, call),
    app_run: ({ lane_id, ...input }, call) => ask("run", lane_id, input, call),
    app_screenshot: ({ lane_id, ...input }, call) => ask("screenshot", lane_id, input, call),
    app_recording: ({ lane_id }, call) => ask("recording", lane_id, {}, call),
    app_recording_clear: ({ lane_id }, call) => ask("recording", lane_id, { clear: true }, call),
    app_evidence: ({ lane_id }, call) => ask("evidence", lane_id, {}, call),
    app_image: ({ lane_id, image_id }, call) => ask("image", lane_id, { image_id }, call),
  };
}
