import type { Declaration } from "./declare.ts";
import { dollarAmount, PAGING_FLAGS } from "./values.ts";

const ONE_PLAN = { "<id>": "the plan" };
const CONTENT = { "<file>": "the plan as text, or as a .json file; - for standard input" };

const read = () => import("../plan/read.ts");
const steer = () => import("../plan/steer.ts");
const findings = () => import("../plan/findings.ts");

export const PLAN_COMMANDS: Declaration = {
  name: "plan",
  summary: "Declare, approve and verify plans of many lanes",
  commands: [
    {
      name: "apply",
      summary: "Declare a plan and all its lanes from a file",
      details:
        "It shows what will change, then makes all of it or none. Applying an edited file makes a revision: " +
        "unchanged lanes carry over, changed ones run again and dropped ones are cancelled.",
      args: { "<file>": "YAML or JSON, or - for standard input" },
      flags: [
        ["--dry-run", "only show what would change"],
        ["--approve", "also approve the revision, so that its lanes start"],
      ],
      examples: [
        "laneward plan apply plan.yaml",
        "",
        "# plan.yaml; repo (from this file's folder), base and budget_usd are optional",
        "plan_id: accounts",
        "title: Accounts and sign-in",
        "lanes:",
        "  - {lane_id: users, brief: Add a users table., owned_paths: [db]}",
        "  - {lane_id: login, brief: Add sign-in., owned_paths: [src/auth], depends_on: [users]}",
      ],
      load: async () => (await import("../plan/apply.ts")).apply,
    },
    {
      name: "submit",
      summary: "Submit a written plan, to bind lanes to one by one",
      args: { "<title>": "one line", ...CONTENT },
      flags: [
        ["--id <id>", "the plan's id (default: made from the title)"],
        ["--budget <dollars>", "park its lanes once together they have cost this much", dollarAmount],
      ],
      examples: ['laneward plan submit "Accounts and sign-in" plan.md --id accounts'],
      load: async () => (await steer()).submit,
    },
    {
      name: "revise",
      summary: "Add a revision to a written plan",
      details: "Its running agents stop with their work kept, until each lane is rebound or cancelled.",
      args: { ...ONE_PLAN, ...CONTENT },
      load: async () => (await steer()).revise,
    },
    {
      name: "approve",
      summary: "Approve a revision, so that its lanes start",
      args: { ...ONE_PLAN, "[revision]": "its number (default: the newest)" },
      flags: [["--by <name>", "who approved (default: your login name)"]],
      examples: ["laneward plan approve accounts 2"],
      load: async () => (await steer()).approve,
    },
    { name: "list", summary: "List plans, newest first", flags: PAGING_FLAGS, load: async () => (await read()).list },
    {
      name: "show",
      summary: "Show a plan's revisions, lanes and candidate",
      args: ONE_PLAN,
      flags: [["--content", "also show the newest revision's content"]],
      load: async () => (await read()).show,
    },
    {
      name: "candidate",
      summary: "Show, build or wait for a plan's combined work",
      details: "A candidate is built by itself once all the plan's lanes have completed.",
      args: ONE_PLAN,
      flags: [
        ["--build", "build it now"],
        ["--rebuild", "replace it with one built from today's base"],
        ["--wait", "wait for the lanes and the build; exit 1 unless it can be landed"],
      ],
      examples: ["laneward plan candidate accounts --wait && laneward land accounts"],
      load: async () => (await import("../plan/candidate.ts")).candidate,
    },
    {
      name: "findings",
      summary: "List what the reader noticed in a candidate",
      args: { "<id>": "the plan, for its newest revision, or a revision id such as accounts.r1" },
      load: async () => (await findings()).list,
    },
    {
      name: "adjudicate",
      summary: "Accept, reject or defer a finding",
      args: { "<finding-id>": "from `plan findings`", "<state>": "accepted, rejected or deferred" },
      flags: [["--note <text>", "why; the next reading is told of rejected findings"]],
      load: async () => (await findings()).adjudicate,
    },
    {
      name: "teardown",
      summary: "Tear down all of a plan's lanes and candidates",
      args: ONE_PLAN,
      flags: [["--discard", "although their work is not landed"]],
      load: async () => (await steer()).teardown,
    },
  ],
};

export const LAND_COMMAND: Declaration = {
  name: "land",
  summary: "Commit a lane's or a plan's work to your branch, or open a pull request",
  details: "It shows the change and asks first. It commits under your identity and hooks, and pushes only with --pr.",
  args: { "<id>": "a completed lane, or a plan whose candidate succeeded" },
  flags: [
    ["-y, --yes", "do not ask; needed when there is no terminal"],
    ["-m, --message <text>", "the commit message"],
    ["-p, --patch", "show the whole patch, not only the files"],
    ["--dry-run", "only show the change"],
    ["--lane", "the id is a lane's"],
    ["--plan", "the id is a plan's"],
    ["--pr", "push it to a branch and open a pull request on GitHub instead"],
    ["--draft", "with --pr: open it as a draft"],
    ["--base <branch>", "with --pr: the branch to merge into"],
    ["--branch <name>", "with --pr: the branch to push"],
    ["--remote <name>", "with --pr: the remote that is on GitHub"],
  ],
  examples: ["laneward land login", 'laneward land accounts --yes -m "Add accounts"', "laneward land login --pr"],
  load: async () => (await import("../land.ts")).land,
};
