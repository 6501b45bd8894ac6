import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { driving, HOLD } from "../lanes/driving.ts";
import { freePort, processesNaming, scratchRepo, startHub, type TestHub, until } from "../support/index.ts";
import { canMakeNamespaces, createNetwork, type Machine } from "./network.ts";
import { startWorker, type TestWorker } from "./worker.ts";

describe.runIf(canMakeNamespaces())("two hosts, each with a network and a disk of its own", () => {
  let network: ReturnType<typeof createNetwork>;
  let hub: TestHub;
  let westMachine: Machine;
  const workers: Record<string, TestWorker> = {};
  const { call, show, wait, spec, create, run, evidence } = driving(() => hub);

  /** Only through the worker's own view of the disk can the test see its files. */
  const onHost = (host: string, path: string) => `/proc/${workers[host]?.pid}/root${path}`;
  const log = (lane_id: string) => call("lane_log", { lane_id });
  const statusOf = async (name: string) => (await call("host_list", {})).find((host) => host.name === name)?.status;
  const atWork = async (id: string) => {
    await until(async () => (await log(id)).includes(`${id} is at work`));
    return show(id);
  };
  const holding = (id: string, after = "") => `echo start >> ${id}/trace; echo ${id} is at work; ${HOLD}; ${after}`;
  const release = (lane) => writeFileSync(onHost(lane.host, join(lane.worktree_path, ".go")), "");

  beforeAll(async () => {
    network = createNetwork();
    const machines = { east: network.addMachine(), west: network.addMachine() };
    westMachine = machines.west;
    hub = await startHub({ env: { LANEWARD_LISTEN: `${network.hubAddress}:${await freePort()}` } });
    await Promise.all(
      Object.entries(machines).map(async ([name, { launcher }]) => {
        const env = { TEMPORAL_ADDRESS: hub.env.LANEWARD_LISTEN };
        workers[name] = await startWorker(hub, name, { capacity: 5, launcher, env });
      }),
    );
  });

  afterAll(async () => {
    await Promise.all(Object.values(workers).map((worker) => worker.stop()));
    await hub?.stop();
    network?.remove();
  });

  test("a plan runs across a cut, with nothing lost or run twice (invariants 5, 6 and 9)", async () => {
    const check = { name: "traced", command: ["sh", "-c", "cat */trace"] };
    const repo = scratchRepo({ manifest: { checks: { lane: [check] } } });
    const traced = (id: string, shell: string, more: object) =>
      spec(repo, id, `echo start >> ${id}/trace; ${shell}`, more);
    const lanes = [
      traced("first", "echo one > first/a", { host: "east" }),
      spec(repo, "cut", holding("cut", "cp first/a cut/b; echo said during the cut"), {
        host: "west",
        depends_on: ["first"],
      }),
      spec(repo, "long", holding("long"), { host: "west" }),
      traced("last", "cp cut/b last/c", { host: "east", depends_on: ["cut", "long"] }),
    ].map(({ repo: _, ...task }) => task);
    await call("plan_apply", { plan_id: "p", title: "Across hosts", repo: repo.path, lanes });
    await call("plan_approve", { plan_id: "p", revision: 1 });

    // Beside the plan: lanes that a person gives up on while their host is away.
    const other = scratchRepo();
    await create(other, "moved", `[ -e moved/saved ] || { echo kept > moved/saved; exit 1; }; ${holding("moved")}`, {
      host: "west",
    });
    await create(other, "cancelled", holding("cancelled"), { host: "west" });
    const finished = await run(other, "finished", "echo x > finished/a", { host: "west" });
    const [cut, long, moved, cancelled] = await Promise.all(["cut", "long", "moved", "cancelled"].map(atWork));
    expect(existsSync(cut.worktree_path)).toBe(false);
    expect(existsSync(onHost("west", repo.path))).toBe(false);

    westMachine.cut();
    // This one is asked for before the hub can know that the host is away.
    const cancelling = call("lane_cancel", { lane_id: "cancelled" });
    release(cut);
    writeFileSync(onHost("west", join(moved.worktree_path, "moved/late")), "too late");
    await until(async () => (await statusOf("west")) === "silent");
    expect(await show("cut")).toMatchObject({
      status: "running",
      reason: expect.stringMatching(/^Host west has been silent/),
    });
    expect((await call("pending", {})).hosts).toMatchObject([{ name: "west", status: "silent" }]);
    expect((await call("host_doctor", { name: "west" })).healthy).toBe(false);
    expect((await cancelling).status).toBe("cancelled");

    await create(other, "queued", "echo x > queued/a", { host: "west" });
    expect((await call("lane_gate", { lane_id: "queued" })).reasons).toMatchObject([{ cause: "host_away" }]);
    expect(await run(other, "anywhere", "echo x > anywhere/a", { host: "any" })).toMatchObject({
      status: "completed",
      host: "east",
    });
    await expect(call("lane_teardown", { lane_id: "finished" })).rejects.toThrow("host west does not answer");
    expect((await call("lane_teardown", { lane_id: "finished", discard: true })).torn_down).toBe(true);
    await call("lane_move", { lane_id: "moved", host: "east" });
    const arrived = await until(
      async () => (await log("moved")).split("moved is at work").length === 3 && show("moved"),
    );
    expect(await show("cut")).toMatchObject({ status: "running", snapshot: null });

    westMachine.heal();
    await until(async () => (await statusOf("west")) === "healthy");
    release(long);
    expect((await wait("last")).status).toBe("completed");
    const candidate = await call("candidate_show", { plan_id: "p", wait_ms: 60_000 });
    expect(candidate.status).toBe("succeeded");
    expect(repo.git("show", `${candidate.branch}:last/c`)).toBe("one");
    for (const { lane_id } of lanes) {
      expect(await show(lane_id)).toMatchObject({ status: "completed", run_count: 1, attempt_count: 0 });
      expect(repo.git("show", `${candidate.branch}:${lane_id}/trace`)).toBe("start");
      expect((await evidence(lane_id)).filter(({ kind }) => kind === "checks")).toMatchObject([{ overall: "passed" }]);
    }
    expect((await log("cut")).match(/said during the cut/g)).toHaveLength(1);
    expect((await wait("queued")).status).toBe("completed");

    // The old host stops what it was never told to stop, and none of that counts.
    for (const { worktree_path } of [moved, finished]) await until(() => !existsSync(onHost("west", worktree_path)));
    await until(() => other.git("for-each-ref", "refs/laneward/cancelled"));
    for (const { worktree_path } of [moved, cancelled]) expect(processesNaming(worktree_path)).toEqual([]);
    expect(processesNaming(arrived.worktree_path)).not.toEqual([]);
    expect(readFileSync(onHost("west", join(cancelled.worktree_path, "cancelled/trace")), "utf8")).toBe("start\n");
    release(arrived);
    const { status, snapshot } = await wait("moved");
    expect(status).toBe("completed");
    expect(other.git("ls-tree", "--name-only", `${snapshot}:moved`).split("\n")).toEqual(["saved", "trace"]);
    expect(other.git("log", "--all", "--format=%H", "--", "moved/late")).toBe("");
    const mirror = join(moved.worktree_path, "../../repository");
    const inWest = ["--target", String(workers.west.pid), "--mount", "git", "-C", mirror];
    expect(String(execFileSync("nsenter", [...inWest, "log", "--all", "--format=%s", "--", "moved/late"]))).toContain(
      "Snapshot",
    );
    other.git("fsck", "--strict");
  });
});
