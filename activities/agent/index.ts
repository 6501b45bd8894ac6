import { invalid } from "../../domain/errors.ts";
import type { Exec } from "../process/types.ts";
import { choose } from "./choice.ts";
import { diagnoseAgents, isInstalled } from "./diagnose.ts";
import { offer } from "./offers.ts";
import type { Dependencies } from "./plan.ts";
import { runRecords } from "./records.ts";
import { assertUsableSchema } from "./result.ts";
import { recallSecrets, runAgent } from "./run.ts";
import type { Agents } from "./types.ts";

export { createLogs } from "./logs.ts";

export function createAgents(dependencies: Dependencies & { exec: Exec }): Agents {
  const { settings } = dependencies;
  return {
    hasUncounted: (workspace, lastCounted) =>
      (runRecords(dependencies.jobs.folders(workspace)).newest() ?? "") > (lastCounted ?? ""),
    recallSecrets: (workspace) => recallSecrets(dependencies, workspace),
    resolve(choice) {
      const { kind, preset } = choose(settings.agent, choice);
      return kind === "raw"
        ? { name: "custom", reportsCost: false }
        : { name: preset.name, reportsCost: preset.reportsCost };
    },
    async assertAble(choice, { effort, resultSchema }) {
      const { kind, preset } = choose(settings.agent, choice);
      if (effort && kind === "preset" && !preset.takesEffort) {
        throw invalid("effort", `${preset.name} has no setting for effort.`, "Remove effort, or choose another agent.");
      }
      if (resultSchema) await assertUsableSchema(resultSchema);
    },
    isInstalled: async (choice) => isInstalled(settings, choose(settings.agent, choice).program),
    run: (request) => runAgent(dependencies, request),
    offer: (...call) => offer(dependencies.jobs, ...call),
    diagnose: () => diagnoseAgents(dependencies),
  };
}
