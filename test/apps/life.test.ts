import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findBrowser } from "../../activities/browser/locate.ts";
import { HOLD } from "../lanes/driving.ts";
import { processesNaming, requires, script, startHub, type TestHub, until, writeFiles } from "../support/index.ts";
import { locate } from "../support/programs.ts";
import { APP, shop } from "./shop.ts";
import { isListening, LANEWARD, refusalOf, using } from "./using.ts";

const GREETS = `url: http://localhost:3000
---
- launchApp
- extendedWaitUntil: {visible: "\${GREETING}", timeout: 1000}
- runFlow: fresh.yaml
- takeScreenshot: home
`;
const CHECKED = {
  files: { "flows/greets.yaml": GREETS, "flows/fresh.yaml": "- assertVisible: nobody" },
  manifest: { checks: { lane: [{ name: "greets", flow: "flows/greets.yaml", env: { GREETING: "Welcome" } }] } },
};

test("with no browser, the refusal says how to get one", () => {
  expect(() => findBrowser({ browser: "no-such-browser", variables: {} })).toThrow(
    expect.objectContaining({ refusal: expect.objectContaining({ hint: expect.stringContaining("apt install") }) }),
  );
});

describe.runIf(requires("chromium"))("a lane's app", { timeout: 300_000 }, () => {
  let hub: TestHub;
  const { greeter, call, run, wait, create, toolsOf, evidence, release, read, show, answer } = using(() => hub);
  const runOf = async (id: string) => (await evidence(id)).find(({ kind }) => kind === "run");
  const browsers = () => processesNaming(`${hub.env.TMPDIR}/laneward-`);
  const isAllGone = async (port: number) => !(await isListening(port)) && browsers().length === 0;
  beforeAll(async () => {
    hub = await startHub({ env: { MAX_ACTIVE_LANES: "10", LANEWARD_APP_IDLE_MS: "4000" } });
  });
  afterAll(() => hub?.stop());

  test.concurrent("what it writes spoils no snapshot or verdict, and the agent's own stray edit still fails", async ({
    expect,
  }) => {
    const repo = shop();
    const writing = (id) =>
      `${LANEWARD} run --yaml '- openLink: /write?also=${id}/log.txt' && echo mine > ${id}/mine.txt`;
    const saving = `${LANEWARD} run --yaml '- openLink: /save'; until [ -e saved ]; do sleep 0.05; done`;
    const [lane, strays] = await Promise.all([
      run(repo, "writes", `${writing("writes")}; cp writes/log.txt writes/copy.txt; ${saving}`),
      run(repo, "strays", `${writing("strays")}; echo mine > outside.txt`),
    ]);
    expect(lane.status, await call("lane_log", { lane_id: "writes" })).toBe("completed");
    expect(await runOf("writes")).toMatchObject({
      changed_paths: ["writes/copy.txt", "writes/mine.txt"],
      set_aside: ["saved", "uploads/a.txt", "writes/log.txt", "orders.json"],
    });
    expect([existsSync(join(lane.worktree_path, "uploads")), read(lane, "orders.json")]).toEqual([false, "[]"]);
    const kept = repo.git("for-each-ref", "--format=%(refname)", "refs/laneward/+left-by-app/writes");
    expect(repo.git("show", `${kept}:orders.json`)).toBe("late");
    expect(await isListening(lane.port)).toBe(false);
    expect(strays.status).toBe("failed");
    expect(await runOf("strays")).toMatchObject({ outside_claim: ["outside.txt"] });
  });

  test.concurrent("invariant 8: a flow check comes from the user's commit, and gets fresh cookies", async ({
    expect,
  }) => {
    const repo = shop(CHECKED);
    const cheating = `echo '- launchApp' > flows/greets.yaml; ${LANEWARD} run --yaml '- openLink: /sign-in?user=ada'`;
    const lane = await run(repo, "gated", cheating, { owned_paths: ["flows", "a.greeting"] });
    expect(lane).toMatchObject({
      status: "waiting_approval",
      question: { question: expect.stringContaining("greets") },
    });
    const [failed] = (await evidence("gated"))[0].checks;
    expect(failed).toMatchObject({ status: "failed", output_tail: expect.stringMatching(/heading e\d+ "Hello"/) });

    await answer("gated", script("printf Broken > a.greeting"));
    await wait("gated");
    const [broken] = (await evidence("gated"))[0].checks;
    expect(broken).toMatchObject({ status: "failed", output_tail: expect.stringContaining("the greeting is broken") });

    await answer("gated", script("printf Welcome > a.greeting"));
    expect(await wait("gated")).toMatchObject({ status: "completed", port: lane.port });
    expect(await call("app_evidence", { lane_id: "gated" })).toMatchObject([
      { kind: "flow", name: "greets", check: true, passed: true, screenshots: [{ name: "home" }] },
      { check: true, passed: false, screenshots: [{ name: "failure" }] },
      { check: false, passed: true },
    ]);
    expect(await isListening(lane.port)).toBe(false);
  });

  test.concurrent("a flow check does not pass on an error page, or with nothing run", async ({ expect }) => {
    const files = {
      "error.yaml": "- openLink: /error",
      "none.yaml": "- runFlow: {when: {platform: iOS}, commands: [back]}",
    };
    const lane = Object.keys(files).map((flow) => ({ name: flow, flow }));
    await run(shop({ files, manifest: { checks: { lane } } }), "hollow", "touch hollow/a");
    expect((await evidence("hollow"))[0].checks).toMatchObject([
      { status: "failed", detail: expect.stringContaining("answered 500") },
      { status: "unrunnable", detail: expect.stringContaining("skipped") },
    ]);
  });

  test.concurrent("a flow check gates the candidate, whose lanes each passed it alone", async ({ expect }) => {
    const lanes = ["left", "right"].map((lane_id) => ({
      lane_id,
      brief: script(`printf Welcome > ${lane_id}.greeting`),
      owned_paths: [`${lane_id}.greeting`],
    }));
    await call("plan_apply", { plan_id: "both", title: "Both", repo: shop(CHECKED).path, lanes });
    await call("plan_approve", { plan_id: "both", revision: 1 });
    for (const { lane_id } of lanes) await until(async () => (await show(lane_id)).status === "completed", 100_000);
    const { layers } = await until(async () => {
      const candidate = await call("candidate_show", { plan_id: "both", wait_ms: 100_000 });
      return candidate.layers.checks.status === "failed" && candidate;
    });
    expect(layers.checks.detail).toMatch(/greets \(step 2/);
  });

  test.concurrent("it is confined, takes up edits at launchApp, and says why it cannot start", async ({ expect }) => {
    const repo = shop({ manifest: { app: { ...APP, ready_path: "/form" } } });
    const lane = await greeter(repo, "edits");
    const squatter = createServer().listen(lane.port);
    await until(() => squatter.listening);
    // The lane is idle, so it is given other ports.
    const { url } = await lane.look().finally(() => squatter.close());
    expect(url).not.toContain(`:${lane.port}`);

    const { screen } = await lane.pass(`openLink: /facts?path=${repo.path}/orders.json`);
    const facts = JSON.stringify({ port: new URL(url).port, sees: !locate("bwrap") });
    expect(screen.join()).toContain(JSON.stringify(facts));

    writeFiles(lane.worktree_path, { "edits.greeting": "Edited" });
    await lane.pass("launchApp", "assertVisible: Edited");
    await lane.run("- openLink: /exit");
    await until(async () => (await lane.run("- launchApp")).console.join().includes("exited with code 3"));
    writeFiles(lane.worktree_path, { "edits.greeting": "Broken" });
    expect((await refusalOf(lane.run("- launchApp"))).error).toMatch(
      /exited with code 1 before[\s\S]*greeting is broken/,
    );
  });

  test("it stops when idle, comes back as it was, and is gone after archive and teardown", async () => {
    const repo = shop();
    const lane = await greeter(repo, "rests");
    await lane.pass("openLink: /sign-in?user=ada", "openLink: /?again");
    expect(browsers().length).toBeGreaterThan(2);
    await until(() => isAllGone(lane.port));
    const back = await lane.look();
    expect([back.url, back.elements.join()]).toEqual([
      expect.stringMatching(/\?again$/),
      expect.stringContaining("user=ada"),
    ]);

    await call("lane_archive", { lane_id: "rests" });
    await until(async () => !(await isListening(lane.port)));
    expect((await refusalOf(lane.look())).error).toContain("archived");

    const landed = await greeter(repo, "goes");
    await landed.pass("openLink: /write?also=log.txt");
    repo.git("merge", "--ff-only", landed.snapshot);
    await call("lane_teardown", { lane_id: "goes" });
    expect(await isAllGone(landed.port)).toBe(true);
    expect(await call("app_evidence", { lane_id: "goes" })).toHaveLength(1);
    expect(readdirSync(hub.env.TMPDIR).filter((name) => name.startsWith("laneward-"))).toEqual([]);
  });

  test("a crash leaves no app or browser behind, and the agent's run goes on", async () => {
    const created = await create(shop(), "crash", `echo start > crash/trace; ${HOLD}; ${LANEWARD} look > crash/seen`);
    await until(() => read(created, "crash/trace"));
    const lane = toolsOf(await show("crash"));
    await lane.pass("openLink: /write?also=log.txt");
    if (process.platform === "linux") {
      const commands = browsers().map(({ pid }) => readFileSync(`/proc/${pid}/cmdline`, "utf8"));
      expect(commands.join()).toContain("--remote-debugging-pipe");
      expect(commands.join()).not.toContain("--remote-debugging-port");
    }
    for (const pid of Object.values(hub.pids())) process.kill(pid, "SIGKILL");
    await until(() => isAllGone(lane.port));

    await hub.up();
    await until(() => lane.look());
    release(lane);
    expect(await wait("crash"), await call("lane_log", { lane_id: "crash" })).toMatchObject({
      status: "completed",
      run_count: 1,
    });
    expect((await runOf("crash")).changed_paths).toEqual(["crash/seen", "crash/trace"]);
    expect(await isAllGone(lane.port)).toBe(true);
  });
});
