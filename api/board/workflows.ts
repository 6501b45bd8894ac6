/** The hub's side of every message to the workflow of a card or a loop. */
import {
  type Client,
  WorkflowNotFoundError,
  type WorkflowOptions,
  WorkflowUpdateFailedError,
} from "@temporalio/client";
import { cardWorkflowId, loopWorkflowId } from "../../domain/board-words.ts";
import type { CardInput, CardRequest, CardState } from "../../domain/card-state.ts";
import type { LoopInput, LoopRequest, LoopState } from "../../domain/loop-state.ts";
import type { OpenReply, Reply } from "../../domain/requests.ts";
import { firstLine } from "../../domain/text.ts";
import { asPlainText, NUDGE_SIGNAL, OPENED_UPDATE, SEARCH_ATTRIBUTES } from "../../workflows/messages.ts";

export interface BoardWorkflows {
  /** Starts a workflow from this state, unless one is running. Answers once the row is written. */
  openCard(state: CardState): Promise<OpenReply>;
  openLoop(state: LoopState): Promise<OpenReply>;
  /** Null if its workflow is not running. */
  askCard(cardId: string, request: CardRequest): Promise<Reply | null>;
  askLoop(loopId: string, request: LoopRequest): Promise<Reply | null>;
  /** Has a card's workflow write its row again. False if it is not running. */
  syncCard(cardId: string): Promise<boolean>;
  isLoopRunning(loopId: string): Promise<boolean>;
}

interface Means {
  client: Client;
  options(workflowId: string, more: Partial<WorkflowOptions>): WorkflowOptions;
  updateWithStart<T>(type: "card" | "loop", start: WorkflowOptions, input: unknown, name: string, args: []): Promise<T>;
  reaching<T>(call: () => Promise<T>): Promise<T>;
  envelope(message: { type: string }): unknown;
  doubt(workflowId: string): void;
}

export function createBoardWorkflows({
  client,
  options,
  updateWithStart,
  reaching,
  envelope,
  doubt,
}: Means): BoardWorkflows {
  const start = (workflowId: string, repo: string, summary: string): WorkflowOptions =>
    options(workflowId, {
      staticSummary: asPlainText(firstLine(summary, 90)),
      typedSearchAttributes: [{ key: SEARCH_ATTRIBUTES.repo, value: repo.slice(-255) }],
    });

  const ifThere = <T>(call: () => Promise<T>): Promise<T | null> =>
    reaching(call).catch((error) => (error instanceof WorkflowNotFoundError ? null : Promise.reject(error)));

  async function ask(workflowId: string, request: { type: string }): Promise<Reply | null> {
    const handle = client.workflow.getHandle(workflowId);
    try {
      return await ifThere(() => handle.executeUpdate<Reply, [unknown]>(request.type, { args: [envelope(request)] }));
    } catch (error) {
      // It closed under the update.
      if (error instanceof WorkflowUpdateFailedError) return null;
      doubt(workflowId);
      throw error;
    }
  }

  return {
    openCard(state) {
      const input: CardInput = { kind: "card", state, seen: [] };
      return updateWithStart(
        "card",
        start(cardWorkflowId(state.card_id), state.repo, state.title),
        input,
        OPENED_UPDATE,
        [],
      );
    },

    openLoop(state) {
      const { repo, columns, label } = state.settings;
      const summary = `Drain ${label ?? columns.join(", ")}`;
      const input: LoopInput = { kind: "loop", state, seen: [] };
      return updateWithStart("loop", start(loopWorkflowId(state.loop_id), repo, summary), input, OPENED_UPDATE, []);
    },

    askCard: (cardId, request) => ask(cardWorkflowId(cardId), request),
    askLoop: (loopId, request) => ask(loopWorkflowId(loopId), request),

    async syncCard(cardId) {
      const handle = client.workflow.getHandle(cardWorkflowId(cardId));
      return (await ifThere(() => handle.signal(NUDGE_SIGNAL))) !== null;
    },

    async isLoopRunning(loopId) {
      const described = await ifThere(() => client.workflow.getHandle(loopWorkflowId(loopId)).describe());
      return described?.status.name === "RUNNING" || described?.status.name === "CONTINUED_AS_NEW";
    },
  };
}
