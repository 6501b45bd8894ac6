import { invalid, messageOf, Refused } from "../../domain/errors.ts";
import { LIMITS } from "../../domain/limits.ts";
import type { InputOf } from "../../domain/operations/index.ts";
import { readText, sourceName } from "../input.ts";
import { requireRepository } from "../repository.ts";
import type { Session } from "../session.ts";
import { fields, next } from "../terminal/layout.ts";
import { laneClaim, laneHeadline, laneQuestion, laneSteps } from "./view.ts";

interface CreateFlags {
  repo?: string;
  base?: string;
  dependsOn?: string[];
  type?: string;
  model?: string;
  agent?: string;
  planRevision?: string;
  fixRounds?: number;
  timeout?: number;
  budget?: number;
  effort?: string;
  host?: string;
  fixTimeout?: number;
  checker?: boolean;
  checkerAgent?: string;
  checkerModel?: string;
  planFirst?: boolean;
  openClaim?: boolean;
  resultSchema?: string;
  group?: string[];
  parent?: string;
  keep?: boolean;
}

/** The hub names fields, but the person typed flags. */
const FLAG_OF_FIELD: Record<string, string> = {
  lane_type: "--type",
  depends_on: "--depends-on",
  plan_revision_id: "--plan-revision",
  fix_rounds: "--fix-rounds",
  timeout_ms: "--timeout",
  budget_usd: "--budget",
  fix_timeout_ms: "--fix-timeout",
  plan_first: "--plan-first",
  open_claim: "--open-claim",
  result_schema: "--result-schema",
  checker: "--checker-agent or --checker-model",
  groups: "--group",
  effort: "--effort",
};

function rethrowWithFlags(error: unknown): never {
  if (!(error instanceof Refused)) throw error;
  const hint = error.refusal.hint.replace(
    /(?<=^| )\w+/g,
    (word) => (Object.hasOwn(FLAG_OF_FIELD, word) && FLAG_OF_FIELD[word]) || word,
  );
  throw new Refused({ ...error.refusal, hint });
}

async function readSchema(file: string): Promise<unknown> {
  const text = await readText(file, "schema", LIMITS.bodyBytes);
  try {
    return JSON.parse(text);
  } catch (error) {
    const cause = `The schema in ${sourceName(file)} is not JSON: ${messageOf(error)}.`;
    throw invalid("result_schema", cause, "Mend it, then try again.");
  }
}

export async function create(
  session: Session,
  lane_id: string,
  briefFile: string,
  owned_paths: string[],
  flags: CreateFlags,
): Promise<void> {
  const defaults = session.config.laneDefaults;
  const repo = requireRepository(session, flags.repo);
  const request = {
    lane_id,
    repo,
    owned_paths,
    brief: await readText(briefFile, "brief", LIMITS.briefBytes),
    base: flags.base,
    depends_on: flags.dependsOn ?? defaults.depends_on,
    lane_type: flags.type ?? defaults.lane_type,
    model: flags.model ?? defaults.model,
    agent: flags.agent,
    plan_revision_id: flags.planRevision ?? defaults.plan_revision_id,
    fix_rounds: flags.fixRounds,
    timeout_ms: flags.timeout,
    budget_usd: flags.budget,
    fix_timeout_ms: flags.fixTimeout,
    checker:
      flags.checkerAgent || flags.checkerModel
        ? { agent: flags.checkerAgent, model: flags.checkerModel }
        : flags.checker,
    plan_first: flags.planFirst,
    open_claim: flags.openClaim,
    groups: flags.group,
    effort: flags.effort,
    result_schema: flags.resultSchema === undefined ? undefined : await readSchema(flags.resultSchema),
    keep: flags.keep,
    host: flags.host,
    parent: flags.parent ?? "cli",
  };
  // The hub judges the values, so that this command need not load the schemas.
  const created = await session.client.call("lane_create", request as InputOf<"lane_create">).catch(rethrowWithFlags);
  if (process.cwd().startsWith(`${repo}/`) && owned_paths.length > 0) {
    session.progress(`Paths count from ${repo}, not from the current folder.`);
  }
  session.answer(created, (lane) => [
    laneHeadline(lane),
    fields([
      ["Owns", laneClaim(lane)],
      ["Branch", `${lane.branch}, from ${lane.base}`],
      ["Worktree", lane.worktree_path],
    ]),
    laneQuestion(lane),
    next(...laneSteps(lane)),
  ]);
}
