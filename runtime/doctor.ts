import { createAgents } from "../activities/agent/index.ts";
import { createExec, createJobs, createSecrets } from "../activities/process/index.ts";
import type { Exec } from "../activities/process/types.ts";
import { diagnoseSandbox } from "../activities/sandbox/index.ts";
import type { OutputOf } from "../domain/operations/index.ts";
import type { Diagnosis } from "../domain/overview.ts";
import type { HubConfig } from "./config/types.ts";
import { diagnoseGit, diagnoseHome, diagnoseNode, diagnoseSettings } from "./diagnosis/machine.ts";
import { diagnoseRepository } from "./diagnosis/repository.ts";
import { diagnoseServers } from "./diagnosis/servers.ts";
import { examining } from "./diagnosis/verdicts.ts";

type Report = Diagnosis | Diagnosis[] | Promise<Diagnosis[]>;

/** What any machine that runs lanes needs, with `more` in its place among them. */
export async function diagnoseMachine(
  config: Pick<HubConfig, "host" | "warnings">,
  more: (exec: Exec) => { servers?: Report; repository?: Report } = () => ({}),
): Promise<Diagnosis[]> {
  const settings = config.host;
  const exec = createExec();
  const secrets = createSecrets(settings);
  const mend = "Mend the cause, then run `laneward doctor` again.";
  const { servers = [], repository = [] } = more(exec);
  const reports = await Promise.all([
    diagnoseNode(process.versions.node),
    diagnoseGit(settings.variables),
    diagnoseSettings(config),
    diagnoseHome(settings.home),
    servers,
    examining("sandbox", mend, () => diagnoseSandbox({ settings, exec })),
    examining("agent", mend, () => {
      const jobs = createJobs({ settings, exec, secrets });
      return createAgents({ settings, jobs, exec, secrets }).diagnose();
    }),
    repository,
  ]).finally(() => exec.close());
  return reports.flat();
}

/** Works with the hub up or down. Only a fault makes it unhealthy; a warning does not. */
export async function diagnose(config: HubConfig, repo = config.client.laneDefaults.repo): Promise<OutputOf<"doctor">> {
  const checks = await diagnoseMachine(config, (exec) => ({
    servers: diagnoseServers(config),
    repository: repo ? diagnoseRepository(config.host, exec, repo) : [],
  }));
  return { healthy: checks.every(({ status }) => status !== "fault"), checks };
}
