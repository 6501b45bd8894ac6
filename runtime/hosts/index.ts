/** All that the hub does for other machines, put together. */

import { ApplicationFailure } from "@temporalio/activity";
import type { Client } from "@temporalio/client";
import type { Express, RequestHandler } from "express";
import type { Logger } from "pino";
import { assertUsableSchema } from "../../activities/agent/result.ts";
import type { Host as OwnHost } from "../../activities/host/index.ts";
import type { HostParts } from "../../activities/host/parts.ts";
import { createVetting } from "../../activities/remote/vetting.ts";
import type { Liaison } from "../../activities/types.ts";
import type { Machine } from "../../api/dependencies.ts";
import type { Feed } from "../../api/feed.ts";
import type { Hosts } from "../../api/handlers/hosts.ts";
import { reaching } from "../../api/workflows.ts";
import { invalid } from "../../domain/errors.ts";
import { parseInput } from "../../domain/fields.ts";
import { type Host, type HostInput, hostWorkflowId } from "../../domain/host.ts";
import { ANSWER_SCHEMAS } from "../../domain/host-answers.ts";
import type { Errand } from "../../domain/host-protocol.ts";
import { maskedText, WORKER_PATH } from "../../domain/host-protocol.ts";
import type { Notification } from "../../domain/overview.ts";
import { ANY_HOST, isRemote, LOCAL_HOST, type PlacedWorkspace } from "../../domain/placement.ts";
import type { Berth } from "../../domain/room.ts";
import type { Database } from "../../store/database.ts";
import { hostLoads, listHosts, saveHost } from "../../store/hosts.ts";
import type { HubConfig } from "../config/types.ts";
import { withPin } from "../pin.ts";
import { VERSION } from "../version.ts";
import { agentAmong, agentOffer } from "./agents.ts";
import { announceChanges } from "./announcements.ts";
import type { Desk } from "./desk.ts";
import { absenceOf, Fleet, reasonOf, statusOf } from "./fleet.ts";
import { hostToken } from "./keys.ts";
import type { Listener } from "./listener.ts";

const REST_ANSWER_MS = 5000;

export interface HostingParts {
  config: HubConfig;
  database: Database;
  client: Client;
  taskQueue: string;
  signingKey: Uint8Array;
  token: string;
  parts: HostParts;
  feed: Feed;
  log: Logger;
  notify(notification: Notification): Promise<void>;
  reopenGate(): Promise<void>;
  isRestoring(): boolean;
}

export interface Hosting extends Hosts {
  activities: Liaison;
  /** Reads the rows: at the start, and after they have been restored. */
  load(): Promise<void>;
  berths(): Berth[];
  /** The hub's own answer stands for a task that stays on its machine. */
  withHosts(machine: Machine): Machine;
  /** A stranded lane on another machine is at rest once that says so. It then sends the lane's work unasked. */
  around(own: OwnHost): OwnHost;
  /** Opens the listener for other machines, if one is asked for. */
  listen(app: Express): Promise<void>;
  close(): void;
}

export function createHosting(hub: HostingParts): Hosting {
  const { config, database, client, taskQueue, parts } = hub;
  const start = { taskQueue, workflowTaskTimeout: "5 seconds" } as const;
  const fleet = new Fleet(async (state) => {
    const input: HostInput = { kind: "host", state };
    const workflowId = hostWorkflowId(state.name);
    const options = { ...start, workflowId, args: [input], workflowIdConflictPolicy: "TERMINATE_EXISTING" as const };
    await reaching(() => client.workflow.execute("hostRecord", options));
  });
  const absences = announceChanges(fleet, hub);
  let local: Awaited<ReturnType<typeof agentOffer>> = { agent: null, agents: [] };
  const hubsAgent = config.host.agent.writeCommand ? "custom" : config.host.agent.preset;
  let listener: Listener | undefined;
  let loading: Promise<Desk> | undefined;
  const desk = (): Promise<Desk> => (loading ??= import("./desk.ts").then(({ createDesk }) => createDesk(fleet, hub)));

  const front: RequestHandler = async (request, response, next) => {
    const isForDesk =
      request.path.startsWith(`${WORKER_PATH}/`) ||
      /\s(host|lane:[^:]+):[^:]+:/.test(request.headers.authorization ?? "");
    if (isForDesk) (await desk()).router(request, response, next);
    else next();
  };

  async function askHost({ placement }: PlacedWorkspace, task: Errand["task"], signal: AbortSignal): Promise<unknown> {
    const member = fleet.require(placement.host);
    return (await desk()).errands.ask(member, task, signal);
  }

  async function list(): Promise<Host[]> {
    const loads = await hostLoads(database);
    const loadOn = (name: string): Pick<Host, "running" | "queued"> => {
      const { running = 0, queued = 0 } = loads.find(({ host }) => host === name) ?? {};
      return { running, queued };
    };
    const own: Host = {
      name: LOCAL_HOST,
      status: "healthy",
      reason: "It is the hub's own machine.",
      capacity: config.activeLimit,
      ...loadOn(LOCAL_HOST),
      ...local,
      platform: process.platform,
      version: VERSION,
      last_seen_at: new Date().toISOString(),
    };
    const others = fleet.all.map((member): Host => {
      const { name, offer } = member.state;
      const { capacity = 0, agent = null, agents = [], platform = null, version = null } = offer ?? {};
      const last_seen_at = member.seenAt === null ? null : new Date(member.seenAt).toISOString();
      const health = { status: statusOf(member), reason: reasonOf(member) };
      return { name, ...health, capacity, ...loadOn(name), agent, agents, platform, version, last_seen_at };
    });
    return [own, ...others];
  }

  return {
    front,
    list,
    holdingUp: async () =>
      absences.size === 0
        ? []
        : (await list()).filter((host) => absences.has(host.name) && host.running + host.queued > 0),
    revoke: async (name) => void (await fleet.revoke(name)),
    examine: async (name) => (await desk()).examine(fleet.require(name)),

    async issue(name, replace) {
      const { key_id } = await fleet.issue(name, replace);
      const token = withPin(hostToken(hub.signingKey, name, key_id as string), listener?.pin ?? null);
      return { name, token, hub_url: listener?.url ?? null };
    },

    activities: {
      ...createVetting(parts),
      isHeard: async (name) => fleet.find(name) !== undefined && !absences.has(name),
      async vetAnswer(name, activity, { key_id, value }) {
        if (!key_id || fleet.find(name)?.state.key_id !== key_id) return false;
        const issue = ANSWER_SCHEMAS[activity]?.safeParse(value).error?.issues[0];
        if (!issue) return true;
        throw ApplicationFailure.nonRetryable(
          `the answer of host ${name} is malformed, at ${issue.path.join(".") || "its top"}`,
        );
      },
      async saveHost(state) {
        await saveHost(database, state);
        fleet.learn(state);
      },
    },

    async load() {
      local = await agentOffer(parts.agents);
      for (const state of await listHosts(database)) fleet.learn(state);
    },

    berths: () => [
      { host: LOCAL_HOST, root: null, capacity: config.activeLimit, agents: local.agents, absence: null },
      ...fleet.all.map((member) => {
        const { root = null, capacity = 0, agents = [] } = member.state.offer ?? {};
        return { host: member.state.name, root, capacity, agents, absence: absenceOf(member) };
      }),
    ],

    withHosts: (machine) => ({
      ...machine,
      async app(call, signal) {
        const { workspace } = call.checkout;
        // The hub has a copy of the evidence, which outlasts the host.
        if (!isRemote(workspace) || call.name === "evidence" || call.name === "image") return machine.app(call, signal);
        return askHost(workspace, { kind: "app", call }, signal) as never;
      },
      async maskFor(workspace, text, signal) {
        if (!isRemote(workspace)) return machine.maskFor(workspace, text, signal);
        return parseInput(maskedText, await askHost(workspace, { kind: "mask", workspace, text }, signal));
      },
      async stopJobs(workspace, signal) {
        if (!isRemote(workspace)) return machine.stopJobs(workspace, signal);
        await askHost(workspace, { kind: "stop", workspace }, signal);
      },
      async agentFor(task) {
        const { host = LOCAL_HOST } = task;
        if (host === LOCAL_HOST) return machine.agentFor(task);
        if (task.result_schema) await assertUsableSchema(task.result_schema);
        if (host === ANY_HOST) {
          local = await agentOffer(parts.agents);
          return agentAmong(
            [local, ...fleet.all.flatMap(({ state }) => (state.key_id && state.offer) || [])],
            task,
            hubsAgent,
          );
        }
        const member = fleet.require(host, "host");
        const { key_id, offer } = member.state;
        if (key_id && offer) return agentAmong([offer], task, hubsAgent);
        const hint = key_id ? `Start \`laneward worker --host ${host}\` there first.` : "Name another host.";
        throw invalid("host", reasonOf(member), hint);
      },
    }),

    around: (own) => ({
      ...own,
      async putToRest(checkout) {
        const { workspace } = checkout;
        if (!isRemote(workspace)) return own.putToRest(checkout);
        // Asked now: the last check-in may be older than the agent.
        const asking = askHost(workspace, { kind: "rest", workspace }, AbortSignal.timeout(REST_ANSWER_MS));
        return (await asking.catch(() => false)) === true;
      },
    }),

    async listen(app) {
      if (!config.listen) return;
      const [{ openListener }, { admit }] = await Promise.all([import("./listener.ts"), desk()]);
      listener = await openListener(config.listen, app, { ...hub, fleet, admit });
    },

    close: () => listener?.close(),
  };
}
