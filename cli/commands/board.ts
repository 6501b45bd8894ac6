import { COLUMNS, LOOP_DEFAULTS, LOOP_STATUSES } from "../../domain/board-words.ts";
import { writeDuration } from "../../domain/duration.ts";
import { AGENT_NAMES, EFFORTS, MODEL_TIERS } from "../../domain/vocabulary.ts";
import { IMPORT_COMMAND } from "../github/command.ts";
import type { Declaration, Flag } from "./declare.ts";
import { dollarAmount, duration, names, PAGING_FLAGS, repeated, wholeNumber } from "./values.ts";

const ONE_CARD = { "<id>": "the card" };
const ONE_LOOP = { "<id>": "the loop" };
const REPO: Flag = ["--repo <path>", "the repository (default: LANE_REPO, else the current one)"];

/** A loop has a time limit and a budget of its own, so there the lanes' get a prefix. */
const laneFlags = (prefix = ""): Flag[] => [
  ["--agent <name>", `${AGENT_NAMES.join(", ")} (default: the hub's)`],
  ["--model <tier>", MODEL_TIERS.join(", ")],
  ["--effort <level>", EFFORTS.join(", ")],
  ["--base <ref>", "the branch, tag or commit to start from (default: the current branch)"],
  ["--fix-rounds <count>", "how many times failed checks go back to the agent", wholeNumber],
  ["--fix-timeout <time>", "start no fix round this long after the first (default: 4h)", duration],
  ["--checker", "have a second, read-only agent grade the work"],
  ["--checker-agent <name>", "the agent that grades it"],
  ["--checker-model <tier>", "the model that grades it"],
  ["--plan-first", "have the agent propose its approach before it writes"],
  ["--host <name>", 'the machine to run on, or "any"'],
  [`--${prefix}timeout <time>`, "the longest that one run of an agent may take, such as 30m", duration],
  [`--${prefix}budget <dollars>`, "park a lane once it has cost this much", dollarAmount],
];

const PATH: Flag = [
  "--path <path>",
  "a path that its lane may change; repeat for each (default: an open claim)",
  repeated,
];
const CONTENT_FLAGS: Flag[] = [
  ["--label <name>", "a label; repeat for each", repeated],
  ["--link <url>", "a link; repeat for each", repeated],
  PATH,
];

const cards = () => import("../board/cards.ts");
const loops = () => import("../board/loops.ts");

export const CARD_COMMANDS: Declaration = {
  name: "card",
  summary: "Keep tasks on a board, and start them",
  commands: [
    {
      name: "create",
      summary: "Add a card to the board",
      args: {
        "<title>": "one line",
        "[body-file]": "a file with its lane's brief, or - for standard input (default: the title is the brief)",
      },
      flags: [
        ["--id <id>", "a name for the card and its lane; with one, a repeat makes no second card"],
        REPO,
        ["--column <column>", `${COLUMNS.join(", ")} (default: backlog)`],
        ...CONTENT_FLAGS,
        ...laneFlags(),
      ],
      examples: [
        'laneward card create "Mend the broken links in docs/"',
        'laneward card create "Add a login form" login.md --id login --label ui --fix-rounds 2',
      ],
      load: async () => (await cards()).create,
    },
    {
      name: "list",
      summary: "List cards by column",
      flags: [
        ["--column <column>", COLUMNS.join(", ")],
        ["--label <name>", "only those with this label"],
        ["--repo <path>", "only this repository's"],
        ...PAGING_FLAGS,
      ],
      load: async () => (await cards()).list,
    },
    { name: "show", summary: "Show a card and its lanes", args: ONE_CARD, load: async () => (await cards()).show },
    {
      name: "edit",
      summary: "Change a card",
      details: 'Labels, links and paths that are given replace those that it has; "" leaves none.',
      args: ONE_CARD,
      flags: [
        ["--title <text>", "a new title"],
        ["--body <file>", "a new body, or - for standard input"],
        ...CONTENT_FLAGS,
        ...laneFlags(),
        ["--clear <options>", "lane options to take off, such as checker,budget", names],
      ],
      load: async () => (await cards()).edit,
    },
    {
      name: "move",
      summary: "Move a card to a column, or within its own",
      details: "This starts and stops no lane.",
      args: { ...ONE_CARD, "<column>": COLUMNS.join(", ") },
      flags: [["--before <id>", "put it above this card (default: at the bottom)"]],
      load: async () => (await cards()).move,
    },
    IMPORT_COMMAND,
    {
      name: "start",
      summary: "Open a card's lane",
      details: "Starting it twice opens one. To have it done again, move it back first.",
      args: ONE_CARD,
      flags: [
        ["--review", "open a read-only review of its work instead"],
        ["--lane <id>", "open a further lane, with this id"],
        ["--brief <file>", "a brief instead of its body, or - for standard input"],
        PATH,
        ...laneFlags(),
      ],
      examples: ["laneward card start login", "laneward card start login --review --agent codex"],
      load: async () => (await cards()).start,
    },
    {
      name: "delete",
      summary: "Delete a card; its lanes and their work stay",
      args: ONE_CARD,
      load: async () => (await cards()).remove,
    },
  ],
};

export const LOOP_COMMANDS: Declaration = {
  name: "loop",
  summary: "Drain the board, once or on a schedule",
  commands: [
    {
      name: "start",
      summary: "Open a lane for each card of a column or label",
      details: "It runs in the hub until each card has advanced, failed or needs you.",
      flags: [
        ["--id <id>", "a name for the loop; with one, a repeat starts no second loop"],
        REPO,
        ["--column <column>", "(default: backlog; with --label, also planning and implementation)"],
        ["--label <name>", "only cards with this label"],
        ["--parallel <count>", `cards at once (default: ${LOOP_DEFAULTS.parallel})`, wholeNumber],
        ["--max-items <count>", `the most cards in a round (default: ${LOOP_DEFAULTS.max_items})`, wholeNumber],
        ["--timeout <time>", `the longest round (default: ${writeDuration(LOOP_DEFAULTS.timeout_ms)})`, duration],
        ["--budget <dollars>", "what all its lanes together may cost", dollarAmount],
        ["--every <time>", "drain again this often, such as 30m or 1d", duration],
        ["--max-rounds <count>", `with --every: the most rounds (default: ${LOOP_DEFAULTS.max_rounds})`, wholeNumber],
        [
          "--lifetime <time>",
          `with --every: when it ends (default: ${writeDuration(LOOP_DEFAULTS.lifetime_ms)})`,
          duration,
        ],
        ["--review", "open a read-only review of each card's work (default column: review)"],
        ["--pr", "push each card's checked work and open a pull request"],
        ["--wait", "wait for the report"],
        ...laneFlags("lane-"),
      ],
      examples: [
        "laneward loop start --parallel 3 --fix-rounds 2 --budget 20 --wait",
        "laneward loop start --label bug --every 1h --pr",
      ],
      load: async () => (await loops()).start,
    },
    {
      name: "list",
      summary: "List loops, newest first",
      flags: [
        ["--status <status>", LOOP_STATUSES.join(", ")],
        ["--repo <path>", "only this repository's"],
        ...PAGING_FLAGS,
      ],
      load: async () => (await loops()).list,
    },
    { name: "show", summary: "Show a loop and its report", args: ONE_LOOP, load: async () => (await loops()).show },
    {
      name: "wait",
      summary: "Wait until a loop has ended, or is between rounds",
      args: ONE_LOOP,
      flags: [
        ["--timeout <time>", "show the loop as it stands after this long, such as 10m", duration],
        ["--exit-status", "exit 1 unless every card advanced"],
      ],
      load: async () => (await loops()).wait,
    },
    {
      name: "stop",
      summary: "Stop a loop and its schedule",
      details: "Lanes that are at work go on.",
      args: ONE_LOOP,
      flags: [["--cancel-lanes", "cancel them instead; their work is kept"]],
      load: async () => (await loops()).stop,
    },
  ],
};
