import { randomBytes } from "node:crypto";
import { conflict, invalid, Refused } from "../../domain/errors.ts";
import type { Lane } from "../../domain/lane.ts";
import { findMessage } from "../../domain/lane-inbox.ts";
import { checkoutOf } from "../../domain/lane-state.ts";
import type { NewMessage } from "../../domain/messages.ts";
import type { OutputOf } from "../../domain/operations/index.ts";
import type { messageOperations } from "../../domain/operations/messages.ts";
import { asPeer, laneAt, PARENT } from "../../domain/peers.ts";
import { turnsIn } from "../../domain/turns.ts";
import { findLaneView } from "../../store/lanes.ts";
import { lanesAround, listReports } from "../../store/peers.ts";
import type { ApiDependencies, Handlers } from "../dependencies.ts";
import { notFound, requireLane, showLane } from "./common.ts";
import { commandLane } from "./lane-changes.ts";

const newMessageId = (): string => `m-${randomBytes(8).toString("hex")}`;

/** A sender cannot change the paths that are in conflict, and a peer may not learn who holds them. */
function forSender(error: unknown, laneId: string, from: string | null): unknown {
  if (!(error instanceof Refused) || error.refusal.code !== "path_conflict") return error;
  if (from !== null) return new Refused(conflict(`Lane ${laneId} cannot be woken now.`, "Go on without it."));
  const hint = `Send it again once lane ${error.refusal.conflicting_lane_id} is finished, or cancel that lane.`;
  return new Refused({ ...error.refusal, hint });
}

export function messageHandlers(api: ApiDependencies): Handlers<keyof typeof messageOperations> {
  const { database, machine } = api;

  /** Postgres holds neither a NUL nor half a surrogate pair. */
  function storable(text: string): string {
    const kept = text.replace(/[\0\p{Cs}]/gu, "").replace(/\r\n?/g, "\n");
    if (kept.trim() === "") throw invalid("text", "text must not be empty.", "Correct text, then try again.");
    return machine.mask(kept);
  }

  async function send(lane_id: string, message: NewMessage): Promise<OutputOf<"lane_send">> {
    const { message_id, text } = message;
    const { status } = await commandLane(api, lane_id, {
      type: "send",
      message: { ...message, text: storable(text) },
    }).catch((error: unknown) => {
      throw forSender(error, lane_id, message.from);
    });
    const delivery = findMessage((await requireLane(api, lane_id)).state, message_id)?.delivery ?? "next_turn";
    return { lane_id, message_id, delivery, status };
  }

  /** A lane that it may not see is refused just as one that does not exist. */
  async function requirePeer(sender: Lane, address: string): Promise<string> {
    const other = await findLaneView(database, laneAt(address));
    if (other && asPeer(sender, other)) return other.lane_id;
    throw new Refused({
      code: "not_found",
      field: "to",
      error: `Lane ${sender.lane_id} has no peer ${address}.`,
      hint: "list_peers shows whom it can reach.",
    });
  }

  return {
    lane_send: ({ lane_id, text, interrupt, message_id = newMessageId() }, { channel }) =>
      send(lane_id, { message_id, text, interrupt, from: null, channel }),

    async lane_messages({ lane_id }) {
      const { messages, reports } = (await requireLane(api, lane_id)).state;
      return { lane_id, received: messages, to_parent: reports };
    },

    async parent_inbox(filter, call) {
      const reports = await listReports(database, filter);
      if (!reports) throw invalid("after", `after names no message: ${filter.after}.`, "Start from the first page.");
      const last = reports[filter.limit - 1];
      if (last) call.continueAfter(last.message_id);
      return reports;
    },

    async lane_turns({ lane_id, message_id }) {
      const { state } = await requireLane(api, lane_id);
      const turns = turnsIn(lane_id, state.evidence).toReversed();
      if (message_id === undefined) return turns;
      const message = findMessage(state, message_id);
      const first = message ? message.heard_in : turns.find((turn) => turn.message_ids.includes(message_id))?.turn_id;
      if (first === undefined) throw notFound(`message ${message_id} to lane ${lane_id}`, "Read the lane's messages.");
      // Turn ids sort by time.
      return first === null ? [] : turns.filter(({ turn_id }) => turn_id >= first);
    },

    async lane_turn({ lane_id, turn_id }) {
      const turns = turnsIn(lane_id, (await requireLane(api, lane_id)).state.evidence);
      const turn = turns.findLast((each) => turn_id === "latest" || each.turn_id === turn_id);
      if (turn) return turn;
      if (turn_id === "latest") throw notFound(`finished turn of lane ${lane_id} yet`, "Wait for the lane.");
      throw notFound(`turn ${turn_id} of lane ${lane_id}`, "List its turns to see their ids.");
    },

    async lane_peers({ lane_id }) {
      const lane = await showLane(api, lane_id);
      const peers = (await lanesAround(database, lane)).flatMap((other) => asPeer(lane, other) ?? []);
      return { lane_id, groups: lane.groups, parent: { to: PARENT, name: lane.parent }, peers };
    },

    async peer_send({ lane_id, to, text: said }, { channel, signal }) {
      const { state, view: sender } = await requireLane(api, lane_id);
      const text = await machine.maskFor(checkoutOf(state).workspace, said, signal);
      const message_id = newMessageId();
      if (to === PARENT) {
        await commandLane(api, lane_id, { type: "report", report: { message_id, text: storable(text) } });
        return { to, message_id, delivery: "inbox" };
      }
      const peer = await requirePeer(sender, to);
      const { delivery } = await send(peer, { message_id, text, interrupt: false, from: lane_id, channel });
      return { to, message_id, delivery };
    },
  };
}
