import type { IncomingMessage, ServerResponse } from "node:http";
import type { GateContext } from "../domain/admission.ts";
import type { CallApp } from "../domain/app/calls.ts";
import type { Refused } from "../domain/errors.ts";
import type { LaneTask } from "../domain/lane.ts";
import type { OperationName, OutputOf, RequestOf, TextOperationName } from "../domain/operations/index.ts";
import type { Channel } from "../domain/vocabulary.ts";
import type { Origin, Workspace } from "../domain/workspace.ts";
import type { Database } from "../store/database.ts";
import type { Feed } from "./feed.ts";
import type { GitHubAccess } from "./handlers/github.ts";
import type { Hosts } from "./handlers/hosts.ts";
import type { Serialised } from "./serialised.ts";
import type { Workflows } from "./workflows.ts";

/** What the API asks of the machine that holds the worktrees. */
export interface Machine {
  inspect(
    repo: string,
    base: string | undefined,
    branches: readonly string[],
  ): Promise<{ origin: Origin; obstacle(branch: string, folder: string): Refused | null }>;
  /** Throws `Refused` if no agent could be started for this task. */
  agentFor(task: LaneTask): Promise<{ name: string; reportsCost: boolean }>;
  log(key: string, options: { lines?: number; followUntil?: AbortSignal }): AsyncIterable<Uint8Array>;
  patch(request: { repo: string; from: string; to: string; stat: boolean; paths: string[] }): AsyncIterable<Uint8Array>;
  app: CallApp;
  mask(text: string): string;
  /** Masks the secrets that only the lane's own machine knows. */
  maskFor(workspace: Workspace, text: string, signal: AbortSignal): Promise<string>;
  /** Ends whatever runs in a worktree that no workflow looks after. */
  stopJobs(workspace: Workspace, signal: AbortSignal): Promise<void>;
}

/** What only the hub's own process can do. */
export interface Upkeep {
  /** Throws `Refused` if Temporal or Postgres does not answer in time. */
  assertReachable(withinMs: number): Promise<void>;
  /** Compares a lane with Temporal now, rather than at the next sweep. */
  reconcile(laneId: string): Promise<void>;
  doctor(repo: string | undefined): Promise<OutputOf<"doctor">>;
  resetStranded(request: RequestOf<"reset_stranded">): Promise<OutputOf<"reset_stranded">>;
  rebuild(): Promise<OutputOf<"rebuild">>;
  /** Shuts the gate until the hub restarts, or opens it again. */
  pause(isPaused: boolean): Promise<void>;
  /** While it is, claims cannot be checked. */
  isRestoring(): boolean;
}

export interface ApiDependencies {
  database: Database;
  workflows: Workflows;
  feed: Feed;
  machine: Machine;
  hosts: Hosts;
  upkeep: Upkeep;
  github: GitHubAccess;
  gateContext(): GateContext;
  about: { version: string; agent: string | null; temporalUi: string | null; namespace: string };
}

export interface ServerDependencies extends ApiDependencies {
  token: string;
  /** A host name, besides the loopback ones, that clients may use. */
  hostName: string;
  dashboardDir: string;
  mcp(request: IncomingMessage, response: ServerResponse, body: unknown): Promise<void>;
  onBug(error: unknown): void;
}

export interface Call {
  channel: Channel;
  /** Aborts when the client goes away, or when a server that the call waits on does. */
  signal: AbortSignal;
  /** Makes the reply a 201. */
  created(): void;
  /** Adds the Link header to the next page. */
  continueAfter(id: string): void;
}

export type Handler<Name extends OperationName> = (
  request: RequestOf<Name>,
  call: Call,
) => Promise<
  Name extends TextOperationName
    ? AsyncIterable<Uint8Array> | Uint8Array[]
    : Name extends "lane_list"
      ? Serialised
      : OutputOf<Name>
>;

export type Handlers<Names extends OperationName = OperationName> = { [Name in Names]: Handler<Name> };
