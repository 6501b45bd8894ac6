import { Command } from "commander";
import { VERSION } from "../runtime/version.ts";
import { APP_COMMANDS } from "./commands/app.ts";
import { CARD_COMMANDS, LOOP_COMMANDS } from "./commands/board.ts";
import { declare, refuseBadUsage } from "./commands/declare.ts";
import { HOST_COMMANDS } from "./commands/hosts.ts";
import { HUB_COMMANDS, UPKEEP_COMMANDS } from "./commands/hub.ts";
import { LANE_COMMANDS } from "./commands/lane.ts";
import { LAND_COMMAND, PLAN_COMMANDS } from "./commands/plan.ts";
import { SETUP_COMMANDS } from "./commands/setup.ts";

const FIRST_STEPS = `
First steps:
  laneward demo                                 see it work, with no key
  LANEWARD_AGENT=claude laneward up --detach    start the hub
  laneward lane create login brief.md src/auth  give an agent a task and paths
  laneward status                               see what waits for you`;

export function createProgram(): Command {
  const program = new Command("laneward")
    .description("Run many coding agents on one git repository at once, each in a lane of its own.")
    .option("--json", "print the answer, or the error, as JSON")
    .option("--env-file <file>", "read settings from this file instead of $LANEWARD_HOME/.env")
    .version(VERSION, "-V, --version", "print the version")
    .helpOption("-h, --help", "show help")
    .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
    .configureOutput({ outputError: () => {} })
    .addHelpText("after", FIRST_STEPS);
  refuseBadUsage(program);
  const sections = {
    "Hub:": HUB_COMMANDS,
    "Work:": [LANE_COMMANDS, PLAN_COMMANDS, CARD_COMMANDS, LOOP_COMMANDS, LAND_COMMAND],
    "Other machines:": HOST_COMMANDS,
    "A lane's app:": APP_COMMANDS,
    "Set-up:": SETUP_COMMANDS,
    "Upkeep:": UPKEEP_COMMANDS,
  };
  for (const [heading, commands] of Object.entries(sections)) {
    program.commandsGroup(heading);
    for (const command of commands) declare(program, command);
  }
  return program.commandsGroup("Help:").helpCommand("help [command]", "Show help for a command");
}
