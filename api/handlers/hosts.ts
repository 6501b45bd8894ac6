import type { RequestHandler } from "express";
import type { Host } from "../../domain/host.ts";
import type { OutputOf } from "../../domain/operations/index.ts";
import type { Diagnosis } from "../../domain/overview.ts";
import { taskOf } from "../../domain/plan-state.ts";
import { findPlan } from "../../store/plans.ts";
import type { ApiDependencies, Handlers } from "../dependencies.ts";
import { agentName, requireLane } from "./common.ts";
import { commandLane } from "./lane-changes.ts";

/** The other machines. */
export interface Hosts {
  /** Serves workers, and deals with the tokens of hosts and their lanes before any other route sees them. */
  front: RequestHandler;
  list(): Promise<Host[]>;
  /** Those that are away while lanes wait for them. */
  holdingUp(): Promise<Host[]>;
  issue(name: string, replace: boolean): Promise<OutputOf<"host_add">>;
  revoke(name: string): Promise<void>;
  examine(name: string): Promise<Diagnosis[]>;
}

type Names = `host_${"list" | "add" | "revoke" | "doctor"}` | "lane_move";

export function hostHandlers(api: ApiDependencies): Handlers<Names> {
  const { hosts, machine, database } = api;
  return {
    host_list: () => hosts.list(),

    async host_add({ name, replace }, call) {
      const issued = await hosts.issue(name, replace);
      call.created();
      return issued;
    },

    async host_revoke({ name }) {
      await hosts.revoke(name);
      return (await hosts.list()).find((host) => host.name === name) as Host;
    },

    async host_doctor({ name }) {
      const checks = await hosts.examine(name);
      return { healthy: checks.every(({ status }) => status !== "fault"), checks };
    },

    async lane_move({ lane_id, host }) {
      const { state, view } = await requireLane(api, lane_id);
      const plan = view.plan_id ? await findPlan(database, view.plan_id) : undefined;
      const agent = await agentName(machine, { ...taskOf(state.spec), host }, plan?.budget_usd ?? null);
      return commandLane(api, lane_id, { type: "move", host, agent });
    },
  };
}
