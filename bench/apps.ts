import { describeLook } from "../domain/app/reports.ts";
import { LIMITS } from "../domain/limits.ts";
import { catalogue, shop } from "../test/apps/shop.ts";
import { overStdio } from "../test/mcp/connect.ts";
import { report, sample, timed } from "./report.ts";
import { callTool, runCli, settled, startBenchHub, task } from "./stage.ts";

const WARM_UP = 3;
const TARGETS = { look: 80, screenshot: 90 };

export async function apps(): Promise<void> {
  const hub = await startBenchHub(1);
  const { call } = hub.client;
  const repo = shop({ files: { "pages/typical.html": catalogue(100) } });
  const { lane_id, worktree_path: cwd } = await settled(hub, (await call("lane_create", task(repo))).lane_id);
  const run = async (yaml: string, quick = false): Promise<void> => {
    const { failure } = await call("app_run", { lane_id, yaml, quick });
    if (failure) throw new Error(failure.message);
  };
  const warm = async (count: number, work: () => unknown): Promise<number[]> =>
    (await sample(WARM_UP + count, () => timed(work))).slice(WARM_UP);

  const cold = await timed(() => call("app_look", { lane_id }));
  report({ name: "First look: start the app and the browser", unit: "ms", samples: [cold] });
  for (const quick of [false, true]) {
    const samples = await warm(20, () => run("- tapOn: Add one", quick));
    report({ name: `Run one tap${quick ? ", quick" : ""}`, unit: "ms", samples });
  }

  await run("- openLink: /typical");
  const { client: mcp } = await overStdio(hub.env, { cwd });
  for (const tool of ["look", "screenshot"] as const) {
    const ways = {
      MCP: () => callTool(mcp, tool, {}),
      HTTP: () => call(`app_${tool}`, { lane_id }),
      CLI: () => runCli(hub, [tool], { cwd }),
    };
    for (const [way, work] of Object.entries(ways)) {
      const name = `${tool}, a page of 500 elements (${way})`;
      report({ name, unit: "ms", samples: await warm(30, work), target: TARGETS[tool] });
    }
  }

  await run("- openLink: /huge");
  report({
    name: "look, a page of 10,000 elements (MCP)",
    unit: "ms",
    samples: await warm(5, () => callTool(mcp, "look", {})),
  });
  const samples = [describeLook(await call("app_look", { lane_id })).length / 1000];
  report({
    name: "look, a page of 10,000 elements: its result",
    unit: "KB",
    samples,
    target: LIMITS.toolResultLength / 1000,
  });
  await mcp.close();
  await hub.stop();
}
