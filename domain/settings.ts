import type { AgentName, ModelTier } from "./vocabulary.ts";

export type Variables = Readonly<Record<string, string>>;

export type SandboxMode = "auto" | "required" | "off";

export interface AgentSettings {
  preset: AgentName | null;
  writeCommand: string[] | null;
  readCommand: string[] | null;
  bin: string | null;
  models: Partial<Record<ModelTier, string>>;
  timeoutMs: number;
  idleMs: number;
  /** Names from LANEWARD_AGENT_ENV. */
  passedVariables: string[];
}

/** What a machine needs to know to hold worktrees and run commands in them. */
export interface HostSettings {
  home: string;
  cacheDir: string;
  logDir: string;
  worktreeRoot: string | null;
  sandbox: SandboxMode;
  agent: AgentSettings;
  /** A tier, or a model's own name. */
  readerModel: string;
  readerTimeoutMs: number;
  checkTimeoutMs: number;
  cleanRunShell: string | null;
  /** Chromium or Chrome. Null looks for one. */
  browser: string | null;
  appIdleMs: number;
  /** Files outside `home` that hold the hub's secrets, such as the one given to --env-file. */
  privateFiles: string[];
  /** The hub's whole environment, secrets included. Never hand it to a command unfiltered. */
  variables: Variables;
}
