import { startMockGitHub } from "../test/github/mock-github.ts";
import { scratchRepo } from "../test/support/index.ts";
import { report, sample, timed } from "./report.ts";
import { callTool, connectMcp, runCli, settled, startBenchHub, task } from "./stage.ts";

const LANDINGS = 7;
const ISSUES = 200;

/** GitHub is a mock on loopback, and the remote a folder, so these are Laneward's own costs. */
export async function github(): Promise<void> {
  const mock = await startMockGitHub();
  const hub = await startBenchHub(4, mock.env);
  const repo = scratchRepo();
  const project = mock.host(repo);

  for (const flags of [["--pr"], []]) {
    const samples = await sample(LANDINGS, async () => {
      const { lane_id } = await hub.client.call("lane_create", task(repo));
      await settled(hub, lane_id);
      return timed(() => runCli(hub, ["land", lane_id, "--yes", ...flags]));
    });
    report({ name: ["CLI: land", ...flags, "a lane"].join(" "), unit: "ms", samples });
  }

  for (let n = 0; n < ISSUES; n++) project.issue(`Issue ${n}`, ["ready"], { body: "A line of an issue.\n".repeat(50) });
  const importing = (): Promise<number> => timed(() => runCli(hub, ["card", "import", "ready"], { cwd: repo.path }));
  report({ name: `CLI: import ${ISSUES} issues`, unit: "ms", samples: [await importing()] });
  const mcp = await connectMcp(hub);
  const request = { repo: repo.path, label: "ready" };
  const ways = {
    CLI: importing,
    HTTP: () => timed(() => hub.client.call("card_import", request)),
    MCP: () => timed(() => callTool(mcp, "card_import", request)),
  };
  for (const [way, again] of Object.entries(ways))
    report({ name: `${way}: import them again, with none new`, unit: "ms", samples: await sample(5, again) });
  await mcp.close();
  await hub.stop();
  mock.stop();
}
