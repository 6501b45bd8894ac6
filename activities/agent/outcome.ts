import type { AgentRun } from "../../domain/agent-run.ts";
import { clip } from "../../domain/text.ts";
import { ASKING_EXIT_CODE } from "../../domain/vocabulary.ts";
import type { JobResult } from "../process/types.ts";
import type { Heard } from "./listener.ts";
import { type Obstacle, obstacleIn, resetTimeIn } from "./obstacles.ts";
import { PRESETS } from "./presets/index.ts";
import type { RunPlan } from "./records.ts";

export type Outcome = Pick<AgentRun, "outcome" | "detail" | "question" | "resets_at">;

type AddQuestions = (spoken: Outcome["question"]) => Outcome["question"];

const MESSAGE_LENGTH = 500;
const LAST_PLAIN_LINES = 5;

const phrase = (text: string): string => clip(text.trim().replace(/\s+/g, " "), MESSAGE_LENGTH).replace(/\.$/, "");

const ended = (outcome: Outcome["outcome"], detail: string): Outcome => ({
  outcome,
  detail,
  question: null,
  resets_at: null,
});

function obstructed({ outcome, message, resetsAt }: Obstacle, plan: RunPlan, job: JobResult, heard: Heard): Outcome {
  if (outcome === "over_budget") return ended(outcome, `reached its budget (${phrase(message)})`);
  if (outcome === "account_error") {
    const fix = plan.preset ? `. ${phrase(PRESETS[plan.preset].login.fix)}` : "";
    return ended(outcome, `was refused for its login or billing (${phrase(message)})${fix}`);
  }
  return {
    ...ended(outcome, `reached a usage limit (${phrase(message)})`),
    resets_at: resetsAt ?? resetTimeIn(`${message}\n${heard.plainTail}`, Date.parse(job.startedAt) + job.durationMs),
  };
}

/** Judges one process of an agent by how it ended and by what it said. */
export function judge(plan: RunPlan, job: JobResult, heard: Heard, withTool: AddQuestions): Outcome {
  if (job.end === "lost") return ended("interrupted", job.detail);
  if (heard.obstacle) return obstructed(heard.obstacle, plan, job, heard);
  const { verdict } = heard;
  if (job.end === "stopped" && !verdict) return ended("stopped", job.detail);

  const exited = job.end === "exited";
  const question = withTool(heard.question(exited && job.exitCode === ASKING_EXIT_CODE));
  const detail = verdict && !exited ? "gave its result and did not exit, so it was stopped" : job.detail;
  if (question) return { ...ended("asked", detail), question };
  if (verdict?.error != null) return ended("failed", `reported an error (${phrase(verdict.error)})`);
  if (verdict && (!exited || job.exitCode === 0)) return ended("done", detail);
  if (exited && job.exitCode === 0) {
    return heard.streamed ? ended("failed", "exited with code 0 before it gave a result") : ended("done", detail);
  }
  // A preset that cannot log in may say so on stderr alone, before any event.
  const lastLines = heard.plainTail.split("\n").slice(-LAST_PLAIN_LINES).join("\n");
  const obstacle = plan.preset && exited && !heard.progressed ? obstacleIn(lastLines) : null;
  return obstacle ? obstructed(obstacle, plan, job, heard) : ended("failed", detail);
}
