/** What follows a run: fix rounds, checkers, open claims, waits, and reading or clearing away a lane. */
import { type ScratchRepo, scratchRepo, type TestHub } from "../test/support/index.ts";
import { now, report, sample, timed } from "./report.ts";
import { callTool, connectMcp, runCli, settled, stamps, startBenchHub, task } from "./stage.ts";

const SAMPLES = 10;
const CHECKER = ["sh", "-c", `cat >/dev/null; echo '{"verdict":"pass"}'`];

async function exitToCompleted(hub: TestHub, repo: ScratchRepo, options: object): Promise<number> {
  const lane = task(repo);
  await hub.client.call("lane_create", { ...lane, ...options });
  await settled(hub, lane.lane_id);
  return now() - ((await stamps(lane))[0] as number);
}

async function fixRounds(hub: TestHub): Promise<number[]> {
  const repo = scratchRepo({ manifest: { checks: { lane: [{ name: "never", command: ["false"] }] } } });
  const lane = task(repo);
  await hub.client.call("lane_create", { ...lane, fix_rounds: SAMPLES });
  await settled(hub, lane.lane_id, "waiting_approval");
  const times = await stamps(lane, SAMPLES + 1);
  return times.slice(1).map((time, index) => time - (times[index] as number));
}

export async function verdicts(): Promise<void> {
  const hub = await startBenchHub(8, { LANEWARD_AGENT_READ: JSON.stringify(CHECKER) });
  const mcp = await connectMcp(hub);
  const { call } = hub.client;
  const repo = scratchRepo();
  const row = async (name: string, measure: (index: number) => Promise<number>): Promise<void> =>
    report({ name, unit: "ms", samples: await sample(SAMPLES, measure) });

  report({
    name: "A fix round: agent exit, a failing check, agent running",
    unit: "ms",
    samples: await fixRounds(hub),
  });
  await row("Agent exit → completed, with a checker", () => exitToCompleted(hub, repo, { checker: true }));
  await row("Agent exit → completed, with an open claim", () =>
    exitToCompleted(hub, repo, { owned_paths: [], open_claim: true }),
  );

  const lane_ids = (await call("lane_list", { repo: repo.path })).map(({ lane_id }) => lane_id);
  await row("Wait for 20 finished lanes, HTTP", () => timed(() => call("lanes_wait", { lane_ids })));
  await row("Wait for 20 finished lanes, MCP", () => timed(() => callTool(mcp, "lane_wait", { lane_ids })));
  await row("Wait for 20 finished lanes, CLI", () => timed(() => runCli(hub, ["lane", "wait", ...lane_ids])));
  await row("Archive a lane", (n) => timed(() => call("lane_archive", { lane_id: lane_ids[n] })));
  await row("Tear down a lane", (n) => timed(() => call("lane_teardown", { lane_id: lane_ids[n], discard: true })));

  for (const lines of [100, 100_000]) {
    const lane = task(repo, (id) => `seq ${lines} | tee ${id}`);
    const { lane_id } = await call("lane_create", lane);
    await settled(hub, lane_id);
    const size = `${lines.toLocaleString("en")} lines`;
    await row(`Read a diff of ${size}`, () => timed(() => call("lane_diff", { lane_id })));
    await row(`Read a log of ${size}`, () => timed(() => call("lane_log", { lane_id })));
  }
  await mcp.close();
  await hub.stop();
}
