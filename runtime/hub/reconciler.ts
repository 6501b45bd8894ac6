/** A workflow that was terminated runs no code, so somebody else must notice. */
import type { Client } from "@temporalio/client";
import pLimit from "p-limit";
import type { Books } from "../../activities/books/index.ts";
import type { Host } from "../../activities/host/index.ts";
import { createKeyedLock } from "../../activities/locks.ts";
import type { Feed } from "../../api/feed.ts";
import { notFound } from "../../api/handlers/common.ts";
import type { Workflows } from "../../api/workflows.ts";
import { messageOf } from "../../domain/errors.ts";
import type { Lane } from "../../domain/lane.ts";
import { checkoutOf, viewOf } from "../../domain/lane-state.ts";
import type { OutputOf, RequestOf } from "../../domain/operations/index.ts";
import { newestRevision } from "../../domain/plan-state.ts";
import { isUnfinished } from "../../domain/vocabulary.ts";
import { lineage } from "../../store/candidates.ts";
import type { Database } from "../../store/database.ts";
import { findLane, findLaneView, laneIds, type StoredLane } from "../../store/lanes.ts";
import { findPlan } from "../../store/plans.ts";
import { findStranding, resetWorkflow, type Stranding } from "./stranding.ts";

const VISIBILITY_LAG_MS = 60_000;
const SAMPLED_PER_SWEEP = 10;
const REVIVAL_DEADLINE_MS = 20_000;

type Revival = OutputOf<"reset_stranded">["lanes"][number];

export interface Reconciler {
  reconcile(laneId: string): Promise<Stranding | null>;
  /** Has the next sweep ask a lane's workflow to write its row again. */
  doubt(workflowId: string): void;
  sweep(): Promise<void>;
  /** Makes the next sweep look at every workflow that ever stopped, for rows that have been written again. */
  forgetSweeps(): void;
  resetStranded(request: RequestOf<"reset_stranded">): Promise<OutputOf<"reset_stranded">>;
}

interface Parts {
  client: Client;
  taskQueue: string;
  database: Database;
  workflows: Workflows;
  books: Books;
  host: Host;
  feed: Feed;
  /** Looks after the workflow of a card or a loop, and ignores any other. */
  mend(workflowId: string): Promise<void>;
}

export function createReconciler({
  client,
  taskQueue,
  database,
  workflows,
  books,
  host,
  feed,
  mend,
}: Parts): Reconciler {
  const perLane = createKeyedLock();
  let closedSince = new Date(0);
  let handled = new Set<string>();
  const doubted = new Set<string>();
  let toSample: string[] = [];

  async function strand({ state, view }: StoredLane, why: string): Promise<void> {
    const wasMoving = isUnfinished(state.status);
    const holds = wasMoving && view.status !== "failed" && !(await host.putToRest(checkoutOf(state)).catch(() => true));
    const standing = holds ? " Its agent still runs, and it holds its paths." : wasMoving ? " Its work is kept." : "";
    const stranded: Lane = {
      ...viewOf(state),
      ...(wasMoving && !holds && { status: "failed" }),
      stranded: true,
      question: null,
      reason: `Its workflow ${why}.${standing} Run \`laneward reset-stranded\` to revive it.`,
    };
    if (stranded.reason !== view.reason) await books.strand(state, stranded, holds);
  }

  /** A revived workflow must write its row again, and may have missed a revision of its plan. */
  async function bringUpToDate({ lane_id, plan_id }: Lane): Promise<void> {
    const plan = plan_id ? await findPlan(database, plan_id) : undefined;
    if (plan) {
      const { revision } = newestRevision(plan);
      await workflows.signal(lane_id, { type: "planRevised", plan_id: plan.plan_id, revision });
    }
    for (const { work, status } of (await lineage(database, lane_id)).slice(0, -1)) {
      const snapshot = status === "completed" ? work.snapshot.commit : null;
      await workflows.signal(lane_id, { type: "dependencyMoved", lane_id: work.lane_id, snapshot });
    }
    await workflows.signal(lane_id, { type: "sync" });
  }

  function reconcile(laneId: string, mayHaveBeenReset = false): Promise<Stranding | null> {
    return perLane(laneId, async () => {
      const stranding = await findStranding(client, laneId);
      // Read second: a teardown writes its row before its workflow closes.
      const lane = await findLane(database, laneId);
      if (!lane || lane.state.torn_down) return null;
      if (stranding) await strand(lane, stranding.why);
      else if (mayHaveBeenReset || lane.view.stranded) await bringUpToDate(lane.view);
      return stranding;
    });
  }

  async function revive(laneId: string, { resetPoint }: Stranding): Promise<void> {
    const { state, view } = (await findLane(database, laneId)) as StoredLane;
    await perLane(laneId, async () => {
      if (resetPoint) await resetWorkflow(client, laneId, resetPoint);
      else await workflows.restartLane(state);
      await bringUpToDate(view);
    });
    const isBack = async (): Promise<true | undefined> =>
      (await findLaneView(database, laneId))?.stranded ? undefined : true;
    if (await feed.until(`lane/${laneId}`, isBack, AbortSignal.timeout(REVIVAL_DEADLINE_MS))) return;
    throw new Error("It was reset, but has not moved since. Its history in Temporal's web UI says why.");
  }

  async function handleClosed(workflowId: string): Promise<void> {
    const [kind, id = ""] = workflowId.split("/");
    if (kind === "lane") return void (await reconcile(id, true));
    if (kind === "card" || kind === "loop") return mend(workflowId);
    if ((await client.workflow.getHandle(workflowId).describe()).status.name === "RUNNING") return;
    // Plans and candidates start again from their rows, once something is asked of them.
    if (kind === "plan") await books.activities.releaseGraph(id);
    if (kind === "candidate") await workflows.nudgeCandidate(id);
  }

  return {
    reconcile,

    doubt(workflowId) {
      doubted.add(workflowId);
    },

    forgetSweeps() {
      closedSince = new Date(0);
      handled = new Set();
    },

    async sweep() {
      const startedAt = Date.now();
      const endings = '("Terminated", "Failed", "TimedOut", "Canceled")';
      const query = `TaskQueue = "${taskQueue}" AND ExecutionStatus IN ${endings} AND CloseTime > "${closedSince.toISOString()}"`;
      const failures: unknown[] = [];
      const succeeds = (work: Promise<unknown>): Promise<boolean> =>
        work.then(
          () => true,
          (error) => {
            failures.push(error);
            return false;
          },
        );
      const seen = new Set<string>();
      for await (const { workflowId, runId } of client.workflow.list({ query })) {
        if (handled.has(runId) || (await succeeds(handleClosed(workflowId)))) seen.add(runId);
      }
      handled = seen;
      if (failures.length === 0) closedSince = new Date(startedAt - VISIBILITY_LAG_MS);
      for (const workflowId of [...doubted]) {
        const [kind, id = ""] = workflowId.split("/");
        const asking = kind === "lane" ? workflows.signal(id, { type: "sync" }) : mend(workflowId);
        if (await succeeds(asking)) doubted.delete(workflowId);
      }

      // No listing shows a workflow that is stuck, so those that should be moving are looked at, a few at a time.
      if (toSample.length === 0) toSample = await laneIds(database, "moving");
      const suspects = [...(await laneIds(database, "stranded_and_holding")), ...toSample.splice(0, SAMPLED_PER_SWEEP)];
      for (const laneId of new Set(suspects)) await succeeds(reconcile(laneId));
      if (failures.length > 0) throw failures[0];
    },

    async resetStranded({ dry_run, failed, lane_id }) {
      if (lane_id && !(await findLaneView(database, lane_id))) throw notFound(`lane ${lane_id}`, "List the lanes.");
      const found = await pLimit(16).map(lane_id ? [lane_id] : await laneIds(database, "open"), async (laneId) => {
        const stranding = await reconcile(laneId);
        const lane = failed && !stranding ? await findLaneView(database, laneId) : undefined;
        const isFailed =
          lane?.status === "failed" && !lane.torn_down && !lane.stranded && (!lane.archived || laneId === lane_id);
        return stranding
          ? [{ laneId, stranding, reason: `Its workflow ${stranding.why}.` }]
          : isFailed
            ? [{ laneId, stranding, reason: lane.reason }]
            : [];
      });

      const lanes: Revival[] = [];
      // In order of arrival, so that of two lanes which want one path the earlier has it.
      for (const { laneId, stranding, reason } of found.flat()) {
        let refusal: string | null = null;
        if (!dry_run && stranding) refusal = await revive(laneId, stranding).then(() => null, messageOf);
        else if (!dry_run) refusal = (await workflows.command(laneId, { type: "retry" })).refusal?.error ?? null;
        lanes.push({ lane_id: laneId, reason, reset: !dry_run && refusal === null, refusal });
      }
      return { dry_run, lanes };
    },
  };
}
