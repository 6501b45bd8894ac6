import pLimit from "p-limit";
import type { Refusal } from "../../domain/errors.ts";
import { graphOf } from "../../domain/graph.ts";
import { parseRevisionId, type RevisionRef } from "../../domain/ids.ts";
import type { Lane, LaneTask } from "../../domain/lane.ts";
import type { Reply } from "../../domain/requests.ts";
import { isUnfinished } from "../../domain/vocabulary.ts";
import { listPlanLanes } from "../../store/lanes.ts";
import { whileAlive } from "../heartbeat.ts";
import type { GraphOrder, PlanActivities } from "../types.ts";
import type { BookParts } from "./parts.ts";

const AT_ONCE = 8;

export function createPlanActivities({ database, peers, onMissing }: BookParts): PlanActivities {
  async function declare(order: GraphOrder, task: LaneTask, index: number, lane: Lane | undefined): Promise<Reply> {
    const { revision_id: plan_revision_id, nonce, declaration, changes } = order;
    const { origin, graph } = declaration;
    const { lane_id } = task;
    const agent = declaration.agents[index] as string;
    if (changes.created.includes(lane_id)) {
      const spec = { ...task, repo: origin.repo, base: graph.base, plan_revision_id };
      // A millisecond apart, so that they queue in the order in which they were listed.
      const created_at = new Date(Date.parse(order.created_at) + index).toISOString();
      return peers.openLane({ key: `${lane_id}-${nonce}`, fingerprint: nonce, spec, agent, origin, created_at }, true);
    }
    if (lane?.torn_down) return { refusal: null };
    // Neither whether to send this nor what it says goes by the row, which a task that was then lost may have written.
    const revive = changes.rebound.includes(lane_id) && "if_ended";
    return peers.command(lane_id, { type: "rebind", plan_revision_id, task, agent, revive });
  }

  async function announce(revised: RevisionRef, lanes: Lane[]): Promise<void> {
    await pLimit(AT_ONCE).map(lanes, async ({ lane_id }) => {
      if (!(await peers.signal(lane_id, { type: "planRevised", ...revised }))) onMissing(lane_id);
    });
  }

  /** A finished lane runs again only through its gate, which reads the plan. */
  async function announceToUnfinished(revised: RevisionRef): Promise<void> {
    const lanes = await listPlanLanes(database, revised.plan_id);
    await announce(
      revised,
      lanes.filter(({ status }) => isUnfinished(status)),
    );
  }

  return {
    announceRevision: (plan_id, revision) => whileAlive(() => announceToUnfinished({ plan_id, revision })),

    applyGraph: (order) =>
      whileAlive(async (): Promise<Refusal | null> => {
        const { revision_id, changes, declaration } = order;
        const revised = parseRevisionId(revision_id) as RevisionRef;
        const lanes = await listPlanLanes(database, revised.plan_id);
        // Agents stop at once. The other lanes hear of the revision as they are rebound or cancelled.
        await announce(
          revised,
          lanes.filter(({ status }) => status === "running"),
        );
        const known = graphOf(lanes);
        const inTurn = pLimit(AT_ONCE);
        const replies = [
          ...(await inTurn.map(changes.cancelled, (id) =>
            peers.command(id, { type: "cancel", dropped_by: revision_id }),
          )),
          ...(await inTurn.map(declaration.graph.lanes, (task, index) =>
            declare(order, task, index, known.get(task.lane_id)),
          )),
        ];
        const refusal = replies.find((reply) => reply.refusal)?.refusal;
        if (!refusal) return null;
        await announceToUnfinished(revised);
        return {
          ...refusal,
          hint: `${revision_id} was made, but is not approved. Mend that lane, then apply the plan again.`,
        };
      }),
  };
}
