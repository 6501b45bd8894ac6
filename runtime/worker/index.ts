/** `laneward worker`: this machine as a host. It has no database and runs no workflow. */

import { mkdirSync, realpathSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { NativeConnection, Worker } from "@temporalio/worker";
import { createHost } from "../../activities/host/index.ts";
import { createExec } from "../../activities/process/index.ts";
import { createMirrors } from "../../activities/remote/mirrors.ts";
import { createPacks } from "../../activities/remote/packs.ts";
import { messageOf, Refused } from "../../domain/errors.ts";
import { CHECK_IN_MS, type Offer } from "../../domain/host.ts";
import type { Errand, Welcome } from "../../domain/host-protocol.ts";
import type { WorkerConfig } from "../config/worker.ts";
import { diagnoseBrowser } from "../diagnosis/app.ts";
import { diagnoseMachine } from "../doctor.ts";
import { agentOffer } from "../hosts/agents.ts";
import { hostedLaneToken } from "../hosts/keys.ts";
import { createHostCodec } from "../hub/codec.ts";
import { assembleHost, machineOf } from "../hub/machine.ts";
import { ACTIVITY_OPTIONS, installRuntime } from "../hub/temporal.ts";
import { createLog } from "../log.ts";
import { withPin } from "../pin.ts";
import { ensurePrivateFolder } from "../private-folder.ts";
import { tryLock } from "../roster.ts";
import { rosterOf } from "../supervisor/claim.ts";
import { VERSION } from "../version.ts";
import { keepCheckingIn } from "./check-ins.ts";
import { runErrands } from "./errands.ts";
import { instanceIn, joinHub, linkFor, withTokenHint } from "./joining.ts";
import type { Link } from "./link.ts";
import { createOrders, onThisHost } from "./orders.ts";
import { Tenants } from "./tenants.ts";
import { openTunnel } from "./tunnel.ts";

const DRAIN_MS = 2000;

export interface RunningWorker {
  offer: Offer;
  /** How it reaches Temporal. */
  temporal: string;
  /** Rejects when the hub refuses this host, or Temporal's worker fails. */
  failure: Promise<never>;
  /** Agents are left running. */
  stop(): Promise<void>;
}

async function claim({ name, host }: WorkerConfig): Promise<void> {
  ensurePrivateFolder(host.home);
  const lock = await tryLock(rosterOf(host.home));
  if ("release" in lock) return;
  const error = `The worker of host ${name} is already running here, as process ${lock.holder.pid}.`;
  throw new Refused({ code: "conflict", error, hint: "Use that one, or stop it first." });
}

/** Through the hub, unless the worker is told of a cluster that it can reach by itself. */
async function connect(
  { temporal }: WorkerConfig,
  link: Link,
  ofHub: Welcome["temporal"],
): Promise<[NativeConnection, string]> {
  const isHubs =
    temporal.embedded || ofHub.embedded || temporal.address === `${link.url.hostname}:${link.url.port || 443}`;
  const isRelayed = link.isSecure && isHubs;
  const { address, apiKey, tls } = temporal.embedded ? { ...temporal, address: ofHub.address } : temporal;
  const options = isRelayed
    ? { address: await openTunnel(link), apiKey: link.credentials.bearer, tls: false }
    : { address, apiKey, tls };
  const where = isRelayed ? "through the hub" : `at ${address}`;
  const connection = await NativeConnection.connect(options).catch((cause) => {
    const hint = "Check TEMPORAL_ADDRESS and the credentials, or unset it to go through the hub.";
    throw new Refused({ code: "unavailable", error: `Temporal ${where} cannot be used: ${messageOf(cause)}`, hint });
  });
  return [connection, where];
}

export async function startWorker(config: WorkerConfig, progress: (text: string) => void): Promise<RunningWorker> {
  await claim(config);
  const { name } = config;
  const log = createLog(config, "worker");
  const say = (text: string): void => {
    log.info(text);
    progress(text);
  };
  mkdirSync(config.root, { recursive: true, mode: 0o700 });
  const root = realpathSync(config.root);
  const link = await linkFor(config, say);
  const { bearer, pin } = link.credentials;
  const doing = new Map<string, string>();
  const exec = createExec();
  const parts = assembleHost(config.host, exec, log, {
    laneAccess: (laneId) => ({
      HUB_URL: link.url.href.replace(/\/$/, ""),
      LANEWARD_TOKEN: withPin(hostedLaneToken(bearer, laneId), pin),
    }),
    reportDoing: (laneId, text) => void (text === null ? doing.delete(laneId) : doing.set(laneId, text)),
    capacity: config.capacity,
  });
  await parts.jobs.confinement();
  const offer: Offer = {
    instance: instanceIn(config.host.home),
    version: VERSION,
    platform: process.platform,
    capacity: config.capacity,
    ...(await agentOffer(parts.agents)),
    root,
  };
  const host = createHost(parts);
  const packs = createPacks(parts.git, config.host.variables);
  const tenants = new Tenants(parts, host, link, packs);

  /** Nothing that the agents of a host that is shut out do could count. After any other refusal, the next start adopts them. */
  async function giveUp(error: unknown): Promise<never> {
    if (!(error instanceof Refused)) throw error;
    if (error.refusal.code === "forbidden" && tenants.all.length > 0) {
      await Promise.allSettled(tenants.all.map(({ checkout }) => parts.jobs.stopAll(checkout.workspace)));
      say(`Its agents were stopped. Their worktrees stay in ${root}.`);
    }
    throw withTokenHint(config, error);
  }

  const welcome = await joinHub(link, offer, say).catch(giveUp);
  parts.secrets.learn([bearer, welcome.result_key]);
  const mirrors = createMirrors(parts.git, packs);
  const orders = createOrders({ parts, link, host, tenants, mirrors, root, keyId: welcome.key_id });
  installRuntime(log);
  const [connection, temporal] = await connect(config, link, welcome.temporal);
  const worker = await Worker.create({
    ...ACTIVITY_OPTIONS,
    connection,
    namespace: welcome.temporal.namespace,
    taskQueue: welcome.temporal.task_queue,
    identity: `laneward-host-${name}`,
    dataConverter: { payloadCodecs: [createHostCodec(name, welcome)] },
    activities: orders.activities,
    maxConcurrentActivityTaskPolls: 4,
  });
  const working = worker.run();
  const machine = machineOf(parts);
  async function carryOut(task: Errand["task"], signal: AbortSignal): Promise<unknown> {
    if (task.kind === "mask") return machine.maskFor(onThisHost(root, task.workspace), task.text, signal);
    if (task.kind === "rest") return orders.putToRest(task.workspace);
    if (task.kind === "stop") return machine.stopJobs(onThisHost(root, task.workspace), signal).then(() => null);
    if (task.kind === "app") return orders.useApp(task.call, signal);
    return [...(await diagnoseMachine(config)), diagnoseBrowser(config.host, false)];
  }
  void runErrands(link, carryOut, parts.secrets.mask);

  const refused = keepCheckingIn({ link, tenants, offer, doing, say }).then(giveUp);
  // The relay may refuse a host a moment before a check-in learns why.
  const broken = working.then(
    () => refused,
    (error) => sleep(2 * CHECK_IN_MS).then(() => Promise.reject(error)),
  );

  return {
    offer,
    temporal,
    failure: Promise.race([refused, broken]),
    async stop() {
      if (worker.getState() === "RUNNING") worker.shutdown();
      await Promise.race([working.catch(() => {}), sleep(DRAIN_MS)]);
      exec.close();
    },
  };
}
