import type { AgentRun, AgentSession } from "../../domain/agent-run.ts";
import type { Check } from "../../domain/manifest.ts";
import type { Diagnosis } from "../../domain/overview.ts";
import type { Variables } from "../../domain/settings.ts";
import type { AgentName, Effort } from "../../domain/vocabulary.ts";
import type { Workspace } from "../../domain/workspace.ts";

export interface AgentChoice {
  /** Null for the hub's own agent. */
  agent: AgentName | null;
  access: "write" | "read";
  /** Whose command runs, if not that of `access`. */
  command?: "write";
  /** A tier, or a model's own name. */
  model: string;
}

/** A message as the agent should read it. */
export interface Offer {
  message_id: string;
  text: string;
}

export interface AgentRequest extends AgentChoice {
  workspace: Workspace;
  /** For a lane's own agent, which gets its tools and messages. Without it, one that only reads is a judge. */
  talk?: {
    /** Names the step, as `offer` will. */
    turn: string;
    /** The ids of the messages that the prompts hold. */
    inPrompt: readonly string[];
  };
  effort?: Effort | null;
  /** The JSON Schema that its result must fit. The prompts need not mention it. */
  resultSchema?: object | null;
  /** The whole story, for a fresh conversation. */
  prompt: string;
  /** A conversation to resume, with only what is new to it. If it cannot be resumed, `prompt` starts a fresh one. */
  resume: { session: AgentSession; prompt: string } | null;
  /** The last run whose result the caller has counted. A later one, alive or ended, is adopted instead of starting. */
  lastCounted: string | null;
  /** Null for the hub's default. */
  timeoutMs: number | null;
  /** What this run may still spend. */
  budgetUsd: number | null;
  /** All that the agent may run where nothing can confine a shell. */
  checks: readonly Check[];
  env: Variables;
  /** The longest `final_message` to keep. */
  messageLength: number;
  signal: AbortSignal;
  onDoing: (text: string) => void;
}

export interface Agents {
  /** Throws `Refused` if no run could be started for this choice: no agent, no read command, an unfilled model. */
  resolve(choice: AgentChoice): { name: AgentName | "custom"; reportsCost: boolean };
  /** Rejects with `Refused` if this agent has no setting for the effort, or the schema is not one. */
  assertAble(choice: AgentChoice, wishes: Pick<AgentRequest, "effort" | "resultSchema">): Promise<void>;
  /** Whether the agent's program can be found now. */
  isInstalled(choice: AgentChoice): Promise<boolean>;
  /** Whether `run` would adopt a run rather than start one. */
  hasUncounted(workspace: Workspace, lastCounted: string | null): boolean;
  /** Teaches `Secrets` those of the run that is under way, which this process may not have adopted yet. */
  recallSecrets(workspace: Workspace): void;
  /** The caller holds the worktree's lock. Rejects if the agent cannot be started, which is no attempt of its own. */
  run(request: AgentRequest): Promise<AgentRun>;
  /** Hands messages to the step's run, in order and once each, and tells whether it takes them within its turn. */
  offer(workspace: Workspace, turn: string, offers: readonly Offer[]): Promise<boolean>;
  diagnose(): Promise<Diagnosis[]>;
}

export interface LogOptions {
  /** Only this many lines from the end. */
  lines?: number;
  /** Go on with new text until this aborts, then send what is left. */
  followUntil?: AbortSignal;
}

/** The readable, masked transcripts of a workspace's runs. */
export interface Logs {
  /** All runs, oldest first, in flat memory. */
  read(workspaceKey: string, options: LogOptions): AsyncIterable<Uint8Array>;
  remove(workspaceKey: string): Promise<void>;
}
