/** One card of a drain, from the opening of its lane until that lane is finished or needs a person. */
import { loopWorkflowId } from "../../domain/board-words.ts";
import { laneSpecFor, startedLane } from "../../domain/card-lanes.ts";
import { type Refusal, Refused } from "../../domain/errors.ts";
import type { Lane } from "../../domain/lane.ts";
import { type CardOrder, offering, type Progress, progressOf, unopened } from "../../domain/loop-state.ts";
import type { HubEvent } from "../../domain/overview.ts";
import { isSettled } from "../../domain/settled.ts";
import { isUnfinished } from "../../domain/vocabulary.ts";
import { findCard } from "../../store/cards.ts";
import { findLaneView } from "../../store/lanes.ts";
import { findLoop, findLoopSummary } from "../../store/loops.ts";
import { whileAlive } from "../heartbeat.ts";
import { createKeyedLock } from "../locks.ts";
import type { DrainActivities } from "../types.ts";
import type { BoardParts } from "./parts.ts";

export function createWorkCard(parts: BoardParts): DrainActivities["workCard"] {
  const { database } = parts;
  // An attempt that was given up may still be opening the lane that the next one looks for.
  const perLane = createKeyedLock();

  /** False if the card is no longer as it was chosen. */
  async function open(order: CardOrder): Promise<boolean | Refusal> {
    const { card_id, card_version, lane_id, lane_type, loop_id } = order;
    const card = await findCard(database, card_id);
    if (card?.state.version !== card_version || startedLane(card, lane_type)) return false;
    const underLoop = { ...card, state: { ...card.state, options: { ...order.options, ...card.state.options } } };
    const spec = laneSpecFor(underLoop, { lane_id, lane_type, parent: loopWorkflowId(loop_id) });
    const budgets = [spec.budget_usd, order.budget_usd].filter((budget) => typeof budget === "number");
    try {
      await parts.openLane(budgets.length > 0 ? { ...spec, budget_usd: Math.min(...budgets) } : spec);
      return true;
    } catch (error) {
      if (error instanceof Refused && error.refusal.code !== "unavailable") return error.refusal;
      throw error;
    }
  }

  async function cancelIfAsked(loopId: string, lane: Lane): Promise<Lane> {
    if (!isUnfinished(lane.status) || !(await findLoop(database, loopId))?.ending?.cancel_lanes) return lane;
    // It may have ended, or be stranded, which its row then says.
    await parts.cancelLane(lane.lane_id).catch((error) => (error instanceof Refused ? null : Promise.reject(error)));
    return (await findLaneView(database, lane.lane_id)) ?? lane;
  }

  async function work(order: CardOrder, calledOff: AbortSignal): Promise<Progress | null> {
    const { loop_id, card_id, lane_id } = order;
    let hadLane = false;
    let mayBeBehind = false;

    const matters = (event: HubEvent): boolean => {
      if (event.type === "loop") return event.loop.loop_id === loop_id && event.loop.closing;
      if (event.type === "lane_deleted") return mayBeBehind || event.lane_id === lane_id;
      return event.type === "lane" && isSettled(event.lane) && (mayBeBehind || event.lane.lane_id === lane_id);
    };

    /** Undefined: wait, and look again. */
    async function look(): Promise<Progress | null | undefined> {
      if (parts.isRestoring() || calledOff.aborted) return undefined;
      const isClosing = (await findLoopSummary(database, loop_id))?.closing ?? false;
      let lane = await findLaneView(database, lane_id);
      if (!lane) {
        if (hadLane) return unopened("failed", `Its lane ${lane_id} is gone.`);
        if (isClosing) return unopened("working", "Its lane has not been opened.");
        mayBeBehind = true;
        const opened = await open(order);
        if (opened === false) return null;
        lane = await findLaneView(database, lane_id);
        if (!lane && opened !== true) return behind(opened);
        if (!lane) return unopened("failed", `Its lane ${lane_id} is gone.`);
      }
      if (lane.card_id !== card_id || lane.parent !== loopWorkflowId(loop_id)) return null;
      hadLane = true;
      mayBeBehind = false;
      if (!isClosing && !isSettled(parts.present(lane))) return undefined;
      const progress = progressOf(parts.present(isClosing ? await cancelIfAsked(loop_id, lane) : lane));
      if (!order.pushes_since) return progress;
      return offering(progress, lane_id, await findCard(database, card_id), order.pushes_since);
    }

    /** A card whose paths another lane holds waits for that lane, unless that waits for a person. */
    async function behind({ error, hint, conflicting_lane_id }: Refusal): Promise<Progress | undefined> {
      if (!conflicting_lane_id) return unopened("failed", `Its lane could not be opened: ${error} ${hint}`);
      const holder = await findLaneView(database, conflicting_lane_id);
      if (!holder || !isUnfinished(holder.status) || !isSettled(holder)) return undefined;
      return unopened("needs_person", `${error} That lane waits for a person.`);
    }

    const found = await parts.watch(matters, () => perLane(lane_id, look), calledOff);
    if (found === undefined) throw calledOff.reason;
    return found;
  }

  return (order) => whileAlive((calledOff) => work(order, calledOff));
}
