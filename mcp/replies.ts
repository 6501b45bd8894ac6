import { DELIVERY_WORDS } from "../domain/deliveries.ts";
import type { Lane } from "../domain/lane.ts";
import type { OutputOf, RequestOf, TextOperationName, ToolName } from "../domain/operations/index.ts";
import { counted } from "../domain/text.ts";
import { BOARD_REPLIES } from "./board.ts";
import { PAYLOAD_LENGTH } from "./fit.ts";

export interface Reply {
  /** What happened, and what to do next. It never quotes an agent. */
  sentence: string;
  payload: unknown;
  /** The command that prints the whole payload, in case it has to be cut. */
  rest?: string;
}

export type JsonToolName = Exclude<ToolName, TextOperationName | "lane_wait" | "lane_messages">;

const DETAILS = new Set<string>([
  "final_message",
  "base",
  "start_commit",
  "snapshot",
  "run_count",
  "budget_usd",
  "port",
  "host",
  "workflow_id",
  "history_url",
  "started_at",
  "finished_at",
  "updated_at",
  "parent",
  "checked",
] satisfies (keyof Lane)[]);

/** Shown only where they are set. */
const MARKS = new Set<string>([
  "stale",
  "landed",
  "archived",
  "keep",
  "open_claim",
  "unread",
  "told",
  "card_id",
  "groups",
] satisfies (keyof Lane)[]);

const isUnset = (value: unknown): boolean => (Array.isArray(value) ? value.length === 0 : !value);

/** A lane in a list leaves out what only matters up close, since every character costs the caller context. */
export function inBrief(lane: object): object {
  return Object.fromEntries(
    Object.entries(lane).filter(([field, value]) => !DETAILS.has(field) && !(MARKS.has(field) && isUnset(value))),
  );
}

export function standing(lane: Lane): string {
  if (lane.stranded) return "is stranded: ask the person whether to call reset_stranded";
  if (lane.blocked) return "is blocked until a person acts: tell them the reason";
  if (lane.stale && lane.status === "completed")
    return "completed, but a lane that it was built on has gone on since: once that one completes, call lane_send to have it catch up";
  if (lane.landed) return "completed, and is landed";
  const landing = lane.plan_id ? "see plan_show" : `the person can run \`laneward land ${lane.lane_id}\``;
  return {
    pending: "is pending, so count it as still running: call lane_wait, or lane_gate to learn what it waits for",
    running: "is still running: call lane_wait",
    waiting_approval: `has a question: put it to the person, then call lane_answer with approval_id ${lane.question?.approval_id}`,
    completed:
      lane.lane_type === "read_review"
        ? "completed: its report is in final_message"
        : `completed: review it with lane_diff and lane_evidence, then ${landing}`,
    failed: "failed: read the reason, then lane_evidence and lane_log",
    cancelled: "is cancelled, and its work is kept",
  }[lane.status];
}

export const laneReply = (lane: Lane): Reply => ({
  sentence: `Lane ${lane.lane_id} ${standing(lane)}${lane.told > 0 ? `; lane_messages has ${counted(lane.told, "message")} from it` : ""}.`,
  payload: lane,
  rest: `lane show ${lane.lane_id}`,
});

function laneList(lanes: Lane[], { limit }: RequestOf<"lane_list">): Reply {
  let length = 0;
  const shown = lanes.filter((lane, index) => {
    length += JSON.stringify(inBrief(lane)).length + 1;
    return index === 0 || length < PAYLOAD_LENGTH;
  });
  const mayGoOn = shown.length < lanes.length || lanes.length === limit;
  const more = mayGoOn ? `; for older ones, call again with after "${shown.at(-1)?.lane_id}"` : "";
  return {
    sentence: `${counted(shown.length, "lane")}, newest first${more}.`,
    payload: shown.map(inBrief),
    rest: "lane list",
  };
}

const REPLIES: { [Name in JsonToolName]: (output: OutputOf<Name>, request: RequestOf<Name>) => Reply } = {
  laneward_status: (hub) => {
    const { waiting_approval, failed, blocked } = hub.pending;
    const lanes = {
      waiting_approval: waiting_approval.map(inBrief),
      failed: failed.map(inBrief),
      blocked: blocked.map(inBrief),
    };
    const waiting = counted(Object.values(hub.pending).flat().length, "thing");
    return {
      sentence: `The hub is up, with ${counted(hub.lanes.running, "lane")} running and ${waiting} waiting for the person.`,
      payload: { ...hub, pending: { ...hub.pending, ...lanes } },
      rest: "status",
    };
  },
  doctor: (report) => ({
    sentence: report.healthy ? "No fault was found." : "There are faults: show the person each one's fix.",
    payload: report,
    rest: "doctor",
  }),
  reset_stranded: (result) => ({
    sentence: result.dry_run
      ? `A dry run found ${counted(result.lanes.length, "lane")} to reset, and changed nothing.`
      : `Reset ${result.lanes.filter((lane) => lane.reset).length} of ${counted(result.lanes.length, "lane")}.`,
    payload: result,
  }),
  lane_create: laneReply,
  lane_send: (receipt) => {
    const step =
      receipt.status === "waiting_approval"
        ? "which comes only after lane_answer"
        : "so call lane_wait, then lane_turns";
    return {
      sentence: `Lane ${receipt.lane_id} has the message: ${DELIVERY_WORDS[receipt.delivery]}, ${step}.`,
      payload: receipt,
    };
  },
  lane_turns: (turns, { lane_id }) => ({
    sentence: `${counted(turns.length, "finished turn")} of lane ${lane_id}, newest first.`,
    payload: turns,
    rest: `lane turns ${lane_id}`,
  }),
  lane_archive: (lane) => ({ sentence: `Lane ${lane.lane_id} is archived; a message wakes it.`, payload: lane }),
  lane_cancel: laneReply,
  lane_rebind: laneReply,
  lane_list: laneList,
  lane_gate: (gate, { lane_id }) => ({
    sentence: `The gate of lane ${lane_id} is ${gate.allowed ? "open" : "closed, for the reasons given"}.`,
    payload: gate,
    rest: `lane gate ${lane_id}`,
  }),
  lane_evidence: (found) => ({
    sentence: `Lane ${found.lane_id} has ${counted(found.evidence.length, "record")} of evidence, newest first.`,
    payload: found,
    rest: `lane evidence ${found.lane_id}`,
  }),
  lane_answer: (decision) => ({
    sentence: `The decision is recorded and lane ${decision.lane_id} goes on: call lane_wait.`,
    payload: decision,
    rest: `lane show ${decision.lane_id}`,
  }),
  lane_teardown: (lane) => ({ ...laneReply(lane), sentence: `Lane ${lane.lane_id} is torn down; its snapshots stay.` }),
  plan_submit: (made) => ({
    sentence: `Plan ${made.plan_id} is submitted: create its lanes with plan_revision_id ${made.revision_id}, and ask the person to approve it.`,
    payload: made,
  }),
  plan_revise: (made) => ({
    sentence: `Revision ${made.revision_id} is made: rebind or cancel each lane of the plan, and ask the person to approve it.`,
    payload: made,
  }),
  plan_apply: (result, { dry_run }) => {
    const outcome = result.applied ? "is applied" : "already is this graph";
    const approval = result.approved ? "and is approved" : "and waits for the person to agree to plan_approve";
    const sentence = `Revision ${result.revision_id} ${outcome} ${approval}.`;
    return { sentence: dry_run ? "The plan is valid; this dry run changed nothing." : sentence, payload: result };
  },
  plan_approve: (made) => ({
    sentence: `Revision ${made.revision_id} is approved, and its lanes start as their gates open: call lane_wait with plan_id.`,
    payload: made,
  }),
  plan_show: (plan) => {
    const { candidate } = plan;
    const built = candidate ? `a candidate (${candidate.stale ? "stale" : candidate.status})` : "no candidate";
    const revision = `revision ${plan.revision} (${plan.approved ? "approved" : "not approved"})`;
    return {
      sentence: `Plan ${plan.plan_id} is at ${revision}, with ${counted(plan.lanes.length, "lane")} and ${built}.`,
      payload: { ...plan, lanes: plan.lanes.map(inBrief) },
      rest: `plan show ${plan.plan_id}`,
    };
  },
  ...BOARD_REPLIES,
  candidates_due: (due) => ({ sentence: `${counted(due.length, "candidate")} due to be built.`, payload: due }),
  build_candidate: (candidate) => ({
    sentence: `Candidate ${candidate.branch} has status ${candidate.status}: follow it with plan_show.`,
    payload: candidate,
    rest: `plan candidate ${candidate.plan_id}`,
  }),
  findings_list: (findings, { plan_revision_id }) => ({
    sentence: `${counted(findings.length, "finding")}, ${findings.filter(({ state }) => state === "open").length} open; they advise, and block nothing.`,
    payload: findings,
    rest: `plan findings ${plan_revision_id}`,
  }),
  finding_adjudicate: (finding) => ({ sentence: `Finding ${finding.id} is ${finding.state}.`, payload: finding }),
};

export function present<Name extends JsonToolName>(
  name: Name,
  output: OutputOf<Name>,
  request: RequestOf<Name>,
): Reply {
  return REPLIES[name](output, request);
}
