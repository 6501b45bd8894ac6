import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { driving, HOLD } from "../lanes/driving.ts";
import { processesNaming, scratchDir, scratchRepo, startHub, type TestHub, until } from "../support/index.ts";
import { temporalOf } from "./temporal.ts";

let hub: TestHub;
const repo = scratchRepo();
const backup = join(scratchDir(), "postgres");
const { call, show, wait, spec, create, run, hold, release, answer, read } = driving(() => hub);
const data = () => join(hub.home, "postgres");

async function everything() {
  const lanes = await call("lane_list", {});
  const details = lanes.flatMap(({ lane_id }) => [call("lane_story", { lane_id }), call("lane_evidence", { lane_id })]);
  return { lanes, details: await Promise.all(details), plan: await call("plan_show", { plan_id: "p" }) };
}
let before: Awaited<ReturnType<typeof everything>>;

beforeAll(async () => {
  hub = await startHub({ env: { MAX_ACTIVE_LANES: "8" } });
  await run(repo, "asks", 'echo x > asks/a; [ $(grep -c Decision: "$PROMPT") = 2 ] || exit 10');
  await run(repo, "deleted", "echo x > deleted/a");
  await hub.down();
  cpSync(data(), backup, { recursive: true });
  await hub.up();

  await answer("asks", "Once.");
  await wait("asks");
  await run(repo, "closed", "echo x > closed/a");
  for (const lane_id of ["closed", "deleted"]) await call("lane_teardown", { lane_id, discard: true });
  await call("lane_delete", { lane_id: "deleted" });
  await hub.http("POST", "/lanes", spec(repo, "refused", "true", { owned_paths: ["asks"] }));
  const { repo: _, ...task } = spec(repo, "planned", "echo x > planned/a");
  await call("plan_apply", { plan_id: "p", title: "A plan", repo: repo.path, lanes: [task] });
  await call("plan_approve", { plan_id: "p", revision: 1 });
  await wait("planned");
  await call("candidate_show", { plan_id: "p", wait_ms: 60_000 });
  await hold(repo, "busy");
  before = await everything();
  // A rebuild lists workflows, and Temporal's listing follows its histories by a moment.
  const temporal = await temporalOf(hub);
  const listed = async (status) => (await temporal.client.workflow.count(`LanewardStatus = "${status}"`)).count === 1;
  await until(async () => (await Promise.all(["running", "succeeded", "deleted"].map(listed))).every(Boolean));
  await temporal.close();
});
afterAll(() => hub.stop());

describe("invariant 3: Postgres is rebuilt from Temporal", () => {
  test.each([
    ["missing", () => rmSync(data(), { recursive: true })],
    [
      "corrupt",
      () => writeFileSync(globSync("**/pg_control", { cwd: data(), absolute: true })[0], "not a control file"),
    ],
    [
      "behind",
      () => {
        rmSync(data(), { recursive: true });
        cpSync(backup, data(), { recursive: true });
      },
    ],
  ])("by itself when it is %s", async (_, damage) => {
    await hub.down();
    damage();
    await hub.up();
    expect(await everything()).toEqual(before);
    expect(before.lanes.map(({ lane_id }) => lane_id)).toEqual(["busy", "planned", "closed", "asks"]);
  });

  test("on request, keeping a row whose history has gone; claims and lanes then carry on", async () => {
    const temporal = await temporalOf(hub);
    await temporal.service.deleteWorkflowExecution(temporal.target("closed"));
    await until(async () => (await temporal.client.workflow.count('WorkflowId = "lane/closed"')).count === 0);
    await temporal.close();
    expect(JSON.parse((await hub.cli(["rebuild", "--json"])).stdout)).toEqual({
      lanes: 3,
      plans: 1,
      candidates: 1,
      cards: 0,
      loops: 0,
      unreadable: [],
    });
    expect(await everything()).toEqual(before);

    await expect(create(repo, "late", "true", { owned_paths: ["busy"] })).rejects.toThrow("busy");
    release(before.lanes[0]);
    await answer("asks", "Twice.");
    expect((await wait("asks")).status).toBe("completed");
    expect(read(await wait("busy"), "busy/trace")).toBe("start\n");
  });

  test("invariants 4 and 9: an open claim or a candidate that falls due meanwhile waits for every row", async () => {
    const checked = scratchRepo({ manifest: { checks: { lane: [{ name: "ok", command: ["true"] }] } } });
    const ending = [];
    for (const [n, its] of [repo, checked].entries()) {
      await hold(its, `owner${n}`);
      const shell = `mkdir owner${n}; touch owner${n}/x`;
      ending.push(await hold(its, `open${n}`, shell, { owned_paths: [], open_claim: true }));
    }
    const { repo: _, ...task } = spec(repo, "last", `echo x > last/a; ${HOLD}`);
    await call("plan_apply", { plan_id: "q", title: "Another", repo: repo.path, lanes: [task] });
    await call("plan_approve", { plan_id: "q", revision: 1 });
    ending.push(await show("last"));
    await until(() => read(ending[2], "last/a"));
    await hub.down();
    ending.forEach(release);
    await until(() => ending.every(({ worktree_path }) => processesNaming(worktree_path).length === 0));
    rmSync(data(), { recursive: true });
    await hub.up();
    for (const n of [0, 1]) {
      const { question } = await wait(`open${n}`);
      expect(question).toMatchObject({ kind: "collision", question: expect.stringContaining(`lane owner${n}`) });
    }
    await wait("last");
    const candidate = await call("candidate_show", { plan_id: "q", wait_ms: 60_000 });
    expect(candidate).toMatchObject({ status: "succeeded", stale: false });
  });
});
