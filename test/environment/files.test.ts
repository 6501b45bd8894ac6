import { existsSync, lstatSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { replaceFile } from "../../activities/environment/files.ts";
import { scratchDir, scratchRepo, writeFiles } from "../support/index.ts";
import { envOf, openWorkspace, read, startParts, stepsOf } from "./parts.ts";

const parts = startParts();
const SECRET = "sk-live-51Hq7c0ffee";

function repoWith(untracked, files = {}) {
  const repo = scratchRepo({ files: { ".gitignore": ".env\n*.pem\nnode_modules/\nlocal/\ndata/\n", ...files } });
  repo.write(untracked);
  return repo;
}

test("with nothing to do, no process is started", async () => {
  const { prepare, programs } = startParts();
  const report = await prepare(openWorkspace(repoWith({}, { "package.json": '{"dependencies":{"unlocked":"1"}}' })));
  expect(report).toMatchObject({ status: "passed", steps: [], notes: [], database: null, port: expect.any(Number) });
  expect(programs).toEqual([]);
});

test("secrets are withheld unless allowed, and masked even after a restart", async () => {
  const workspace = openWorkspace(
    repoWith({ ".env": `\uFEFFMODE=fast\r\n\r\nPORT=3000\r\nSTRIPE_KEY="${SECRET}"\r\nTEST_KEY=allowed-4711\r\n` }),
  );
  const report = await parts.prepare(workspace, { env: { allow: ["TEST_KEY"] } });
  expect(envOf(workspace)).toEqual({ MODE: "fast", PORT: String(report.port), TEST_KEY: "allowed-4711" });
  expect(report.notes).toEqual([expect.stringContaining("Withheld from .env: STRIPE_KEY.")]);

  const restarted = startParts({ settings: parts.settings });
  expect(await restarted.variables(workspace)).toEqual({ PORT: String(report.port) });
  expect(await restarted.copiedFiles(workspace)).toEqual([".env"]);
  expect(restarted.secrets.mask(`${SECRET} allowed-4711 fast`)).toBe("[masked] [masked] fast");
});

test("a set-up that was killed while it wrote a file leaves nothing to be taken for the agent's work", async () => {
  const repo = repoWith({ ".env": "MODE=fast\n" });
  const workspace = openWorkspace(repo);
  await new Promise((killed) => {
    void replaceFile(join(workspace.path, ".env"), (temporary) => {
      killed(writeFileSync(temporary, "MO"));
      return new Promise(() => {});
    });
  });
  const untracked = () => repo.git("-C", workspace.path, "status", "--porcelain");
  expect(untracked()).not.toBe("");
  await parts.prepare(workspace);
  expect(untracked()).toBe("");
  expect(envOf(workspace).MODE).toBe("fast");
});

test("a tracked .env is left as it is", async () => {
  const repo = scratchRepo({ files: { ".env": "PORT=3000\nAPI_KEY=sample\n" } });
  repo.write({ ".env": `API_KEY=${SECRET}\n` });
  const workspace = openWorkspace(repo);
  await parts.prepare(workspace);
  expect(read(workspace, ".env")).toBe("PORT=3000\nAPI_KEY=sample\n");
  expect(await parts.copiedFiles(workspace)).toEqual([]);
});

test("an env file that is not UTF-8 is named, and a folder called .env is passed over", async () => {
  const report = await parts.prepare(openWorkspace(repoWith({ ".env": Buffer.from("\uFEFFA=b\n", "utf16le") })));
  expect(report.notes).toEqual([expect.stringContaining(".env was not copied: it is not UTF-8")]);
  expect(await parts.prepare(openWorkspace(repoWith({ ".env/bin/python": "" })))).toMatchObject({
    status: "passed",
    notes: [],
  });
});

test("the user's .worktreeinclude names the ignored files to copy", async () => {
  const repo = repoWith({
    ".worktreeinclude": "\uFEFF.env\r\n# keys\r\n*.pem\r\n!prod.pem\r\nlocal/\r\ndata/small/*.csv\r\ndraft.txt\r\n",
    "apps/api/.env": `MODE=api\nTOKEN=${SECRET}\n`,
    "clé [dev].pem": "key",
    "prod.pem": "left out by a negation",
    "local/deep/settings.json": "{}",
    "local/node_modules/a/index.js": "not searched",
    "data/small/a.csv": "1",
    "data/large/b.csv": "not named",
    "node_modules/a/.env": "NOT=searched",
    "draft.txt": "not ignored",
  });
  const workspace = openWorkspace(repo, { ".worktreeinclude": "*\n" });
  await parts.prepare(workspace);
  const copied = await parts.copiedFiles(workspace);
  expect(copied.toSorted()).toEqual(["apps/api/.env", "clé [dev].pem", "data/small/a.csv", "local/deep/settings.json"]);
  expect(envOf(workspace, "apps/api/.env")).toEqual({ MODE: "api" });
  expect(read(workspace, "clé [dev].pem")).toBe("key");
});

test("nothing is written through a link in the worktree, or over a file that is not our copy", async () => {
  const outside = scratchDir();
  writeFiles(outside, { target: "untouched" });
  const workspace = openWorkspace(
    repoWith({ ".env": "A=b", "apps/api/.env": "A=b", "own.pem": "user's", ".worktreeinclude": ".env\n*.pem" }),
  );
  symlinkSync(outside, join(workspace.path, "apps"));
  writeFiles(workspace.path, { "own.pem": "agent's" });
  expect((await parts.prepare(workspace)).notes).toEqual([
    expect.stringMatching(/in the way: apps\/api\/.env, own.pem/),
  ]);

  rmSync(join(workspace.path, ".env"));
  symlinkSync(join(outside, "target"), join(workspace.path, ".env"));
  await parts.prepare(workspace, { turn: "second" });
  expect(lstatSync(join(workspace.path, ".env")).isFile()).toBe(true);
  expect(readdirSync(outside)).toEqual(["target"]);
  expect(readFileSync(join(outside, "target"), "utf8")).toBe("untouched");
  expect(read(workspace, "own.pem")).toBe("agent's");
});

test("a later set-up follows the user's files as they are then", async () => {
  const repo = repoWith({ ".env": "MODE=old", "a.pem": "key", ".worktreeinclude": "*.pem" });
  const workspace = openWorkspace(repo);
  await parts.prepare(workspace);
  repo.write({ ".env": "MODE=new", ".worktreeinclude": "" });
  await parts.prepare(workspace, { turn: "second" });
  expect(envOf(workspace)).toEqual({ MODE: "new" });
  expect(existsSync(join(workspace.path, "a.pem"))).toBe(false);
});

test("a failed step is reported with its output, and runs again only in a new turn", async () => {
  const workspace = openWorkspace(repoWith({}));
  const setup = ["sh", "-c", "echo ran >> runs; echo no compiler on port $PORT; exit 3"];
  const report = await parts.prepare(workspace, { setup });
  expect(report).toMatchObject({ status: "failed", detail: expect.stringContaining("code 3") });
  expect(report.steps[0].output_tail).toContain(`no compiler on port ${report.port}`);
  expect(stepsOf(await startParts({ settings: parts.settings }).prepare(workspace, { setup }))).toEqual([
    "setup failed",
  ]);
  expect(read(workspace, "runs")).toBe("ran\n");
  await parts.prepare(workspace, { setup, turn: "second" });
  expect(read(workspace, "runs")).toBe("ran\nran\n");
});

test("a declared migration runs without Postgres only if no env file names a database server", async () => {
  const migrate = ["true"];
  expect(
    stepsOf(await parts.prepare(openWorkspace(repoWith({ ".env": "DATABASE_URL=file:./dev.db" })), { migrate })),
  ).toEqual(["migrate passed"]);
  const other = await parts.prepare(openWorkspace(repoWith({ ".env": "DATABASE_URL=mysql://localhost/shop" })), {
    migrate,
    env: { allow: ["DATABASE_URL"] },
  });
  expect(other).toMatchObject({ status: "passed", steps: [], notes: [expect.stringContaining("no migration ran")] });
});
