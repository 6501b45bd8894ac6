import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { claudeSays, emit, standIn, toolsPath } from "../agents/bench.ts";
import { HOLD } from "../lanes/driving.ts";
import { temporalOf } from "../recovery/temporal.ts";
import { scratchRepo, startHub, type TestHub, until } from "../support/index.ts";
import { outcomes, playing } from "./playing.ts";

let hub: TestHub;
const { call, show, read, release, card, atWork, columnOf, drain, idle, laneIds } = playing(() => hub);
const A_DOLLAR = emit(claudeSays.init(), claudeSays.result({ total_cost_usd: 1 }));

beforeAll(async () => {
  hub = await startHub({ env: { LANEWARD_AGENT: "claude", LANEWARD_AGENT_BIN: standIn(), PATH: toolsPath() } });
});
afterAll(() => hub.stop());

test.concurrent("invariant 10: lanes share a drain's cost cap, and it stops when that is spent", async () => {
  const repo = scratchRepo();
  for (const id of ["u1", "u2", "u3"]) await card(repo, id, A_DOLLAR);
  await drain(repo, "capped", { budget_usd: 2, parallel: 2 });
  const loop = await idle("capped");
  expect(loop).toMatchObject({ status: "stopped", cost_usd: 2, reason: expect.stringContaining("cost cap of $2.00") });
  expect([(await show("u1")).budget_usd, (await show("u2")).budget_usd, await columnOf("u3")]).toEqual([
    1,
    1,
    "backlog",
  ]);
});

test.concurrent("a long drain continues as new, and goes on waiting for the lane that it had opened", async () => {
  const repo = scratchRepo();
  await card(repo, "slow", `${HOLD}; ${A_DOLLAR}`);
  // A card whose base has gone is the quickest for a drain to get through.
  repo.git("branch", "gone");
  await Promise.all(Array.from({ length: 45 }, (_, n) => card(repo, `n${n}`, "", { base: "gone" })));
  repo.git("branch", "--delete", "gone");
  await drain(repo, "long", { parallel: 2 });
  await until(async () => (await call("loop_show", { loop_id: "long" })).counts.failed === 45);
  release(await atWork("slow"));
  expect(await idle("long")).toMatchObject({ status: "completed", counts: { advanced: 1, failed: 45 } });
  const temporal = await temporalOf(hub);
  await until(async () => (await temporal.client.workflow.count('WorkflowId = "loop/long"')).count > 1);
  await temporal.close();
});

test("invariants 2 and 3: a drain outlives a kill and the loss of Postgres, and the board comes back", async () => {
  const repo = scratchRepo();
  await card(repo, "k1", A_DOLLAR);
  for (const id of ["k2", "k3"]) await card(repo, id, `${HOLD}; ${A_DOLLAR}`);
  await card(repo, "k4", A_DOLLAR);
  for (const id of ["k-moved", "k-deleted"]) await card(repo, id);
  await call("card_move", { card_id: "k-moved", column: "done" });
  await call("card_delete", { card_id: "k-deleted" });
  await drain(repo, "tough");

  const second = await atWork("k2");
  process.kill(hub.pids().hub as number, "SIGKILL");
  release(second);
  const third = await atWork("k3");

  const board = async () => ({ cards: await call("card_list", {}), capped: await idle("capped") });
  const before = await board();
  const temporal = await temporalOf(hub);
  // A rebuild lists workflows, and Temporal's listing follows its histories by a moment.
  const isListed = async (query: string) => (await temporal.client.workflow.count(query)).count > 0;
  await until(() => isListed('WorkflowId = "lane/k3" AND LanewardStatus = "running"'));
  await temporal.close();
  await hub.down();
  rmSync(join(hub.home, "postgres"), { recursive: true });
  await hub.up();
  expect(await board()).toEqual(before);

  release(third);
  expect(outcomes(await idle("tough"))).toEqual({ k1: "advanced", k2: "advanced", k3: "advanced", k4: "advanced" });
  expect(await laneIds(repo)).toEqual(["k1", "k2", "k3", "k4"]);
  expect([read(second, "k2"), read(third, "k3"), await columnOf("k2")]).toEqual(["run\n", "run\n", "review"]);
});
