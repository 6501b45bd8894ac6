/** What the checks and the checker mean for a lane, and when its agent is sent back to fix what they found. */
import type { Evidence } from "./evidence.ts";
import type { QuestionKind } from "./lane.ts";
import { type Change, park, queue, withEvidence } from "./lane-changes.ts";
import type { FixDefaults, Grading, Verification } from "./lane-events.ts";
import { type LaneState, nextAgent } from "./lane-state.ts";
import { counted, firstLine } from "./text.ts";
import { addUsage } from "./usage.ts";
import { failures, goOnTo, judgeSetback, NO_CHECKS } from "./verdict.ts";
import type { Commit } from "./workspace.ts";

const MOST_DISTURBANCES = 1;
const ROUNDS_WITH_A_CHECKER = 2;

interface Objection {
  kind: QuestionKind;
  /** What the agent is told first; null if no change of its own can help. */
  demand: string | null;
  story: string;
  snapshot: Commit;
}

function disturbed({ disturbances }: LaneState): Change {
  const what = "Its worktree changed between its run and its checks.";
  const next =
    disturbances < MOST_DISTURBANCES
      ? queue(what)
      : park("checks", what, `${what} Stop whatever writes there, then answer to go on.`);
  return { step: "run", disturbances: disturbances + 1, budget_waived: false, ...next };
}

function sendBack(state: LaneState, objection: Objection, defaults: FixDefaults, now: number): Change {
  const { kind, demand, story, snapshot } = objection;
  const { spec, fix_rounds_used: used } = state;
  const facts = { step: "run", failing_tree: snapshot.tree, budget_waived: false } as const;
  const rounds = spec.fix_rounds ?? (defaults.fix_rounds || (spec.checker ? ROUNDS_WITH_A_CHECKER : 0));
  const fixing_since = state.fixing_since ?? now;
  const isLate = now - fixing_since >= (spec.fix_timeout_ms ?? defaults.fix_timeout_ms ?? Infinity);
  const changedNothing = used > 0 && state.failing_tree === snapshot.tree;
  if (demand && used < rounds && !changedNothing && !isLate) {
    const round = { fixing_since, fix_rounds_used: used + 1, news: `${demand} ${story}` };
    return { ...facts, ...round, ...queue(`Fix round ${used + 1} of ${rounds} is next.`) };
  }
  const brake = changedNothing ? ", the last with no change" : isLate && used < rounds ? " and the time allowed" : "";
  const tried = used > 0 ? `After ${counted(used, "fix round")}${brake}: ` : "";
  const question = `${tried}${story}\n\nAnswer to tell the agent how to go on, or cancel the lane.`;
  return { ...facts, ...park(kind, `${tried}${firstLine(story, 400)}`, question) };
}

const complete = (how: string): Change => ({
  step: "run",
  status: "completed",
  reason: `Its changes are within its claim. ${how}`,
});

export function judgeVerification(state: LaneState, verification: Verification, now: number): Change {
  const { snapshot } = state;
  if (!verification || !snapshot) return disturbed(state);
  const { report } = verification;
  const at = new Date(now).toISOString();
  const evidence = withEvidence(state.evidence, { kind: "checks", at, snapshot: snapshot.commit, ...report });
  if (report.overall === "passed" || report.overall === "not_configured") {
    const checks = report.overall === "passed" ? `${counted(report.checks.length, "check")} passed.` : NO_CHECKS.detail;
    return { evidence, ...(state.spec.checker ? goOnTo("grade") : complete(checks)) };
  }
  const demand = report.overall === "failed" ? "Your changes did not pass the checks. Fix that." : null;
  const story = `${report.detail}${failures(report.checks)}`;
  return { evidence, ...sendBack(state, { kind: "checks", demand, story, snapshot }, verification, now) };
}

export function judgeGrading(before: LaneState, grading: Grading, now: number): Change {
  const { snapshot } = before;
  if (!grading || !snapshot) return disturbed(before);
  const { run, grade } = grading;
  const { run_id, duration_ms, confinement, usage } = run;
  const spent = { last_run_id: run_id, usage: addUsage(before.usage, usage), budget_waived: false };
  const state = { ...before, ...spent };
  const setback = judgeSetback(state, run, now);
  if (setback) return { ...spent, ...setback };

  const { verdict, reasons } = grade ?? { verdict: "unreadable", reasons: `it ${run.detail}` };
  const whose = { at: new Date(now).toISOString(), run_id, snapshot: snapshot.commit, agent: nextAgent(state) };
  const graded: Evidence = { kind: "checker", ...whose, verdict, reasons, duration_ms, confinement, usage };
  const facts = { ...spent, setbacks: 0, evidence: withEvidence(state.evidence, graded) };
  if (verdict === "pass") return { ...facts, ...complete("Its checker passed them.") };
  if (verdict === "reject") {
    const story = `Its checker rejected the work: ${reasons || "it gave no reason."}`;
    const demand = "Another agent has graded your changes against the brief. Fix what it found.";
    return { ...facts, ...sendBack(state, { kind: "checker", demand, story, snapshot }, grading, now) };
  }
  const what = `Its checker gave no verdict that can be read: ${reasons.replace(/\.$/, "")}.`;
  return { ...facts, ...park("checker", what, `${what} That is not a pass. Answer to have the work graded again.`) };
}
