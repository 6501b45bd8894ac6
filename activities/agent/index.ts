import type { Exec } from "../process/types.ts";
import { choose } from "./choice.ts";
import { diagnoseAgents, isInstalled } from "./diagnose.ts";
import type { Dependencies } from "./plan.ts";
import { runRecords } from "./records.ts";
import { runAgent } from "./run.ts";
import type { Agents } from "./types.ts";

export { createLogs } from "./logs.ts";

export function createAgents(dependencies: Dependencies & { exec: Exec }): Agents {
  const { settings } = dependencies;
  return {
    hasUncounted: (workspace, lastCounted) =>
      (runRecords(dependencies.jobs.folders(workspace)).newest() ?? "") > (lastCounted ?? ""),
    resolve(choice) {
      const { kind, preset } = choose(settings.agent, choice);
      return kind === "raw"
        ? { name: "custom", reportsCost: false }
        : { name: preset.name, reportsCost: preset.reportsCost };
    },
    isInstalled: async (choice) => isInstalled(settings, choose(settings.agent, choice).program),
    run: (request) => runAgent(dependencies, request),
    offer: async () => false,
    diagnose: () => diagnoseAgents(dependencies),
  };
}
