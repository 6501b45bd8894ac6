import { accessSync, constants, existsSync, statfsSync } from "node:fs";
import { dirname } from "node:path";
import type { Diagnosis } from "../../domain/overview.ts";
import type { Variables } from "../../domain/settings.ts";
import type { HubConfig } from "../config/types.ts";
import { runProgram } from "../run-program.ts";
import { examining, fault, ok, warning } from "./verdicts.ts";

const GIB = 1024 ** 3;

function isAtLeast(version: string, least: string): boolean {
  return version.localeCompare(least, "en", { numeric: true }) >= 0;
}

export function diagnoseNode(version: string): Diagnosis {
  if (isAtLeast(version, "20.19")) return ok("node", `Node ${version}.`);
  return fault("node", `Node ${version} is older than 20.19.`, "Install Node 20.19 or later.");
}

export function diagnoseGit(env: Variables): Promise<Diagnosis[]> {
  const fix = "Install git 2.38 or later, and put it on PATH.";
  return examining("git", fix, async () => {
    const printed = await runProgram("git", ["--version"], { env, timeout: 10_000 });
    const version = /\d+(\.\d+)+/.exec(printed)?.[0] ?? "0";
    if (isAtLeast(version, "2.38")) return ok("git", `git ${version}.`);
    return fault("git", `git ${version} cannot merge without a checkout, which came in 2.38.`, fix);
  });
}

/** The folder itself, or the one in which it would be made. Throws if we cannot write there. */
export function writableAncestor(path: string): string {
  if (!existsSync(path)) return writableAncestor(dirname(path));
  accessSync(`${path}/`, constants.W_OK);
  return path;
}

export function diagnoseHome(home: string): Promise<Diagnosis[]> {
  return examining("home", "Set LANEWARD_HOME to a folder of your own.", async () => {
    const { bavail, bsize } = statfsSync(writableAncestor(home));
    const detail = `${home}, with ${((bavail * bsize) / GIB).toFixed(1)} GiB free.`;
    return bavail * bsize >= GIB ? ok("home", detail) : warning("home", detail, "Free some space on that disk.");
  });
}

export function diagnoseSettings({ warnings }: Pick<HubConfig, "warnings">): Diagnosis[] {
  return warnings.map((text) => warning("settings", text, "Correct or remove the variable, then restart Laneward."));
}
