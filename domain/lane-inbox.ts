/** A lane's messages: which it takes, and what each does to it. */
import { conflict, type Refusal } from "./errors.ts";
import { type Change, FRESH_START, queue } from "./lane-changes.ts";
import type { LaneState } from "./lane-state.ts";
import { LIMITS } from "./limits.ts";
import type { Delivery, Message, NewMessage, Spoken } from "./messages.ts";
import { jsonBytes } from "./text.ts";
import { isUnfinished } from "./vocabulary.ts";

const spoken = ({ message_id, text, from }: Message): Spoken => ({ message_id, text, from });

export const unreadOf = ({ messages }: Pick<LaneState, "messages">): Spoken[] =>
  messages.filter(({ heard_in }) => heard_in === null).map(spoken);

export const heardOf = ({ messages }: LaneState): Spoken[] =>
  messages.filter(({ heard_in }) => heard_in !== null).map(spoken);

export const findMessage = ({ messages }: LaneState, id: string): Message | undefined =>
  messages.find(({ message_id }) => message_id === id);

function peerRefusal({ spec, status, archived, landed, chatter }: LaneState): Refusal | null {
  const ask = "Go on without it, or ask the person.";
  if (status === "failed" || status === "cancelled" || archived || (landed && status === "completed")) {
    const standing = status !== "completed" ? status : archived ? "archived" : "landed";
    return conflict(`Lane ${spec.lane_id} is ${standing}, and only a person can wake it.`, ask);
  }
  if (chatter < LIMITS.peerMessages) return null;
  const error = `Lane ${spec.lane_id} has had ${LIMITS.peerMessages} messages from peers since it last heard from a person.`;
  return conflict(error, ask);
}

export function messageRefusal(state: LaneState, message: NewMessage): Refusal | null {
  const earlier = findMessage(state, message.message_id);
  if (earlier) {
    if (earlier.text === message.text && earlier.from === message.from) return null;
    return conflict(`Message ${message.message_id} was already sent, with other text.`, "Give this one a new id.");
  }
  // Peers have a share of the room, so that they cannot shut a person out.
  const fromPeers = [...unreadOf(state), message].filter(({ from }) => from !== null);
  if (message.from !== null && jsonBytes(fromPeers) > LIMITS.peerMessagesBytes) {
    return conflict(`Lane ${state.spec.lane_id} has too much from peers that it has not read.`, "Go on without it.");
  }
  if (jsonBytes([...unreadOf(state), message]) > LIMITS.messagesBytes) {
    const error = `The unread messages of lane ${state.spec.lane_id} would pass the limit of ${LIMITS.messagesBytes / 1024} KiB.`;
    return { code: "too_large", field: "text", error, hint: "Wait until its agent has taken those before it." };
  }
  return message.from === null ? null : peerRefusal(state);
}

/** A set-up is never cut short, since the agent that follows it is given the message anyway. */
export function isInterruption(state: LaneState, message: NewMessage): boolean {
  const isNew = !findMessage(state, message.message_id) && !messageRefusal(state, message);
  return isNew && message.interrupt && message.from === null && state.step !== "prepare";
}

/** The oldest that were heard make room, peers' before a person's. */
function withMessage(earlier: readonly Message[], added: Message): Message[] {
  let excess = jsonBytes([...earlier, added]) - LIMITS.messagesBytes;
  const heard = earlier.filter(({ heard_in }) => heard_in !== null);
  const gone = heard
    .toSorted((a, b) => Number(a.from === null) - Number(b.from === null))
    .filter((message) => {
      if (excess <= 0) return false;
      excess -= jsonBytes(message);
      return true;
    });
  return [...earlier.filter((message) => !gone.includes(message)), added];
}

export const nextRun = ({ step }: LaneState): LaneState["step"] =>
  step === "open" || step === "prepare" ? step : "run";

export function takeMessage(state: LaneState, message: NewMessage, stopped: boolean, at: string): Change | null {
  if (findMessage(state, message.message_id)) return null;
  const resumes = !isUnfinished(state.status);
  const goesFirst = stopped && (state.status === "running" || state.status === "pending");
  const delivery: Delivery = resumes ? "resumed" : goesFirst ? "interrupted" : "next_turn";
  const facts = {
    messages: withMessage(state.messages, { ...message, sent_at: at, delivery, heard_in: null }),
    chatter: message.from === null ? 0 : state.chatter + 1,
  };
  if (!resumes && !goesFirst) return facts;
  return { ...facts, ...(resumes && FRESH_START), ...queue("It has a message."), step: nextRun(state), blocked: false };
}

export function markMessages(
  { messages }: LaneState,
  ids: readonly string[],
  mark: Partial<Pick<Message, "delivery" | "heard_in">>,
): Message[] {
  return messages.map((message) =>
    message.heard_in === null && ids.includes(message.message_id) ? { ...message, ...mark } : message,
  );
}
