/** Gives a drain's activities what they need of the API and of Temporal. */

import { type Client, ScheduleAlreadyRunning, ScheduleNotFoundError } from "@temporalio/client";
import { createBoardBooks } from "../../activities/board/books.ts";
import type { BoardParts } from "../../activities/board/parts.ts";
import { createWorkCard } from "../../activities/board/work-card.ts";
import type { BoardBookkeeping, DrainActivities } from "../../activities/types.ts";
import { openCardLane } from "../../api/board/card-handlers.ts";
import { windUp } from "../../api/board/loops.ts";
import { watch } from "../../api/board/watch.ts";
import type { ApiDependencies, Call } from "../../api/dependencies.ts";
import { commandLane } from "../../api/handlers/lane-changes.ts";
import { loopWorkflowId } from "../../domain/board-words.ts";
import { LIMITS } from "../../domain/limits.ts";
import { stopped } from "../../domain/loop-state.ts";
import { findCard } from "../../store/cards.ts";
import { listLoops } from "../../store/loops.ts";

const SHORTEST_CATCH_UP_MS = 10_000;

interface Parts
  extends Pick<BoardParts, "notify" | "isRestoring">,
    Pick<ApiDependencies, "database" | "workflows" | "feed"> {
  client: Client;
  taskQueue: string;
}

export interface Board {
  activities: BoardBookkeeping & DrainActivities;
  /** The worker starts before the API is there, and a drain opens no lane until it is. */
  connect(api: ApiDependencies): void;
  /** For a workflow that may have stopped, or may be behind its row. A card goes on; a loop that was stopped ends. */
  mend(workflowId: string): Promise<void>;
  /** The workflow ids of the loops whose rows say that they run. */
  running(): Promise<string[]>;
}

export function createBoard({ client, taskQueue, database, workflows, feed, notify, isRestoring }: Parts): Board {
  let connect: Board["connect"] = () => {};
  const api = new Promise<ApiDependencies>((resolve) => (connect = resolve));
  const call: Call = { channel: "http", signal: new AbortController().signal, created() {}, continueAfter() {} };
  const parts: BoardParts = {
    ...{ database, notify, isRestoring, publish: feed.publish, present: feed.present },
    openLane: async (spec) => openCardLane(await api, spec, call),
    cancelLane: async (laneId) => commandLane(await api, laneId, { type: "cancel" }),
    watch: (...given) => watch(feed, ...given),
  };

  const activities: Board["activities"] = {
    ...createBoardBooks(parts),
    workCard: createWorkCard(parts),

    async scheduleLoop(loopId, everyMs, expiresAt) {
      // Temporal counts whole seconds from the epoch. The offset makes it count from now.
      const every = Math.round(everyMs / 1000) * 1000;
      const offset = (Math.floor(Date.now() / 1000) * 1000) % every;
      await client.schedule
        .create({
          scheduleId: loopWorkflowId(loopId),
          spec: { intervals: [{ every, offset }], endAt: new Date(expiresAt) },
          action: {
            type: "startWorkflow",
            workflowType: "tick",
            workflowId: `tick/${loopId}`,
            taskQueue,
            workflowTaskTimeout: "5 seconds",
          },
          // Of the ticks that were missed while Temporal was down, only the last is made up for.
          policies: { overlap: "SKIP", catchupWindow: Math.max(every, SHORTEST_CATCH_UP_MS) },
        })
        .catch((error) => (error instanceof ScheduleAlreadyRunning ? null : Promise.reject(error)));
    },

    async unscheduleLoop(loopId) {
      await client.schedule
        .getHandle(loopWorkflowId(loopId))
        .delete()
        .catch((error) => (error instanceof ScheduleNotFoundError ? null : Promise.reject(error)));
    },
  };

  return {
    activities,
    connect,

    async mend(workflowId) {
      const [kind, id = ""] = workflowId.split("/");
      // The row is read second, since a workflow that ends by itself writes its row first.
      if (kind === "card" && !(await workflows.board.syncCard(id))) {
        const card = await findCard(database, id);
        if (card && !card.state.deleted) await workflows.board.openCard(card.state);
      }
      // Whoever terminates a loop wants it to stop spending, so it is not revived.
      if (kind === "loop" && !(await workflows.board.isLoopRunning(id))) {
        await windUp({ database, workflows }, id, stopped("Its workflow was terminated, or failed"));
      }
    },

    async running() {
      const loops = await listLoops(database, { status: "running", limit: LIMITS.pageSize });
      return loops.map(({ workflow_id }) => workflow_id);
    },
  };
}
