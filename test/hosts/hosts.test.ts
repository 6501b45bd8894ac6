import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { NO_USAGE } from "../../domain/usage.ts";
import { shop } from "../apps/shop.ts";
import { driving, HOLD } from "../lanes/driving.ts";
import { overStdio } from "../mcp/connect.ts";
import { temporalOf } from "../recovery/temporal.ts";
import {
  freePort,
  processesNaming,
  requires,
  scratchDir,
  scratchRepo,
  script,
  startHub,
  type TestHub,
  until,
} from "../support/index.ts";
import { standIn } from "./stand-in.ts";
import { prepareWorker, startWorker, type TestWorker } from "./worker.ts";

let hub: TestHub;
let studio: TestWorker;
const others: TestWorker[] = [];
const { call, show, wait, spec, create, run, read, release, answer } = driving(() => hub);
const there = { host: "studio" };
const hostNamed = async (name: string) => (await call("host_list", {})).find((host) => host.name === name);
const mirrorOf = (lane) => join(lane.worktree_path, "../../repository");

async function hold(repo, id: string, host: string, after = "") {
  await create(repo, id, `echo start >> ${id}/trace; ${HOLD}; ${after}`, { host });
  return until(async () => {
    const lane = await show(id);
    return lane.worktree_path && read(lane, `${id}/trace`) && lane;
  });
}

async function anotherWorker(name: string, options = {}) {
  const worker = await prepareWorker(hub, name, options);
  others.push(worker);
  await worker.start();
  await until(async () => (await hostNamed(name)).status === "healthy");
  return worker;
}

beforeAll(async () => {
  hub = await startHub({ env: { LANEWARD_LISTEN: `127.0.0.1:${await freePort()}`, MAX_ACTIVE_LANES: "8" } });
  studio = await startWorker(hub, "studio", { capacity: 12 });
});

afterAll(async () => {
  await Promise.all([studio, ...others].map((worker) => worker?.stop()));
  await hub?.stop();
});

describe.concurrent("a lane on a host", () => {
  test("is refused if the host is unknown or has not joined", async () => {
    const repo = scratchRepo();
    await call("host_add", { name: "absent" });
    await expect(create(repo, "u", "true", { host: "stdio" })).rejects.toThrow("There is no host stdio");
    await expect(create(repo, "u", "true", { host: "absent" })).rejects.toThrow("has not joined");
    const { repo: _, ...task } = spec(repo, "u", "true", { host: "stdio" });
    await expect(call("plan_apply", { plan_id: "u", title: "U", repo: repo.path, lanes: [task] })).rejects.toThrow(
      "no host stdio",
    );
    expect((await hub.http("GET", "/lanes/u")).status).toBe(404);
    await expect(call("host_add", { name: "any" })).rejects.toThrow("must not be local or any");
    await expect(call("host_add", { name: "studio" })).rejects.toThrow("already has a token");
  });

  test("fetches only what the host lacks, and is landed and torn down from the hub", async () => {
    const origin = scratchRepo({ name: "my répo", files: { large: randomBytes(300_000) } });
    origin.git("branch", "private", origin.git("commit-tree", "-m", "Not for hosts", "HEAD^{tree}"));
    const first = await run(origin, "one", "echo 1 > 'one/提出 a.txt'", there);
    origin.write({ small: "new" });
    origin.commit("More");
    await run(origin, "two", "cp small two/", there);
    const packs = join(mirrorOf(first), ".git/objects/pack");
    const sizes = readdirSync(packs).flatMap((name) =>
      name.endsWith(".pack") ? statSync(join(packs, name)).size : [],
    );
    expect(sizes.map((size) => size > 5000).sort()).toEqual([false, true]);
    expect(() => origin.git("-C", mirrorOf(first), "cat-file", "-e", origin.git("rev-parse", "private"))).toThrow();
    expect(await call("lane_diff", { lane_id: "one" })).toContain("提出 a.txt");
    expect(existsSync(`${origin.path}-worktrees`)).toBe(false);

    await expect(call("lane_teardown", { lane_id: "one" })).rejects.toThrow("not in main");
    const { code, stderr } = await hub.cli(["land", "one", "--yes"], { cwd: origin.path });
    expect(code, stderr).toBe(0);
    writeFileSync(join(first.worktree_path, "by-hand"), "");
    await expect(call("lane_teardown", { lane_id: "one" })).rejects.toThrow("edits that no run made");
    rmSync(join(first.worktree_path, "by-hand"));
    expect(await call("lane_teardown", { lane_id: "one" })).toMatchObject({ status: "completed", torn_down: true });
    expect(existsSync(first.worktree_path)).toBe(false);
  });

  test("parks on a snapshot that the hub will not take, and can be mended or discarded", async () => {
    const repo = scratchRepo();
    const unfit = String.raw`printf '[submodule "a"]\npath = a\nurl = -x\n' > .gitmodules`;
    const more = { ...there, owned_paths: [".gitmodules", "mended"] };
    const parked = await run(repo, "mended", unfit, more);
    expect(parked).toMatchObject({ run_count: 1, question: { question: expect.stringContaining("gitmodulesUrl") } });
    await expect(call("lane_move", { lane_id: "mended", host: "local" })).rejects.toThrow("did not take the snapshot");
    await answer("mended", script("rm .gitmodules; echo x > mended/a"));
    expect((await wait("mended")).status).toBe("completed");
    await run(repo, "unmended", unfit, more);
    expect((await call("lane_teardown", { lane_id: "unmended", discard: true })).torn_down).toBe(true);
  });

  test("says so when the hub fails its host, and completes though its log must wait (invariant 9)", async () => {
    const repo = scratchRepo();
    const lane = await hold(repo, "unlogged", "studio", "echo late");
    const runs = join(hub.home, "logs/runs");
    const folder = join(runs, await until(() => readdirSync(runs).find((key) => key.startsWith("unlogged-"))));
    await until(() => readdirSync(folder).length > 0);
    renameSync(folder, `${folder}.aside`);
    writeFileSync(folder, "");
    release(lane);
    expect((await wait("unlogged")).status).toBe("completed");
    rmSync(folder);
    renameSync(`${folder}.aside`, folder);

    const gone = scratchRepo();
    await call("plan_submit", { plan_id: "gone", title: "Gone", content: {} });
    await create(gone, "orphan", "echo x > orphan/a", { ...there, plan_revision_id: "gone.r1" });
    renameSync(gone.path, `${gone.path}.aside`);
    await call("plan_approve", { plan_id: "gone", revision: 1 });
    expect(await wait("orphan")).toMatchObject({ attempt_count: 0, question: { kind: "fault" } });
    await call("lane_cancel", { lane_id: "orphan" });
  });

  test("takes along all that its worktree holds when it is moved after a cancel", async () => {
    const lane = await hold(scratchRepo(), "resumed", "studio");
    await call("lane_cancel", { lane_id: "resumed" });
    writeFileSync(join(lane.worktree_path, "resumed/by-hand"), "kept");
    await call("lane_move", { lane_id: "resumed", host: "local" });
    await call("lane_retry", { lane_id: "resumed" });
    await until(async () => read(await show("resumed"), "resumed/by-hand") === "kept");
    await call("lane_cancel", { lane_id: "resumed" });
  });

  test("starts from a shallow clone", async () => {
    const deep = scratchRepo();
    deep.commit("Second");
    const path = join(scratchDir(), "shallow");
    deep.git("clone", "--quiet", "--depth=1", `file://${deep.path}`, path);
    const lane = await run({ path }, "shallow", "git log --format=%s > shallow/log", there);
    expect([lane.status, read(lane, "shallow/log")]).toEqual(["completed", "Second\n"]);
  });

  test("streams its log, reaches the hub as itself over TLS, and takes a message", async () => {
    const repo = scratchRepo();
    const shell = `echo first; ${HOLD}; echo "$HUB_URL" > talks/url; echo "$LANEWARD_TOKEN" > talks/token; echo second`;
    await create(repo, "talks", shell, there);
    const stream = await hub.client.stream("lane_log", { lane_id: "talks", follow: true });
    let text = "";
    for await (const chunk of stream) {
      const hadBegun = text.includes("first");
      text += Buffer.from(chunk);
      if (hadBegun || !text.includes("first")) continue;
      await call("lane_send", { lane_id: "talks", text: script("echo third") });
      release(await show("talks"));
    }
    expect(text).toMatch(/first\nsecond\n.*third\n/s);
    const lane = await wait("talks");
    const env = { HUB_URL: read(lane, "talks/url").trim(), LANEWARD_TOKEN: read(lane, "talks/token").trim() };
    expect(env.HUB_URL).toMatch(/^https:/);
    expect((await hub.cli(["lane", "gate", "talks", "--json"], { env })).stdout).toContain("not_pending");
    expect((await hub.cli(["lane", "cancel", "talks"], { env })).stderr).toMatch(/token of lane talks/);
    await call("lane_move", { lane_id: "talks", host: "local" });
    expect((await hub.cli(["lane", "gate", "talks"], { env })).stderr).toContain("no longer, on host studio");
  });

  test.runIf(requires("chromium"))("shows its app from the host, and its pictures outlast the worktree", async () => {
    const lane_id = "shop";
    await run(shop(), lane_id, "echo Hello from afar > far.greeting", { ...there, owned_paths: ["far.greeting"] });
    expect((await call("app_look", { lane_id })).elements.join()).toContain("Hello from afar");
    await expect(call("app_run", { lane_id, yaml: "- noSuchCommand" })).rejects.toThrow("noSuchCommand");
    const { image_id, png } = await call("app_screenshot", { lane_id, scale: 0.2 });
    await call("lane_teardown", { lane_id, discard: true });
    expect(JSON.stringify(await call("app_evidence", { lane_id }))).toContain(image_id);
    expect((await call("app_image", { lane_id, image_id })).png).toBe(png);
  });

  test("moves in mid-run to the hub's machine and back, with all its work", async () => {
    const repo = scratchRepo();
    const away = await hold(repo, "roams", "studio");
    const runsOn = (host: string, trace: string) =>
      until(async () => {
        const lane = await show("roams");
        return lane.host === host && lane.worktree_path && read(lane, "roams/trace") === trace && lane;
      });
    await call("lane_move", { lane_id: "roams", host: "local" });
    expect(existsSync(away.worktree_path)).toBe(false);
    const here = await runsOn("local", "start\n".repeat(2));
    await call("lane_move", { lane_id: "roams", host: "studio" });
    expect([existsSync(here.worktree_path), repo.git("branch", "--list", "lane/*")]).toEqual([false, ""]);
    release(await runsOn("studio", "start\n".repeat(3)));
    expect(await wait("roams")).toMatchObject({ status: "completed", attempt_count: 0 });
  });

  test("waits for room, and its agent is adopted after kill -9 of the worker (invariants 4 and 5)", async () => {
    const repo = scratchRepo();
    const small = await anotherWorker("small", { capacity: 1 });
    const held = await hold(repo, "held", "small");
    await Promise.all(
      ["q1", "q2"].map((id) =>
        create(repo, id, `date +%s%N > ${id}/from; sleep 0.2; date +%s%N > ${id}/to`, { host: "small" }),
      ),
    );
    expect((await call("lane_gate", { lane_id: "q1" })).reason).toContain("slot on host small, which runs 1 lane");
    expect(await hostNamed("small")).toMatchObject({ capacity: 1, running: 1, queued: 2 });
    await small.kill();
    await small.start();
    release(held);
    expect(await wait("held")).toMatchObject({ status: "completed", run_count: 1 });
    expect(read(held, "held/trace")).toBe("start\n");
    const lanes = await Promise.all(["q1", "q2"].map(wait));
    const [a, b] = lanes.map((lane) => ["from", "to"].map((end) => BigInt(read(lane, `${lane.lane_id}/${end}`))));
    expect(a[1] < b[0] || b[1] < a[0]).toBe(true);
  });

  test("has its host's secrets masked in what it sends, and is told to go on when the host's token is replaced", async () => {
    const repo = scratchRepo({ files: { ".gitignore": ".env\n" } });
    const worker = await anotherWorker("vault");
    const first = await run(repo, "vault-first", "echo x > vault-first/a", { host: "vault" });
    writeFileSync(join(mirrorOf(first), ".env"), "PAYMENT_SECRET=dummy_1a2b3c4d5e6f\n");
    await create(repo, "tells", `echo "$LANEWARD_TOKEN $HUB_URL" > tells/access; ${HOLD}`, { host: "vault" });
    const [token, url] = (await until(async () => read(await show("tells"), "tells/access"))).trim().split(" ");
    const inLane = await overStdio({ ...hub.env, HUB_URL: url, LANEWARD_TOKEN: token });
    const tell = () => inLane.call("send_message", { to: "parent", text: "It is dummy_1a2b3c4d5e6f." });
    await worker.kill();
    await worker.start();
    await until(async () => !(await tell()).isError);
    expect((await call("lane_messages", { lane_id: "tells" })).to_parent).toMatchObject([{ text: "It is [masked]." }]);

    worker.env.LANEWARD_TOKEN = (await call("host_add", { name: "vault", replace: true })).token;
    expect((await tell()).sentence).toContain("Go on with your task");
    await inLane.client.close();
    await worker.exited;
    await worker.start();
    release(await show("tells"));
    expect(await wait("tells")).toMatchObject({ status: "completed", run_count: 1 });
  });

  test("leaves a fault behind when it is moved, and nothing on the hub's machine", async () => {
    const repo = scratchRepo();
    await anotherWorker("shaky");
    const lane = await hold(repo, "faulty", "shaky");
    rmSync(read(lane, ".git").replace("gitdir: ", "").trim(), { recursive: true });
    release(lane);
    expect((await wait("faulty")).question).toMatchObject({ kind: "fault" });
    await call("lane_send", { lane_id: "faulty", text: script("mkdir -p faulty; echo x > faulty/work") });
    expect((await call("lane_move", { lane_id: "faulty", host: "studio" })).question).toBeNull();
    expect((await wait("faulty")).status).toBe("completed");
    expect(existsSync(`${repo.path}-worktrees/faulty`)).toBe(false);
    await expect(call("lane_teardown", { lane_id: "faulty" })).rejects.toMatchObject({
      refusal: { code: "unlanded_work" },
    });
  });

  test("is refused a checker that its host cannot run, and only reads there until its plan is answered", async () => {
    const repo = scratchRepo();
    await anotherWorker("bare", { env: { LANEWARD_AGENT_READ: undefined } });
    await expect(create(repo, "graded", "true", { host: "bare", checker: true })).rejects.toMatchObject({
      refusal: { code: "no_agent", hint: expect.stringContaining("LANEWARD_AGENT_READ") },
    });
    if (!requires("bwrap")) return;
    const lane = await run(repo, "ponders", "echo x > ponders/a; echo My approach", { host: "bare", plan_first: true });
    expect([lane.question?.kind, read(lane, "ponders/a")]).toEqual(["plan", ""]);
    await answer("ponders", "Go on.");
    expect(read(await wait("ponders"), "ponders/a")).toBe("x\n");
  });

  test("waits to be moved once its host is revoked, whose worker stops its agent", async () => {
    const repo = scratchRepo();
    const worker = await anotherWorker("lent");
    const done = await run(repo, "before", "echo x > before/a", { host: "lent" });
    const lane = await hold(repo, "revoked", "lent");
    await create(repo, "behind", "true", { host: "lent", depends_on: ["revoked"] });
    const listed = async () =>
      (await call("lane_list", { repo: repo.path })).find(({ lane_id }) => lane_id === "behind");
    expect((await listed()).reason).not.toContain("lent");
    await worker.kill();
    const waiting = wait("revoked");
    await call("host_revoke", { name: "lent" });
    expect(await waiting).toMatchObject({ status: "running", blocked: true });
    await expect(worker.start()).rejects.toThrow("Its agents were stopped");
    expect(worker.output).toContain("The token of host lent is revoked");
    expect(processesNaming(lane.worktree_path)).toEqual([]);
    expect((await show("revoked")).reason).toContain("revoked");
    expect((await listed()).reason).toContain("lent");
    await call("lane_cancel", { lane_id: "behind" });
    await call("lane_move", { lane_id: "revoked", host: "studio" });
    await until(async () => read(await show("revoked"), "revoked/trace"));
    release(await show("revoked"));
    expect((await wait("revoked")).status).toBe("completed");
    expect(await show("before")).toEqual(done);
    expect((await call("lane_archive", { lane_id: "before" })).archived).toBe(true);
  });
});

describe.concurrent("a host's token (invariant 8)", () => {
  test("opens none of the hub's own routes, and is not sent to a hub with another certificate", async () => {
    const { HUB_URL, LANEWARD_TOKEN } = studio.env;
    for (const args of [
      ["lane", "list"],
      ["plan", "approve", "p", "1"],
      ["host", "add", "friend"],
    ]) {
      const { stderr } = await hub.cli(args, { env: { HUB_URL, LANEWARD_TOKEN } });
      expect(stderr).toContain("good only for its worker");
    }
    const [bearer, pin] = LANEWARD_TOKEN.split("~");
    const as = async (token: string) => hub.cli(["host", "list"], { env: { HUB_URL, LANEWARD_TOKEN: token } });
    expect((await as(`${bearer}~${"0".repeat(64)}`)).stderr).toContain("not the one that LANEWARD_TOKEN names");
    expect((await as(hub.token)).stderr).toContain("is not trusted");
    expect((await as(`${hub.token}~${pin}`)).stdout).toContain("studio");
  });

  test("reaches only its own queue and its own lanes, and the hub goes by the objects, not by its word", async () => {
    const host = await standIn(hub, "stand-in");
    const { service, link, welcome } = host;
    const repo = scratchRepo();
    const lacking = create(repo, "lacking", "true", { host: "stand-in", agent: "gemini" });
    await expect(lacking).rejects.toThrow("Host stand-in does not have the agent gemini");
    const denied = { code: 7 };
    const hubQueue = welcome.temporal.task_queue.split("@")[0];
    await expect(service.pollActivityTaskQueue({ taskQueue: { name: hubQueue } })).rejects.toMatchObject(denied);
    await expect(service.respondActivityTaskFailed({ taskToken: randomBytes(80) })).rejects.toMatchObject(denied);
    await expect(service.listWorkflowExecutions({})).rejects.toMatchObject({ code: 12 });

    const clone = join(scratchDir(), "clone");
    repo.git("clone", "--quiet", repo.path, clone);
    const inClone = (...args) =>
      repo.git("-C", clone, "-c", "user.name=L", "-c", "user.email=laneward@localhost", ...args);
    writeFileSync(join(clone, "outside"), "not its own");
    inClone("add", "outside");
    inClone("commit", "--quiet", "--message", "Snapshot");
    const snapshot = { commit: inClone("rev-parse", "HEAD"), tree: inClone("rev-parse", "HEAD^{tree}") };
    const pack = execFileSync("git", ["-C", clone, "pack-objects", "-q", "--revs", "--stdout"], { input: "HEAD\n" });
    const route = ({ name, key }, rest) => `/worker/lanes/${name}/${rest}?key=${key}&placement=0`;
    const setup = { status: "passed", detail: "", steps: [], notes: [], database: null, port: 1 };
    const prepared = ({ checkout }) => ({ conflict: null, start: checkout.start, snapshot: null, built_on: [], setup });
    const ran = {
      run: {
        run_id: "r",
        outcome: "done",
        detail: "",
        question: null,
        resets_at: null,
        exit_code: 0,
        started_at: "",
        duration_ms: 1,
        confinement: "none",
        resumed: false,
        session: null,
        usage: NO_USAGE,
        final_message: null,
        output_tail: "",
        git_refusals: [],
      },
      capture: {
        snapshot,
        changed_count: 1,
        changed_paths: ["a"],
        outside_count: 0,
        outside_claim: [],
        new_ignored_paths: [],
        nested_repositories: [],
        moved: null,
      },
      has_checks: false,
    };

    await run(repo, "elsewhere", "echo x > elsewhere/a", there);
    const keys = readdirSync(join(hub.home, "logs/runs"));
    const elsewhere = { name: "elsewhere", key: keys.find((key) => key.startsWith("elsewhere-")) };
    await create(repo, "claims", "true", { host: "stand-in" });
    await host.answerNext(prepared);
    await host.answerNext(async ({ checkout: { workspace } }) => {
      const unrelated = repo.git("commit-tree", "-m", "Not for hosts", "HEAD^{tree}");
      await expect(link.call("POST", route(workspace, "pack"), { want: [unrelated], have: [] })).rejects.toThrow(
        "not made of",
      );
      const put = (lane, content) => link.call("PUT", route(lane, `snapshots/${snapshot.commit}`), content);
      await expect(put(workspace, pack.subarray(0, 40))).rejects.toThrow("did not take the snapshot");
      await expect(put(elsewhere, pack)).rejects.toThrow("is not, or is no longer, on host stand-in");
      await put(workspace, pack);
      return ran;
    });
    expect(await wait("claims")).toMatchObject({
      status: "failed",
      reason: "It changed outside, outside its owned paths.",
    });

    await create(scratchRepo(), "unsent", "true", { host: "stand-in" });
    await host.answerNext(prepared);
    await host.answerNext(() => ran);
    await host.answerNext(() => null);
    expect(await wait("unsent")).toMatchObject({
      snapshot: null,
      reason: expect.stringContaining("that the hub does not have"),
    });
    await host.close();

    const garbled = await standIn(hub, "garbled");
    await create(scratchRepo(), "garbled", "true", { host: "garbled" });
    await garbled.answerNext(() => null);
    await garbled.answerNext(() => null);
    expect(await wait("garbled")).toMatchObject({ stranded: false, reason: expect.stringContaining("is malformed") });
    await garbled.close();
  });
});

test("hosts, their lanes and a run survive the loss of the hub and its Postgres (invariant 3)", async () => {
  const before = await run(scratchRepo(), "earlier", "echo x > earlier/a", there);
  const lane = await hold(scratchRepo(), "outlives", "studio");
  await call("host_add", { name: "gone" });
  await call("host_revoke", { name: "gone" });
  await hub.down();
  rmSync(join(hub.home, "postgres"), { recursive: true });
  await hub.up();
  await until(async () => (await hostNamed("studio")).status === "healthy");
  expect((await hostNamed("gone")).status).toBe("revoked");
  expect(await show("earlier")).toEqual(before);

  const temporal = await temporalOf(hub);
  await temporal.handle("outlives").terminate();
  await temporal.close();
  await call("reset_stranded", { lane_id: "outlives" });
  expect(await show("outlives")).toMatchObject({ status: "running", stranded: true });
  await call("reset_stranded", { lane_id: "outlives", dry_run: false });
  release(lane);
  expect(await wait("outlives")).toMatchObject({ status: "completed", run_count: 1 });
  expect(read(lane, "outlives/trace")).toBe("start\n");
});

test("a lane that is stranded as its agent starts holds its claim until that ends", async () => {
  const repo = scratchRepo();
  const temporal = await temporalOf(hub);
  const lane = await hold(repo, "young", "studio");
  await temporal.handle("young").terminate();
  await temporal.close();
  await call("reset_stranded", { lane_id: "young" });
  expect(await show("young")).toMatchObject({ status: "running", stranded: true });
  const rival = () => create(repo, "heir", "true", { owned_paths: ["young"] });
  await expect(rival()).rejects.toThrow("young");

  release(lane);
  await until(async () => (await show("young")).status === "failed");
  await rival();
  await wait("heir");
});

test("a lane that is stranded while its host prepares a step holds its claim until that ends", async () => {
  const bin = scratchDir();
  const git = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
  const stall = `touch ${bin}/stalled; until [ -e ${bin}/go ]; do sleep 0.05; done`;
  const wrapper = `#!/bin/sh\ncase "$*" in *--object-format=*) ${stall};; esac\nexec ${git} "$@"\n`;
  writeFileSync(join(bin, "git"), wrapper, { mode: 0o755 });
  await anotherWorker("slow", { env: { PATH: `${bin}:${studio.env.PATH}` } });
  await create(scratchRepo(), "unborn", "true", { host: "slow" });
  await until(() => existsSync(join(bin, "stalled")));
  const temporal = await temporalOf(hub);
  await temporal.handle("unborn").terminate();
  await temporal.close();
  await call("reset_stranded", { lane_id: "unborn" });
  expect(await show("unborn")).toMatchObject({ stranded: true, reason: expect.stringContaining("holds its paths") });

  writeFileSync(join(bin, "go"), "");
  await until(async () => (await show("unborn")).status === "failed");
});

test("down --stop-agents reaches a stranded lane's host, and names the lanes that it cannot reach", async () => {
  const repo = scratchRepo();
  const gone = await anotherWorker("gone");
  const [stranded, cutOff] = await Promise.all([hold(repo, "adrift", "studio"), hold(repo, "cut-off", "gone")]);
  await gone.kill();
  const temporal = await temporalOf(hub);
  await temporal.handle("adrift").terminate();
  await temporal.close();
  const { code, stdout } = await hub.cli(["down", "--stop-agents", "--json"]);
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    stopped_lanes: expect.arrayContaining(["adrift"]),
    unreached: [{ lane_id: "cut-off", host: "gone" }],
  });
  expect([stranded, cutOff].map(({ worktree_path }) => processesNaming(worktree_path).length > 0)).toEqual([
    false,
    true,
  ]);
});
