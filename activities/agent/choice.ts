import { realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { Refused } from "../../domain/errors.ts";
import type { AgentSettings } from "../../domain/settings.ts";
import { AGENT_NAMES, MODEL_TIERS } from "../../domain/vocabulary.ts";
import { findProgram, interpreterOf } from "../process/programs.ts";
import { readUntrusted } from "./files.ts";
import { PRESETS } from "./presets/index.ts";
import type { Preset } from "./presets/preset.ts";
import type { AgentChoice } from "./types.ts";

export type Chosen = { program: string; model: string | null } & (
  | { kind: "preset"; preset: Preset }
  /** `preset` is the agent whose login it gets. */
  | { kind: "raw"; preset: Preset | null; args(worktree: string): string[] }
);

const noAgent = (error: string, hint: string): Refused => new Refused({ code: "no_agent", error, hint });

const RESTART = "then restart the hub, or on another host its worker.";

export const DECLARE_AN_AGENT =
  `Set LANEWARD_AGENT to a preset (${AGENT_NAMES.join(", ")}), or LANEWARD_AGENT_WRITE to your own command ` +
  `as a JSON array, ${RESTART}`;

function modelFor(model: string, overrides: AgentSettings["models"], preset: Preset | null): string | null {
  const tier = MODEL_TIERS.find((name) => name === model);
  return tier ? (overrides[tier] ?? preset?.models[tier] ?? null) : model;
}

function chooseRaw(settings: AgentSettings, choice: AgentChoice, command: readonly string[]): Chosen {
  const variable = `LANEWARD_AGENT_${(choice.command ?? choice.access).toUpperCase()}`;
  const bin = settings.bin ?? settings.preset;
  if (bin === null && command.some((word) => word.includes("{bin}"))) {
    throw noAgent(`${variable} has a {bin} that nothing fills.`, `Set LANEWARD_AGENT_BIN, ${RESTART}`);
  }
  const program = (command[0] ?? "").replaceAll("{bin}", () => bin ?? "");
  const name = AGENT_NAMES.find((known) => known === basename(program)) ?? settings.preset;
  const preset = name && PRESETS[name];
  const model = modelFor(choice.model, settings.models, preset);
  if (model === null && command.some((word) => word.includes("{model}"))) {
    throw noAgent(
      `${variable} has a {model} that nothing fills for the ${choice.model} tier.`,
      `Set LANEWARD_MODEL_${choice.model.toUpperCase()}, ${RESTART}`,
    );
  }
  function args(worktree: string): string[] {
    const values: Record<string, string | null> = { bin, model, worktree };
    return command.slice(1).map((word) => word.replace(/\{(bin|model|worktree)\}/g, (_, key) => values[key] ?? ""));
  }
  return { kind: "raw", program, model, preset, args };
}

export function choose(settings: AgentSettings, choice: AgentChoice): Chosen {
  const command = (choice.command ?? choice.access) === "write" ? settings.writeCommand : settings.readCommand;
  if (choice.agent === null && command) return chooseRaw(settings, choice, command);
  const name = choice.agent ?? settings.preset;
  if (name === null) {
    if (!settings.writeCommand) throw noAgent("No agent is declared.", DECLARE_AN_AGENT);
    throw noAgent(
      "LANEWARD_AGENT_WRITE is set without LANEWARD_AGENT_READ, so there is no command for an agent that only reads.",
      `Set LANEWARD_AGENT_READ, or name a preset in LANEWARD_AGENT, ${RESTART}`,
    );
  }
  // The hub's program and models are for its own agent, and would mean nothing to another.
  const own = name === settings.preset;
  const preset = PRESETS[name];
  const model = modelFor(choice.model, own ? settings.models : {}, preset);
  return { kind: "preset", preset, program: (own && settings.bin) || name, model };
}

export const isTypeScript = (program: string): boolean => program.endsWith(".ts");

/** The words that start the program. */
export function starter(program: string): string[] {
  if (!isTypeScript(program)) return [program];
  const loader = pathToFileURL(createRequire(import.meta.url).resolve("tsx"));
  return [process.execPath, "--import", loader.href, program];
}

const HANDS_OVER = /^\s*exec\b.*[\s"'/](claude(\.exe)?|claude-code\/cli\.js)["']?\s.*"\$@"[ \t]*$/m;

/**
 * Whether the program leaves its input to the agent itself. A script of the user's may first read it to the end, as
 * it always could, and would wait for ever on one that stays open.
 */
export function isAgentItself(program: string, path: string | undefined): boolean {
  const found = isTypeScript(program) ? null : findProgram(program, path);
  if (!found) return false;
  const real = realpathSync(found);
  return (
    interpreterOf(real) === null ||
    real.endsWith("/claude-code/cli.js") ||
    HANDS_OVER.test(readUntrusted(real, 8192) ?? "")
  );
}
