/**
 * Adds a folder of histories to test/histories, from today's workflows: `npx tsx test/recovery/record-histories.ts <name>`.
 * Run it after changing a workflow. Earlier folders stay, since users' lanes may still be open with those histories.
 */

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import proto from "@temporalio/proto";
import { recordBoard } from "../board/recording.ts";
import { recordHosts } from "../hosts/record.ts";
import { driving } from "../lanes/driving.ts";
import { SCRIPTED_AGENT, scratchRepo, script, startHub, until } from "../support/index.ts";
import { temporalOf } from "./temporal.ts";

const name = process.argv[2];
if (!name) throw new Error("Give a name for the folder, such as the version.");
const folder = join(import.meta.dirname, "../histories", name);
mkdirSync(folder);

const reading = JSON.stringify({
  findings: [{ finding: "An assertion is gone.", subject: "test_diff", locations: [] }],
});
const hub = await startHub({
  env: {
    MAX_ACTIVE_LANES: "1",
    LANEWARD_AGENT_READ: JSON.stringify([SCRIPTED_AGENT[0], "-c", `cat >/dev/null; echo '${reading}'`]),
  },
});
const { call, wait, spec, create, run, hold, answer } = driving(() => hub);
const temporal = await temporalOf(hub);
const check = { name: "apart", command: ["sh", "-c", "! grep -qs bad */a && ! ls one/clash two/clash"] };
const repo = scratchRepo({
  manifest: { setup: ["sleep", "1"], checks: { lane: [check] }, reader: { test_paths: ["one"] } },
});

await run(repo, "asks", 'echo x > asks/a; grep -q Decision: "$PROMPT" || exit 10');
await answer("asks", "Go on.");
await wait("asks");
await call("lane_teardown", { lane_id: "asks", discard: true });
await call("lane_delete", { lane_id: "asks" });
await run(repo, "fixes", "echo bad >> fixes/a", { fix_rounds: 1 });
await hub.http("POST", "/lanes", spec(repo, "refused", "true", { owned_paths: ["fixes"] }));
await hold(scratchRepo(), "cancelled");
await create(scratchRepo(), "fails", "exit 1");
await call("lane_cancel", { lane_id: "cancelled" });
await wait("fails");
await call("lane_retry", { lane_id: "fails" });
await wait("fails");
await temporal.handle("fixes").cancel();

async function applyAndBuild(revision: number, file: string) {
  const tasks = [spec(repo, "one", `echo x > one/${file}`), spec(repo, "two", `echo x > two/${file}`)];
  const lanes = [...tasks, spec(repo, "three", "echo x > three/c", { depends_on: ["one"] })];
  await call("plan_apply", {
    plan_id: "p",
    title: "A plan",
    repo: repo.path,
    lanes: lanes.map(({ repo: _, ...task }) => task),
  });
  await call("plan_approve", { plan_id: "p", revision });
  for (const id of ["one", "two", "three"]) await wait(id);
  await call("candidate_show", { plan_id: "p", wait_ms: 120_000 });
}
await applyAndBuild(1, "a");
const [finding] = await call("findings_list", { plan_revision_id: "p.r1" });
await call("finding_adjudicate", { finding_id: finding.id, state: "rejected" });
await applyAndBuild(2, "clash");
await call("plan_teardown", { plan_id: "p", discard: true });

const quick = scratchRepo();
await run(quick, "plans", "echo x > plans/a", { plan_first: true, checker: true, owned_paths: [], open_claim: true });
await answer("plans", "Go.");
await wait("plans");
await hold(quick, "talks");
await call("lane_send", { lane_id: "talks", text: "And more." });
await call("lane_send", { lane_id: "talks", text: script("true"), interrupt: true });
await run(quick, "heir", "echo x > heir/a", { depends_on: ["talks"] });
await call("lane_archive", { lane_id: "talks" });
await call("lane_send", { lane_id: "talks", text: script("echo x > talks/b") });
await wait("talks");
await call("lane_teardown", { lane_id: "heir", discard: true });
await call("lane_archive", { lane_id: "heir" });

await recordBoard(hub);
await recordHosts(hub);

await until(
  async () =>
    (await temporal.client.workflow.count('WorkflowId = "lane/three" AND ExecutionStatus = "Completed"')).count,
);
let count = 0;
for await (const { workflowId, runId } of temporal.client.workflow.list()) {
  const history = await temporal.client.workflow.getHandle(workflowId, runId).fetchHistory();
  const file = `${++count}.${workflowId.replace("/", "+").replaceAll(":", "-")}.pb.gz`;
  writeFileSync(join(folder, file), gzipSync(proto.temporal.api.history.v1.History.encode(history).finish()));
}
await hub.stop();
process.exit(0);
