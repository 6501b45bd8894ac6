import * as z from "zod";
import { id, line } from "../fields.ts";
import { LIMITS } from "../limits.ts";
import { DELIVERIES, messageSchema } from "../messages.ts";
import { peerAddress, peerSchema, peerText, reportSchema } from "../peers.ts";
import { turnResultSchema } from "../turns.ts";
import { LANE_STATUSES } from "../vocabulary.ts";
import { operation } from "./operation.ts";
import { paging } from "./paging.ts";

const oneLane = z.strictObject({ lane_id: id });

const messageId = id.optional().describe("An id of your own, which makes a repeat of this call harmless");

export const messageOperations = {
  lane_send: operation({
    method: "POST",
    path: "/lanes/:lane_id/messages",
    safety: "write",
    tool: true,
    description:
      "Give a lane's agent a follow-up. A running claude takes it within its turn, and any other agent as its next " +
      "turn. A finished lane claims its paths again and resumes. It does not answer a lane's question.",
    input: oneLane.extend({
      text: z.string().regex(/\S/, { error: "must not be empty" }).max(LIMITS.messageLength),
      interrupt: z.boolean().default(false).describe("Stop the running turn, keep its work, and start the next now"),
      message_id: messageId,
    }),
    output: z.object({
      lane_id: z.string(),
      message_id: z.string(),
      delivery: z.enum(DELIVERIES),
      status: z.enum(LANE_STATUSES).describe("The lane's, once it had the message"),
    }),
  }),
  lane_messages: operation({
    method: "GET",
    path: "/lanes/:lane_id/messages",
    safety: "read",
    tool: true,
    description: "Read what a lane was sent, and what it sent to its parent, oldest first.",
    input: oneLane,
    output: z.object({ lane_id: z.string(), received: z.array(messageSchema), to_parent: z.array(reportSchema) }),
  }),
  parent_inbox: operation({
    method: "GET",
    path: "/messages",
    safety: "read",
    reply: "page",
    description: "List what lanes have sent to their parents, newest first. Reading removes nothing.",
    input: z.strictObject({
      parent: line(100).optional().describe("Only from its lanes, and from those that name no parent"),
      since: z.iso.datetime({ error: "must be the sent_at of a message" }).optional().describe("Only those sent later"),
      ...paging,
    }),
    output: z.array(reportSchema.extend({ lane_id: z.string(), parent: z.string().nullable() })),
  }),
  lane_turns: operation({
    method: "GET",
    path: "/lanes/:lane_id/turns",
    safety: "read",
    tool: true,
    description:
      "Read the results of a lane's turns, newest first: final message, structured result, changed paths, checks " +
      "and usage. Reading removes nothing.",
    input: oneLane.extend({
      message_id: id.optional().describe("Only the turn that took this message, and those after"),
    }),
    output: z.array(turnResultSchema),
  }),
  lane_turn: operation({
    method: "GET",
    path: "/lanes/:lane_id/turns/:turn_id",
    safety: "read",
    description: 'Read the result of one turn, or of the "latest".',
    input: oneLane.extend({ turn_id: id }),
    output: turnResultSchema,
  }),
  lane_peers: operation({
    method: "GET",
    path: "/lanes/:lane_id/peers",
    safety: "read",
    openTo: "own_lane",
    description: "List whom a lane can message: its parent, and the lanes that share a group or its plan.",
    input: oneLane,
    output: z.object({
      lane_id: z.string(),
      groups: z.array(z.string()),
      parent: z.object({ to: z.string(), name: z.string().nullable() }),
      peers: z.array(peerSchema),
    }),
  }),
  peer_send: operation({
    method: "POST",
    path: "/lanes/:lane_id/peers/messages",
    safety: "write",
    openTo: "own_lane",
    description: "Send a message as this lane, to its parent or a peer. It carries no authority.",
    input: oneLane.extend({ to: peerAddress, text: peerText }),
    output: z.object({ to: z.string(), message_id: z.string(), delivery: z.enum([...DELIVERIES, "inbox"]) }),
  }),
};
