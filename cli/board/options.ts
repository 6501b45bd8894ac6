import type { LaneOptions } from "../../domain/card.ts";

export interface LaneFlags {
  agent?: string;
  model?: string;
  base?: string;
  fixRounds?: number;
  fixTimeout?: number;
  checker?: boolean;
  checkerAgent?: string;
  checkerModel?: string;
  planFirst?: boolean;
  effort?: string;
  host?: string;
  timeout?: number;
  budget?: number;
}

/** The hub judges the values, so that no command need load the schemas. */
export function laneOptions(flags: LaneFlags): LaneOptions {
  const { agent, model, base, effort, host, checkerAgent, checkerModel } = flags;
  return {
    ...{ agent, model, base, effort, host, fix_rounds: flags.fixRounds, plan_first: flags.planFirst },
    ...{ timeout_ms: flags.timeout, fix_timeout_ms: flags.fixTimeout, budget_usd: flags.budget },
    checker: checkerAgent || checkerModel ? { agent: checkerAgent, model: checkerModel } : flags.checker,
  } as LaneOptions;
}

export function optionsInWords(options: LaneOptions): string {
  return Object.entries(options)
    .map(([name, value]) =>
      value === true ? name : `${name} ${typeof value === "object" ? Object.values(value).join(" ") : value}`,
    )
    .join(", ");
}
