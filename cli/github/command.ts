import type { Declaration } from "../commands/declare.ts";
import { wholeNumber } from "../commands/values.ts";

export const IMPORT_COMMAND: Declaration = {
  name: "import",
  summary: "Make cards of the GitHub issues that have a label",
  details: "An issue that has a card gets no second one. Cards whose pull request has been merged go to done.",
  args: { "<label>": "with commas between several, an issue must have them all" },
  flags: [
    ["--column <column>", "where the new cards go (default: backlog)"],
    ["--max-items <count>", "the most cards to make (default: 2000)", wholeNumber],
    ["--remote <name>", "the remote that is on GitHub"],
    ["--repo <path>", "the repository (default: LANE_REPO, or the current one)"],
  ],
  examples: ["laneward card import agent-ready"],
  load: async () => (await import("./import.ts")).importCards,
};
