import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { startWebhook } from "../notify/webhook.ts";
import { realDatabase, requires, scratchRepo, script, startHub, until } from "../support/index.ts";
import { query, workspaceRepo } from "./parts.ts";

const SECRET = "sk-live-51Hq7c0ffee";
const FINDING = {
  finding: "An assertion is gone.",
  subject: "test_diff",
  out_of_change: false,
  locations: [{ path: "planned.txt", side: "head", start_line: 1, end_line: 1 }],
};
const psql = requires("initdb") && requires("psql");
const hook = await startWebhook();
const hub = await startHub({
  env: {
    MAX_ACTIVE_LANES: "40",
    LANEWARD_AGENT_READ: JSON.stringify(["echo", JSON.stringify({ findings: [FINDING] })]),
    LANEWARD_WEBHOOK_URL: hook.url,
    LANEWARD_NOTIFY: "approval_required,lane_failed,plan_ready_for_review,findings_to_adjudicate",
  },
});
afterAll(() => hub.stop());

async function call(method, path, body) {
  const reply = await hub.http(method, path, body);
  expect(reply.status, JSON.stringify(reply.body)).toBeLessThan(300);
  return reply.body;
}

const settled = (id) => call("GET", `/lanes/${id}/wait?timeout_ms=100000`);
const create = (lane_id, repo, shell, more = {}) =>
  call("POST", "/lanes", { lane_id, repo: repo.path, brief: script(shell), owned_paths: [`${lane_id}.txt`], ...more });

async function runLane(lane_id, repo, shell, more) {
  await create(lane_id, repo, shell, more);
  return settled(lane_id);
}

const evidenceOf = async (id, kind) =>
  (await call("GET", `/lanes/${id}/evidence`)).evidence.find((entry) => entry.kind === kind);
const questionOf = async (id) => (await call("GET", "/pending")).waiting_approval.find(({ lane_id }) => lane_id === id);
const filesIn = (repo, lane) => repo.git("ls-tree", "-r", "--name-only", lane.snapshot).split("\n");
const written = (lane) => readFileSync(join(lane.worktree_path, `${lane.lane_id}.txt`), "utf8").trim();
const checking = (shell) => ({ checks: { lane: [{ name: "check", command: ["sh", "-c", shell] }] } });
const posted = (match) =>
  hook.posts
    .map(({ body }) => body)
    .filter((body) => Object.entries(match).every(([key, value]) => body[key] === value));

test("a check reads an included apps/api/.env; no snapshot holds a copy, and no log a secret", async () => {
  const repo = scratchRepo({
    files: { ".gitignore": "apps/api/.env\n", ".worktreeinclude": "apps/api/.env\n" },
    manifest: { ...checking("grep MODE=api apps/api/.env"), env: { allow: ["TEST_KEY"] } },
  });
  repo.write({ "apps/api/.env": `MODE=api\nLIVE_KEY=${SECRET}\nTEST_KEY=allowed-4711\n`, ".env": "MODE=root\n" });
  const lane = await runLane("included", repo, "cat .env apps/api/.env; : > .gitignore", { owned_paths: ["**"] });
  expect(lane.status, lane.reason).toBe("completed");
  expect(filesIn(repo, lane).filter((path) => path.endsWith(".env"))).toEqual([]);
  const log = await call("GET", "/lanes/included/log");
  expect(log).toContain("MODE=root");
  expect(log).toContain("TEST_KEY=[masked]");
  expect(log).toContain("LIVE_KEY is withheld");
});

test("a lane that breaks a workspace's library fails its check, installed or copied", async () => {
  const repo = workspaceRepo({ manifest: checking("node packages/app/test.js") });
  const sound = await runLane("sound", repo, "echo ok > sound.txt");
  expect(sound.status, sound.reason).toBe("completed");
  const broken = await runLane("broken", repo, "echo 'module.exports = 0' > packages/lib/index.js", {
    owned_paths: ["packages/lib"],
  });
  expect(broken.status).toBe("waiting_approval");
  expect((await evidenceOf("broken", "checks")).overall).toBe("failed");
  expect((await evidenceOf("broken", "setup")).steps).toEqual([]);
  for (const { worktree_path } of [sound, broken]) {
    expect(realpathSync(join(worktree_path, "node_modules/lib"))).toBe(join(worktree_path, "packages/lib"));
  }
});

test.each([
  ["no package.json", "bare", {}, undefined],
  ["dependencies with no lock file", "unlocked", { "package.json": '{"dependencies":{"lib":"file:lib"}}' }, undefined],
  [
    "a set-up that writes a lock file and packages that are not ignored",
    "unignored",
    { "package.json": '{"dependencies":{"lib":"file:lib"}}', "lib/package.json": '{"name":"lib","version":"1.0.0"}' },
    { setup: ["npm", "install", "--offline", "--no-update-notifier"] },
  ],
])("a lane opens with %s, and only the agent's work is scored", async (_, id, files, manifest) => {
  const repo = scratchRepo({ files, manifest });
  const lane = await runLane(id, repo, `echo done > ${id}.txt`);
  expect(lane.status, lane.reason).toBe("completed");
  expect((await evidenceOf(id, "run")).changed_paths).toEqual([`${id}.txt`]);
  expect(existsSync(join(lane.worktree_path, "package-lock.json"))).toBe(Boolean(manifest));
});

test("a failed set-up parks the lane with its output, and runs again once it is mended", async () => {
  const repo = scratchRepo({
    manifest: { setup: ["sh", "-c", "grep READY=yes .env || { echo not ready yet; exit 1; }"] },
  });
  repo.write({ ".env": "READY=no\n" });
  expect(await runLane("parked", repo, "echo done > parked.txt")).toMatchObject({
    status: "waiting_approval",
    attempt_count: 0,
  });
  const { approval_id, question } = await questionOf("parked");
  expect(question).toMatch(/^not ready yet$/m);
  repo.write({ ".env": "READY=yes\n" });
  await call("POST", `/approvals/${approval_id}`, { decision: "Mended." });
  expect((await settled("parked")).status).toBe("completed");
});

test.runIf(psql)("the agent works in a migrated database of its own, which teardown drops", async () => {
  const users = await realDatabase();
  const sql = (text) => `${psql} "$DATABASE_URL" -Atqc '${text}'`;
  const repo = scratchRepo({ manifest: { migrate: ["sh", "-c", sql("create table items as select 7 as id")] } });
  repo.write({ ".env": `DATABASE_URL=${users}\n` });
  const lane = await runLane("stored", repo, `${sql("select current_database(), id from items")} > stored.txt`);
  const { database } = await evidenceOf("stored", "setup");
  expect(written(lane)).toBe(`${database}|7`);

  const named = () => query(users, "select datname from pg_database where datname = $1", [database]);
  expect(await named()).toHaveLength(1);
  await call("POST", "/lanes/stored/teardown", { discard: true });
  expect(await named()).toEqual([]);
  expect(await query(users, "select to_regclass('items') as items")).toEqual([{ items: null }]);
});

describe("notifications", () => {
  test("a question and a failure are each posted once", async () => {
    const repo = scratchRepo();
    await runLane("asking", repo, "echo 'APPROVAL REQUIRED: May I?'; exit 10");
    await runLane("straying", repo, "echo x > elsewhere.txt");
    await until(() => posted({ lane_id: "asking" }).length && posted({ lane_id: "straying" }).length);
    const { approval_id } = await questionOf("asking");
    expect(posted({ lane_id: "asking" })).toMatchObject([
      { class: "approval_required", approval_id, text: expect.stringContaining("May I?") },
    ]);
    expect(posted({ lane_id: "straying" })).toMatchObject([
      { class: "lane_failed", text: expect.stringContaining("elsewhere.txt") },
    ]);
  });

  test("a plan that waits for approval, its candidate and its findings are each posted once", async () => {
    const repo = scratchRepo({ manifest: { reader: { test_paths: ["*.txt"] } } });
    const lanes = [{ lane_id: "planned", brief: script("echo weaker > planned.txt"), owned_paths: ["planned.txt"] }];
    await call("POST", "/plans/told/apply", { title: "Tell me", repo: repo.path, lanes });
    await until(() => posted({ plan_id: "told" }).length);
    await call("POST", "/plans/told/revisions/1/approve", { approved_by: "test" });
    await until(() => posted({ plan_id: "told" }).length >= 3);
    expect(posted({ plan_id: "told", class: "plan_ready_for_review" })).toHaveLength(2);
    expect(posted({ plan_id: "told", class: "findings_to_adjudicate" })).toMatchObject([{ text: FINDING.finding }]);
  });

  test("a restart and a rebuild announce nothing again", async () => {
    await hub.down();
    await hub.up();
    expect((await hub.cli(["rebuild"])).code).toBe(0);
    await runLane("last", scratchRepo(), "echo x > elsewhere.txt");
    await until(() => posted({ lane_id: "last" }).length);
    const events = posted({}).map((body) => [body.class, body.lane_id, body.approval_id, body.title].join());
    expect(events).toEqual([...new Set(events)]);
  });
});

test("40 lanes get distinct ports, and can listen on them", async () => {
  const repo = scratchRepo();
  const ids = Array.from({ length: 40 }, (_, index) => `port${index}`);
  // Like any server it reuses the address, where another test's closed connections may linger.
  const listen = `perl -MIO::Socket::INET -e 'IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ENV{PORT}", Listen => 1, ReuseAddr => 1) or die'`;
  for (const id of ids) await create(id, repo, `${listen} && echo $PORT > ${id}.txt`);
  const lanes = await Promise.all(ids.map(settled));
  expect(lanes.filter(({ status }) => status !== "completed")).toEqual([]);
  expect(new Set(lanes.map(written)).size).toBe(40);
});
