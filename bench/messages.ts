import { setTimeout as sleep } from "node:timers/promises";
import { scratchRepo } from "../test/support/index.ts";
import { now, report, sample } from "./report.ts";
import { callTool, connectMcp, runCli, settled, stamps, startBenchHub, task } from "./stage.ts";

const SAMPLES = 20;
const IDLE_MS = 150;

export async function messages(): Promise<void> {
  const hub = await startBenchHub(8);
  const mcp = await connectMcp(hub);
  const repo = scratchRepo();
  const text = "Once more.";
  const ways = {
    HTTP: (lane_id: string) => hub.client.call("lane_send", { lane_id, text }),
    MCP: (lane_id: string) => callTool(mcp, "lane_send", { lane_id, text }),
    CLI: (lane_id: string) => runCli(hub, ["lane", "send", lane_id, text]),
  };
  for (const [name, send] of Object.entries(ways)) {
    const lane = task(repo);
    await hub.client.call("lane_create", lane);
    const samples = await sample(SAMPLES, async (index) => {
      await settled(hub, lane.lane_id);
      await sleep(IDLE_MS);
      const sent = now();
      await send(lane.lane_id);
      return ((await stamps(lane, index + 2)).at(-1) as number) - sent;
    });
    report({ name: `Message → a completed lane's agent running, ${name}`, unit: "ms", samples, target: 100 });
  }
  await mcp.close();
  await hub.stop();
}
