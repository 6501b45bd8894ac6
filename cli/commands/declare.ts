import type { Command } from "commander";
import { invalid } from "../../domain/errors.ts";
import type { Session } from "../session.ts";

/** It receives the session, then the command's arguments in order, then its flags. */
type Handler = (session: Session, ...input: never[]) => Promise<void>;

export type Flag = [flag: string, help: string, parse?: (typed: string, earlier: never) => unknown];

interface Action {
  name: string;
  summary: string;
  /** More for the command's own help. */
  details?: string;
  /** Help for each argument, by its usage, such as "<id>". */
  args?: Record<string, string>;
  flags?: Flag[];
  examples?: string[];
  /** A command's code is loaded only when it runs. */
  load: () => Promise<Handler>;
}

interface Group {
  name: string;
  summary: string;
  commands: Declaration[];
}

export type Declaration = Action | Group;

export function pathOf(command: Command): string {
  return command.parent ? `${pathOf(command.parent)} ${command.name()}` : command.name();
}

/** Mistakes on the command line are reported like any other refusal. */
export function refuseBadUsage(command: Command): void {
  command.exitOverride((error) => {
    if (!error.message.startsWith("error: ")) throw error;
    const [cause = "", suggestion = ""] = error.message.slice("error: ".length).split("\n");
    const sentence = cause.charAt(0).toUpperCase() + cause.slice(1).replace(/\.?$/, ".");
    const hint = `${suggestion.slice(1, -1)} See \`${pathOf(command)} --help\`.`;
    throw invalid("arguments", sentence, hint.trim());
  });
}

export function declare(parent: Command, declaration: Declaration): void {
  const command = parent.command(declaration.name).summary(declaration.summary);
  const details = "details" in declaration ? ` ${declaration.details}` : "";
  command.description(`${declaration.summary}.${details}`);
  refuseBadUsage(command);
  if ("commands" in declaration) {
    for (const child of declaration.commands) declare(command, child);
    command.helpCommand(false);
    return;
  }

  const { args = {}, flags = [], examples, load } = declaration;
  for (const [usage, help] of Object.entries(args)) command.argument(usage, help);
  for (const [flag, help, parse] of flags) {
    if (parse) command.option(flag, help, (typed, earlier) => parse(typed, earlier as never));
    else command.option(flag, help);
  }
  if (examples) command.addHelpText("after", `\nExamples:\n${examples.map((line) => `  ${line}`).join("\n")}`);
  command.action(async () => {
    const [handle, { createSession }] = await Promise.all([load(), import("../session.ts")]);
    await handle(createSession(command.optsWithGlobals()), ...([...command.processedArgs, command.opts()] as never[]));
  });
}
