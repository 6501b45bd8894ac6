import type { Declaration } from "./declare.ts";
import { PAGING_FLAGS } from "./values.ts";

const messages = () => import("../lane/messages.ts");
const turns = () => import("../lane/turns.ts");

export const MESSAGE_COMMANDS: Declaration[] = [
  {
    name: "send",
    summary: "Give a lane's agent a follow-up",
    details:
      "A running claude takes it within its turn, any other agent as its next turn, and a finished lane resumes.",
    args: { "<id>": "the lane", "<text...>": "the message, or - to read it from standard input" },
    flags: [
      ["--interrupt", "stop the running turn, keep its work, and start the next one now"],
      ["--id <message-id>", "an id of your own, which makes a repeat harmless"],
    ],
    examples: ['laneward lane send login "Also cover the logout page"'],
    load: async () => (await messages()).send,
  },
  {
    name: "messages",
    summary: "Show what a lane was sent, and what it sent to its parent",
    args: { "<id>": "the lane" },
    load: async () => (await messages()).messages,
  },
  {
    name: "inbox",
    summary: "List what all lanes have sent to their parents, newest first",
    flags: [
      ["--parent <name>", "only from the lanes of this client"],
      ["--since <time>", "only those after this sent_at"],
      ...PAGING_FLAGS,
    ],
    load: async () => (await messages()).inbox,
  },
  {
    name: "turns",
    summary: "List a lane's turns, newest first",
    args: { "<id>": "the lane" },
    flags: [["--message <message-id>", "only the turn that took this message, and those after"]],
    load: async () => (await turns()).turns,
  },
  {
    name: "result",
    summary: "Show the result of one turn",
    args: { "<id>": "the lane", "[turn]": "the turn's id (default: the latest)" },
    examples: ["laneward lane result audit --json | jq .result"],
    load: async () => (await turns()).result,
  },
];
