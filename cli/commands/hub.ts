import type { Declaration } from "./declare.ts";

export const HUB_COMMANDS: Declaration[] = [
  {
    name: "up",
    summary: "Start the hub, with its Temporal and Postgres",
    details: "Ctrl-C stops it. Agents go on running, and the next start adopts them.",
    flags: [["-d, --detach", "return once it is ready, and leave it running"]],
    examples: ["LANEWARD_AGENT=claude laneward up --detach", "laneward up --env-file team.env"],
    load: async () => (await import("../hub/lifecycle.ts")).start,
  },
  {
    name: "down",
    summary: "Stop the hub",
    details: "Agents go on running unless you say otherwise, and the next start counts their results.",
    flags: [["--stop-agents", "first stop the agents; their work is kept and their lanes wait for the next start"]],
    load: async () => (await import("../hub/lifecycle.ts")).stop,
  },
  {
    name: "status",
    summary: "Show what is running and what waits for you",
    load: async () => (await import("../hub/status.ts")).status,
  },
  {
    name: "open",
    summary: "Open the dashboard in a browser, signed in",
    flags: [["--print", "print the sign-in address instead; it holds the hub's token"]],
    load: async () => (await import("../hub/open.ts")).open,
  },
  {
    name: "doctor",
    summary: "Check agents, sandbox, git, servers and repository",
    details: "It gives the fix for each fault, works while the hub is down, and exits 1 if there is a fault.",
    flags: [
      ["--repo <path>", "the repository to check (default: LANE_REPO, else the current one)"],
      ["--host <name>", "have that host check itself instead"],
    ],
    load: async () => (await import("../hub/doctor.ts")).doctor,
  },
];

export const UPKEEP_COMMANDS: Declaration[] = [
  {
    name: "reset-stranded",
    summary: "Revive lanes whose workflow has stopped",
    details: "It only lists them unless you give --apply.",
    args: { "[id]": "only this lane" },
    flags: [
      ["--apply", "reset each to its last good point"],
      ["--dry-run", "only list them, even with --apply"],
      ["--failed", "also retry failed lanes, with their attempts cleared"],
    ],
    examples: ["laneward reset-stranded", "laneward reset-stranded --failed --apply"],
    load: async () => (await import("../hub/recovery.ts")).resetStranded,
  },
  {
    name: "rebuild",
    summary: "Write Postgres again from Temporal's histories",
    load: async () => (await import("../hub/recovery.ts")).rebuild,
  },
  {
    name: "service",
    summary: "Run the hub under systemd or launchd",
    commands: [
      {
        name: "install",
        summary: "Write a user service that starts the hub at login",
        load: async () => (await import("../hub/service.ts")).install,
      },
      {
        name: "uninstall",
        summary: "Remove that service",
        load: async () => (await import("../hub/service.ts")).uninstall,
      },
    ],
  },
];
