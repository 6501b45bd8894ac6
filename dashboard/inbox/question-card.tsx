import type { VNode } from "preact";
import { useId, useState } from "preact/hooks";
import { invalid } from "../../domain/errors.ts";
import { LIMITS } from "../../domain/limits.ts";
import { QUESTION_NAMES } from "../format.ts";
import { cancel } from "../lanes/actions.tsx";
import { Brief, DecisionNote } from "../lanes/story.tsx";
import { LaneContext, LaneHeading } from "../lanes/summary.tsx";
import { hub, refusalOf } from "../live/hub.ts";
import { useLaneDetail } from "../live/queries.ts";
import { laneLink } from "../route.ts";
import { ActionButton, type Deed, useAction } from "../ui/action.tsx";
import { Card, Disclosure, Loaded } from "../ui/layout.tsx";
import { Status } from "../ui/status.tsx";
import { Prose } from "../ui/text.tsx";
import { Ago } from "../ui/time.tsx";
import { type Asked, drafts, putQuestionAway, type ShownQuestion, saveDraft } from "./questions.ts";

/** How a question ended that this tab did not answer. */
function Outcome({ asked: { lane_id, approval_id } }: { asked: Asked }): VNode {
  const story = useLaneDetail(lane_id, (signal) => hub.call("lane_story", { lane_id }, signal));
  return (
    <div class="notice" role="status">
      <Loaded query={story}>
        {({ decisions }) => {
          const decision = decisions.find((made) => made.approval_id === approval_id);
          if (decision) return <DecisionNote lead="Answered elsewhere" decision={decision} />;
          return (
            <p>
              <strong>No longer open.</strong> The lane was cancelled, stopped or changed before anyone answered.
            </p>
          );
        }}
      </Loaded>
    </div>
  );
}

export function QuestionCard({ asked, isOpen, onLanePage }: ShownQuestion & { onLanePage?: boolean }): VNode {
  const { approval_id, lane_id, kind } = asked;
  const isAgents = kind === "approval" || kind === "plan" || kind === "host_verification";
  const id = useId();
  const action = useAction();
  const [beaten, setBeaten] = useState(false);
  const draft = { decision: "", verifiedBy: "", ...drafts.value[approval_id], asked };
  // The event of our own answer can arrive before its reply.
  const closed = beaten || (!isOpen && !action.busy);

  const answer = async (decision = drafts.value[approval_id]?.decision.trim()): ReturnType<Deed> => {
    if (!decision) throw invalid("decision", "The decision is empty.", "Type what the agent should do.");
    if (decision.length > LIMITS.decisionLength) {
      throw invalid("decision", `The decision is longer than ${LIMITS.decisionLength} characters.`, "Shorten it.");
    }
    try {
      await hub.call("lane_answer", { approval_id, decision, verified_by: draft.verifiedBy.trim() || undefined });
    } catch (error) {
      if (refusalOf(error).code !== "already_answered") throw error;
      setBeaten(true);
      return null;
    }
    putQuestionAway(approval_id, "answered");
    return `Answered ${lane_id}.`;
  };
  const sendOnControlEnter = (event: KeyboardEvent): void => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !closed) action.run(answer);
  };

  return (
    <Card title={`Question from ${lane_id}`} tone={closed ? "off" : "asking"}>
      <header>
        {!onLanePage && <LaneHeading lane={asked} />}
        <Status state={closed ? "superseded" : "asked"} text={closed ? "Closed" : QUESTION_NAMES[kind]} />
        <Ago at={asked.asked_at} />
      </header>
      {!onLanePage && <LaneContext lane={asked} />}
      <div class={isAgents ? "question" : undefined}>
        <Prose text={asked.question} />
      </div>
      {!onLanePage && !closed && (
        <Disclosure summary="Brief and earlier decisions">
          <Brief laneId={lane_id} />
        </Disclosure>
      )}
      {closed && <Outcome asked={asked} />}
      {(!closed || draft.decision) && (
        <div class="field">
          <label for={id}>{closed ? "Your draft" : "Decision"}</label>
          <textarea
            id={id}
            rows={2}
            readOnly={closed || action.busy}
            value={draft.decision}
            onInput={(event) => saveDraft({ ...draft, decision: event.currentTarget.value })}
            onKeyDown={sendOnControlEnter}
          />
        </div>
      )}
      {kind === "host_verification" && !closed && (
        <label class="field">
          <span>Verified by (optional)</span>
          <input
            maxLength={100}
            value={draft.verifiedBy}
            onInput={(event) => saveDraft({ ...draft, verifiedBy: event.currentTarget.value })}
            onKeyDown={sendOnControlEnter}
          />
        </label>
      )}
      {!closed && action.problem}
      <footer class="actions">
        {closed ? (
          <button
            type="button"
            class="button"
            onClick={() => putQuestionAway(approval_id, beaten ? "answered" : "dismissed")}
          >
            Dismiss
          </button>
        ) : (
          <ActionButton action={action} deed={answer} primary>
            Answer
          </ActionButton>
        )}
        {!closed && isAgents && <span class="hint wide-only">or Ctrl+Enter</span>}
        {!closed && kind === "plan" && !draft.decision.trim() && (
          <ActionButton action={action} deed={() => answer("Go ahead as proposed.")}>
            Go ahead as proposed
          </ActionButton>
        )}
        {!closed && !isAgents && !onLanePage && (
          <ActionButton action={action} deed={() => cancel(asked)}>
            Cancel lane
          </ActionButton>
        )}
        {!onLanePage && (
          <span class="links">
            <a href={laneLink(lane_id, "log")}>Log</a>
            <a href={laneLink(lane_id, "diff")}>Diff</a>
            <a href={laneLink(lane_id, "checks")}>Checks</a>
          </span>
        )}
      </footer>
    </Card>
  );
}
