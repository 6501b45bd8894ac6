import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startWorker } from "../test/hosts/worker.ts";
import { freePort, scratchRepo } from "../test/support/index.ts";
import { median, now, report, sample } from "./report.ts";
import { settled, startBenchHub, task } from "./stage.ts";

const SAMPLES = 20;

/** The worker is on this machine, but reaches the hub and Temporal as any other does: over TLS, through the relay. */
export async function hosts(): Promise<void> {
  const hub = await startBenchHub(8, { LANEWARD_LISTEN: `127.0.0.1:${await freePort()}` });
  const worker = await startWorker(hub, "bench", { env: { LANEWARD_AGENT_WRITE: hub.env.LANEWARD_AGENT_WRITE } });
  const repo = scratchRepo();

  async function measure(host: string | undefined): Promise<{ start: number; end: number }> {
    const lane = task(repo);
    const asked = now();
    await hub.client.call("lane_create", { ...lane, host });
    const { worktree_path } = await settled(hub, lane.lane_id);
    const completed = now();
    const noted = Number(readFileSync(join(worktree_path, lane.lane_id), "utf8")) / 1e6;
    return { start: noted - asked, end: completed - noted };
  }

  await measure(undefined);
  const first = await measure("bench");
  report({ name: "Create → agent running, tiny, a host's first lane", unit: "ms", samples: [first.start] });
  const pairs = await sample(SAMPLES, async () => ({ here: await measure(undefined), there: await measure("bench") }));
  const added = (part: "start" | "end"): number[] => {
    const local = median(pairs.map(({ here }) => here[part]));
    return pairs.map(({ there }) => there[part] - local);
  };
  report({ name: "A start on a host, added to a local one", unit: "ms", samples: added("start"), target: 300 });
  report({ name: "Agent exit → completed on a host, added", unit: "ms", samples: added("end") });
  await worker.stop();
  await hub.stop();
}
