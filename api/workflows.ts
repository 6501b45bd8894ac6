/** The hub's side of every message to a workflow. */

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Client,
  ServiceError,
  WithStartWorkflowOperation,
  WorkflowNotFoundError,
  type WorkflowOptions,
  WorkflowUpdateFailedError,
} from "@temporalio/client";
import pLimit from "p-limit";
import { Refused } from "../domain/errors.ts";
import { candidateWorkflowId, laneWorkflowId, parseRevisionId, planWorkflowId } from "../domain/ids.ts";
import type { LaneCommand, LaneSignal } from "../domain/lane-events.ts";
import type { LaneOpening, LaneState } from "../domain/lane-state.ts";
import type {
  CandidateInput,
  CandidateRequest,
  DeletionInput,
  LaneInput,
  OpenReply,
  PlanInput,
  PlanReply,
  PlanRequest,
  Reply,
} from "../domain/requests.ts";
import { firstLine, listed } from "../domain/text.ts";
import { findCandidate } from "../store/candidates.ts";
import type { Database } from "../store/database.ts";
import { findPlan } from "../store/plans.ts";
import {
  asPlainText,
  type Envelope,
  NUDGE_SIGNAL,
  OPENED_UPDATE,
  SEARCH_ATTRIBUTES,
  type WorkflowType,
} from "../workflows/messages.ts";
import { type BoardWorkflows, createBoardWorkflows } from "./board/workflows.ts";

/** Each throws `Refused` (unavailable) if Temporal cannot be reached. */
export interface Workflows {
  board: BoardWorkflows;
  openLane(opening: LaneOpening, parks: boolean): Promise<OpenReply>;
  /** Replaces a lane's workflow with one that goes on from this state. */
  restartLane(state: LaneState): Promise<void>;
  deleteLane(laneId: string, key: string): Promise<void>;
  command<T = unknown>(laneId: string, command: LaneCommand): Promise<Reply<T>>;
  /** For a lane that is torn down: its workflow runs once more, for this one command. */
  commandClosed(state: LaneState, command: LaneCommand): Promise<Reply>;
  /** False if the lane's workflow is not running. */
  signal(laneId: string, signal: LaneSignal): Promise<boolean>;
  nudgeLane(laneId: string): Promise<boolean>;
  askPlan(planId: string, request: PlanRequest): Promise<PlanReply>;
  askCandidate(revisionId: string, request: CandidateRequest): Promise<Reply>;
  nudgeCandidate(revisionId: string): Promise<void>;
  /** Gives up the calls that `work` makes once the signal aborts. */
  abortable<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T>;
}

const MOST_TRIES = 30;
const RETRY_MS = 500;
const OPENINGS_AT_ONCE = 4;

export function strandedRefusal(laneId: string): Refused {
  const hint = `Run \`laneward reset-stranded\` to see why, and to revive it.`;
  return new Refused({ code: "stranded", error: `Lane ${laneId} is stranded: its workflow is not running.`, hint });
}

export function temporalAway(cause: string): Refused {
  const hint = "Read the state before you repeat a change, since it may have been taken. `laneward doctor` says more.";
  return new Refused({ code: "unavailable", error: `Temporal is not available: ${cause}.`, hint });
}

/** A machine that is overloaded lets a workflow task time out, and until the next is done the server takes no update. */
export async function reaching<T>(call: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      const cause = error.cause instanceof Error ? error.cause.message : error.message;
      if (tries === MOST_TRIES || !/Workflow Task in failed state/i.test(cause)) throw temporalAway(cause);
      await sleep(RETRY_MS);
    }
  }
}

const envelope = <Message extends { type: string }>(message: Message): Envelope<Message> => ({
  request_id: randomUUID(),
  ...message,
});

/** `doubt` is told of a workflow that may have written its row for an update which Temporal then lost. */
export function createWorkflows(
  client: Client,
  taskQueue: string,
  database: Database,
  doubt: (workflowId: string) => void,
): Workflows {
  // A task that a killed hub had taken is given out again after this long.
  const options = (workflowId: string, more: Partial<WorkflowOptions>): WorkflowOptions => ({
    workflowId,
    taskQueue,
    workflowTaskTimeout: "5 seconds",
    ...more,
  });

  // So that a burst of new lanes does not hold up those that are already at work.
  const openings = pLimit(OPENINGS_AT_ONCE);

  const inPlan = (planId: string | undefined): { key: typeof SEARCH_ATTRIBUTES.plan; value: string }[] =>
    planId ? [{ key: SEARCH_ATTRIBUTES.plan, value: planId }] : [];

  function laneOptions({ spec, origin, agent }: LaneOpening): WorkflowOptions {
    const details = [
      `Repository: ${origin.repo}`,
      `Agent: ${agent} (${spec.model})`,
      `Owns: ${listed(spec.owned_paths) || "nothing"}`,
      ...(spec.depends_on.length > 0 ? [`Depends on: ${listed(spec.depends_on)}`] : []),
    ];
    return options(laneWorkflowId(spec.lane_id), {
      staticSummary: asPlainText(firstLine(spec.brief, 90)),
      staticDetails: details.map((detail) => `- ${asPlainText(detail)}`).join("\n"),
      typedSearchAttributes: [
        { key: SEARCH_ATTRIBUTES.repo, value: origin.repo.slice(-255) },
        ...inPlan(parseRevisionId(spec.plan_revision_id ?? "")?.plan_id),
      ],
    });
  }

  function updateWithStart<T>(
    type: WorkflowType,
    start: WorkflowOptions,
    input: unknown,
    name: string,
    args: unknown[],
  ): Promise<T> {
    return reaching(() => {
      const policy = { ...start, args: [input], workflowIdConflictPolicy: "USE_EXISTING" as const };
      const startWorkflowOperation = new WithStartWorkflowOperation(type, policy);
      return client.workflow.executeUpdateWithStart(name, { args: args as [], startWorkflowOperation }) as Promise<T>;
    });
  }

  // A plan's or a candidate's row goes with each start, so that one whose workflow was stopped carries on from it.
  async function candidateStart(revision_id: string): Promise<[WorkflowOptions, CandidateInput]> {
    const state = (await findCandidate(database, revision_id)) ?? null;
    const typedSearchAttributes = inPlan(parseRevisionId(revision_id)?.plan_id);
    return [
      options(candidateWorkflowId(revision_id), { typedSearchAttributes }),
      { kind: "candidate", revision_id, state, seen: [] },
    ];
  }

  async function send(laneId: string, name: string, args: unknown[]): Promise<boolean> {
    try {
      await reaching(() => client.workflow.getHandle(laneWorkflowId(laneId)).signal(name, ...(args as [])));
      return true;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return false;
      throw error;
    }
  }

  return {
    openLane(opening, parks) {
      const input: LaneInput = { kind: "lane", opening, parks, at_once: true };
      return openings(() => updateWithStart<OpenReply>("lane", laneOptions(opening), input, OPENED_UPDATE, []));
    },

    async restartLane(state) {
      const input: LaneInput = { kind: "continued_lane", state, seen: [] };
      const start = { ...laneOptions(state), args: [input], workflowIdConflictPolicy: "TERMINATE_EXISTING" as const };
      await reaching(() => client.workflow.start("lane", start));
    },

    async deleteLane(lane_id, key) {
      const input: DeletionInput = { kind: "deletion", lane_id, key };
      const start = options(laneWorkflowId(lane_id), { workflowIdConflictPolicy: "TERMINATE_EXISTING" });
      await reaching(() => client.workflow.execute("deletion", { ...start, args: [input] }));
    },

    commandClosed(state, command) {
      const input: LaneInput = { kind: "continued_lane", state, seen: [] };
      return updateWithStart("lane", laneOptions(state), input, command.type, [envelope(command)]);
    },

    async command<T>(laneId: string, command: LaneCommand): Promise<Reply<T>> {
      const handle = client.workflow.getHandle(laneWorkflowId(laneId));
      try {
        return await reaching(() =>
          handle.executeUpdate<Reply<T>, [unknown]>(command.type, { args: [envelope(command)] }),
        );
      } catch (error) {
        // The only update that a lane fails is one that it closed under.
        if (error instanceof WorkflowNotFoundError || error instanceof WorkflowUpdateFailedError) {
          return { refusal: strandedRefusal(laneId).refusal };
        }
        doubt(handle.workflowId);
        throw error;
      }
    },

    signal: (laneId, signal) => send(laneId, signal.type, [envelope(signal)]),
    nudgeLane: (laneId) => send(laneId, NUDGE_SIGNAL, []),

    async askPlan(plan_id, request) {
      const input: PlanInput = { kind: "plan", plan_id, state: (await findPlan(database, plan_id)) ?? null, seen: [] };
      const start = options(planWorkflowId(plan_id), { typedSearchAttributes: inPlan(plan_id) });
      return updateWithStart("plan", start, input, request.type, [envelope(request)]);
    },

    async askCandidate(revisionId, request) {
      return updateWithStart("candidate", ...(await candidateStart(revisionId)), request.type, [envelope(request)]);
    },

    async nudgeCandidate(revisionId) {
      const [start, input] = await candidateStart(revisionId);
      await reaching(() =>
        client.workflow.signalWithStart("candidate", { ...start, args: [input], signal: NUDGE_SIGNAL }),
      );
    },

    board: createBoardWorkflows({ client, options, updateWithStart, reaching, envelope, doubt }),

    abortable: (signal, work) => client.withAbortSignal(signal, work),
  };
}
