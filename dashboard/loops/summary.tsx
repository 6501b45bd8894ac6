import type { VNode } from "preact";
import { OUTCOMES, type Outcome } from "../../domain/board-words.ts";
import { writeDuration } from "../../domain/duration.ts";
import type { LoopSummary } from "../../domain/loop.ts";
import { folderName } from "../format.ts";
import { type State, Status } from "../ui/status.tsx";

const OUTCOME_LOOKS: Record<Outcome, [State, string]> = {
  advanced: ["completed", "Advanced"],
  needs_person: ["asked", "Needs you"],
  failed: ["failed", "Failed"],
  working: ["running", "Working"],
};

export function OutcomeStatus({ outcome, count }: { outcome: Outcome; count?: number }): VNode {
  const [state, text] = OUTCOME_LOOKS[outcome];
  return <Status state={state} text={count === undefined ? text : `${text} ${count}`} />;
}

export function Outcomes({ loop: { counts } }: { loop: LoopSummary }): VNode {
  const some = OUTCOMES.filter((outcome) => counts[outcome] > 0);
  return (
    <span class="tags">
      {some.map((outcome) => (
        <OutcomeStatus key={outcome} outcome={outcome} count={counts[outcome]} />
      ))}
      {some.length === 0 && <span class="hint">None taken</span>}
    </span>
  );
}

export function LoopStatus({ loop }: { loop: LoopSummary }): VNode {
  const isBetweenRounds = loop.status === "running" && !loop.draining;
  return isBetweenRounds ? <Status state="pending" text="Scheduled" /> : <Status state={loop.status} />;
}

export function describeLoop({ columns, label, repo, every_ms, lane_type }: LoopSummary): string {
  const cards = `${columns.length === 1 ? `${columns[0]} ` : ""}cards of ${folderName(repo)}${label ? ` labelled ${label}` : ""}`;
  const again = every_ms ? `, every ${writeDuration(every_ms)}` : "";
  return `${lane_type === "read_review" ? "Reviews" : "Drains"} ${cards}${again}`;
}
