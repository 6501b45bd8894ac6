import pLimit from "p-limit";
import { scratchRepo, type TestHub } from "../test/support/index.ts";
import { report, timed } from "./report.ts";
import { settled, startBenchHub, task } from "./stage.ts";

const SLOTS = 3;
const TARGET_PERCENT = 20;

/** Both sides get the same lanes, in a fresh repository, with as many at work as the hub has slots. */
function tasks(size: number): ReturnType<typeof task>[] {
  const repo = scratchRepo();
  return Array.from({ length: size }, () => task(repo));
}

/** The quicker way to do it by hand: a lane that is created only when a slot is free never waits at the gate. */
function directly(hub: TestHub, size: number): Promise<number> {
  const lanes = tasks(size);
  return timed(() =>
    pLimit(SLOTS).map(lanes, async (lane) => {
      await hub.client.call("lane_create", lane);
      await settled(hub, lane.lane_id);
    }),
  );
}

async function drained(hub: TestHub, size: number): Promise<{ adding: number; draining: number }> {
  const { call } = hub.client;
  const lanes = tasks(size);
  const adding = await timed(() =>
    pLimit(SLOTS).map(lanes, ({ lane_id, repo, brief, owned_paths }) =>
      call("card_create", { card_id: lane_id, title: lane_id, body: brief, repo, owned_paths }),
    ),
  );
  const draining = await timed(async () => {
    const { loop_id } = await call("loop_start", { repo: lanes[0]?.repo ?? "", parallel: SLOTS, max_items: size });
    const { counts, reason } = await call("loop_wait", { loop_id, timeout_ms: 3_600_000 });
    if (counts.advanced !== size) throw new Error(reason);
  });
  return { adding, draining };
}

export async function compareDrains(sizes: [size: number, pairs: number][]): Promise<void> {
  const hub = await startBenchHub(SLOTS);
  await directly(hub, SLOTS);
  await drained(hub, SLOTS);
  for (const [size, pairs] of sizes) {
    const runs = [];
    for (let pair = 0; pair < pairs; pair++) {
      // Each goes first in turn, since the hub's history grows as they run.
      const early = pair % 2 === 0 ? await directly(hub, size) : null;
      runs.push({ ...(await drained(hub, size)), direct: early ?? (await directly(hub, size)) });
    }
    const extra = (ms: number, direct: number): number => 100 * (ms / direct - 1);
    report({ name: `${size} lanes created directly`, unit: "ms", samples: runs.map(({ direct }) => direct) });
    report({ name: `A drain of ${size} cards`, unit: "ms", samples: runs.map(({ draining }) => draining) });
    report({
      name: `What the drain of ${size} adds`,
      unit: "%",
      samples: runs.map(({ draining, direct }) => extra(draining, direct)),
      target: TARGET_PERCENT,
    });
    report({
      name: `The same, with the time to add its ${size} cards`,
      unit: "%",
      samples: runs.map(({ adding, draining, direct }) => extra(adding + draining, direct)),
    });
  }
  await hub.stop();
}

export const drains = (): Promise<void> =>
  compareDrains([
    [20, 5],
    [200, 2],
  ]);
