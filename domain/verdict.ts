/** What a set-up or a run means for a lane. The agent's word counts for nothing here; the diff does. */
import type { AgentRun } from "./agent-run.ts";
import type { ChecksReport, CommandResult, Evidence, RunEvidence } from "./evidence.ts";
import { type Change, fail, park, queue, withEvidence } from "./lane-changes.ts";
import type { Preparation, Turn } from "./lane-events.ts";
import { markMessages } from "./lane-inbox.ts";
import type { LaneState } from "./lane-state.ts";
import { LIMITS } from "./limits.ts";
import { clip, clipStart, counted, dollars, firstLine, listed } from "./text.ts";
import { addUsage } from "./usage.ts";
import { type Commit, describeConflict } from "./workspace.ts";

const MOST_SETBACKS = 20;
const UNKNOWN_RESET_MS = 30 * 60_000;
const SHORTEST_HOLD_MS = 1000;
const LONGEST_HOLD_MS = 8 * 24 * 3_600_000;

export const RUNNING_REASONS = {
  open: "Its worktree is being made.",
  prepare: "Its environment is being set up.",
  run: "Its agent is at work.",
  claim: "It is claiming the paths that it changed.",
  verify: "Its checks are running.",
  grade: "Its checker is grading its work.",
} as const;

export const NO_CHECKS: ChecksReport = { overall: "not_configured", detail: "No checks are declared.", checks: [] };

export const goOnTo = (step: LaneState["step"]): Change => ({ step, reason: RUNNING_REASONS[step] });

export function failures(results: readonly CommandResult[]): string {
  const bad = results.filter(({ status }) => status !== "passed");
  const room = Math.floor(5000 / Math.max(1, bad.length));
  return bad
    .map(({ name, detail, output_tail }) => `\n\n${name} ${detail}:\n${clipStart(output_tail, room)}`.trimEnd())
    .join("");
}

export function askForBudget({ usage, budget_usd }: LaneState, planReason?: string): Change {
  if (planReason)
    return park("budget", planReason, `${planReason} Answer to let this lane run once more, or cancel it.`);
  const spent = `It has cost ${dollars(usage.cost_usd ?? 0)}, and its budget is ${dollars(budget_usd ?? 0)}.`;
  return park("budget", spent, `${spent} Answer to grant the budget again, or cancel the lane.`);
}

export function judgePreparation(state: LaneState, preparation: Preparation, at: string): Change {
  if (preparation.conflict) {
    const ownWork = preparation.conflict.lane_id === state.spec.lane_id;
    const what = describeConflict(preparation.conflict, ownWork ? "its dependencies' new work" : "the base");
    const advice = "Nothing was merged. Run one of those lanes again or change the dependencies, then answer to go on.";
    return park("dependency_conflict", what, `${what} ${advice}`);
  }
  const { start, snapshot, built_on, setup } = preparation;
  const isNews = setup.status === "failed" || setup.steps.length + setup.notes.length > 0 || setup.database !== null;
  const evidence = isNews ? withEvidence(state.evidence, { kind: "setup", at, ...setup }) : state.evidence;
  const facts = { start, snapshot, built_on, port: setup.port, evidence };
  if (setup.status === "passed") return { ...facts, ...goOnTo("run") };
  const question = `Set-up failed: ${setup.detail}${failures(setup.steps)}\n\nMend the cause, then answer to run it again.`;
  return { ...facts, ...park("setup", `Set-up failed: ${firstLine(setup.detail, 300)}`, question) };
}

function askAboutApproach(approach: string): Change {
  const text = approach.trim() || "(It gave none.)";
  const question = `${clip(text, LIMITS.questionLength - 100)}\n\nAnswer to let it write, with any changes to this approach.`;
  return park("plan", `Its agent proposes: ${firstLine(text, 200)}`, question);
}

/** For a write lane with no checks to run, whose claim is held. */
export function judgeUnchecked({ spec, evidence }: LaneState): Change {
  if (spec.checker) return goOnTo("grade");
  const changed = evidence.findLast((item) => item.kind === "run")?.changed_count ?? 0;
  const reason = `It changed ${counted(changed, "file")} within its claim. ${NO_CHECKS.detail}`;
  return { step: "run", status: "completed", reason };
}

/** `before` is what the worktree held when the run began. */
function judgeWork(state: LaneState, { run, capture, has_checks }: Turn, before: Commit): Change {
  if (capture.moved) return fail(`During its run ${capture.moved}. Put that back, then retry the lane.`);
  const isPremature = state.proposing && capture.snapshot.tree !== before.tree && capture.changed_count > 0;
  if (capture.outside_count > 0 || isPremature) {
    const { outside_claim, outside_count, changed_paths, changed_count } = capture;
    const paths = isPremature ? listed(changed_paths, 8, changed_count) : listed(outside_claim, 8, outside_count);
    const rule = isPremature ? "before its approach was answered" : "outside its owned paths";
    const what = state.spec.lane_type === "write" ? rule : "although a review may change nothing";
    return { ...fail(`It changed ${paths}, ${what}.`), news: `You changed ${paths}, which you may not. Undo that.` };
  }
  if (capture.nested_repositories.length > 0) {
    const what = `It changed ${listed(capture.nested_repositories)}, which no snapshot can hold: a repository of its own, or a file that git refuses.`;
    return park("nested_repository", what, `${what} Move that work elsewhere or undo it, then answer to go on.`);
  }
  if (state.proposing) return askAboutApproach(run.final_message ?? run.output_tail);
  if (state.spec.lane_type === "read_review") return { status: "completed", reason: "Its review is done." };
  // To be back at its start is a change if its earlier work was landed.
  if (capture.changed_count === 0 && !state.landed) {
    const ignored = listed(capture.new_ignored_paths);
    const what = `Its agent finished without changing anything${ignored ? ` but ignored files (${ignored})` : ""}.`;
    return park("no_changes", what, `${what} Answer to tell it what to do, or cancel the lane.`);
  }
  const taken = capture.claimable ?? [];
  if (has_checks) return { taken, ...goOnTo("verify") };
  // Only an unfinished lane can claim, so it must be saved as one before it completes.
  return state.spec.open_claim ? { taken, ...goOnTo("claim") } : judgeUnchecked(state);
}

/** For a run that ended through no doing of its agent's, which spends no attempt. Null for any other. */
export function judgeSetback(state: LaneState, run: AgentRun, now: number): Change | null {
  const setbacks = state.setbacks + 1;
  if ((run.outcome === "interrupted" || run.outcome === "usage_limit") && setbacks > MOST_SETBACKS) {
    const what = `Its last ${MOST_SETBACKS} runs were all cut short; the latest ${run.detail}.`;
    return { setbacks: 0, ...park("account", what, `${what} Answer to try again.`) };
  }
  switch (run.outcome) {
    case "stopped":
      return queue("Its agent was stopped, and its work is kept.");
    case "interrupted":
      return { setbacks, ...queue("Its agent vanished, and will run again on its kept work.") };
    case "usage_limit": {
      const wait = Math.min(
        Math.max((run.resets_at ?? now + UNKNOWN_RESET_MS) - now, SHORTEST_HOLD_MS),
        LONGEST_HOLD_MS,
      );
      return { setbacks, held_until: now + wait, ...queue("Its agent has reached its usage limit.") };
    }
    case "over_budget":
      return askForBudget(state, state.budget_usd === null ? "Its plan's budget ran out during its run." : undefined);
    case "account_error": {
      const what = `Its agent ${run.detail}.`;
      return park("account", what, `${what} Mend the login or billing, then answer to go on. No attempt was spent.`);
    }
    default:
      return null;
  }
}

function judgeOutcome(state: LaneState, turn: Turn, before: Commit): Change {
  const { run } = turn;
  const endedByItself = { setbacks: 0, news: null };
  if (run.outcome === "done") return { ...endedByItself, ...judgeWork(state, turn, before) };
  if (run.outcome === "asked") {
    const { kind, text } = run.question ?? { kind: "approval", text: "The agent asks for approval." };
    const ask = park(kind, `Its agent asks: ${firstLine(text, 200)}`, text);
    return { ...endedByItself, ...(state.proposing ? judgeWork(state, proposalIn(turn, text), before) : ask) };
  }
  const attempt_count = state.attempt_count + 1;
  const what = `Attempt ${attempt_count} of ${LIMITS.attempts} failed: the agent ${run.detail}.`;
  const news = `Your last run failed: it ${run.detail}. Its output ended:\n\n${run.output_tail}`;
  return { setbacks: 0, attempt_count, news, ...(attempt_count < LIMITS.attempts ? queue(what) : fail(what)) };
}

/** An agent that is to propose may do so as a question. Its message then has the whole of it, if it has that too. */
function proposalIn(turn: Turn, question: string): Turn {
  const said = turn.run.final_message ?? "";
  return { ...turn, run: { ...turn.run, final_message: said.includes(question) ? said : `${said}\n\n${question}` } };
}

export function judgeTurn(before: LaneState, turn: Turn, now: number): Change {
  const { question: _, resets_at: __, session, output_tail: ___, ...run } = turn.run;
  const { snapshot, changed_count, changed_paths, outside_claim, new_ignored_paths } = turn.capture;
  const at = new Date(now).toISOString();
  const found = { changed_count, changed_paths, outside_claim, new_ignored_paths };
  const round = before.fix_rounds_used > 0 && { fix_round: before.fix_rounds_used };
  const ran: RunEvidence = { kind: "run", at, ...run, snapshot: snapshot.commit, ...found, ...round };
  const facts = {
    snapshot,
    session: session ?? before.session,
    last_run_id: run.run_id,
    run_count: before.run_count + 1,
    usage: addUsage(before.usage, run.usage),
    final_message: run.final_message ?? before.final_message,
    budget_waived: false,
    messages: markMessages(before, run.heard ?? [], { heard_in: run.run_id }),
    evidence: withEvidence(before.evidence, ran),
  };
  const state = { ...before, ...facts };
  const verdict = judgeSetback(state, turn.run, now) ?? judgeOutcome(state, turn, before.snapshot ?? before.start);
  const hasPassed = verdict.status === "completed" || verdict.step === "claim" || verdict.step === "grade";
  if (!hasPassed || before.spec.lane_type !== "write") return { ...facts, ...verdict };
  const unchecked: Evidence = { kind: "checks", at, snapshot: snapshot.commit, ...NO_CHECKS };
  return { ...facts, evidence: withEvidence(facts.evidence, unchecked), ...verdict };
}
