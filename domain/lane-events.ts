import type { Admission } from "./admission.ts";
import type { AgentRun } from "./agent-run.ts";
import type { Refusal } from "./errors.ts";
import type { ChecksReport, SetupReport } from "./evidence.ts";
import type { Grade } from "./grading.ts";
import type { Decision, LaneTask } from "./lane.ts";
import type { NewMessage } from "./messages.ts";
import type { Report } from "./peers.ts";
import type { Departure } from "./placement.ts";
import type { Capture, Commit, MergeConflict } from "./workspace.ts";

export type Answer = Pick<
  Decision,
  "approval_id" | "decision" | "resolved_by" | "verified_by" | "channel" | "request_id"
> & {
  /** A later commit of the user's to read the manifest at, since they may have mended it. */
  manifest_at?: string;
};

/** What a person, or a plan for them, can ask of a lane. */
export type LaneCommand =
  | { type: "cancel"; dropped_by?: string }
  | { type: "retry" }
  | { type: "rebind"; plan_revision_id: string; task: LaneTask; agent: string; revive: boolean | "if_ended" }
  | { type: "pause" }
  | { type: "move"; host: string; agent: string }
  | { type: "send"; message: NewMessage }
  /** With `if_landed`, a lane that has gone on meanwhile, or is to be kept, stays as it is. */
  | { type: "archive"; if_landed?: boolean }
  | { type: "report"; report: Omit<Report, "sent_at"> }
  | { type: "keep"; keep: boolean }
  | { type: "landed"; commit: string; snapshot: Commit }
  | { type: "teardown"; discard: boolean; dry_run: boolean };

export type Preparation =
  | { conflict: MergeConflict }
  | { conflict: null; start: Commit; snapshot: Commit | null; built_on: string[]; setup: SetupReport };

export interface Turn {
  run: AgentRun;
  capture: Capture;
  has_checks: boolean;
}

/** For a lane that sets no brakes of its own. They come from the activity, so a new default cannot change a replay. */
export interface FixDefaults {
  fix_rounds: number;
  fix_timeout_ms?: number;
}

/** Null when the worktree no longer held the snapshot, so that checking it would have proved nothing. */
export type Verification = ({ report: ChecksReport } & FixDefaults) | null;

/** Null likewise. It has a grade if its run ended by itself. */
export type Grading = ({ run: AgentRun; grade: Grade | null } & FixDefaults) | null;

export interface Removal {
  snapshot: Commit | null;
  /** It held work that was not landed. */
  discarded: boolean;
  /** The commit in which its work was found. */
  landed_in?: string;
}

/** What a lane's state asks for and cannot have, since another lane took it first. */
export type Loss =
  { type: "id_lost"; refusal: Refusal } | { type: "claim_lost"; refusal: Refusal } | { type: "slot_lost" };

export type LaneSignal =
  | ({ type: "answer" } & Answer)
  | { type: "planRevised"; plan_id: string; revision: number }
  | { type: "dependencyMoved"; lane_id: string; snapshot: string | null }
  | { type: "sync" };

export type LaneEvent =
  | Exclude<LaneCommand, { type: "teardown" | "send" | "move" }>
  | ({ type: "moved" } & Departure)
  | { type: "send"; message: NewMessage; stopped: boolean }
  | { type: "offered"; message_id: string }
  | Exclude<Loss, { type: "id_lost" }>
  | LaneSignal
  | { type: "opened" }
  | { type: "gate"; admission: Admission }
  | { type: "prepared"; preparation: Preparation }
  | { type: "ran"; turn: Turn }
  | { type: "verified"; verification: Verification }
  | { type: "claimed" }
  | { type: "graded"; grading: Grading }
  | { type: "fault"; cause: string }
  | { type: "mended"; reopened: boolean }
  | ({ type: "torn_down" } & Removal);

/** What a transition needs that is not in the event. */
export interface Moment {
  now: number;
  /** Never repeats, across a reset either. */
  nonce(): string;
}
