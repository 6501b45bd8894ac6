import type { VNode } from "preact";
import type { ChecksReport, Evidence, RunOutcome } from "../../domain/evidence.ts";
import type { HostStatus } from "../../domain/host.ts";
import type { Lane } from "../../domain/lane.ts";
import type { Diagnosis } from "../../domain/overview.ts";
import type { Candidate, Finding, Layer } from "../../domain/plan.ts";
import type { LaneStatus } from "../../domain/vocabulary.ts";
import { label } from "../format.ts";
import { Icon } from "./icon.tsx";

export type State =
  | LaneStatus
  | RunOutcome
  | Layer["status"]
  | Candidate["status"]
  | ChecksReport["overall"]
  | Finding["state"]
  | HostStatus
  | Diagnosis["status"]
  | Extract<Evidence, { kind: "checker" }>["verdict"]
  | "warned"
  | "landed"
  | "archived"
  | "blocked"
  | "stranded"
  | "approved"
  | "superseded"
  | "stale";

/** Each tone has a colour and a shape, so that neither has to be told apart alone. */
export type Tone = "idle" | "busy" | "asking" | "held" | "good" | "bad" | "off";

export const TONES: Record<State, Tone> = {
  pending: "idle",
  no_findings: "idle",
  not_joined: "idle",
  running: "busy",
  building: "busy",
  waiting_approval: "asking",
  asked: "asking",
  open: "asking",
  warning: "asking",
  warned: "asking",
  blocked: "held",
  stale: "held",
  deferred: "held",
  usage_limit: "held",
  over_budget: "held",
  completed: "good",
  done: "good",
  passed: "good",
  succeeded: "good",
  approved: "good",
  accepted: "good",
  healthy: "good",
  ok: "good",
  pass: "good",
  landed: "good",
  silent: "bad",
  fault: "bad",
  reject: "bad",
  unreadable: "bad",
  failed: "bad",
  stranded: "bad",
  unrunnable: "bad",
  account_error: "bad",
  revoked: "off",
  archived: "off",
  cancelled: "off",
  stopped: "off",
  interrupted: "off",
  skipped: "off",
  rejected: "off",
  superseded: "off",
  not_configured: "off",
};

export const stateLabel = (state: State): string => (state === "waiting_approval" ? "Asking" : label(state));

export function laneState(lane: Pick<Lane, "status" | "stranded" | "blocked"> & Partial<Lane>): State {
  if (lane.stranded) return "stranded";
  if (lane.status === "completed" && lane.landed) return "landed";
  if (lane.status === "completed" && lane.stale) return "stale";
  return lane.blocked ? "blocked" : lane.status;
}

export function Status({ state, text = stateLabel(state) }: { state: State; text?: string }): VNode {
  return (
    <span class={`status ${TONES[state]}`}>
      <Icon name={TONES[state]} />
      {text}
    </span>
  );
}
