import { join } from "node:path";
import type { Logger } from "pino";
import { createAgents, createLogs } from "../../activities/agent/index.ts";
import { createApps, withoutApps } from "../../activities/browser/index.ts";
import { createChecks } from "../../activities/checks/index.ts";
import { createEnvironments } from "../../activities/environment/index.ts";
import { createFilterGuard } from "../../activities/git/filters.ts";
import { createGit } from "../../activities/git/git.ts";
import { readPatch } from "../../activities/git/patches.ts";
import { createRepositories } from "../../activities/git/repository.ts";
import { createSnapshots } from "../../activities/git/snapshots.ts";
import { createSpares } from "../../activities/git/spares.ts";
import { createWorktrees } from "../../activities/git/worktrees.ts";
import type { HostParts } from "../../activities/host/parts.ts";
import { chooseAgent } from "../../activities/host/steps.ts";
import { createJobs, createSecrets } from "../../activities/process/index.ts";
import type { Exec } from "../../activities/process/types.ts";
import type { Machine } from "../../api/dependencies.ts";
import { Refused } from "../../domain/errors.ts";
import { checkerOf } from "../../domain/lane-state.ts";
import type { HostSettings } from "../../domain/settings.ts";

export function assembleHost(
  settings: HostSettings,
  exec: Exec,
  log: Logger,
  { capacity, ...hub }: Pick<HostParts, "laneAccess" | "reportDoing"> & { capacity: number },
): HostParts {
  const secrets = createSecrets(settings);
  const git = createGit({ exec, variables: settings.variables });
  const jobs = createJobs({ settings, exec, secrets });
  const checks = createChecks({ settings, jobs });
  const environments = createEnvironments({ settings, jobs, checks, exec, secrets, git });
  const filterGuard = createFilterGuard(git);
  const snapshots = createSnapshots({ git, filterGuard, copiedFiles: environments.copiedFiles });
  const repositories = createRepositories(git, settings.worktreeRoot);
  const spares = createSpares({
    folder: join(settings.home, "spares"),
    capacity,
    git,
    filterGuard,
    warm: async (folder, { workspace, base }) =>
      environments.warm(folder, (await repositories.manifest(workspace.repo, base.commit)).manifest),
    onError: (error) => log.warn({ err: error }, "A spare worktree could not be made or used"),
  });
  const onError = (error: unknown): void => log.warn({ err: error }, "A lane's app could not be stopped");
  return {
    ...hub,
    spares,
    settings,
    git,
    jobs: withoutApps(jobs),
    apps: createApps({ settings, jobs, exec, git, secrets, repositories, snapshots, environments, onError }),
    secrets,
    checks,
    environments,
    snapshots,
    repositories,
    worktrees: createWorktrees({ git, snapshots, filterGuard, spares }),
    agents: createAgents({ settings, jobs, exec, secrets }),
    logs: createLogs({ settings }),
  };
}

export function machineOf({ repositories, agents, jobs, logs, git, secrets, environments, apps }: HostParts): Machine {
  return {
    // It only reads, so it is tried again if its git was killed, as with the spawner.
    inspect: (...call) =>
      repositories.inspect(...call).catch((error) => {
        if (error instanceof Refused) throw error;
        return repositories.inspect(...call);
      }),
    async agentFor(task) {
      const agent = agents.resolve(chooseAgent(agents, task));
      const checker = checkerOf(task);
      const grader = checker && agents.resolve({ agent: checker.agent ?? null, model: checker.model, access: "read" });
      await agents.assertAble(chooseAgent(agents, task), { effort: task.effort, resultSchema: task.result_schema });
      await jobs.confinement();
      return { ...agent, reportsCost: agent.reportsCost && (grader ?? agent).reportsCost };
    },
    log: (key, options) => logs.read(key, options),
    patch: (request) => readPatch(git, request),
    app: apps.call,
    mask: (text) => secrets.mask(text),
    async maskFor(workspace, text) {
      // Just after a restart, an agent can send a message before its run is adopted.
      environments.recallSecrets(workspace);
      agents.recallSecrets(workspace);
      return secrets.mask(text);
    },
    stopJobs: (workspace) => jobs.stopAll(workspace),
  };
}
