/** What a person waits for in the life of one lane, and of many. */
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { MOST_SPARES } from "../activities/git/spares.ts";
import { realDatabase, requires, type ScratchRepo, scratchRepo, type TestHub, until } from "../test/support/index.ts";
import { median, now, report, sample, timed } from "./report.ts";
import { largeRepo, MANY_FILES, plainGit, realRepo } from "./repos.ts";
import { connectMcp, HOLD, settled, stamp, stamps, startBenchHub, task, type Way, ways } from "./stage.ts";

const SAMPLES = 20;
/** The targets for the real repository were set where its `git worktree add` took this long. */
const YARDSTICK_MS = 250;
/** Lets the previous lane's bookkeeping end, so that each sample is of one lane. */
const BREATH_MS = 100;

async function startAndEnd(hub: TestHub, way: Way, repo: ScratchRepo, workSeconds = 0): Promise<[number, number]> {
  const lane = task(repo, (id) => (workSeconds ? `${stamp(id)}; sleep ${workSeconds}; ${stamp(id)}` : stamp(id)));
  await sleep(BREATH_MS);
  const asked = now();
  await way.create(lane);
  await settled(hub, lane.lane_id);
  const completed = now();
  const times = await stamps(lane);
  return [(times[0] as number) - asked, completed - (times.at(-1) as number)];
}

async function answerToRunning(hub: TestHub, way: Way, repo: ScratchRepo): Promise<number[]> {
  const lane = task(repo, (id) => `${stamp(id)}; exit 10`);
  await hub.client.call("lane_create", lane);
  return sample(SAMPLES, async (index) => {
    const { question } = await settled(hub, lane.lane_id, "waiting_approval");
    await sleep(BREATH_MS);
    const asked = now();
    await way.answer(question?.approval_id ?? "");
    return ((await stamps(lane, index + 2)).at(-1) as number) - asked;
  });
}

async function dependencyHop(hub: TestHub, repo: ScratchRepo): Promise<number> {
  const first = task(repo, (id) => `sleep 0.4; ${stamp(id)}`);
  const second = { ...task(repo), depends_on: [first.lane_id] };
  for (const lane of [first, second]) await hub.client.call("lane_create", lane);
  await settled(hub, second.lane_id);
  return ((await stamps(second))[0] as number) - ((await stamps(first))[0] as number);
}

async function shimCost(hub: TestHub, repo: ScratchRepo): Promise<number> {
  const loop = (git: string): string => `for n in $(seq 100); do ${git} status >/dev/null; done`;
  const lane = task(repo, (id) =>
    [stamp(id), loop("git"), stamp(id), loop(`${requires("git")}`), stamp(id)].join("; "),
  );
  await hub.client.call("lane_create", lane);
  const [start = 0, shimmed = 0, direct = 0] = await stamps(lane, 3);
  return (shimmed - start - (direct - shimmed)) / 100;
}

export async function tiny(): Promise<void> {
  const hub = await startBenchHub(8);
  const mcp = await connectMcp(hub);
  const by = ways(hub, mcp);
  const repo = scratchRepo();
  const git = await plainGit(repo, SAMPLES);
  const [first] = await startAndEnd(hub, by.HTTP, repo);
  report({ name: "Create → agent running, tiny, a hub's first lane", unit: "ms", samples: [first], git: git.open });

  const crowded = scratchRepo();
  const many = Array.from({ length: 200 }, () => task(crowded));
  const total = await timed(async () => {
    await pLimit(8).map(many, (lane) => hub.client.call("lane_create", lane));
    for (const { lane_id } of many) await settled(hub, lane_id);
  });
  const plain = [200 * (median(git.open) + median(git.save))];
  report({
    name: "200 lanes, create to completed, 8 slots, tiny",
    unit: "ms",
    samples: [total],
    target: 9000,
    git: plain,
  });

  for (let busy = 0; busy < 2; busy++) await by.HTTP.create(task(repo, () => HOLD));
  for (const [name, way] of Object.entries(by)) {
    const times = await sample(SAMPLES, () => startAndEnd(hub, way, repo));
    // A command must start Node first, which is measured as the CLI's read.
    const within = (target: number): number | undefined => (name === "CLI" ? undefined : target);
    const starts = times.map(([start]) => start);
    report({
      name: `Create → agent running, tiny, others running, ${name}`,
      unit: "ms",
      samples: starts,
      target: within(60),
      git: git.open,
    });
    report({
      name: `Answer → agent running, ${name}`,
      unit: "ms",
      samples: await answerToRunning(hub, way, repo),
      target: within(50),
    });
    if (name !== "HTTP") continue;
    report({
      name: "Agent exit → completed, tiny",
      unit: "ms",
      samples: times.map(([, end]) => end),
      target: 60,
      git: git.save,
    });
  }
  report({
    name: "Dependency hop",
    unit: "ms",
    samples: await sample(10, () => dependencyHop(hub, repo)),
    target: 120,
  });
  report({
    name: "`git status` through the shim, added",
    unit: "ms",
    samples: await sample(5, () => shimCost(hub, repo)),
    target: 3,
  });
  await mcp.close();
  await hub.stop();
}

/** Until the hub has made its spare worktrees, as it has after any pause in a day's work. */
const sparesReady = (hub: TestHub): Promise<unknown> =>
  until(
    () => readdirSync(join(hub.home, "spares")).filter((name) => name.endsWith(".ready")).length >= MOST_SPARES,
    300_000,
  );

async function warmLanes(hub: TestHub, way: Way, repo: ScratchRepo, count: number): Promise<[number, number][]> {
  return sample(count, async () => {
    await sparesReady(hub);
    // The agent works for a while, as real ones do, so that the next spare is not being made when it ends.
    return startAndEnd(hub, way, repo, 3);
  });
}

async function burst(hub: TestHub, repo: ScratchRepo): Promise<number> {
  await sparesReady(hub);
  const lanes = Array.from({ length: 20 }, () => task(repo, (id) => `${stamp(id)}; ${HOLD}`));
  const asked = now();
  await Promise.all(lanes.map((lane) => hub.client.call("lane_create", lane)));
  return Math.max(...(await Promise.all(lanes.map((lane) => stamps(lane)))).flat()) - asked;
}

export async function heavy(): Promise<void> {
  const hub = await startBenchHub(20);
  const mcp = await connectMcp(hub);
  const { HTTP } = ways(hub, mcp);
  const { repo } = realRepo(MANY_FILES);
  const git = await plainGit(repo, 3, 3);
  const ready = median(git.open) + median(git.install);
  report({ name: "Yardstick: `cp -a` of the installed packages, heavy", unit: "ms", samples: git.copy });
  await startAndEnd(hub, HTTP, repo);
  const samples = (await warmLanes(hub, HTTP, repo, 3)).map(([start]) => start);
  report({ name: "Create → agent running, heavy, warm", unit: "ms", samples, git: [ready] });
  report({
    name: "20 lanes at once, heavy, until all run",
    unit: "ms",
    samples: [await burst(hub, repo)],
    git: [20 * ready],
  });
  await mcp.close();
  await hub.stop();
}

export async function real(): Promise<void> {
  const hub = await startBenchHub(20);
  const mcp = await connectMcp(hub);
  const by = ways(hub, mcp);
  const { repo, packages } = realRepo();
  const git = await plainGit(repo, 5, 3);
  const scale = median(git.open) / YARDSTICK_MS;
  const ready = [median(git.open) + median(git.install)];
  report({
    name: `Yardstick: \`git worktree add\`, real (5,000 files, ${packages} packages)`,
    unit: "ms",
    samples: git.open,
  });
  report({ name: "Yardstick: `cp -a` of its installed packages", unit: "ms", samples: git.copy });
  const [first] = await startAndEnd(hub, by.HTTP, repo);
  report({
    name: "Create → agent running, real, first lane (it downloads)",
    unit: "ms",
    samples: [first],
    git: ready,
  });

  for (const [name, way] of Object.entries(by)) {
    const times = await warmLanes(hub, way, repo, 5);
    const samples = times.map(([start]) => start);
    report({
      name: `Create → agent running, real, warm, ${name}`,
      unit: "ms",
      samples,
      target: name === "CLI" ? undefined : 200 * scale,
      git: ready,
    });
    if (name !== "HTTP") continue;
    report({
      name: "Agent exit → completed, real",
      unit: "ms",
      samples: times.map(([, end]) => end),
      target: 100 * scale,
      git: git.save,
    });
  }

  report({
    name: "20 lanes at once, real, until all run",
    unit: "ms",
    samples: [await burst(hub, repo)],
    target: 4200 * scale,
    git: ready.map((ms) => 20 * ms),
  });
  await mcp.close();
  await hub.stop();
}

export async function large(): Promise<void> {
  const hub = await startBenchHub(8);
  const mcp = await connectMcp(hub);
  const { HTTP } = ways(hub, mcp);
  const repo = largeRepo();
  const git = await plainGit(repo, 2);
  const [first] = await startAndEnd(hub, HTTP, repo);
  const times = await warmLanes(hub, HTTP, repo, 3);
  report({ name: "Create → agent running, 50,000 files, first lane", unit: "ms", samples: [first], git: git.open });
  report({
    name: "Create → agent running, 50,000 files, warm",
    unit: "ms",
    samples: times.map(([start]) => start),
    git: git.open,
  });
  report({
    name: "Agent exit → completed, 50,000 files",
    unit: "ms",
    samples: times.map(([, end]) => end),
    git: git.save,
  });
  await mcp.close();
  await hub.stop();
}

export async function database(): Promise<void> {
  if (!requires("postgres")) return console.error("Skipped the lane's database: no Postgres server is installed.");
  const hub = await startBenchHub(8);
  const mcp = await connectMcp(hub);
  const { HTTP } = ways(hub, mcp);
  const tables = Array.from({ length: 30 }, (_, n) => `CREATE TABLE t${n} (id serial PRIMARY KEY, name text);`).join(
    "",
  );
  const migrate = ["sh", "-c", `${requires("psql")} "$DATABASE_URL" -qc '${tables} SELECT pg_sleep(1)'`];
  const [bare, repo] = [scratchRepo(), scratchRepo({ manifest: { migrate } })];
  repo.write({ ".env": `DATABASE_URL=${await realDatabase()}\n` });
  const starts = async (of: ScratchRepo): Promise<number[]> =>
    (await sample(11, () => startAndEnd(hub, HTTP, of))).map(([start]) => start);
  const without = median(await starts(bare));
  const [first = 0, ...later] = (await starts(repo)).map((ms) => ms - without);
  report({ name: "A migrated database (1 s of migrations), first lane", unit: "ms", samples: [first] });
  report({ name: "A migrated database, later lanes", unit: "ms", samples: later, target: 150 });
  await mcp.close();
  await hub.stop();
}
