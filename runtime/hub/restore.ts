/** Writes rows again from the workflows that own them. */

import type { Client, WorkflowExecutionInfo } from "@temporalio/client";
import pLimit from "p-limit";
import { VERSIONS_PER_MS } from "../../domain/lane-state.ts";
import type { OutputOf } from "../../domain/operations/index.ts";
import type { Holding } from "../../domain/requests.ts";
import { deleteLane, restoreLane } from "../../store/admission.ts";
import { saveCandidate } from "../../store/candidates.ts";
import { saveCard } from "../../store/cards.ts";
import type { Database } from "../../store/database.ts";
import { saveHost } from "../../store/hosts.ts";
import { saveLoop } from "../../store/loops.ts";
import { savePlan, saveRevision } from "../../store/plans.ts";
import { latestVersion, rowVersions } from "../../store/upkeep.ts";
import { HOLDING_QUERY, SEARCH_ATTRIBUTES } from "../../workflows/messages.ts";

// Postgres loses only its latest writes, and those reach it roughly in the order of their versions.
const DISORDER_MS = 10 * 60_000;
const READ_DEADLINE_MS = 20_000;

export interface Comparison {
  /** The runs whose row is missing or older than they are. */
  behind: WorkflowExecutionInfo[];
  /** The workflows whose row is newer: it was written in a task that Temporal never heard the end of. */
  ahead: string[];
}

export interface Restorer {
  /** With `everything`, every row counts as behind. */
  compare(everything: boolean): Promise<Comparison>;
  restore(runs: WorkflowExecutionInfo[]): Promise<OutputOf<"rebuild">>;
}

const versionOf = (run: WorkflowExecutionInfo): number => run.typedSearchAttributes.get(SEARCH_ATTRIBUTES.version) ?? 0;

export function createRestorer(client: Client, taskQueue: string, database: Database): Restorer {
  function read({ workflowId, runId, status }: WorkflowExecutionInfo): Promise<Holding | undefined> {
    return client.withDeadline(Date.now() + READ_DEADLINE_MS, () =>
      status.name === "COMPLETED"
        ? client.workflow.getHandle(workflowId, runId).result()
        : // A query to a run that was terminated replays its history.
          client.workflow.getHandle(workflowId, runId).query<Holding>(HOLDING_QUERY),
    );
  }

  async function write(holding: Holding): Promise<void> {
    if (holding.kind === "lane") await restoreLane(database, holding.state);
    if (holding.kind === "deleted") await deleteLane(database, holding.key, holding.lane_id);
    if (holding.kind === "host") await saveHost(database, holding.state);
    if (holding.kind === "plan") await savePlan(database, holding.state);
    if (holding.kind === "revision") await saveRevision(database, holding.revision);
    if (holding.kind === "candidate") await saveCandidate(database, holding.state);
    if (holding.kind === "card") await saveCard(database, holding.state);
    if (holding.kind === "loop") await saveLoop(database, holding.state);
  }

  return {
    async compare(everything) {
      const since = everything ? 0 : Math.max(0, (await latestVersion(database)) - DISORDER_MS * VERSIONS_PER_MS);
      // A run that was refused never sets a version, so the highest is that of the run which owns the row.
      const query = `TaskQueue = "${taskQueue}" AND ${SEARCH_ATTRIBUTES.version.name} > ${since}`;
      const owners = new Map<string, WorkflowExecutionInfo>();
      for await (const run of client.workflow.list({ query, pageSize: 1000 })) {
        const rival = owners.get(run.workflowId);
        const lead = rival ? versionOf(run) - versionOf(rival) || +run.startTime - +rival.startTime : 1;
        if (lead > 0) owners.set(run.workflowId, run);
      }
      const rows = await rowVersions(database);
      const behind = [...owners.values()].filter((run) => {
        const row = rows.get(run.workflowId);
        const isGone = run.typedSearchAttributes.get(SEARCH_ATTRIBUTES.status) === "deleted";
        return everything || (row === undefined ? !isGone : row < versionOf(run));
      });
      const listedVersion = (workflowId: string): number => {
        const run = owners.get(workflowId);
        return run ? versionOf(run) : since;
      };
      return { behind, ahead: [...rows].flatMap(([id, version]) => (version > listedVersion(id) ? id : [])) };
    },

    async restore(runs) {
      const kinds: Holding["kind"][] = [];
      const unreadable: string[] = [];
      await pLimit(8).map(runs, async (run) => {
        const holding = await read(run).catch(() => undefined);
        if (!holding) return void unreadable.push(run.workflowId);
        await write(holding);
        if (holding.kind !== "card" || !holding.state.deleted) kinds.push(holding.kind);
      });
      const count = (wanted: Holding["kind"]): number => kinds.filter((kind) => kind === wanted).length;
      return {
        lanes: count("lane"),
        plans: count("plan"),
        candidates: count("candidate"),
        cards: count("card"),
        loops: count("loop"),
        unreadable,
      };
    },
  };
}
