import { Connection } from "@temporalio/client";
import { defaultPayloadConverter } from "@temporalio/common";
import { createHostCodec } from "../../runtime/hub/codec.ts";
import { splitPin } from "../../runtime/pin.ts";
import { VERSION } from "../../runtime/version.ts";
import { Link } from "../../runtime/worker/link.ts";
import { openTunnel } from "../../runtime/worker/tunnel.ts";
import type { TestHub } from "../support/index.ts";

const NOT_FOUND = 5;

/** A host with a real token whose every word the test chooses. */
export async function standIn(hub: TestHub, name: string) {
  const { token, hub_url } = await hub.client.call("host_add", { name });
  const link = new Link(new URL(hub_url), splitPin(token));
  const identity = { instance: name, version: VERSION };
  const offer = {
    ...identity,
    platform: "linux",
    capacity: 5,
    agent: "opencode",
    agents: ["opencode"],
    root: "/nowhere",
  };
  const welcome = await link.call("POST", "/worker/join", offer);
  const checkIn = () => link.call("POST", "/worker/check-in", { ...identity, tenancies: [] });
  await checkIn();
  const timer = setInterval(() => checkIn().catch(() => {}), 1000);
  const address = await openTunnel(link);
  const connection = Connection.lazy({ address, apiKey: link.credentials.bearer, tls: false, interceptors: [] });
  const service = connection.workflowService;
  const codec = createHostCodec(name, welcome);

  /** Takes the next order, and answers it with what `decide` makes of its arguments. */
  async function answerNext(decide) {
    const task = await service.pollActivityTaskQueue({ taskQueue: { name: welcome.temporal.task_queue } });
    if (!task.activityId) return answerNext(decide);
    const { taskToken } = task;
    const beating = setInterval(() => service.recordActivityTaskHeartbeat({ taskToken }).catch(() => {}), 500).unref();
    const context = { type: "activity", workflowId: task.workflowExecution.workflowId, activityId: task.activityId };
    const { args } = defaultPayloadConverter.fromPayload((await codec.decode(task.input.payloads, context))[0]);
    const answer = { key_id: welcome.key_id, value: await decide(...args) };
    const payloads = await codec.encode([defaultPayloadConverter.toPayload(answer)], context);
    clearInterval(beating);
    // On a busy machine the attempt may have timed out, and is then given again.
    await service
      .respondActivityTaskCompleted({ taskToken, result: { payloads } })
      .catch((error) => (error.code === NOT_FOUND ? answerNext(decide) : Promise.reject(error)));
  }

  return {
    link,
    service,
    welcome,
    answerNext,
    async close() {
      clearInterval(timer);
      await connection.close();
      link.sever();
    },
  };
}
