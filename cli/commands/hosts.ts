import type { Declaration } from "./declare.ts";
import { wholeNumber } from "./values.ts";

export const HOST_COMMANDS: Declaration[] = [
  {
    name: "host",
    summary: "List, add and revoke the machines that run lanes",
    commands: [
      {
        name: "list",
        summary: "Show each host's health and load",
        load: async () => (await import("../hosts/manage.ts")).list,
      },
      {
        name: "add",
        summary: "Issue a host's token, and print the command that joins it",
        args: { "<name>": "small letters, digits, dots and dashes" },
        flags: [["--replace", "withdraw the token that it has now"]],
        examples: ["laneward host add studio"],
        load: async () => (await import("../hosts/manage.ts")).add,
      },
      {
        name: "revoke",
        summary: "Withdraw a host's token and signing key",
        details: "Its worker stops its agents and exits. Its lanes wait until they are moved.",
        args: { "<name>": "the host" },
        load: async () => (await import("../hosts/manage.ts")).revoke,
      },
    ],
  },
  {
    name: "worker",
    summary: "Run lanes on this machine for a hub on another",
    details: "It needs HUB_URL and LANEWARD_TOKEN. Ctrl-C stops it; agents go on, and the next start adopts them.",
    flags: [
      ["--host <name>", "this machine's name (default: the one in the token)"],
      ["--capacity <count>", "how many lanes run here at once (default: MAX_ACTIVE_LANES, else 3)", wholeNumber],
    ],
    examples: ["LANEWARD_AGENT=claude laneward worker --host studio --capacity 6"],
    load: async () => (await import("../hosts/worker.ts")).worker,
  },
];

export const MOVE_COMMAND: Declaration = {
  name: "move",
  summary: "Move a lane to another host",
  details: "It goes on from its last snapshot. What a silent host later brings for it is refused.",
  args: { "<id>": "the lane", "<host>": "a host's name, local or any" },
  examples: ["laneward lane move login any"],
  load: async () => (await import("../hosts/manage.ts")).move,
};
