import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import {
  CLI,
  requires,
  type ScratchRepo,
  scratchDir,
  scratchRepo,
  script,
  spawnCli,
  startHub,
  type TestHub,
  until,
  writeFiles,
} from "../support/index.ts";

let hub: TestHub;
let repo: ScratchRepo;
const run = (args, options = {}) => hub.cli(args, { cwd: repo.path, ...options });

async function succeed(args, options = {}) {
  const result = await run(args, options);
  expect(result.code, result.stderr + result.stdout).toBe(0);
  return result.stdout;
}
const json = async (args, options = {}) => JSON.parse(await succeed([...args, "--json"], options));

/** A lane that owns the folder of its name, once it has finished or asked. */
async function settledLane(lane_id, shell = `mkdir ${lane_id}; echo work > ${lane_id}/a.txt`) {
  await hub.client.call("lane_create", { lane_id, repo: repo.path, brief: script(shell), owned_paths: [lane_id] });
  return hub.client.call("lane_wait", { lane_id, timeout_ms: 100_000 });
}
const asking = (id) =>
  `grep -q Blue "$PROMPT" || { echo "APPROVAL REQUIRED: Which colour?"; exit 10; }; mkdir ${id}; echo blue > ${id}/a.txt`;

beforeAll(async () => {
  hub = await startHub({ env: { MAX_ACTIVE_LANES: "8" } });
  repo = scratchRepo({ manifest: { checks: { lane: [{ name: "readme", command: ["test", "-f", "README.md"] }] } } });
});
afterAll(() => hub?.stop());

describe("lanes", () => {
  test("one goes from its brief, through a question, to landed and forgotten", async () => {
    const input = `\ufeff${script(asking("paint")).replaceAll("\n", "\r\n")}`;
    expect(await succeed(["lane", "create", "paint", "-", "paint"], { input })).toContain("lane/paint");
    expect(await succeed(["lane", "wait", "paint"])).toMatch(/Which colour\?.*laneward lane answer paint/s);
    expect((await run(["lane", "wait", "paint", "--exit-status"])).code).toBe(1);
    expect(await succeed(["status"])).toMatch(/Lane paint asks\s+Which colour\?/);
    await succeed(["lane", "answer", "paint", "Blue,", "please", "--by", "someone"]);
    await succeed(["lane", "wait", "paint", "--exit-status"]);
    expect((await run(["lane", "answer", "paint", "Red"])).stderr).toContain("no open question");
    expect(await json(["lane", "show", "paint"])).toMatchObject({
      brief: script(asking("paint")),
      decisions: [{ decision: "Blue, please", resolved_by: "someone", channel: "cli" }],
    });
    expect(await succeed(["lane", "evidence", "paint"])).toMatch(/passed +readme.*paint\/a\.txt/s);
    expect(await succeed(["lane", "diff", "paint"])).toContain("+blue");

    const head = repo.git("rev-parse", "HEAD");
    expect((await run(["lane", "teardown", "paint"])).code).toBe(1);
    expect(await run(["land", "paint"])).toMatchObject({ code: 1, stderr: expect.stringMatching(/a\.txt.*--yes/s) });
    await succeed(["land", "paint", "--yes", "--dry-run"]);
    expect(repo.git("rev-parse", "HEAD")).toBe(head);
    const { commit } = await json(["land", "paint", "--yes", "-m", "Paint it"]);
    expect(repo.git("log", "-1", "--format=%H %s")).toBe(`${commit} Paint it`);
    await succeed(["lane", "teardown", "paint"]);
    await succeed(["lane", "delete", "paint"]);
    expect((await hub.http("GET", "/lanes/paint")).status).toBe(404);
  });

  test("flags beat the LANE_ defaults; a lane is cancelled and retried; a conflict names the holder", async () => {
    const env = { LANE_REPO: repo.path, LANE_MODEL: "deep", LANE_DEPENDS_ON: "absent" };
    const options = { input: script("true"), cwd: scratchDir(), env };
    expect(await json(["lane", "create", "held", "-", "held", "--model", "fast"], options)).toMatchObject({
      repo: repo.path,
      model: "fast",
      depends_on: ["absent"],
    });
    expect(await succeed(["lane", "gate", "held"])).toMatch(/closed.*absent/s);
    expect((await run(["lane", "create", "bare", "-"], options)).stderr).toContain("--type");
    const clash = await run(["lane", "create", "rival", "-", "held/x", "--json"], options);
    expect([clash.code, JSON.parse(clash.stdout).conflicting_lane_id]).toEqual([1, "held"]);
    expect((await json(["lane", "cancel", "held"])).status).toBe("cancelled");
    expect((await json(["lane", "retry", "held"])).status).toBe("pending");
  });

  test("a list pages, and says when there is more", async () => {
    await Promise.all([settledLane("page1"), settledLane("page2")]);
    const all = (await json(["lane", "list", "--all"])).map((lane) => lane.lane_id);
    const first = await run(["lane", "list", "--limit", "1"]);
    expect(first.stdout.trimEnd().split("\n")).toEqual([
      expect.stringMatching(/^LANE/),
      expect.stringContaining(all[0]),
    ]);
    expect(first.stderr).toContain("--all");
    expect((await json(["lane", "list", "--after", all[0]])).map((lane) => lane.lane_id)).toEqual(all.slice(1));
  });

  test("an agent's text cannot steer the terminal, and its question is answered by approval id", async () => {
    const { question } = await settledLane(
      "rude",
      String.raw`printf 'APPROVAL REQUIRED: hi\033]0;x\007\302\233 there\n'; exit 10`,
    );
    for (const args of [
      ["status"],
      ["lane", "list"],
      ["lane", "show", "rude"],
      ["lane", "log", "rude"],
      ["status", "--json"],
    ]) {
      const output = await succeed(args);
      expect(output).toContain("there");
      expect(output.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
    }
    await succeed(["lane", "answer", question.approval_id, "-"], { input: "No.\n" });
    expect(await run(["lane", "answer", question.approval_id, "Yes", "--json"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("already_answered"),
    });
  });

  test("log -f streams until the lane ends; --json holds the same text; a closed pipe is quiet", async () => {
    const shell = "echo first; until [ -f talk/go ]; do sleep 0.05; done; seq 200000";
    const request = { lane_id: "talk", repo: repo.path, brief: script(shell), owned_paths: ["talk"] };
    const { worktree_path } = await hub.client.call("lane_create", request);
    const following = spawnCli(["lane", "log", "talk", "-f"], { env: hub.env });
    await until(() => following.output.stdout.includes("first"));
    writeFiles(worktree_path, { "talk/go": "" });
    const { code, stdout } = await following.ended;
    expect([code, stdout.includes("\n200000\n")]).toEqual([0, true]);
    expect((await json(["lane", "log", "talk"])).log === stdout).toBe(true);

    const reading = spawnCli(["lane", "log", "talk"], { env: hub.env });
    reading.child.stdout.once("data", () => reading.child.stdout.destroy());
    expect(await reading.ended).toMatchObject({ code: 0, stderr: "" });
  });

  test.runIf(process.platform === "linux" && requires("script"))("on a terminal, land asks first", async () => {
    await settledLane("asked");
    async function reply(word) {
      const line = `"${process.execPath}" -- "${CLI}" land asked`;
      const terminal = spawn("script", ["-qec", line, "/dev/null"], { cwd: repo.path, env: hub.env });
      let screen = "";
      terminal.stdout.on("data", (text) => {
        screen += text;
      });
      await until(() => screen.includes("Commit this to main?"));
      terminal.stdin.write(`${word}\n`);
      const [code] = await once(terminal, "close");
      return [code, existsSync(join(repo.path, "asked/a.txt"))];
    }
    expect(await reply("")).toEqual([1, false]);
    expect(await reply("y")).toEqual([0, true]);
  });
});

describe("plans", () => {
  test("a file is previewed, applied, revised, approved, verified, landed and torn down", async () => {
    const task = (lane_id, more = {}) => ({
      lane_id,
      brief: script(`echo 1 > ${lane_id}.txt`),
      owned_paths: [`${lane_id}.txt`],
      ...more,
    });
    const plan = { plan_id: "shop", title: "Shop", repo: "../..", lanes: [task("shop"), task("dropped")] };
    const revised = { ...plan, lanes: [task("shop"), task("till", { depends_on: ["shop"] })] };
    repo.write({ "plans/q1/a.yaml": stringify(plan), "plans/q1/b.json": JSON.stringify(revised, null, "\t") });
    repo.commit("Add plans");
    const apply = (file, ...flags) =>
      run(["plan", "apply", join(repo.path, "plans/q1", file), ...flags], { cwd: scratchDir() });

    expect((await apply("a.yaml", "--dry-run")).stdout).toMatch(/create +shop, dropped/);
    expect((await hub.http("GET", "/plans/shop")).status).toBe(404);
    expect((await apply("a.yaml")).stdout).toContain("laneward plan approve shop 1");
    expect((await apply("a.yaml")).stdout).toContain("Nothing to change");
    expect((await apply("b.json")).stderr).toMatch(/create +till\s+keep +shop\s+cancel +dropped/);
    expect((await run(["plan", "candidate", "shop", "--wait"])).stderr).toContain("not approved");
    await succeed(["plan", "approve", "shop"]);
    expect(await succeed(["plan", "candidate", "shop", "--wait"])).toMatch(/checks +succeeded/);
    expect((await json(["plan", "candidate", "shop", "--rebuild", "--wait"])).status).toBe("succeeded");
    expect(await succeed(["plan", "show", "shop"])).toMatch(/till +completed.*laneward land shop/s);
    expect(await succeed(["plan", "list"])).toMatch(/shop +r2 +approved/);
    expect(await json(["plan", "findings", "shop"])).toEqual([]);

    expect((await run(["land", "shop", "--yes"])).stderr).toContain("both a lane and a plan");
    await succeed(["land", "shop", "--plan", "--yes"]);
    expect(repo.git("show", "--name-only", "--format=")).toBe("shop.txt\ntill.txt");
    expect((await json(["plan", "teardown", "shop"])).lane_ids).toContain("till");
  });

  test("a written plan is revised, and its lane rebound to the newest revision", async () => {
    const { revision_id } = await json(["plan", "submit", "Notes", "-", "--id", "notes"], { input: "First" });
    await succeed(["lane", "create", "bound", "-", "bound", "--plan-revision", revision_id], { input: script("true") });
    await succeed(["plan", "revise", "notes", "-"], { input: "Second thoughts" });
    expect(await json(["lane", "rebind", "bound", "--path", "x", "--path", "y"])).toMatchObject({
      revision: 2,
      owned_paths: ["x", "y"],
    });
    expect(await succeed(["plan", "show", "notes", "--content"])).toContain("Second thoughts");
  });
});

describe("the hub", () => {
  test("open hands the browser an address that signs in, and does not print the token", async () => {
    const folder = scratchDir();
    const env = { BROWSER: join(folder, "browser") };
    writeFiles(folder, { browser: `#!/bin/sh\nprintf %s "$1" > "${folder}/url"\n` });
    chmodSync(env.BROWSER, 0o755);
    expect(await succeed(["open"], { env })).not.toContain(hub.token);
    const url = await until(() => readFileSync(join(folder, "url"), "utf8"));
    expect((await fetch(url, { redirect: "manual" })).headers.has("set-cookie")).toBe(true);
    expect(await succeed(["open"], { env: { BROWSER: "false" } })).toBe(`${url}\n`);
  });

  test("reset-stranded changes nothing until it is told to", async () => {
    await settledLane("broken", "echo x > outside.txt");
    expect(await succeed(["reset-stranded", "broken", "--failed"])).toContain("reset-stranded broken --failed --apply");
    expect((await hub.client.call("lane_show", { lane_id: "broken" })).run_count).toBe(1);
    expect((await json(["reset-stranded", "broken", "--failed", "--apply"])).lanes).toMatchObject([{ reset: true }]);
    expect((await json(["rebuild"])).lanes).toBeGreaterThan(0);
  });

  test("the hooks report a question and guard its worktree; down --stop-agents stops a running lane", async () => {
    const parked = await settledLane("parked", asking("parked"));
    const request = {
      lane_id: "busy",
      repo: repo.path,
      brief: script("echo started; sleep 600"),
      owned_paths: ["busy"],
    };
    const busy = await hub.client.call("lane_create", request);
    await until(async () => (await hub.client.call("lane_log", { lane_id: "busy" })).includes("started"));
    const hook = (tool_name, { worktree_path }) => {
      const input = JSON.stringify({ cwd: repo.path, tool_name, tool_input: { file_path: `${worktree_path}/new/a` } });
      return run(["bridge", "gate"], { input });
    };

    const { hookSpecificOutput } = JSON.parse(await succeed(["bridge", "state"]));
    expect(hookSpecificOutput.hookEventName).toBe("SessionStart");
    expect(hookSpecificOutput.additionalContext).toContain('Lane parked asks: "Which colour?"');
    expect(await hook("Write", parked)).toMatchObject({ code: 2, stderr: expect.stringContaining("parked is closed") });
    expect((await hook("Read", parked)).code).toBe(0);
    expect(await hook("Edit", busy)).toEqual({ code: 0, stdout: "", stderr: "" });

    const stopped = await json(["down", "--stop-agents"]);
    expect(stopped).toEqual({ was_running: true, unreached: [], stopped_lanes: expect.arrayContaining(["busy"]) });
    expect(await hook("Edit", busy)).toMatchObject({ code: 2, stderr: expect.stringContaining("laneward up") });
  });
});
