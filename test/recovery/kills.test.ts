import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { driving, HOLD } from "../lanes/driving.ts";
import {
  isRunning,
  processesNaming,
  SCRIPTED_AGENT,
  scratchDir,
  scratchRepo,
  startHub,
  type TestHub,
  until,
} from "../support/index.ts";

let hub: TestHub;
const program = join(scratchDir(), "agent");
function installAgent() {
  writeFileSync(program, `#!/bin/sh\n${SCRIPTED_AGENT[2]}\n`);
  chmodSync(program, 0o755);
}
beforeAll(async () => {
  installAgent();
  hub = await startHub({ env: { MAX_ACTIVE_LANES: "4", LANEWARD_AGENT_WRITE: JSON.stringify([program]) } });
});
afterAll(() => hub.stop());
const { call, show, wait, spec, create, run, hold, release, answer, evidence, read } = driving(() => hub);

async function kill(...pids: (number | undefined)[]) {
  for (const pid of pids) process.kill(pid, "SIGKILL");
  await until(() => !pids.some(isRunning));
}
const healthy = () => until(async () => (await hub.http("GET", "/health")).status === 200);
const completed = (id: string) => until(async () => (await wait(id)).status === "completed" && show(id), 100_000);

describe("after kill -9", () => {
  test.each(["hub", "temporal", "postgres"])("invariant 5: of the %s, the live agent is adopted", async (role) => {
    const lane = await hold(scratchRepo(), role);
    await kill(hub.pids()[role]);
    await healthy();
    release(lane);
    expect(await completed(role)).toMatchObject({ attempt_count: 0, run_count: 1 });
    expect(read(lane, `${role}/trace`)).toBe("start\n");
  });

  test("of everything: an agent that ended meanwhile counts, one that died runs again for free, a check is not doubled", async () => {
    const repo = scratchRepo();
    const checking = scratchRepo({
      manifest: { checks: { lane: [{ name: "slow", command: ["sh", "-c", `echo x >> ran; ${HOLD}; cat ran`] }] } },
    });
    const ended = await hold(repo, "ended", "echo APPROVAL REQUIRED: Still there?; touch ended/over");
    const died = await hold(repo, "died");
    const checked = await create(checking, "checked", "echo x > checked/a");
    await until(() => read(checked, "ran"));

    await kill(...Object.values(hub.pids()));
    await kill(
      ...processesNaming(died.worktree_path)
        .map(({ pid }) => pid)
        .filter(isRunning)
        .slice(0, 1),
    );
    release(ended);
    await until(() => processesNaming(ended.worktree_path).length === 0);
    await hub.up();

    expect(await wait("ended")).toMatchObject({ question: { question: "Still there?" }, run_count: 1 });
    await until(() => read(died, "died/trace") === "start\nstart\n");
    release(died);
    release(checked);
    expect(await completed("died")).toMatchObject({ attempt_count: 0, run_count: 2 });
    expect((await evidence("died")).map((entry) => entry.outcome)).toContain("interrupted");
    await completed("checked");
    expect((await evidence("checked"))[0].checks[0].output_tail.trim()).toBe("x");
  });
});

test("a teardown takes no lock on packed-refs, which a kill would leave in the user's way", async () => {
  const repo = scratchRepo();
  await run(repo, "packed", "echo x > packed/a");
  repo.git("pack-refs", "--all");
  await run(repo, "loose", "echo x > loose/a");
  const lock = join(repo.path, ".git/packed-refs.lock");
  writeFileSync(lock, "");
  await call("lane_teardown", { lane_id: "loose", discard: true });
  rmSync(lock);
  await call("lane_teardown", { lane_id: "packed", discard: true });
  expect(repo.git("branch", "--list", "lane/*")).toBe("");
  expect(existsSync(join(repo.path, ".git/logs/refs/heads/lane/loose"))).toBe(false);
});

describe("down", () => {
  test("leaves agents running, and with --stop-agents hands their lanes back", async () => {
    const lane = await hold(scratchRepo(), "left");
    await hub.down();
    expect(processesNaming(lane.worktree_path)).not.toEqual([]);
    await hub.up();
    expect((await show("left")).status).toBe("running");

    expect((await hub.cli(["down", "--stop-agents"])).code).toBe(0);
    expect(processesNaming(lane.worktree_path)).toEqual([]);
    expect(read(lane, "left/trace")).toBe("start\n");
    await hub.up();
    await until(() => read(lane, "left/trace") === "start\nstart\n");
    release(lane);
    expect(await completed("left")).toMatchObject({ attempt_count: 0 });
  });
});

describe("while a server is frozen", () => {
  test.each(["temporal", "postgres"])("invariant 2: a write gets a 503 from %s, and can be repeated", async (role) => {
    const body = spec(scratchRepo(), `cold-${role}`, `echo x >> cold-${role}/a`);
    const pid = hub.pids()[role];
    process.kill(pid, "SIGSTOP");
    const reply = await hub.http("POST", "/lanes", body).finally(() => process.kill(pid, "SIGCONT"));
    expect(reply).toMatchObject({ status: 503, body: { error: expect.stringMatching(new RegExp(role, "i")) } });

    await until(async () => (await hub.http("POST", "/lanes", body)).status < 300);
    expect(read(await completed(body.lane_id), `${body.lane_id}/a`)).toBe("x\n");
  });
});

describe("a fault parks the lane with its cause, and it goes on once that is mended", () => {
  const twice = (id: string) => `echo x >> ${id}/a; grep -q Decision: "$PROMPT" || exit 10`;

  test("a missing program", async () => {
    await run(scratchRepo(), "missing", twice("missing"));
    rmSync(program);
    await answer("missing", "Go on.");
    const parked = await wait("missing").finally(installAgent);
    expect(parked.question).toMatchObject({ kind: "fault", question: expect.stringContaining(program) });
    expect(await completed("missing")).toMatchObject({ attempt_count: 0 });
  });

  // Only root can make a disk of its own to fill.
  test("a full disk", async ({ skip }) => {
    const repo = scratchRepo();
    const objects = join(repo.path, ".git/objects");
    const saved = join(scratchDir(), "objects");
    cpSync(objects, saved, { recursive: true });
    skip(spawnSync("mount", ["-t", "tmpfs", "-o", "size=20m", "tmpfs", objects]).status !== 0, "it cannot mount");
    try {
      cpSync(saved, objects, { recursive: true });
      const lane = await hold(repo, "full");
      expect(() => writeFileSync(join(objects, "filler"), Buffer.alloc(21 * 2 ** 20))).toThrow("ENOSPC");
      release(lane);
      expect((await wait("full")).question).toMatchObject({
        kind: "fault",
        question: expect.stringContaining("No space"),
      });
      rmSync(join(objects, "filler"));
      const done = await completed("full");
      expect(repo.git("show", `${done.snapshot}:full/trace`)).toBe("start");
    } finally {
      spawnSync("umount", ["-l", objects]);
    }
  });

  test("a lost repository", async () => {
    const repo = scratchRepo();
    const lane = await hold(repo, "lost");
    renameSync(repo.path, `${repo.path}.away`);
    release(lane);
    expect((await wait("lost")).reason).toContain(`${repo.path} is gone`);
    renameSync(`${repo.path}.away`, repo.path);
    expect(read(await completed("lost"), "lost/trace")).toBe("start\n");
  });

  test("a run whose worktree was taken from under it does not count as done", async () => {
    const lane = await hold(scratchRepo(), "under");
    renameSync(lane.worktree_path, `${lane.worktree_path}.away`);
    release({ worktree_path: `${lane.worktree_path}.away` });
    await until(() => read(lane, "under/trace"));
    release(lane);
    expect(await completed("under")).toMatchObject({ run_count: 2, attempt_count: 0 });
  });

  test("invariant 6: a deleted worktree comes back from its snapshot", async () => {
    const lane = await run(scratchRepo(), "wiped", twice("wiped"));
    rmSync(lane.worktree_path, { recursive: true });
    await answer("wiped", "Go on.");
    expect(read(await completed("wiped"), "wiped/a")).toBe("x\nx\n");
  });
});
