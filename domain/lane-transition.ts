import { type Admission, supersededText } from "./admission.ts";
import { conflict, type Refusal } from "./errors.ts";
import { approvalId, parseRevisionId } from "./ids.ts";
import type { LaneTask } from "./lane.ts";
import { type Change, FRESH_START, fail, NO_FIXES, park, queue } from "./lane-changes.ts";
import type { Answer, LaneCommand, LaneEvent, LaneSignal, Moment } from "./lane-events.ts";
import { isInterruption, markMessages, messageRefusal, nextRun, takeMessage, unreadOf } from "./lane-inbox.ts";
import { isStale, type LaneState, landingOf, nextVersion } from "./lane-state.ts";
import { LIMITS } from "./limits.ts";
import { agentAfterRebind, hostOf, moveTo, settleAt } from "./placement.ts";
import { reportRefusal } from "./reports.ts";
import { firstLine } from "./text.ts";
import { askForBudget, judgePreparation, judgeTurn, judgeUnchecked, RUNNING_REASONS } from "./verdict.ts";
import { judgeGrading, judgeVerification } from "./verification.ts";
import { isUnfinished } from "./vocabulary.ts";

/** How many faults in a row a lane recovers from unasked. */
export const MOST_MENDS = 5;

export const OUTLIVE_TEARDOWN: readonly LaneCommand["type"][] = ["teardown", "archive", "keep", "landed"];

/** Whether work done for one task can stand as work done for the other. */
export function isSameWork(a: LaneTask, b: LaneTask): boolean {
  const essence = (task: LaneTask): string =>
    JSON.stringify([task.brief, task.lane_type, task.owned_paths.toSorted(), task.depends_on.toSorted()]);
  return essence(a) === essence(b);
}

function isOutdatedBy({ spec }: LaneState, revised: { plan_id: string; revision: number }): boolean {
  const bound = spec.plan_revision_id ? parseRevisionId(spec.plan_revision_id) : null;
  return bound?.plan_id === revised.plan_id && bound.revision < revised.revision;
}

export function refusalOf(state: LaneState, command: LaneCommand): Refusal | null {
  const lane = `Lane ${state.spec.lane_id}`;
  if (state.torn_down && !OUTLIVE_TEARDOWN.includes(command.type)) {
    return conflict(`${lane} is torn down.`, "Create a new lane.");
  }
  if (command.type === "send") return messageRefusal(state, command.message);
  if (command.type === "report") return reportRefusal(state.reports, command.report);
  if (command.type === "archive" && isUnfinished(state.status)) {
    return conflict(`${lane} is ${state.status}.`, "Only a finished lane can be archived. Wait for it, or cancel it.");
  }
  if (command.type === "cancel" && state.status === "completed" && !command.dropped_by) {
    return conflict(`${lane} has already completed.`, "Land it, or tear it down with discard.");
  }
  if (
    command.type === "retry" &&
    state.status !== "failed" &&
    state.status !== "cancelled" &&
    !(state.status === "completed" && isStale(state))
  ) {
    return conflict(`${lane} is ${state.status}.`, "Only a failed, cancelled or stale lane can be retried.");
  }
  if (command.type === "teardown" && state.status === "running") {
    return conflict(`${lane} is running, so its worktree is being written.`, "Wait for it, or cancel it first.");
  }
  return null;
}

/** Whether a running lane must be stopped before it takes this. */
export function interrupts(state: LaneState, message: LaneCommand | LaneSignal): boolean {
  if (message.type === "planRevised") return isOutdatedBy(state, message);
  if (message.type === "move") return message.host !== hostOf(state);
  if (message.type === "send") return isInterruption(state, message.message);
  return message.type === "cancel" || message.type === "rebind" || message.type === "pause";
}

function passGate(state: LaneState, admission: Admission, now: number, at: string): Change {
  const planBudget = admission.reasons.find(({ cause }) => cause === "plan_budget");
  const costsMoney = state.step !== "verify" && state.step !== "claim";
  if (planBudget && costsMoney) return askForBudget(state, planBudget.text);
  if (planBudget) return { budget_waived: true };
  if (!admission.allowed) {
    return { reason: admission.reason, blocked: admission.reasons.some(({ needs_person }) => needs_person) };
  }
  if (costsMoney && (state.usage.cost_usd ?? 0) >= (state.budget_usd ?? Infinity)) return askForBudget(state);
  const builtOn = admission.dependencies.map(({ snapshot }) => snapshot.commit);
  const settled = settleAt(state, admission.place);
  const step = settled.step ?? (builtOn.join() === state.built_on.join() ? state.step : "prepare");
  const open_since = state.spec.open_claim ? (state.open_since ?? now) : null;
  const facts = { open_since, moved_on: [], blocked: false, started_at: state.started_at ?? at };
  return { ...facts, ...settled, status: "running", step, reason: RUNNING_REASONS[step] };
}

function takeAnswer(state: LaneState, { manifest_at, ...answer }: Answer, at: string): Change | null {
  const { question, origin, spec } = state;
  if (question?.approval_id !== answer.approval_id) return null;
  const change: Change = {
    ...queue("Its question is answered."),
    decisions: [...state.decisions, { ...question, ...answer, resolved_at: at }],
    ...NO_FIXES,
    chatter: 0,
  };
  if (question.kind === "plan")
    Object.assign(change, {
      proposing: false,
      final_message: null,
      news: "Your approach is answered. You may write now.",
    });
  if (manifest_at) change.origin = { ...origin, manifest_at };
  if (question.kind === "budget") {
    change.budget_waived = true;
    if (spec.budget_usd) change.budget_usd = (state.usage.cost_usd ?? 0) + spec.budget_usd;
  }
  return change;
}

function rebind(state: LaneState, command: Extract<LaneCommand, { type: "rebind" }>): Change {
  const { plan_revision_id, task, agent, revive } = command;
  const { repo, base, card_id, parent, budget_usd } = state.spec;
  const bound: Change = {
    spec: { ...task, repo, base, plan_revision_id, card_id, parent },
    proposing:
      (task.plan_first ?? false) && (state.proposing || state.run_count === 0 || !isSameWork(state.spec, task)),
    agent: agentAfterRebind(state, task, agent),
    keep: task.keep === state.spec.keep ? state.keep : (task.keep ?? false),
    step: state.step === "grade" && !task.checker ? "verify" : state.step,
    superseded_by: null,
    blocked: false,
    budget_usd: task.budget_usd === budget_usd ? state.budget_usd : (task.budget_usd ?? null),
  };
  const again = queue(`It is bound to ${plan_revision_id}.`);
  const isRevived = revive === "if_ended" ? state.status === "failed" || state.status === "cancelled" : revive;
  if (isSameWork(state.spec, task) && !isRevived) {
    if (state.question)
      return { ...bound, reason: `It waits for an answer: ${firstLine(state.question.question, 200)}` };
    return isUnfinished(state.status) ? { ...bound, ...again } : bound;
  }
  return { ...bound, ...again, ...FRESH_START, step: nextRun(state), session: null, news: null };
}

function loseClaim({ taken, excused }: LaneState, { error, conflicting_lane_id: rival }: Refusal): Change {
  if (taken.length === 0 || !rival) {
    return fail(`It could not claim its paths again: ${error} Its work is kept; retry it later.`);
  }
  const what = `It collides with lane ${rival}: ${error}`;
  const advice = `Its work is kept. Answer to tell the agent how to go on, such as to undo that, or once ${rival} is finished.`;
  return {
    taken: [],
    excused: [...new Set([...excused, rival])],
    step: "run",
    ...park("collision", what, `${what} ${advice}`),
  };
}

function noteMove({ moved_on, built_on, status }: LaneState, lane_id: string, snapshot: string | null): Change | null {
  const isKnown = moved_on.some(([id, known]) => id === lane_id && known === snapshot);
  if (isKnown || (built_on.length === 0 && status !== "running")) return null;
  return { moved_on: [...moved_on.filter(([id]) => id !== lane_id), [lane_id, snapshot]] };
}

export function wouldArchive(state: LaneState, { if_landed }: { if_landed?: boolean }): boolean {
  return !state.archived && (!if_landed || (landingOf(state) !== null && !state.keep));
}

function changeFor(state: LaneState, event: LaneEvent, now: number, at: string): Change | null {
  switch (event.type) {
    case "opened":
      return { step: "prepare", reason: "It is at the gate." };
    case "gate":
      return passGate(state, event.admission, now, at);
    case "prepared":
      return judgePreparation(state, event.preparation, at);
    case "ran":
      return judgeTurn(state, event.turn, now);
    case "verified":
      return judgeVerification(state, event.verification, now);
    case "claimed":
      return judgeUnchecked(state);
    case "graded":
      return judgeGrading(state, event.grading, now);
    case "send":
      return takeMessage(state, event.message, event.stopped, at);
    case "report":
      return { reports: [...state.reports, { ...event.report, sent_at: at }] };
    case "offered":
      return { messages: markMessages(state, [event.message_id], { delivery: "in_turn" }) };
    case "dependencyMoved":
      return noteMove(state, event.lane_id, event.snapshot);
    case "archive":
      // Setting up again gives it a port.
      return { archived: true, port: null, step: state.step === "open" ? "open" : "prepare" };
    case "keep":
      return state.keep === event.keep ? null : { keep: event.keep };
    case "landed":
      return state.landed?.commit === event.commit
        ? null
        : { landed: { commit: event.commit, snapshot: event.snapshot, at: now } };
    case "fault": {
      const setbacks = state.setbacks + 1;
      const how = setbacks <= MOST_MENDS ? "and the lane goes on by itself, or answer" : "then answer";
      const question = `${event.cause}\n\nMend that, ${how} to try again. No attempt was spent.`;
      return { setbacks, ...park("fault", firstLine(event.cause, 400), question) };
    }
    case "mended":
      return { ...queue("What stopped it is mended."), ...(event.reopened && { step: "prepare" }) };
    case "answer": {
      const { type: _, ...answer } = event;
      return takeAnswer(state, answer, at);
    }
    case "planRevised": {
      if (!isOutdatedBy(state, event) || event.revision <= (state.superseded_by ?? 0)) return null;
      if (!isUnfinished(state.status)) return { superseded_by: event.revision };
      const reason = supersededText(state.spec.plan_revision_id ?? "", event.revision);
      return { superseded_by: event.revision, blocked: true, reason, ...(!state.question && queue(reason)) };
    }
    case "cancel": {
      if (state.status === "cancelled") return null;
      const why = event.dropped_by ? `Revision ${event.dropped_by} dropped it.` : "It was cancelled.";
      return { status: "cancelled", held_until: null, reason: state.snapshot ? `${why} Its work is kept.` : why };
    }
    case "retry":
      return { ...FRESH_START, ...queue("It is being retried."), blocked: false };
    case "rebind":
      return rebind(state, event);
    case "moved":
      return moveTo(state, event);
    case "pause":
      return state.status === "running" ? queue("It was handed back to the queue.") : null;
    case "slot_lost":
      return queue("Its slot went to another lane while it was stranded.");
    case "claim_lost":
      return loseClaim(state, event.refusal);
    case "torn_down": {
      const unfinished: Change = { status: "cancelled", reason: "It was torn down before it finished." };
      // A finished lane's snapshot is what was judged. Later edits in its worktree have a ref of their own.
      const ending = isUnfinished(state.status) ? { ...unfinished, snapshot: event.snapshot } : {};
      const discarded: Change = { status: "cancelled", reason: "Its work was discarded; its snapshot stays." };
      return {
        ...ending,
        ...(event.discarded && state.status === "completed" && discarded),
        ...(event.landed_in &&
          state.snapshot &&
          !landingOf(state) && { landed: { commit: event.landed_in, snapshot: state.snapshot, at: now } }),
        torn_down: true,
        port: null,
        held_until: null,
      };
    }
    case "sync":
      // A reset may have rewound it to before a completion that other lanes were built on.
      return { reopened: state.reopened || state.version > 0 };
  }
}

/** Past the limit, the oldest that is not known to be landed is forgotten. */
function leaveBehind({ earlier, start, snapshot, landed }: LaneState): Change {
  if (!snapshot || snapshot.tree === earlier.at(-1)?.snapshot.tree) return { reopened: true };
  const all = [...earlier, { start, snapshot }];
  if (all.length > LIMITS.earlierResults) all.splice(all[0]?.snapshot.tree === landed?.snapshot.tree ? 1 : 0, 1);
  return { reopened: true, earlier: all };
}

const RESULTS: readonly LaneEvent["type"][] = ["prepared", "ran", "claimed", "verified", "graded"];

/** What a step's result decides, given all else that has happened to the lane. */
function overrule(state: LaneState, found: Change): Change {
  // One that ends after its lane has lost its claim still counts, but decides nothing.
  if (state.status === "failed") return { ...found, ...fail(state.reason), ask: undefined };
  const wouldRest = found.status === "completed" || found.ask?.kind === "no_changes";
  if (!wouldRest || unreadOf({ ...state, ...found }).length === 0) return found;
  return { ...found, ...NO_FIXES, ...queue("It has a message."), step: "run", ask: undefined };
}

/** The one way in which a lane changes. An event that means nothing now returns the same state. */
export function transition(state: LaneState, event: LaneEvent, { now, nonce }: Moment): LaneState {
  const at = new Date(now).toISOString();
  const found = changeFor(state, event, now, at);
  if (!found) return state;
  const { ask, ...change } = RESULTS.includes(event.type) ? overrule(state, found) : found;
  const next = { ...state, ...change, version: nextVersion(state.version, now), updated_at: at };
  if (ask) {
    next.question = {
      approval_id: approvalId(state.spec.lane_id, nonce()),
      kind: ask.kind,
      question: ask.text,
      asked_at: at,
    };
  } else if (next.status !== "waiting_approval") next.question = null;
  if (state.status === "completed" && next.status !== "completed") Object.assign(next, leaveBehind(state));
  if (isUnfinished(next.status)) return { ...next, finished_at: null, archived: false };
  return { ...next, finished_at: state.finished_at ?? at, open_since: null, excused: [] };
}
