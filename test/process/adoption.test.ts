import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Job } from "../../activities/process/types.ts";
import { isRunning, processesNaming, scratchDir, until } from "../support/index.ts";
import { CONFINED, HOLD, type Workbench, workbench } from "./workbench.ts";

const OWNER = ["--import", "tsx", fileURLToPath(new URL("owner.ts", import.meta.url))];
const AGENT = `echo started >> starts; echo one; ${HOLD}; echo two; exit 10`;

/** Starts the job from another process, through its spawner. */
async function startOwner(bench: Workbench, job: Job) {
  const owner = spawn(process.execPath, [...OWNER, JSON.stringify({ settings: bench.settings, job })]);
  onTestFinished(() => void owner.kill("SIGKILL"));
  const lines = createInterface({ input: owner.stdout })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  const { spawner } = await next();
  await bench.appears("starts");
  return { owner, spawner, next };
}

/** The folder of a job that a hub had started before the machine went down. */
function staleJob(bench: Workbench, pid: number, files: Record<string, string> = {}) {
  const folder = bench.folder("agent");
  folder.create("agent");
  const all = { claim: `${pid} LANEWARD_RUN_MARK_0123456789ABCDEF none ${Date.now()}\n`, ...files };
  for (const [name, text] of Object.entries(all)) writeFileSync(`${folder.path}/${name}`, text);
  return folder;
}

function stranger(): number {
  const child = spawn("sleep", ["500"], { detached: true, stdio: "ignore" });
  onTestFinished(() => void child.kill());
  return Number(child.pid);
}

describe("after kill -9 of the hub", () => {
  test("invariant 10: a job still ends at its time limit, even if it ignores SIGTERM", async () => {
    const bench = workbench();
    const job = bench.job(`trap '' TERM; ${AGENT} # ${bench.workspace.key}`, { timeoutMs: 2000 });
    (await startOwner(bench, job)).owner.kill("SIGKILL");
    await until(() => processesNaming(bench.workspace.key).length === 0);
    expect(await bench.jobs.run(job)).toMatchObject({ end: "timed_out" });
  });

  test("a live job is adopted, with its output from the first line, and the spawner is gone", async () => {
    const bench = workbench();
    const job = bench.job(AGENT);
    const { owner, spawner } = await startOwner(bench, job);
    owner.kill("SIGKILL");
    await until(() => !isRunning(spawner));

    const seen: unknown[] = [];
    const running = bench.jobs.run({
      ...job,
      onStart: (adopted) => seen.push(adopted),
      onLine: (line) => seen.push(line),
    });
    await until(() => seen.includes("one"));
    bench.release();
    expect(await running).toMatchObject({ end: "exited", exitCode: 10 });
    expect(seen).toEqual([true, "one", "two"]);
    expect(bench.read("starts")).toBe("started\n");
  });

  test("a job that ended meanwhile has its result counted, whatever the time limit is by now", async () => {
    const bench = workbench({ sandbox: "off" });
    const job = bench.job(AGENT);
    const { owner } = await startOwner(bench, job);
    owner.kill("SIGKILL");
    await once(owner, "exit");
    bench.release();
    await until(async () => (await bench.jobs.live(bench.workspace)).length === 0);
    await bench.jobs.stopAll(bench.workspace);
    expect(await bench.jobs.run({ ...job, timeoutMs: 1 })).toMatchObject({ exitCode: 10, outputTail: "one\ntwo" });
    expect(bench.read("starts")).toBe("started\n");
  });

  test("the time limit counts from the real start", async () => {
    const bench = workbench();
    const job = bench.job(AGENT, { timeoutMs: 3_600_000 });
    (await startOwner(bench, job)).owner.kill("SIGKILL");
    const folder = bench.folder(job.name);
    folder.write("claim", folder.read("claim").replace(/\d+\n$/, `${Date.now() - job.timeoutMs}\n`));
    expect(await bench.jobs.run(job)).toMatchObject({ end: "timed_out", detail: "timed out after 60 minutes" });
  });

  test("a job that nobody follows can be stopped, twice", async () => {
    const bench = workbench();
    const job = bench.job(AGENT);
    (await startOwner(bench, job)).owner.kill("SIGKILL");
    await Promise.all([bench.jobs.stopAll(bench.workspace), bench.jobs.stopAll(bench.workspace)]);
    expect(await bench.jobs.live(bench.workspace)).toEqual([]);
    expect((await bench.jobs.run(job)).end).toBe("stopped");
  });
});

test("a job outlives the spawner, and its owner still gets the result and exits", async () => {
  const bench = workbench();
  const { owner, spawner, next } = await startOwner(bench, bench.job(AGENT));
  const exited = once(owner, "exit");
  process.kill(spawner, "SIGKILL");
  await until(() => !isRunning(spawner));
  bench.release();
  expect(await next()).toMatchObject({ end: "exited", exitCode: 10 });
  expect(await exited).toEqual([0, null]);
});

test("many hubs that run one job at once start it once", async () => {
  const bench = workbench({ sandbox: "off" });
  const adopted: boolean[] = [];
  const job = bench.job("echo started >> starts; exit 3", { onStart: (flag) => adopted.push(flag) });
  const results = await Promise.all(Array.from({ length: 8 }, () => bench.freshJobs().run(job)));
  expect(results.map((result) => result.exitCode)).toEqual(Array(8).fill(3));
  expect(adopted.filter((flag) => !flag)).toHaveLength(1);
  expect(bench.read("starts")).toBe("started\n");
});

describe("after a reboot", () => {
  test("a job is lost, and the stranger who has its pid is left alone", async () => {
    const bench = workbench();
    const pid = stranger();
    staleJob(bench, pid);
    expect(await bench.jobs.live(bench.workspace)).toEqual([]);
    expect((await bench.run(": > ran", { name: "agent" })).end).toBe("lost");
    expect(isRunning(pid)).toBe(true);
    expect(existsSync(bench.inWorktree("ran"))).toBe(false);
  });

  test("cancelling succeeds, and leaves that stranger alone", async () => {
    const bench = workbench();
    const pid = stranger();
    staleJob(bench, pid);
    await bench.jobs.stopAll(bench.workspace);
    await bench.jobs.stopAll(bench.workspace);
    expect(isRunning(pid)).toBe(true);
  });

  test("a job that the shutdown signalled is lost, not failed", async () => {
    const bench = workbench();
    utimesSync(staleJob(bench, stranger(), { exit: "143\n", signalled: "" }).file("signalled"), 1, 1);
    expect((await bench.run("", { name: "agent" })).end).toBe("lost");
  });

  test("records that a power cut left empty are not believed", async () => {
    const bench = workbench();
    staleJob(bench, 0, { claim: "", exit: "", result: "" });
    expect((await bench.run(": > ran", { name: "agent" })).end).toBe("lost");
    expect(existsSync(bench.inWorktree("ran"))).toBe(false);
  });
});

test.runIf(CONFINED)("a confined job whose keeper is signalled from outside is lost, whatever its code", async () => {
  const bench = workbench();
  const running = bench.run(AGENT, { name: "agent" });
  await bench.appears("starts");
  process.kill(-Number(bench.folder("agent").claim()?.pid), "SIGTERM");
  expect((await running).end).toBe("lost");
});

test.runIf(CONFINED)("a full disk rejects with the cause", () => {
  const bench = workbench({ sandbox: "off" });
  const home = `${scratchDir()}/small`;
  mkdirSync(home);
  const request = JSON.stringify({ settings: { ...bench.settings, home }, job: bench.job("yes") });
  const smallDisk = ["--dev-bind", "/", "/", "--size", "65536", "--tmpfs", home];
  const printed = execFileSync("bwrap", [...smallDisk, process.execPath, ...OWNER, request], { encoding: "utf8" });
  expect(printed).toContain('{"rejected":"ENOSPC"}');
});
