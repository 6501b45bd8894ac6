/** Whether a lane's workflow has stopped, and where to reset it to. */
import { randomUUID } from "node:crypto";
import { type Client, WorkflowNotFoundError } from "@temporalio/client";
import proto from "@temporalio/proto";
import { laneWorkflowId } from "../../domain/ids.ts";
import { firstLine } from "../../domain/text.ts";

const { ResetReapplyExcludeType, WorkflowTaskFailedCause } = proto.temporal.api.enums.v1;
type HistoryEvent = proto.temporal.api.history.v1.IHistoryEvent;

export interface Stranding {
  /** What became of the workflow, as a phrase. */
  why: string;
  /** Null if its history has no point that can be replayed to. */
  resetPoint: { runId: string; eventId: HistoryEvent["eventId"] } | null;
}

const ENDINGS: Record<string, string> = {
  TERMINATED: "was terminated",
  TIMED_OUT: "timed out",
  FAILED: "failed",
  CANCELLED: "was cancelled",
};

/** The SDK's mark on a task whose code ran too long. So it does in a hub that is frozen or starved, though not for good. */
const OVERRUN = "[TMPRL1101]";
const MOST_OVERRUNS = 4;

/** Null for a workflow that is running and well. */
export async function findStranding(client: Client, laneId: string): Promise<Stranding | null> {
  const workflowId = laneWorkflowId(laneId);
  const described = await client.workflow
    .getHandle(workflowId)
    .describe()
    .catch((error) => (error instanceof WorkflowNotFoundError ? null : Promise.reject(error)));
  if (!described) return { why: "is no longer in Temporal", resetPoint: null };
  const { runId, status, raw } = described;
  const isOpen = status.name === "RUNNING" || status.name === "CONTINUED_AS_NEW";
  const attempt = raw.pendingWorkflowTask?.attempt ?? 1;
  if (isOpen && attempt < 2) return null;

  const { events } = await client.workflow.getHandle(workflowId, runId).fetchHistory();
  const history = events ?? [];
  const lastGood = history.findLastIndex((event) => event.workflowTaskCompletedEventAttributes);
  const since = history.slice(lastGood + 1);
  const resetPoint = lastGood < 0 ? null : { runId, eventId: history[lastGood]?.eventId };
  // A task also gets further attempts when the hub is killed under it, which is no fault of the workflow.
  const failing = since
    .flatMap((event) => event.workflowTaskFailedEventAttributes ?? [])
    .findLast(({ cause }) => isOwnFault(cause ?? 0));
  if (isOpen) {
    if (!failing || (attempt <= MOST_OVERRUNS && failing.failure?.message?.includes(OVERRUN))) return null;
    const replays = failing.cause !== WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR;
    const why = `is stuck on a failing task (${firstLine(failing.failure?.message ?? "", 200)})`;
    return { why, resetPoint: replays ? resetPoint : null };
  }
  const ending = ENDINGS[status.name];
  if (!ending) return { why: "was replaced by a run that the hub did not start", resetPoint: null };
  const last = history.at(-1);
  const given =
    last?.workflowExecutionTerminatedEventAttributes?.reason ??
    last?.workflowExecutionFailedEventAttributes?.failure?.message;
  return { why: given ? `${ending} (${firstLine(given, 200)})` : ending, resetPoint };
}

function isOwnFault(cause: number): boolean {
  return /UNHANDLED_FAILURE|NON_DETERMINISTIC|_BAD_|TOO_LARGE|LIMIT_EXCEEDED/.test(
    WorkflowTaskFailedCause[cause] ?? "",
  );
}

/** A signal after the last good task was never acknowledged, and may be what broke the next, so it is left out. */
export async function resetWorkflow(
  client: Client,
  laneId: string,
  point: NonNullable<Stranding["resetPoint"]>,
): Promise<void> {
  await client.workflowService.resetWorkflowExecution({
    namespace: client.options.namespace,
    workflowExecution: { workflowId: laneWorkflowId(laneId), runId: point.runId },
    workflowTaskFinishEventId: point.eventId,
    resetReapplyExcludeTypes: [ResetReapplyExcludeType.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL],
    reason: "laneward reset-stranded",
    requestId: randomUUID(),
  });
}
