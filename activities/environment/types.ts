import type { SetupReport } from "../../domain/evidence.ts";
import type { Manifest } from "../../domain/manifest.ts";
import type { Variables } from "../../domain/settings.ts";
import type { Workspace } from "../../domain/workspace.ts";

export interface PrepareRequest {
  workspace: Workspace;
  manifest: Manifest;
  /** Starts the name of each job. The same turn again adopts its jobs; a new turn runs them afresh. */
  turn: string;
  signal: AbortSignal;
  /** Called before any command may write the worktree. Gives the tree that it holds, edits by hand included. */
  borrow?(): Promise<string>;
}

/** What a worktree needs before code can run in it: env files, ports, dependencies and a database. */
export interface Environments {
  /** Safe to run twice. A command that fails is reported, not thrown. */
  prepare(request: PrepareRequest): Promise<SetupReport>;
  /**
   * Fills a folder that no job has run in, such as a spare worktree, from the install cache; true if it could. It runs
   * none of the project's code. The folder may then be renamed: `prepare` keeps what is still right and replaces the rest.
   */
  warm(folder: string, manifest: Manifest): Promise<boolean>;
  /** For every job in a prepared workspace: PORT, and its own database. Teaches `Secrets` the workspace's secrets. */
  variables(workspace: Workspace): Promise<Variables>;
  /** Teaches `Secrets` the workspace's secrets, and does nothing else. */
  recallSecrets(workspace: Workspace): void;
  /** Files, and folders of packages as `path/`, that were copied in. No snapshot may hold them. */
  copiedFiles(workspace: Workspace): Promise<string[]>;
  /** The next job gets ports anew. */
  freePorts(workspace: Workspace): void;
  /** Drops the database that we recorded creating, and frees the ports. Safe to run twice. */
  release(workspace: Workspace): Promise<void>;
}
