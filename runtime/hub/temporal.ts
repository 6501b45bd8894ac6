import { fileURLToPath } from "node:url";
import { Client } from "@temporalio/client";
import type { DataConverter } from "@temporalio/common";
import proto from "@temporalio/proto";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import type { Logger } from "pino";
import { messageOf, Refused } from "../../domain/errors.ts";
import { SEARCH_ATTRIBUTES } from "../../workflows/messages.ts";
import type { TemporalConfig } from "../config/types.ts";
import { judgeRetention } from "../retention.ts";
import { createSigningCodec, keyName } from "./codec.ts";

const { IndexedValueType } = proto.temporal.api.enums.v1;
const VALUE_TYPES = {
  KEYWORD: IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD,
  INT: IndexedValueType.INDEXED_VALUE_TYPE_INT,
};

export const ACTIVITY_OPTIONS = {
  // An agent's run holds its activity for hours, so this must never be what limits lanes.
  maxConcurrentActivityTaskExecutions: 10_000,
  maxHeartbeatThrottleInterval: "1 second",
} as const;

export interface Temporal {
  client: Client;
  taskQueue: string;
  warnings: string[];
  createWorker(activities: object): Promise<Worker>;
}

async function registerSearchAttributes(client: Client, connection: NativeConnection): Promise<void> {
  const { namespace } = client.options;
  const keys = Object.values(SEARCH_ATTRIBUTES);
  // Asking by a query needs no operator's rights, which a hosted namespace does not give.
  const query = keys.map(({ name }) => `${name} IS NULL`).join(" AND ");
  const areUsable = (): Promise<boolean> =>
    client.workflowService.listWorkflowExecutions({ namespace, query, pageSize: 1 }).then(
      () => true,
      () => false,
    );
  if (await areUsable()) return;
  try {
    const { customAttributes } = await connection.operatorService.listSearchAttributes({ namespace });
    const missing = keys.filter(({ name }) => !(name in customAttributes));
    const searchAttributes = Object.fromEntries(missing.map(({ name, type }) => [name, VALUE_TYPES[type]]));
    if (missing.length > 0) await connection.operatorService.addSearchAttributes({ namespace, searchAttributes });
  } catch (error) {
    throw new Refused({
      code: "invalid_config",
      error: `The namespace ${namespace} lacks Laneward's search attributes, and they could not be added: ${messageOf(error)}`,
      hint: `Add them yourself: ${keys.map(({ name, type }) => `${name} (${type.toLowerCase()})`).join(", ")}.`,
    });
  }
  // The server caches a namespace, so they take a moment to show.
  for (let tries = 0; tries < 600 && !(await areUsable()); tries++) await new Promise((done) => setTimeout(done, 50));
}

async function retentionWarnings(client: Client): Promise<string[]> {
  const { namespace } = client.options;
  const { config } = await client.workflowService.describeNamespace({ namespace });
  const { keeps, fix } = judgeRetention(namespace, config?.workflowExecutionRetentionTtl?.seconds);
  return fix ? [`The namespace ${namespace} ${keeps}, after which a torn-down lane cannot be rebuilt. ${fix}`] : [];
}

export function installRuntime(log: Logger): void {
  Runtime.install({
    logger: new DefaultLogger("WARN", ({ level, message, meta }) =>
      log[level === "ERROR" ? "error" : "warn"]({ meta }, message),
    ),
    telemetryOptions: { logging: { filter: { core: "WARN", other: "ERROR" }, forward: {} } },
    shutdownSignals: [],
  });
}

export async function connectTemporal(config: TemporalConfig, key: Uint8Array, log: Logger): Promise<Temporal> {
  const { address, namespace, apiKey, tls } = config;
  installRuntime(log);
  const dataConverter: DataConverter = { payloadCodecs: [createSigningCodec(key)] };
  // Each hub has its own, since only it can read its payloads.
  const taskQueue = `laneward-${keyName(key)}`;
  const identity = `laneward-hub-${process.pid}`;
  try {
    const connection = await NativeConnection.connect({ address, apiKey, tls });
    const client = new Client({ connection, namespace, dataConverter, identity });
    const warnings = await retentionWarnings(client);
    await registerSearchAttributes(client, connection);
    const createWorker: Temporal["createWorker"] = (activities) =>
      Worker.create({
        connection,
        namespace,
        taskQueue,
        identity,
        dataConverter,
        activities,
        workflowBundle: { codePath: fileURLToPath(new URL("./workflows.js", import.meta.url)) },
        ...ACTIVITY_OPTIONS,
        // A task's clock starts when we take it. On a busy machine, taking many would make them all time out.
        maxConcurrentWorkflowTaskExecutions: 8,
        maxCachedWorkflows: 400,
        stickyQueueScheduleToStartTimeout: "2 seconds",
      });
    return { client, taskQueue, warnings, createWorker };
  } catch (error) {
    if (error instanceof Refused) throw error;
    throw new Refused({
      code: "unavailable",
      error: `Temporal at ${address}, namespace ${namespace}, cannot be used: ${messageOf(error)}`,
      hint: "Check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and the credentials, and that the server is running.",
    });
  }
}
