import pLimit from "p-limit";
import { scratchRepo, type TestHub } from "../test/support/index.ts";
import { report, sample, timed } from "./report.ts";
import { settled, startBenchHub, task } from "./stage.ts";

const SLOTS = 3;
const TARGET_PERCENT = 20;
const SIZES: [cards: number, rounds: number][] = [
  [20, 5],
  [200, 3],
];

/** Both sides get the same lanes, in a fresh repository, with as many at work as the hub has slots. */
function tasks(size: number): ReturnType<typeof task>[] {
  const repo = scratchRepo();
  return Array.from({ length: size }, () => task(repo));
}

/** With `inHand` no more than the slots, a lane is created only when one is free, and so never waits at the gate. */
function directly(hub: TestHub, size: number, inHand: number): Promise<number> {
  const lanes = tasks(size);
  const creating = pLimit(SLOTS);
  return timed(() =>
    pLimit(inHand).map(lanes, async (lane) => {
      await creating(() => hub.client.call("lane_create", lane));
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

export async function drains(): Promise<void> {
  const hub = await startBenchHub(SLOTS);
  await directly(hub, SLOTS, SLOTS);
  await drained(hub, SLOTS);
  for (const [size, rounds] of SIZES) {
    const byHand = async (): Promise<{ queued: number; fed: number }> => ({
      queued: await directly(hub, size, size),
      fed: await directly(hub, size, SLOTS),
    });
    const runs = await sample(rounds, async (round) => {
      // Each goes first in turn, since the hub's history grows as they run.
      const early = round % 2 === 0 ? await byHand() : null;
      return { ...(await drained(hub, size)), ...(early ?? (await byHand())) };
    });
    const extra = (base: "queued" | "fed"): number[] => runs.map((run) => 100 * (run.draining / run[base] - 1));
    report({ name: `Add ${size} cards`, unit: "ms", samples: runs.map(({ adding }) => adding) });
    report({ name: `Drain ${size} cards`, unit: "ms", samples: runs.map(({ draining }) => draining) });
    for (const [base, how] of [
      ["queued", "all at once"],
      ["fed", "as slots fall free"],
    ] as const) {
      const name = `That, over ${size} lanes created directly, ${how}`;
      report({ name, unit: "%", samples: extra(base), target: TARGET_PERCENT });
    }
  }
  await hub.stop();
}
