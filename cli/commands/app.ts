import { InvalidArgumentError } from "commander";
import type { Declaration } from "./declare.ts";
import { wholeNumber } from "./values.ts";

const WORKTREE: [string, string] = ["--worktree <path>", "the lane's worktree (default: the one that you are in)"];
const BROWSER: [string, string] = ["--browser", "use the lane's browser, which is the default"];

function factor(typed: string): number {
  if (!/^\d*\.?\d+$/.test(typed)) throw new InvalidArgumentError("It must be a number such as 0.5.");
  return Number(typed);
}

function assignment(typed: string, earlier: Record<string, string> = {}): Record<string, string> {
  const at = typed.indexOf("=");
  if (at < 1) throw new InvalidArgumentError("It must be NAME=value.");
  return { ...earlier, [typed.slice(0, at)]: typed.slice(at + 1) };
}

export const APP_COMMANDS: Declaration[] = [
  {
    name: "look",
    summary: "Read the screen of a lane's app",
    details: "The app and the lane's browser start on first use. The manifest must declare an app.",
    flags: [
      ["--interactive-only", "only what can be tapped or typed in"],
      ["--within <element>", "only this ref, id or text, and what it holds"],
      ["--depth <levels>", "how many levels of nesting to show", wholeNumber],
      ["--bounds", "add each element's place and size"],
      BROWSER,
      WORKTREE,
    ],
    load: async () => (await import("../app.ts")).look,
  },
  {
    name: "run",
    summary: "Run a flow, in Maestro's YAML, on a lane's app",
    details: "It exits with 1 if a step fails.",
    args: { "[file]": "the flow, or - for standard input" },
    flags: [
      ["--yaml <text>", "the flow itself, instead of a file"],
      ["-e, --env <NAME=value>", "a value for a variable; may be repeated", assignment],
      ["--app-id <path>", "where launchApp starts"],
      ["--quick", "do not wait for the page to settle after each step"],
      WORKTREE,
    ],
    examples: ["laneward run --yaml '- tapOn: Sign in'", "laneward run flows/login.yaml -e USER=ada"],
    load: async () => (await import("../app.ts")).run,
  },
  {
    name: "screenshot",
    summary: "Take a PNG of a lane's app",
    args: { "[file]": "where to write it (default: a temporary file, so that the worktree stays as it is)" },
    flags: [
      ["--scale <factor>", "from 0.1 to 2 (default: 1)", factor],
      ["--crop <area>", "a ref, an id, a text, or x,y,width,height"],
      BROWSER,
      WORKTREE,
    ],
    load: async () => (await import("../app.ts")).screenshot,
  },
  {
    name: "record",
    summary: "Keep the steps that passed in a lane's app",
    commands: [
      {
        name: "save",
        summary: "Write them as a flow",
        args: { "<file>": "where to write it, or - for standard output" },
        flags: [["--force", "replace the file if it exists"], WORKTREE],
        load: async () => (await import("../app.ts")).save,
      },
      {
        name: "clear",
        summary: "Forget them, to start a new recording",
        flags: [WORKTREE],
        load: async () => (await import("../app.ts")).clear,
      },
    ],
  },
];
