import { existsSync, mkdirSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import type { HostSettings, Variables } from "../../domain/settings.ts";
import type { Jobs, Secrets, WorkspaceFolders } from "../process/types.ts";
import { openQuestionNotice } from "./asking.ts";
import { choose, isAgentItself, starter } from "./choice.ts";
import { covers } from "./covers.ts";
import { replaceFile } from "./files.ts";
import { bringLogin, secretsIn } from "./logins.ts";
import { LANE_SERVER } from "./own-command.ts";
import type { Belongings, Guard, Preset, Situation, User } from "./presets/preset.ts";
import type { RunPlan } from "./records.ts";
import { resultInstruction } from "./result.ts";
import type { AgentRequest } from "./types.ts";

export interface Dependencies {
  settings: HostSettings;
  jobs: Jobs;
  secrets: Secrets;
}

export const userOf = ({ variables }: HostSettings): User => ({ home: variables.HOME ?? homedir(), variables });

/** The agent's own login and the variables that the user passes on, out of all that the hub has. */
export function loginVariables(settings: HostSettings, preset: Preset | null): Variables {
  const isLogin = preset?.variables(userOf(settings));
  return Object.fromEntries(
    Object.entries(settings.variables).filter(
      ([name]) => isLogin?.(name) || settings.agent.passedVariables.includes(name),
    ),
  );
}

/** Kept among our own files and mounted for the agent alone, so that no check or set-up command sees its login. */
const agentHome = (folders: WorkspaceFolders, judges: boolean): string =>
  join(folders.state, judges ? "judge-home" : "agent-home");

function furnish(kept: string, seen: string, belongings: Belongings): Pick<RunPlan, "mounts" | "logins"> {
  /** The last run may have left anything under that name, such as a link. */
  function cleared(name: string): string {
    rmSync(join(kept, name), { recursive: true, force: true });
    return join(kept, name);
  }
  mkdirSync(kept, { recursive: true, mode: 0o700 });
  for (const [name, content] of Object.entries(belongings.files)) {
    const path = cleared(name);
    if (content !== null) replaceFile(path, content);
  }
  const logins = Object.entries(belongings.logins).map(([name, original]) => ({
    original,
    copy: join(kept, name),
    baseline: `${kept}-${name}`,
  }));
  logins.forEach(bringLogin);
  const shared = Object.entries(belongings.shared)
    .filter(([, source]) => existsSync(source))
    .map(([name, source]) => {
      mkdirSync(cleared(name));
      return { source, target: join(seen, name), writable: false };
    });
  return { logins, mounts: kept === seen ? [] : [{ source: kept, target: seen, writable: true }, ...shared] };
}

/** Decides how a new run starts, and makes its agent's folder ready. No agent may be alive in the workspace. */
export async function planRun(dependencies: Dependencies, request: AgentRequest, runId: string): Promise<RunPlan> {
  const { settings, jobs } = dependencies;
  const chosen = choose(settings.agent, request);
  const { workspace, access, budgetUsd, talk, effort = null, resultSchema } = request;
  const judges = !talk && access === "read";
  const folders = jobs.folders(workspace, judges);
  if (judges)
    await Promise.all([jobs.clearApart(workspace), rm(agentHome(folders, true), { recursive: true, force: true })]);
  const notice = talk ? openQuestionNotice(folders, dependencies.secrets) : "";
  const ending = notice + (resultSchema ? resultInstruction(resultSchema) : "");
  const prompt = request.prompt + ending;
  const unconfined: Guard = settings.sandbox === "off" ? "nobody" : "agent";
  const guard = (await jobs.confinement()) === "bubblewrap" ? "bubblewrap" : unconfined;
  const start = starter(chosen.program);
  const name = chosen.kind === "raw" ? chosen.program : chosen.preset.name;
  const plan: RunPlan = {
    run_id: runId,
    header: `=== Run ${runId}: ${name}${chosen.model ? `, ${chosen.model}` : ""} ===`,
    preset: null,
    access,
    fresh: { argv: chosen.kind === "raw" ? [...start, ...chosen.args(workspace.path)] : [], prompt },
    resume: null,
    env: { ...loginVariables(settings, chosen.preset), ...(effort && { LANEWARD_RUN_EFFORT: effort }) },
    secrets: [],
    mounts: [],
    logins: [],
    fallback: "none",
    timeoutMs: request.timeoutMs ?? settings.agent.timeoutMs,
    budgetUsd,
    messageLength: request.messageLength,
    judges,
    inPrompt: talk?.inPrompt,
    resultSchema: resultSchema ?? undefined,
  };
  const { preset } = chosen;
  // An unconfined raw command finds the user's own folder by itself.
  if (!preset || (chosen.kind === "raw" && guard !== "bubblewrap")) return plan;

  const kept = join(agentHome(folders, judges), preset.folder);
  const situation: Situation = {
    user: userOf(settings),
    guard,
    platform: process.platform,
    access,
    model: chosen.model,
    worktree: workspace.path,
    scratch: folders.scratch,
    folder: guard === "bubblewrap" ? join(folders.home, preset.folder) : kept,
    privatePaths: [join(settings.home, "token"), join(settings.home, ".env"), ...settings.privateFiles],
    checks: request.checks,
    budgetUsd,
    effort,
    judges,
    server: talk ? LANE_SERVER : null,
    isFed: Boolean(talk && preset.frame) && isAgentItself(chosen.program, settings.variables.PATH),
  };
  const belongings = preset.belongings(situation);
  const launch = chosen.kind === "preset" ? preset.launch(situation) : null;
  const files = { ...belongings.files, ...launch?.files };
  const { logins, mounts } = furnish(kept, situation.folder, { ...belongings, files });
  const obeyed = (judges && guard === "bubblewrap" && preset.obeys) || [];
  const furnished: RunPlan = {
    ...plan,
    logins,
    mounts: [...mounts, ...(await covers(workspace.path, folders.state, obeyed))],
    secrets: Object.values(files).flatMap((content) => secretsIn(parse(content ?? ""))),
    env: { ...plan.env, ...belongings.env, ...launch?.env },
  };
  if (!launch) return furnished;

  const resume = request.resume?.session.agent === preset.name ? request.resume : null;
  return {
    ...furnished,
    preset: preset.name,
    isFed: situation.isFed,
    fresh: { argv: [...start, ...launch.args(null)], prompt },
    resume: resume && {
      ...resume,
      prompt: resume.prompt + ending,
      argv: [...start, ...launch.args(resume.session.id)],
    },
    fallback: guard === "agent" ? launch.fallback : "none",
  };
}
