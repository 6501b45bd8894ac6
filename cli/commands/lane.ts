import { AGENT_NAMES, EFFORTS, LANE_STATUSES, LANE_TYPES, MODEL_TIERS } from "../../domain/vocabulary.ts";
import type { Declaration } from "./declare.ts";
import { MOVE_COMMAND } from "./hosts.ts";
import { MESSAGE_COMMANDS } from "./lane-messages.ts";
import { dollarAmount, duration, names, PAGING_FLAGS, repeated, wholeNumber } from "./values.ts";

const ONE_LANE = { "<id>": "the lane" };

const create = () => import("../lane/create.ts");
const read = () => import("../lane/read.ts");
const streams = () => import("../lane/streams.ts");
const steer = () => import("../lane/steer.ts");

export const LANE_COMMANDS: Declaration = {
  name: "lane",
  summary: "Create, watch and steer lanes",
  commands: [
    {
      name: "create",
      summary: "Open a lane and start its agent",
      details: "Repeating the same command returns the same lane.",
      args: {
        "<id>": "a name for the lane; its branch is lane/<id>",
        "<brief-file>": "a file with the task, or - for standard input",
        "[path...]": "files, folders or quoted globs that it may change, from the repository's root",
      },
      flags: [
        ["--repo <path>", "the repository (default: LANE_REPO, else the current one)"],
        ["--base <ref>", "the branch, tag or commit to start from (default: the current branch)"],
        ["--depends-on <ids>", "lanes that must complete first (default: LANE_DEPENDS_ON)", names],
        ["--type <type>", `${LANE_TYPES.join(" or ")} (default: LANE_TYPE, else write)`],
        ["--model <tier>", `${MODEL_TIERS.join(", ")} (default: LANE_MODEL, else balanced)`],
        ["--agent <name>", `${AGENT_NAMES.join(", ")} (default: the hub's)`],
        ["--effort <level>", `how hard the agent thinks: ${EFFORTS.join(", ")}`],
        ["--host <name>", "the machine to run on, or any (default: the hub's own)"],
        ["--plan-revision <id>", "run only while this revision is approved (default: LANE_PLAN_REVISION_ID)"],
        ["--fix-rounds <count>", "how many times failed checks go back to the agent", wholeNumber],
        ["--fix-timeout <time>", "start no fix round this long after the first (default: 4h)", duration],
        ["--checker", "have a fresh read-only agent grade the diff against the brief"],
        ["--checker-agent <name>", "the checker's agent (default: the lane's)"],
        ["--checker-model <tier>", "the checker's model (default: the lane's)"],
        ["--plan-first", "start read-only, and write only once you have answered its approach"],
        ["--open-claim", "instead of paths: claim what it has changed, when it is scored"],
        ["--result-schema <file>", "a JSON Schema that each turn's result must fit"],
        ["--group <names>", "lanes that share a group can message each other", names],
        ["--parent <name>", "whose inbox its messages go to (default: cli)"],
        ["--keep", "do not archive it by itself once it has landed"],
        ["--timeout <time>", "the longest that one run may take, such as 30m", duration],
        ["--budget <dollars>", "park the lane once it has cost this much", dollarAmount],
      ],
      examples: [
        "laneward lane create login brief.md src/auth test/auth",
        "echo 'Mend the broken links' | laneward lane create links - 'docs/**/*.md'",
        "laneward lane create logout logout.md src/auth --depends-on login --budget 5",
      ],
      load: async () => (await create()).create,
    },
    {
      name: "list",
      summary: "List lanes, newest first",
      flags: [
        ["--status <status>", LANE_STATUSES.join(", ")],
        ["--repo <path>", "only this repository's"],
        ["--plan <id>", "only this plan's"],
        ["--archived", "the archived lanes, which are otherwise left out"],
        ...PAGING_FLAGS,
      ],
      examples: ["laneward lane list --status running", "laneward lane list --all --json"],
      load: async () => (await read()).list,
    },
    {
      name: "show",
      summary: "Show a lane, with its question and decisions",
      args: ONE_LANE,
      flags: [["--brief", "also show its whole brief"]],
      load: async () => (await read()).show,
    },
    {
      name: "gate",
      summary: "Say whether a lane may run, or why not",
      args: ONE_LANE,
      load: async () => (await read()).gate,
    },
    {
      name: "log",
      summary: "Print what a lane's agent said and did",
      args: ONE_LANE,
      flags: [
        ["-f, --follow", "go on until the lane is finished or needs you"],
        ["-n, --lines <count>", "only this many lines from the end", wholeNumber],
      ],
      examples: ["laneward lane log login -f -n 20"],
      load: async () => (await streams()).log,
    },
    {
      name: "diff",
      summary: "Print a lane's own changes",
      details: "Sent to a file or a pipe, it is an exact patch.",
      args: { ...ONE_LANE, "[path]": "only this file or folder" },
      flags: [["--stat", "only the files, with counts of changed lines"]],
      examples: ["laneward lane diff login --stat", "laneward lane diff login src/auth > login.patch"],
      load: async () => (await streams()).diff,
    },
    {
      name: "evidence",
      summary: "Show the runs and checks behind a lane's verdict",
      args: ONE_LANE,
      load: async () => (await import("../lane/evidence.ts")).evidence,
    },
    {
      name: "wait",
      summary: "Wait until lanes are finished or need you",
      details: "One that fails or needs you ends a wait for all of them too.",
      args: { "[id...]": "the lanes" },
      flags: [
        ["--plan <id>", "wait for this plan's lanes"],
        ["--any", "end as soon as one of them is finished"],
        ["--all", "end when all of them are (the default)"],
        ["--timeout <time>", "show them as they stand after this long, such as 10m", duration],
        ["--exit-status", "exit 1 unless all completed, or with --any one"],
      ],
      examples: [
        "laneward lane wait login --exit-status && laneward land login",
        "laneward lane wait login logout --any",
      ],
      load: async () => (await import("../lane/wait.ts")).wait,
    },
    {
      name: "answer",
      summary: "Answer a lane's question",
      args: {
        "<id>": "the lane, or the approval id of its question",
        "<decision...>": "your decision, or - to read it from standard input",
      },
      flags: [
        ["--by <name>", "who decided (default: your login name)"],
        ["--verified-by <name>", "who carried out a host verification"],
      ],
      examples: ['laneward lane answer login "Keep the old cookie name"'],
      load: async () => (await steer()).answer,
    },
    ...MESSAGE_COMMANDS,
    {
      name: "cancel",
      summary: "Stop a lane and release its paths; its work is kept",
      args: ONE_LANE,
      load: async () => (await steer()).cancel,
    },
    {
      name: "retry",
      summary: "Run a failed, cancelled or stale lane again on its kept work",
      args: ONE_LANE,
      load: async () => (await steer()).retry,
    },
    {
      name: "rebind",
      summary: "Bind a lane to its plan's newest revision",
      details: "With a new brief, paths or dependencies, it runs again on its kept work.",
      args: { ...ONE_LANE, "[revision-id]": "such as my-plan.r2 (default: the newest of the lane's plan)" },
      flags: [
        ["--brief <file>", "a new brief, or - for standard input"],
        ["--path <path>", "a path that it owns from now on; repeat for each", repeated],
        ["--depends-on <ids>", 'its dependencies from now on; "" for none', names],
      ],
      examples: ["laneward lane rebind login", "laneward lane rebind login --brief v2.md --path src/auth"],
      load: async () => (await steer()).rebind,
    },
    {
      name: "archive",
      summary: "Take a finished lane out of the lists, and free its ports and processes",
      details: "Nothing is destroyed, and a message wakes it.",
      args: ONE_LANE,
      load: async () => (await steer()).archive,
    },
    {
      name: "keep",
      summary: "Keep a landed lane from being archived by itself",
      args: ONE_LANE,
      flags: [["--off", "allow that again"]],
      load: async () => (await steer()).keep,
    },
    MOVE_COMMAND,
    {
      name: "teardown",
      summary: "Remove a lane's worktree, branch and database",
      details: "It is refused while the work is not landed. The record and snapshots stay.",
      args: ONE_LANE,
      flags: [["--discard", "although its work is not landed"]],
      load: async () => (await steer()).teardown,
    },
    {
      name: "delete",
      summary: "Forget a lane that is torn down, and free its id",
      args: ONE_LANE,
      load: async () => (await steer()).forget,
    },
  ],
};
