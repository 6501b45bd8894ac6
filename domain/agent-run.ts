import type { RunOutcome } from "./evidence.ts";
import type { Usage } from "./usage.ts";
import type { Confinement } from "./vocabulary.ts";

/** A conversation that a later run can resume. */
export interface AgentSession {
  agent: string;
  id: string;
  /** Its totals so far, for agents that report running totals across resumes. */
  usage: Usage;
}

export interface AgentRun {
  /** Never repeats, sorts by time, and is valid in a ref name. */
  run_id: string;
  /** `interrupted`: it died with the machine. `stopped`: we stopped it. Time-outs are `failed`. */
  outcome: RunOutcome;
  /** How it ended, as a phrase. */
  detail: string;
  question: { kind: "approval" | "host_verification"; text: string } | null;
  /** For `usage_limit`: when it lifts, in epoch milliseconds, if the agent said. */
  resets_at: number | null;
  exit_code: number | null;
  started_at: string;
  duration_ms: number;
  confinement: Confinement;
  resumed: boolean;
  session: AgentSession | null;
  /** Of this run alone. */
  usage: Usage;
  final_message: string | null;
  output_tail: string;
  /** What the lane's app wrote meanwhile, and was undone. */
  set_aside?: string[];
  git_refusals: string[];
  /** The ids of the messages that reached its model, in its prompt or during the turn. Version 0.1.0 stored none. */
  heard?: string[];
  /** The JSON that fits the run's schema. A run that was to give one, and gave none that fits, has `failed`. */
  result?: unknown;
}

/** The note by which `ask_human` finds where a live run's questions go. */
export const ASKING_NOTE = "asking";
