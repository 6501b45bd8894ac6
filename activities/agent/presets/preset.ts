import type { Check } from "../../../domain/manifest.ts";
import type { Variables } from "../../../domain/settings.ts";
import type { Usage } from "../../../domain/usage.ts";
import type { AgentName, Confinement, Effort, ModelTier } from "../../../domain/vocabulary.ts";
import type { Obstacle } from "../obstacles.ts";

/** Who keeps the agent in its worktree: our sandbox, the agent itself, or (LANEWARD_SANDBOX=off) nobody. */
export type Guard = "bubblewrap" | "agent" | "nobody";

/** The person who runs the hub. */
export interface User {
  home: string;
  variables: Variables;
}

export interface Situation {
  user: User;
  guard: Guard;
  platform: NodeJS.Platform;
  access: "write" | "read";
  /** Null leaves the choice to the agent's own settings. */
  model: string | null;
  worktree: string;
  scratch: string;
  /** The preset's `folder` for this workspace, at the path where the agent sees it. */
  folder: string;
  /** The hub's token, keys and settings. */
  privatePaths: readonly string[];
  checks: readonly Check[];
  budgetUsd: number | null;
  effort: Effort | null;
  /** The command that serves the lane's tools, if it gets them. */
  server: { command: string; args: string[] } | null;
  isFed: boolean;
  /** The agent whose work it judges could have written any file here, so none may give it instructions or settings. */
  judges: boolean;
}

/** What goes into the agent's folder before each run. Keys are names directly inside it. */
export interface Belongings {
  /** Variables that point the agent at the folder. */
  env: Variables;
  /** Written afresh, so nothing that the agent does to them lasts. Null leaves no such file. */
  files: Record<string, string | null>;
  /** The user's login files, by path. Refreshed tokens are carried both ways. */
  logins: Record<string, string>;
  /** The user's folders, by path, shown read-only under bubblewrap. */
  shared: Record<string, string>;
}

export interface Launch {
  /** The arguments for a fresh conversation, or for resuming the one with this id. */
  args(resume: string | null): string[];
  env: Variables;
  /** Further files for its folder. */
  files?: Record<string, string>;
  /** What confines it where bubblewrap does not. */
  fallback: Confinement;
}

/** What an adapter makes of its agent's events. */
export interface Report {
  session(id: string): void;
  /** One whole message in the agent's own words. */
  words(text: string): void;
  /** The framed input with this tag has joined the conversation. */
  took(tag: string): void;
  action(text: string): void;
  /** What a tool gave back. */
  output(text: string): void;
  note(text: string): void;
  /** What this run has used so far, and the conversation's totals if the agent keeps running ones. */
  usage(run: Usage, totals?: Usage): void;
  /** `retrying`: the agent is trying again, so any progress withdraws this. */
  obstacle(obstacle: Obstacle | null, retrying?: boolean): void;
  /** The agent's own verdict: an error, or null for success. */
  finished(error: string | null): void;
}

export interface EventReader {
  /** False if the value is none of this agent's events. */
  read(value: unknown): boolean;
  /** A line that is not JSON, such as one on stderr. */
  plain?(line: string): void;
  end?(): void;
}

export interface Preset {
  name: AgentName;
  npmPackage: string;
  models: Partial<Record<ModelTier, string>>;
  reportsCost: boolean;
  takesEffort: boolean;
  /** Where it keeps its login and conversations, from HOME. */
  folder: string;
  /** Files that it obeys in any folder of the worktree, and that no setting turns off. */
  obeys?: readonly string[];
  /** Tells which of the hub's variables belong to its login. */
  variables(user: User): (name: string) => boolean;
  belongings(situation: Pick<Situation, "user" | "guard" | "folder">): Belongings;
  launch(situation: Situation): Launch;
  /** For an agent that takes messages during its turn: one line of its input. */
  frame?(tag: string, text: string): object;
  /** `before` holds the totals of the conversation that is being resumed. */
  reader(report: Report, before: Usage): EventReader;
  login: {
    /** Arguments that exit 0 when it is logged in, for logins that we cannot see. */
    statusArgs?: readonly string[];
    fix: string;
  };
}
