import type { ComponentChildren, VNode } from "preact";
import type { Evidence, RunEvidence } from "../../domain/evidence.ts";
import type { Decision, Lane, Question } from "../../domain/lane.ts";
import { counted, dollars } from "../../domain/text.ts";
import { label, preciseDuration, QUESTION_NAMES } from "../format.ts";
import { hub } from "../live/hub.ts";
import { useLaneDetail } from "../live/queries.ts";
import { laneLink } from "../route.ts";
import { Icon } from "../ui/icon.tsx";
import { Loaded } from "../ui/layout.tsx";
import { type State, stateLabel, TONES } from "../ui/status.tsx";
import { Fact, Paths, Prose } from "../ui/text.tsx";
import { Ago } from "../ui/time.tsx";
import { VERDICT_NAMES } from "./checks.tsx";
import { decidedBy } from "./story.tsx";

interface Moment {
  at: string;
  state: State;
  title: string;
  aside?: string;
  body?: ComponentChildren;
}

const quote = (text: string): VNode => (
  <div class="quote">
    <Prose text={text} />
  </div>
);

function RunDetails({ run }: { run: RunEvidence }): VNode {
  const paths = (name: string, list: string[], total?: number): VNode | false =>
    list.length > 0 && (
      <Fact name={name}>
        <Paths paths={list} total={total} />
      </Fact>
    );
  return (
    <>
      {run.outcome !== "done" && run.outcome !== "asked" && <Prose text={run.detail} />}
      {run.final_message && run.outcome !== "asked" && quote(run.final_message)}
      <dl class="pairs">
        {paths(`${counted(run.changed_count, "file")} changed`, run.changed_paths, run.changed_count)}
        {paths("Outside its claim", run.outside_claim)}
        {paths("Written by its app, and undone", run.set_aside ?? [])}
        {paths("New ignored files", run.new_ignored_paths)}
        {paths("Git commands refused", run.git_refusals)}
      </dl>
    </>
  );
}

function evidenceMoment(evidence: Evidence, lane: Lane): Moment {
  const { at } = evidence;
  if (evidence.kind === "run") {
    const { outcome, usage, duration_ms, confinement, resumed } = evidence;
    const aside = [
      preciseDuration(duration_ms),
      usage.cost_usd !== null && dollars(usage.cost_usd),
      resumed && "resumed",
      confinement === "none" && "not confined",
    ];
    return {
      at: evidence.started_at,
      state: outcome,
      title: `${evidence.fix_round ? `Fix round ${evidence.fix_round}` : "Run"}: ${stateLabel(outcome).toLowerCase()}`,
      aside: aside.filter(Boolean).join(" · "),
      body: <RunDetails run={evidence} />,
    };
  }
  if (evidence.kind === "checker") {
    const { verdict, agent, duration_ms, usage, reasons } = evidence;
    const aside = [agent, preciseDuration(duration_ms), ...(usage.cost_usd === null ? [] : [dollars(usage.cost_usd)])];
    const title = `Checker: ${VERDICT_NAMES[verdict].toLowerCase()}`;
    return { at, state: verdict, title, aside: aside.join(" · "), body: reasons && quote(reasons) };
  }
  const [name, state, commands] =
    evidence.kind === "setup"
      ? (["Set-up", evidence.status, evidence.steps] as const)
      : (["Checks", evidence.overall, evidence.checks] as const);
  const body = commands.length > 0 && (
    <p class="hint">
      {evidence.detail} <a href={laneLink(lane.lane_id, "checks")}>See the output</a>
    </p>
  );
  return { at, state, title: `${name} ${label(state).toLowerCase()}`, body };
}

const questionMoment = ({ asked_at, kind, question }: Question): Moment => ({
  at: asked_at,
  state: "asked",
  title: QUESTION_NAMES[kind],
  body: quote(question),
});

const decisionMoment = (decision: Decision): Moment => ({
  at: decision.resolved_at,
  state: "approved",
  title: "Decision",
  aside: decidedBy(decision),
  body: quote(decision.decision),
});

function moments(lane: Lane, brief: string, decisions: Decision[], evidence: Evidence[]): Moment[] {
  const all: Moment[] = [
    { at: lane.created_at, state: "pending", title: "Created", body: quote(brief) },
    ...evidence.toReversed().map((item) => evidenceMoment(item, lane)),
    ...decisions.flatMap((decision) => [questionMoment(decision), decisionMoment(decision)]),
    ...(lane.question ? [questionMoment(lane.question)] : []),
  ];
  all.sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  if (lane.question) return all;
  return [...all, { at: lane.finished_at ?? lane.updated_at, state: lane.status, title: stateLabel(lane.status) }];
}

export function Timeline({ lane }: { lane: Lane }): VNode {
  const { lane_id } = lane;
  const past = useLaneDetail(lane_id, (signal) =>
    Promise.all([hub.call("lane_story", { lane_id }, signal), hub.call("lane_evidence", { lane_id }, signal)]),
  );
  return (
    <Loaded query={past}>
      {([{ brief, decisions }, { evidence }]) => (
        <ol class="timeline" aria-label="Timeline">
          {moments(lane, brief, decisions, evidence).map(({ at, state, title, aside, body }) => (
            <li key={`${title} ${at}`} class={TONES[state]}>
              <Icon name={TONES[state]} />
              <div class="spread">
                <p>
                  <strong>{title}</strong> <span class="hint">{aside}</span>
                </p>
                <Ago at={at} />
              </div>
              {body}
            </li>
          ))}
        </ol>
      )}
    </Loaded>
  );
}
