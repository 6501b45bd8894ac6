import type { AgentRun } from "../../domain/agent-run.ts";
import type { CallApp } from "../../domain/app/calls.ts";
import type { CommandResult } from "../../domain/evidence.ts";
import type { App, Check } from "../../domain/manifest.ts";
import type { HostSettings } from "../../domain/settings.ts";
import type { Checkout, Workspace } from "../../domain/workspace.ts";
import type { Environments } from "../environment/types.ts";
import type { Git } from "../git/git.ts";
import type { Repositories } from "../git/repository.ts";
import type { Snapshots } from "../git/snapshots.ts";
import type { Exec, Jobs, Secrets } from "../process/types.ts";

export interface AppParts {
  settings: HostSettings;
  /** With the apps among the live ones. */
  jobs: Jobs;
  exec: Exec;
  git: Git;
  secrets: Secrets;
  repositories: Repositories;
  snapshots: Snapshots;
  environments: Environments;
  onError(error: unknown): void;
}

export interface FlowCheck {
  check: Check;
  app: App;
  checkout: Checkout;
  manifest_at: string;
  signal: AbortSignal;
}

/** The apps and browsers of a machine's lanes. An app runs only while its agent does, or while nothing else does. */
export interface Apps {
  call: CallApp;
  /** For the holder of a worktree's lock: stops its app, clears away what that wrote, and keeps it stopped meanwhile. */
  paused<T>(workspace: Workspace, work: () => Promise<T>): Promise<T>;
  /** Within `paused`: lets the app run until an agent, which may write these paths, has ended. */
  serving(workspace: Workspace, claim: readonly string[], running: Promise<AgentRun>): Promise<AgentRun>;
  /** Within `paused`: runs a flow on an app and a browser that are started for it alone. */
  check(order: FlowCheck): Promise<CommandResult>;
}
