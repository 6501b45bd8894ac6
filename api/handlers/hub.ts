import pLimit from "p-limit";
import { checkoutOf } from "../../domain/lane-state.ts";
import type { Pending } from "../../domain/overview.ts";
import { summaryOf } from "../../domain/plan-state.ts";
import { unless } from "../../domain/unless.ts";
import { candidatesNeedingPerson, hasFailedLayer } from "../../store/candidates.ts";
import { countLanes, laneIds, lanesNeedingPerson } from "../../store/lanes.ts";
import { unapprovedPlans } from "../../store/plans.ts";
import type { ApiDependencies, Handlers } from "../dependencies.ts";
import { showCandidate } from "./candidates.ts";
import { requireLane } from "./common.ts";

const HEALTH_DEADLINE_MS = 1000;

type Hub = "health" | "laneward_status" | "pending" | "doctor" | "reset_stranded" | "rebuild" | "stop_agents";

export function hubHandlers(api: ApiDependencies): Handlers<Hub> {
  const { database, feed, upkeep, about } = api;

  async function pending(): Promise<Pending> {
    const [stored, plans, candidates] = await Promise.all([
      lanesNeedingPerson(database),
      unapprovedPlans(database),
      candidatesNeedingPerson(database),
    ]);
    const lanes = stored.map(feed.present);
    const moving = lanes.filter(({ stranded }) => !stranded);
    const failedBuilds = await Promise.all(candidates.filter(hasFailedLayer).map((state) => showCandidate(api, state)));
    return {
      waiting_approval: moving.flatMap((lane) => (lane.question ? { ...lane, ...lane.question } : [])),
      failed: moving.filter(({ status }) => status === "failed"),
      blocked: lanes.filter(({ blocked, stranded }) => blocked || stranded),
      hosts: await api.hosts.holdingUp(),
      findings: candidates.flatMap(({ findings }) => findings.filter(({ state }) => state === "open")),
      plans: plans.map(summaryOf),
      candidates: failedBuilds.filter(({ stale }) => !stale),
    };
  }

  return {
    pending,
    doctor: ({ repo }) => upkeep.doctor(repo),
    reset_stranded: (request) => upkeep.resetStranded(request),
    rebuild: () => upkeep.rebuild(),

    async health() {
      await upkeep.assertReachable(HEALTH_DEADLINE_MS);
      return { ready: true };
    },

    async laneward_status() {
      const [counts, waiting] = await Promise.all([countLanes(database), pending()]);
      const { version, agent, temporalUi: temporal_ui } = about;
      return { version, agent, active_limit: api.gateContext().activeLimit, ...counts, temporal_ui, pending: waiting };
    },

    async stop_agents(_, { signal }) {
      await upkeep.pause(true);
      try {
        const lanes = await pLimit(32).map(await laneIds(database, "running"), async (lane_id) => {
          const { state, view } = await requireLane(api, lane_id);
          const { refusal } = await api.workflows.command(lane_id, { type: "pause" });
          if (refusal?.code === "stranded") {
            await unless("unavailable", api.machine.stopJobs(checkoutOf(state).workspace, signal));
            await upkeep.reconcile(lane_id);
          }
          return { lane_id, host: view.host };
        });
        const away = (await api.hosts.list()).flatMap(({ name, status }) => (status === "healthy" ? [] : name));
        return {
          lane_ids: lanes.flatMap(({ lane_id, host }) => (away.includes(host) ? [] : lane_id)),
          unreached: lanes.filter(({ host }) => away.includes(host)),
        };
      } catch (error) {
        await upkeep.pause(false);
        throw error;
      }
    },
  };
}
