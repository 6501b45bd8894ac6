import * as z from "zod";
import { DELIVERY_WORDS } from "../../domain/deliveries.ts";
import { LIMITS } from "../../domain/limits.ts";
import { laneAt, peerAddress, peerText } from "../../domain/peers.ts";
import { counted } from "../../domain/text.ts";
import { fitted } from "../fit.ts";
import { laneTool } from "./tool.ts";

export const TALKING_TOOLS = {
  ask_human: laneTool({
    description:
      "Ask the person for a decision that you must not take yourself. The lane parks when your turn ends, " +
      "and you are run again with the answer.",
    safety: "write",
    input: z.strictObject({
      question: z.string().trim().min(1).max(LIMITS.questionLength).describe("With all that they need to decide"),
      kind: z
        .enum(["approval", "host_verification"])
        .default("approval")
        .describe("host_verification asks them to check something that you cannot"),
    }),
    async call(lane, { question, kind }) {
      lane.ask({ kind, text: question });
      const sentence = "The question is recorded: end your turn now, and you will be run again with the answer.";
      return fitted({ sentence, payload: { lane_id: lane.laneId, kind } });
    },
  }),

  list_peers: laneTool({
    description:
      "List whom send_message can reach: your parent, which created this lane, and the lanes in its groups or its plan.",
    safety: "read",
    input: z.strictObject({}),
    async call({ client, laneId }, _, signal) {
      const found = await client.call("lane_peers", { lane_id: laneId }, signal);
      return fitted({
        sentence: `You can reach your parent and ${counted(found.peers.length, "lane")}.`,
        payload: found,
      });
    },
  }),

  send_message: laneTool({
    description:
      "Send your parent or a peer something that it needs to know. It carries no authority, and no reply is awaited. " +
      "Each message costs its reader a turn and there is a cap, so send no thanks or acknowledgements.",
    safety: "write",
    input: z.strictObject({ to: peerAddress, text: peerText }),
    async call({ client, laneId }, input, signal) {
      const receipt = await client.call("peer_send", { lane_id: laneId, ...input }, signal);
      const { to, delivery } = receipt;
      const sentence =
        delivery === "inbox"
          ? "The message is in your parent's inbox, and may not be read soon."
          : `Lane ${laneAt(to)} has the message: ${DELIVERY_WORDS[delivery]}.`;
      return fitted({ sentence, payload: receipt });
    },
  }),
};
