import * as z from "zod";
import { CHANNELS } from "./vocabulary.ts";

/** How a message reaches the agent, as known when it was sent. */
export const DELIVERIES = ["in_turn", "next_turn", "interrupted", "resumed"] as const;
export type Delivery = (typeof DELIVERIES)[number];

export const messageSchema = z.object({
  message_id: z.string(),
  text: z.string(),
  from: z.string().nullable().describe("The lane that sent it; null for a person or their client"),
  channel: z.enum(CHANNELS),
  interrupt: z.boolean(),
  sent_at: z.string(),
  delivery: z.enum(DELIVERIES),
  heard_in: z.string().nullable().describe("The turn that took it; null until one has ended"),
});
export type Message = z.infer<typeof messageSchema>;

export type NewMessage = Pick<Message, "message_id" | "text" | "from" | "channel" | "interrupt">;

/** As much of a message as an agent is given. */
export type Spoken = Pick<Message, "message_id" | "text" | "from">;
