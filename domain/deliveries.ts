import type { Delivery } from "./messages.ts";

/** What a receipt means, as a clause about the lane that was sent the message. */
export const DELIVERY_WORDS: Record<Delivery, string> = {
  in_turn: "its agent takes it within the running turn",
  next_turn: "its agent takes it at the start of its next turn",
  interrupted: "its turn was stopped, and the next one starts with it",
  resumed: "it has claimed its paths again, and resumes",
};
