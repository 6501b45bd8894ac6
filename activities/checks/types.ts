import type { ChecksReport, CommandResult } from "../../domain/evidence.ts";
import type { App, Check, CleanRun, ManifestReading } from "../../domain/manifest.ts";
import type { Layer } from "../../domain/plan.ts";
import type { Variables } from "../../domain/settings.ts";
import type { Workspace } from "../../domain/workspace.ts";

export interface CommandContext {
  workspace: Workspace;
  /** Starts the name of each job. The same turn again adopts its jobs; a new turn runs them afresh. */
  turn: string;
  env: Variables;
  signal: AbortSignal;
}

export interface DeclaredCommand {
  /** Unique within a turn. */
  name: string;
  command: readonly string[];
  timeoutMs?: number;
}

export type RunFlow = (check: Check, app: App) => Promise<CommandResult>;

/** Runs what a manifest declares. A job that was lost with the machine is run again, not reported. */
export interface Checks {
  runCommand(command: DeclaredCommand, context: CommandContext): Promise<CommandResult>;
  runChecks(reading: ManifestReading, context: CommandContext, runFlow: RunFlow): Promise<ChecksReport>;
  cleanRun(declared: CleanRun, context: CommandContext): Promise<Layer>;
}
