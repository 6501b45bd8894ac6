import type { Variables } from "../../domain/settings.ts";
import type { Confinement } from "../../domain/vocabulary.ts";
import type { Workspace } from "../../domain/workspace.ts";

export interface ExecOptions {
  cwd?: string;
  env: Variables;
  input?: string | Uint8Array;
  timeoutMs?: number;
  /** Gives it a session of its own and no input or output, so that it outlives this process. */
  detached?: boolean;
}

export interface ExecResult {
  /** Null when a signal or the time limit ended it. */
  code: number | null;
  stdout: Buffer;
  stderr: string;
}

/** Runs a short, trusted program such as git. Rejects, with the system's `code`, only if it cannot start. */
export type Exec = (program: string, args: readonly string[], options: ExecOptions) => Promise<ExecResult>;

/** A program that may run code an agent wrote. It is detached, so it outlives the hub, and confined. */
export interface Job {
  workspace: Workspace;
  /** Unique in the workspace. Running a name again adopts that job, or returns its result; it never starts twice. */
  name: string;
  argv: readonly string[];
  /** Added to a base of harmless variables (PATH, HOME, locale, proxies, toolchains). */
  env: Variables;
  /** Folders put before the rest of PATH, readable inside the sandbox. */
  pathPrefix?: readonly string[];
  /** Programs that must resolve to these paths on the job's PATH, or it is `unstartable`. */
  mustResolve?: Readonly<Record<string, string>>;
  /** Host paths shown inside the sandbox, over whatever it hides. */
  mounts?: readonly { source: string; target: string; writable: boolean }[];
  stdin?: string;
  /** Its input stays open after `stdin`, for whatever its `Feed` is given. */
  isFed?: boolean;
  /** It gets a HOME, scratch folder and /tmp that only other such jobs have. */
  apart?: boolean;
  /** Whether it may write the worktree. */
  access: "write" | "read";
  timeoutMs: number;
  /** The longest that it may print nothing. */
  idleMs?: number;
  /** Aborting stops the job and all its children. A job that has not started yet never does. */
  signal?: AbortSignal;
  /** Called once the process exists, whether started or adopted. */
  onStart?: (adopted: boolean) => void;
  /**
   * Each line of stdout and stderr, from the first on adoption too. Lines past 16 MiB are cut. Not masked.
   * `afterStop` marks what it printed once we had begun to stop it.
   */
  onLine?: (line: string, afterStop?: boolean) => void;
}

export interface JobResult {
  /** `lost`: it vanished with no exit status, as when the machine went down. */
  end: "exited" | "stopped" | "timed_out" | "idle" | "output_limit" | "lost" | "unstartable";
  /** How it ended, as a phrase: "exited with code 1", "npm was not found on PATH". */
  detail: string;
  exitCode: number | null;
  startedAt: string;
  durationMs: number;
  /** The end of its output, masked and without colour codes. */
  outputTail: string;
  confinement: Extract<Confinement, "bubblewrap" | "none">;
}

export interface WorkspaceFolders {
  /** Ours alone: no job can read it. */
  state: string;
  /** The jobs' HOME when they are confined. */
  home: string;
  /** Jobs can write here, at this same path, so read it as untrusted. */
  scratch: string;
}

/** The input of a fed job. It is a file that the job's own keeper passes on, so it outlives this process. */
export interface Feed {
  hasStarted(): boolean;
  isOpen(): boolean;
  /** All that it has been given. */
  text(): string;
  add(text: string): void;
  /** What was added just before may never be passed on. */
  close(): void;
}

export interface Jobs {
  /** When this resolves, none of the job's processes is alive. */
  run(job: Job): Promise<JobResult>;
  feed(workspace: Workspace, name: string): Feed;
  /** Deletes a finished job's raw output and input, which are not masked. Its result stays. */
  discardOutput(workspace: Workspace, name: string): Promise<void>;
  /** The names of the workspace's jobs that are alive, whoever started them. */
  live(workspace: Workspace): Promise<string[]>;
  /** Stops every live job of the workspace, whether or not `run` is following it. */
  stopAll(workspace: Workspace): Promise<void>;
  /** Stops every job and deletes the workspace's folders. */
  remove(workspace: Workspace): Promise<void>;
  folders(workspace: Workspace, apart?: boolean): WorkspaceFolders;
  /** Deletes what jobs that ran apart have left. None may be alive. */
  clearApart(workspace: Workspace): Promise<void>;
  /** What will confine jobs here. Rejects with `Refused` if a sandbox is required and there is none. */
  confinement(): Promise<JobResult["confinement"]>;
}

/** The secret values that we know of. */
export interface Secrets {
  learn(values: Iterable<string>): void;
  mask(text: string): string;
}
