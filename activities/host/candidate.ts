/** The steps that only a candidate has. */

import { ownerOf } from "../../domain/claims.ts";
import { Refused } from "../../domain/errors.ts";
import { MANIFEST_PATH } from "../../domain/manifest.ts";
import type { Layer, Observation } from "../../domain/plan.ts";
import { parseReply, readerPrompt } from "../../domain/reading.ts";
import { clip, counted } from "../../domain/text.ts";
import { NO_USAGE } from "../../domain/usage.ts";
import type { Checkout } from "../../domain/workspace.ts";
import type { AgentChoice } from "../agent/types.ts";
import { combine, rememberCombination } from "../git/merging.ts";
import { changedPaths, readObjects, resolveCommit } from "../git/objects.ts";
import { patchText } from "../git/patches.ts";
import type { HostActivities, Reading } from "../types.ts";
import { judgingRun, MOST_PATCH_BYTES } from "./judging.ts";
import type { HostParts } from "./parts.ts";
import { assertPresent } from "./steps.ts";
import type { Turns } from "./turns.ts";

const MOST_PATCH_FILES = 1000;
const EXCERPT_LINES = 20;

type CandidateSteps = Pick<HostActivities, "combineWork" | "cleanRun" | "readCandidate">;

function nothingRead(status: Layer["status"], detail: string, usage = NO_USAGE): Reading {
  return { layer: { status, detail }, observations: [], usage };
}

export function createCandidateSteps(parts: HostParts, turns: Turns): CandidateSteps {
  const { settings, git, repositories, environments, checks, agents, secrets } = parts;

  async function splitPatch({ workspace, base, start }: Checkout, testPaths: string[]): Promise<[string, string]> {
    const { repo } = workspace;
    const changed = await changedPaths(git, repo, base, start);
    const isTest = ownerOf(testPaths);
    const patchOf = async (paths: string[]): Promise<string> => {
      if (paths.length === 0) return "";
      const request = { repo, from: base.commit, to: start.commit, paths: paths.slice(0, MOST_PATCH_FILES) };
      const rest = paths.length - request.paths.length;
      return (await patchText(git, request, MOST_PATCH_BYTES)) + (rest > 0 ? `[${rest} more files are left out.]` : "");
    };
    return Promise.all([patchOf(changed.filter(isTest)), patchOf(changed.filter((path) => !isTest(path)))]);
  }

  async function excerptOf({ workspace, base, start }: Checkout, { locations: [at] }: Observation): Promise<string> {
    if (!at) return "";
    const name = `${(at.side === "base" ? base : start).commit}:${at.path.replace(/^(\.*\/)+/, "")}`;
    const [file] = await readObjects(git, { repo: workspace.repo }, [name]);
    if (file?.type !== "blob") return "";
    const last = Math.min(at.end_line, at.start_line + EXCERPT_LINES - 1);
    const lines = file.content.toString().split("\n", last);
    return clip(secrets.mask(lines.slice(at.start_line - 1).join("\n")), 1500);
  }

  return {
    combineWork: (repo, baseName, works, isCandidate) =>
      turns.plain(async () => {
        const base = await resolveCommit(git, repo, baseName);
        const combined = await combine(git, repo, base, works);
        if (combined.conflict) return { base, conflict: combined.conflict };
        if (isCandidate) await rememberCombination(git, repo, base, combined);
        return { base, conflict: null, result: combined.result };
      }),

    cleanRun: ({ checkout: { workspace }, manifest_at, turn }) =>
      turns.locked(workspace, turn, async (signal) => {
        const { clean_run } = (await repositories.manifest(workspace.repo, manifest_at)).manifest;
        if (!clean_run) return { status: "skipped", detail: `${MANIFEST_PATH} declares no clean_run.` };
        assertPresent(workspace);
        return checks.cleanRun(clean_run, { workspace, turn, env: await environments.variables(workspace), signal });
      }),

    readCandidate: ({ checkout, manifest_at, turn }, rejected) =>
      turns.locked(checkout.workspace, turn, async (signal) => {
        const { workspace } = checkout;
        const { reader } = (await repositories.manifest(workspace.repo, manifest_at)).manifest;
        if (!reader) return nothingRead("skipped", `${MANIFEST_PATH} declares no reader.test_paths.`);
        const choice: AgentChoice = { agent: null, access: "read", model: settings.readerModel };
        try {
          agents.resolve(choice);
        } catch (error) {
          if (!(error instanceof Refused)) throw error;
          return nothingRead("skipped", `${error.message} ${error.refusal.hint}`);
        }

        const prompt = readerPrompt(...(await splitPatch(checkout, reader.test_paths)), rejected);
        const request = {
          ...judgingRun(workspace, prompt, signal),
          ...choice,
          lastCounted: null,
          timeoutMs: settings.readerTimeoutMs,
          budgetUsd: null,
        };
        let run = await agents.run(request);
        if (run.outcome === "interrupted") run = await agents.run({ ...request, lastCounted: run.run_id });
        const { usage } = run;
        if (run.outcome !== "done") return nothingRead("failed", `The reader ${run.detail}.`, usage);
        const reply = parseReply(run.final_message ?? "", prompt);
        if ("problem" in reply) {
          return nothingRead(
            "failed",
            `The reader's reply cannot be read: ${reply.problem.replace(/\.$/, "")}.`,
            usage,
          );
        }
        if (reply.observations.length === 0) {
          return nothingRead("no_findings", "The reader found nothing, which is not a pass.", usage);
        }
        const observations = await Promise.all(
          reply.observations.map(async (seen) => ({ ...seen, excerpt: await excerptOf(checkout, seen) })),
        );
        return {
          layer: { status: "succeeded", detail: `${counted(observations.length, "finding")}.` },
          observations,
          usage,
        };
      }),
  };
}
