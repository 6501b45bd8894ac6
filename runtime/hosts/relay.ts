/**
 * Temporal as a host may see it: it can take tasks from its own queue and answer those, and nothing else. So the server
 * itself, which may have no authentication, never has to be reachable from another machine.
 */
import { createHmac } from "node:crypto";
import type { Duplex } from "node:stream";
import * as grpc from "@grpc/grpc-js";
import { Connection } from "@temporalio/client";
import proto from "@temporalio/proto";
import { messageOf, Refused } from "../../domain/errors.ts";
import { hostQueue } from "../../domain/host-orders.ts";
import type { Desk } from "./desk.ts";
import type { Fleet, Member } from "./fleet.ts";
import type { HostingParts } from "./index.ts";
import { isSame } from "./keys.ts";

const SERVICE = "/temporal.api.workflowservice.v1.WorkflowService";
const SEAL_BYTES = 32;
const LONGEST_CALL_MS = 90_000;
const messages = proto.temporal.api.workflowservice.v1;

const ANSWERS = [
  "RecordActivityTaskHeartbeat",
  "RespondActivityTaskCompleted",
  "RespondActivityTaskFailed",
  "RespondActivityTaskCanceled",
] as const;
/** Reports on the worker itself, which nothing of ours reads. */
const COURTESIES = ["RecordWorkerHeartbeat", "ShutdownWorker"] as const;

type Method =
  (typeof ANSWERS | typeof COURTESIES)[number] | "GetSystemInfo" | "DescribeNamespace" | "PollActivityTaskQueue";

interface Message {
  taskToken?: Uint8Array;
  taskQueue?: { name?: string };
  [field: string]: unknown;
}

interface Coder {
  decode(bytes: Uint8Array): Message;
  encode(message: Message): { finish(): Uint8Array };
}

type Forward = (request: Message) => Promise<Message>;

export interface RelayParts extends Pick<HostingParts, "config" | "taskQueue" | "signingKey"> {
  fleet: Fleet;
  admit: Desk["admit"];
}

const denied = (details: string): Partial<grpc.StatusObject> => ({ code: grpc.status.PERMISSION_DENIED, details });

export function createRelay({ config, taskQueue, signingKey, fleet, admit }: RelayParts): {
  take(socket: Duplex): void;
} {
  const { address, namespace, apiKey, tls } = config.temporal;
  // The worker retries by itself.
  const upstream = Connection.lazy({
    address,
    apiKey,
    tls,
    interceptors: [],
    channelArgs: { "grpc.max_reconnect_backoff_ms": 1000 },
  });
  const server = new grpc.Server();

  /** A task's token is plain data that anyone can write, so each is sealed for the host that was given it. */
  const sealFor = ({ state }: Member, token: Uint8Array): Buffer =>
    createHmac("sha256", signingKey)
      .update(JSON.stringify(["task token", state.name]))
      .update(token)
      .digest();

  function serve(method: Method, answer: (host: Member, request: Message, forward: Forward) => Promise<Message>): void {
    const [asked, answered] = [messages[`${method}Request`], messages[`${method}Response`]] as unknown as [
      Coder,
      Coder,
    ];
    const service = upstream.workflowService as unknown as Record<string, Forward>;
    const name = method.replace(/^./, (first) => first.toLowerCase());

    async function handle(call: grpc.ServerUnaryCall<Buffer, Message>): Promise<Message> {
      const token = String(call.metadata.get("authorization")[0]).replace(/^Bearer /, "");
      const host = admit(token);
      const ended = new AbortController();
      // A poll from a host that has gone silent would swallow a task.
      const onChange = (changed: Member): void => void (changed === host && !host.isHeard && ended.abort());
      call.once("cancelled", () => ended.abort());
      fleet.on("change", onChange);
      const deadline = Math.min(Number(call.getDeadline()), Date.now() + LONGEST_CALL_MS);
      const forward: Forward = (request) =>
        upstream.withAbortSignal(ended.signal, () =>
          upstream.withDeadline(deadline, () => (service[name] as Forward).call(service, { ...request, namespace })),
        );
      try {
        const response = await answer(host, asked.decode(call.request), forward);
        admit(token);
        return response;
      } catch (error) {
        if (ended.signal.aborted) throw { code: grpc.status.UNAVAILABLE, details: "The host was silent." };
        throw error;
      } finally {
        fleet.off("change", onChange);
      }
    }

    const handler: grpc.handleUnaryCall<Buffer, Message> = (call, reply) =>
      void handle(call).then(
        (response) => reply(null, response),
        (error) => {
          if (error instanceof Refused) return reply(denied(error.message));
          const { code = grpc.status.INTERNAL, details = messageOf(error) } = error as Partial<grpc.StatusObject>;
          reply({ code, details });
        },
      );
    const serialize = (response: Message): Buffer => Buffer.from(answered.encode(response).finish());
    server.register(`${SERVICE}/${method}`, handler, serialize, (bytes: Buffer) => bytes, "unary");
  }

  serve("GetSystemInfo", (_host, _request, forward) => forward({}));
  serve("DescribeNamespace", async (_host, _request, forward) => ({
    namespaceInfo: (await forward({})).namespaceInfo,
  }));
  for (const method of COURTESIES) serve(method, async () => ({}));

  serve("PollActivityTaskQueue", async (host, request, forward) => {
    const name = hostQueue(taskQueue, host.state.name);
    if (request.taskQueue?.name !== name) throw denied("A host takes tasks only from its own queue.");
    const task = await forward({ taskQueue: { name }, identity: `laneward-host-${host.state.name}` });
    const { taskToken } = task;
    return taskToken?.length ? { ...task, taskToken: Buffer.concat([sealFor(host, taskToken), taskToken]) } : task;
  });

  for (const method of ANSWERS) {
    serve(method, (host, request, forward) => {
      const sealed = Buffer.from(request.taskToken ?? []);
      const taskToken = sealed.subarray(SEAL_BYTES);
      if (!isSame(sealed.subarray(0, SEAL_BYTES), sealFor(host, taskToken))) {
        throw denied("A host answers only the tasks that it was given.");
      }
      return forward({ ...request, taskToken });
    });
  }

  const injector = server.createConnectionInjector(grpc.ServerCredentials.createInsecure());
  return { take: (socket) => injector.injectConnection(socket) };
}
