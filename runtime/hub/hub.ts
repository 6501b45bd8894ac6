import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { Logger } from "pino";
import { createArrivals } from "../../activities/arrival.ts";
import { createBooks } from "../../activities/books/index.ts";
import { createHost } from "../../activities/host/index.ts";
import { createNotifier } from "../../activities/notify/index.ts";
import { createExec } from "../../activities/process/index.ts";
import { createApp } from "../../api/app.ts";
import { laneToken } from "../../api/auth.ts";
import { createClient } from "../../api/client.ts";
import type { ServerDependencies } from "../../api/dependencies.ts";
import { createFeed } from "../../api/feed.ts";
import { commandLane } from "../../api/handlers/lane-changes.ts";
import { createWorkflows } from "../../api/workflows.ts";
import type { GateContext } from "../../domain/admission.ts";
import type { OutputOf } from "../../domain/operations/index.ts";
import { openDatabase } from "../../store/database.ts";
import { migrate } from "../../store/migrate.ts";
import type { HubConfig } from "../config/types.ts";
import { createHosting } from "../hosts/index.ts";
import { ensureSigningKey, ensureToken } from "../secrets.ts";
import { VERSION } from "../version.ts";
import { createBoard } from "./board.ts";
import { startChores } from "./chores.ts";
import { createHubGitHub } from "./github.ts";
import { assembleHost, machineOf } from "./machine.ts";
import { createReachability } from "./reachability.ts";
import { createReconciler } from "./reconciler.ts";
import { type Comparison, createRestorer } from "./restore.ts";
import { connectTemporal } from "./temporal.ts";

const DRAIN_MS = 3000;

export interface Hub {
  warnings: string[];
  /** Agents are left running. */
  stop(): Promise<void>;
}

/** Loaded on first use, since few hubs are asked for it and it slows every start. */
function lazyMcp(config: HubConfig, token: string): ServerDependencies["mcp"] {
  let handler: Promise<ServerDependencies["mcp"]> | undefined;
  const client = createClient({ url: `http://127.0.0.1:${config.port}`, token: () => token, channel: "mcp" });
  const options = { client, laneDefaults: config.client.laneDefaults, version: VERSION };
  return async (...call) => {
    handler ??= import("../../mcp/index.ts").then(({ createMcpHandler }) => createMcpHandler(options));
    await (await handler)(...call);
  };
}

/** The worker and the API, in one process. `crash` is for what only a restart can mend. */
export async function startHub(config: HubConfig, log: Logger, crash: (error: unknown) => void): Promise<Hub> {
  const {
    host: settings,
    client: { hubUrl },
  } = config;
  const token = ensureToken(config);
  const exec = createExec();
  const onTablesLost = (): void => crash(new Error("Laneward's tables have gone from Postgres"));
  const database = openDatabase({ ...config.database, onTablesLost });
  const signingKey = ensureSigningKey(settings.home);
  const [temporal] = await Promise.all([connectTemporal(config.temporal, signingKey, log), migrate(database)]);
  const { client, taskQueue } = temporal;
  const about = {
    version: VERSION,
    agent: settings.agent.writeCommand ? "custom" : settings.agent.preset,
    temporalUi: config.temporal.uiUrl,
    namespace: config.temporal.namespace,
  };

  const feed = createFeed(about);
  const parts = assembleHost(settings, exec, log, {
    laneAccess: (laneId) => ({ HUB_URL: hubUrl, LANEWARD_TOKEN: laneToken(token, laneId) }),
    reportDoing: feed.reportDoing,
    capacity: config.activeLimit,
  });
  parts.secrets.learn([token]);
  const host = createHost(parts);
  const workflows = createWorkflows(client, taskQueue, database, (workflowId) => reconciler.doubt(workflowId));

  let restorations = 0;
  let isPaused = false;
  const gateContext = (): GateContext => {
    const pause = isPaused ? "The hub is shutting down; the lane goes on when it is up again." : null;
    const paused = restorations > 0 ? "The hub is rebuilding Postgres from Temporal." : pause;
    return { activeLimit: config.activeLimit, now: Date.now(), paused, berths: hosts.berths() };
  };
  const { notify: classes, webhookUrl } = config;
  const notify = createNotifier({ classes, webhookUrl, hubUrl, settings, exec, secrets: parts.secrets, log });
  const board = createBoard({
    client,
    taskQueue,
    database,
    workflows,
    feed,
    notify,
    isRestoring: () => restorations > 0,
  });
  const books = createBooks({
    database,
    peers: workflows,
    gateContext,
    isRestoring: () => restorations > 0,
    publish: feed.publish,
    notify,
    onMissing: (laneId) =>
      void reconciler.reconcile(laneId).catch((error) => log.warn({ err: error }, "Not reconciled")),
  });
  const hosts = createHosting({
    config,
    database,
    client,
    taskQueue,
    signingKey,
    token,
    parts,
    feed,
    log,
    notify,
    reopenGate: books.reopenGate,
    isRestoring: () => restorations > 0,
  });
  const reconciler = createReconciler({
    client,
    taskQueue,
    database,
    workflows,
    books,
    host: hosts.around(host),
    feed,
    mend: board.mend,
  });
  const github = createHubGitHub({
    client: createClient({ url: `http://127.0.0.1:${config.port}`, token: () => token, channel: "http" }),
    exec,
    variables: settings.variables,
    progress: (text) => log.warn(text),
  });
  const restorer = createRestorer(client, taskQueue, database);

  async function restore(runs: Comparison["behind"]): Promise<OutputOf<"rebuild">> {
    restorations++;
    try {
      const counts = await restorer.restore(runs);
      for (const workflowId of counts.unreadable) reconciler.doubt(workflowId);
      await hosts.load();
      return counts;
    } finally {
      restorations--;
      feed.publish({ type: "resync" });
      reconciler.forgetSweeps();
      await Promise.all([books.reopenGate(), books.buildAllDue()]);
    }
  }

  const [worker, { behind, ahead }] = await Promise.all([
    temporal.createWorker({
      ...books.activities,
      ...host.activities,
      ...createArrivals(books.activities, host.activities),
      ...hosts.activities,
      ...github.activities,
      ...board.activities,
    }),
    restorer.compare(false),
    hosts.load(),
  ]);
  for (const workflowId of [...ahead, ...(await board.running())]) reconciler.doubt(workflowId);
  // Restoring is counted before the worker runs, so that no lane is admitted on rows that are not all there.
  const caughtUp = behind.length > 0 ? restore(behind) : books.reopenGate();
  const working = worker.run().catch(crash);
  const restored = await caughtUp;
  if (restored) log.warn(restored, "Postgres was behind Temporal, and has caught up");

  const reconcile = async (laneId: string): Promise<void> => void (await reconciler.reconcile(laneId));
  const api: ServerDependencies = {
    database,
    workflows,
    feed,
    about,
    gateContext,
    token,
    github,
    machine: hosts.withHosts(machineOf(parts)),
    hosts,
    hostName: new URL(hubUrl).hostname,
    dashboardDir: fileURLToPath(new URL("./dashboard", import.meta.url)),
    mcp: lazyMcp(config, token),
    onBug: (error) => log.error({ err: error }, "A request failed"),
    upkeep: {
      assertReachable: createReachability(client, database),
      reconcile,
      resetStranded: reconciler.resetStranded,
      doctor: async (repo) => (await import("../doctor.ts")).diagnose(config, repo),
      async rebuild() {
        const counts = await restore((await restorer.compare(true)).behind);
        await reconciler.sweep();
        return counts;
      },
      async pause(shut) {
        isPaused = shut;
        await (shut ? books.settled() : books.reopenGate());
      },
      isRestoring: () => restorations > 0,
    },
  };
  board.connect(api);
  const app = createApp(api);
  const server = createServer({ keepAliveTimeout: 60_000 }, app).listen(config.port, "127.0.0.1");
  await Promise.all([once(server, "listening"), hosts.listen(app)]);
  const isEmbedded = config.database.embedded;
  const commander = { database, workflows, feed, upkeep: { reconcile } };
  const stopChores = startChores({
    database,
    isEmbedded,
    logs: parts.logs,
    log,
    sweep: reconciler.sweep,
    archiveAfterMs: config.archiveAfterMs,
    archive: (laneId) => commandLane(commander, laneId, { type: "archive", if_landed: true }),
  });

  return {
    warnings: temporal.warnings,
    async stop() {
      stopChores();
      hosts.close();
      server.close().closeAllConnections();
      if (worker.getState() === "RUNNING") worker.shutdown();
      // What does not finish in time is done again after the next start.
      await Promise.race([working, sleep(DRAIN_MS)]);
      exec.close();
    },
  };
}
