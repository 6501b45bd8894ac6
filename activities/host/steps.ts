/** Set-up, the agent's run and the checks: the steps that run code in a worktree. */
import { existsSync, statfsSync } from "node:fs";
import { join } from "node:path";
import type { AgentRun } from "../../domain/agent-run.ts";
import { Refused } from "../../domain/errors.ts";
import type { FixDefaults, Preparation } from "../../domain/lane-events.ts";
import { LIMITS } from "../../domain/limits.ts";
import type { App, Check, Manifest, ManifestReading } from "../../domain/manifest.ts";
import { freshPrompt, messageText, resumePrompt } from "../../domain/prompt.ts";
import type { Work, Workspace } from "../../domain/workspace.ts";
import type { AgentChoice, Agents } from "../agent/types.ts";
import { note } from "../git/notes.ts";
import { checkOutSubmodules } from "../git/submodules.ts";
import { isOpen } from "../git/worktrees.ts";
import { digest } from "../records.ts";
import type { AgentOptions, ClaimedBy, HostActivities, Step } from "../types.ts";
import type { HostParts } from "./parts.ts";
import type { Turns } from "./turns.ts";

const FIX_TIMEOUT_MS = 4 * 3_600_000;
const LEAST_FREE_BYTES = 16 * 1024 * 1024;

const lastPreparation = note<Preparation | null>("preparation", null);

export const taskOfLastRun = note<string | null>("task", null);

const OUTDATED = {
  outcome: "interrupted",
  detail: "ran before its task changed or its worktree was lost",
  session: null,
} as const;

type Steps = Pick<
  HostActivities,
  "openWorktree" | "prepareWorktree" | "runAgent" | "offerMessages" | "runChecks" | "stopStep" | "probeHost"
>;

/** If all there is is a raw write command, a review runs that, on a worktree that it cannot write. */
export function chooseAgent(agents: Agents, { agent, model, lane_type }: AgentOptions): AgentChoice {
  const writing: AgentChoice = { agent: agent ?? null, model, access: "write" };
  if (lane_type === "write") return writing;
  const reading: AgentChoice = { ...writing, access: "read" };
  try {
    agents.resolve(reading);
    return reading;
  } catch (error) {
    if (error instanceof Refused) return { ...reading, command: "write" };
    throw error;
  }
}

export const fixDefaults = ({ fix_rounds }: Manifest): FixDefaults => ({ fix_rounds, fix_timeout_ms: FIX_TIMEOUT_MS });

export const claimIn = (story: ClaimedBy): readonly string[] | "open" =>
  story.open_claim ? "open" : story.owned_paths;

export const hasChecks = ({ manifest, problem }: ManifestReading): boolean =>
  problem !== null || manifest.checks.lane.length > 0;

export function assertPresent(workspace: Workspace): void {
  if (!existsSync(workspace.common_dir)) throw new Error(`the repository ${workspace.repo} is gone`);
  if (!isOpen(workspace)) throw new Error(`the worktree ${workspace.path} is gone`);
}

function hasRoom(folder: string): boolean {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize >= LEAST_FREE_BYTES;
}

export function createSteps(parts: HostParts, turns: Turns): Steps {
  const { git, repositories, worktrees, snapshots, jobs, environments, checks, agents } = parts;

  /** After a reset, a job of the turn that was rewound may still be running. */
  async function stopOtherTurns({ checkout, turn }: Step): Promise<void> {
    const live = await jobs.live(checkout.workspace);
    if (live.some((name) => !name.startsWith(turn))) await jobs.stopAll(checkout.workspace);
  }

  async function prepare(step: Step, dependencies: Work[] | null, signal: AbortSignal): Promise<Preparation> {
    const { workspace, base } = step.checkout;
    assertPresent(workspace);
    await stopOtherTurns(step);
    lastPreparation.forget(workspace);
    const move = dependencies ? await worktrees.moveOnto(step.checkout, dependencies) : null;
    if (move?.conflict) return move;
    const { start, snapshot } = move ?? step.checkout;
    const checkout = { workspace, base, start, snapshot };
    const { manifest } = await repositories.manifest(workspace.repo, step.manifest_at);
    await checkOutSubmodules(git, workspace, step.manifest_at);
    const borrow = (): Promise<string> => snapshots.lend(checkout, "setup");
    const setup = await environments.prepare({ workspace, manifest, turn: step.turn, signal, borrow });
    await snapshots.takeBack(checkout);
    if (dependencies) parts.spares.replenish(checkout);
    const built_on = (dependencies ?? []).map((work) => work.snapshot.commit);
    const preparation = { conflict: null, start, snapshot, built_on, setup };
    lastPreparation.write(workspace, preparation);
    return preparation;
  }

  return {
    openWorktree: (checkout) => turns.locked(checkout.workspace, null, () => worktrees.open(checkout)),

    async prepareWorktree(step, dependencies) {
      const { workspace } = step.checkout;
      // A reset can rewind a lane to before the run that is under way, which must be adopted and not disturbed.
      const earlier = (await jobs.live(workspace)).length > 0 ? lastPreparation.read(workspace) : null;
      return earlier ?? turns.locked(workspace, step.turn, (signal) => prepare(step, dependencies, signal));
    },

    runAgent: ({ checkout, manifest_at, turn }, order) =>
      turns.locked(checkout.workspace, turn, async (signal) => {
        const { workspace } = checkout;
        const { story, session } = order;
        assertPresent(workspace);
        const [{ manifest, problem }, variables] = await Promise.all([
          repositories.manifest(workspace.repo, manifest_at),
          environments.variables(workspace),
          snapshots.takeBack(checkout),
        ]);
        const task = digest(story.brief, story.lane_type, checkout.start.tree);
        const isAdoption = agents.hasUncounted(workspace, order.last_run_id);
        if (!isAdoption) taskOfLastRun.write(workspace, task);
        const declared = manifest.checks.lane;
        const running = agents
          .run({
            ...chooseAgent(agents, story.proposing ? { ...order, lane_type: "read_review" } : order),
            workspace,
            talk: { turn, inPrompt: (story.messages ?? []).map(({ message_id }) => message_id) },
            effort: order.effort,
            resultSchema: story.proposing ? null : order.result_schema,
            prompt: freshPrompt(story, declared),
            resume: session && { session, prompt: resumePrompt(story) },
            lastCounted: order.last_run_id,
            timeoutMs: order.timeout_ms,
            budgetUsd: order.budget_usd,
            checks: declared,
            env: { ...variables, ...parts.laneAccess(workspace.name) },
            messageLength: LIMITS.questionLength,
            signal,
            onDoing: (text) => parts.reportDoing(workspace.name, text),
          })
          .finally(() => parts.reportDoing(workspace.name, null));
        const claim = claimIn(story);
        const settled = story.has_run ? running : snapshots.settling(checkout, running);
        const ended = await parts.apps.serving(workspace, claim === "open" ? ["**"] : claim, settled);
        const stands = !isAdoption || taskOfLastRun.read(workspace) === task;
        const run: AgentRun = stands ? ended : { ...ended, ...OUTDATED };
        assertPresent(workspace);
        const capture = await snapshots.capture(checkout, claim);
        return { run, capture, has_checks: hasChecks({ manifest, problem }) };
      }),

    offerMessages({ checkout, turn }, messages) {
      const offers = messages.map((message) => ({ message_id: message.message_id, text: messageText(message) }));
      return turns.plain(() => agents.offer(checkout.workspace, turn, offers));
    },

    runChecks: (step) =>
      turns.locked(step.checkout.workspace, step.turn, async (signal) => {
        const { checkout, turn } = step;
        const { workspace } = checkout;
        assertPresent(workspace);
        await stopOtherTurns(step);
        const reading = await repositories.manifest(workspace.repo, step.manifest_at);
        const env = await environments.variables(workspace);
        const isIntact = (await snapshots.lend(checkout, "checks")) === (checkout.snapshot ?? checkout.start).tree;
        const runFlow = (check: Check, app: App) => parts.apps.check({ ...step, check, app, signal });
        const report = isIntact ? await checks.runChecks(reading, { workspace, turn, env, signal }, runFlow) : null;
        await snapshots.takeBack(checkout);
        return report && { report, ...fixDefaults(reading.manifest) };
      }),

    stopStep: (workspace, turn) => turns.plain(() => turns.stop(workspace, turn)),

    probeHost: (checkout, agent) =>
      turns.locked(checkout.workspace, null, async () => {
        const { workspace } = checkout;
        try {
          if (![join(workspace.common_dir, "objects"), parts.settings.home].every(hasRoom)) return null;
          await jobs.confinement();
          if (!(await agents.isInstalled(chooseAgent(agents, agent)))) return null;
          await worktrees.open(checkout);
          return hasRoom(workspace.path) ? { reopened: lastPreparation.read(workspace) === null } : null;
        } catch {
          // The lane's question already names the cause.
          return null;
        }
      }),
  };
}
