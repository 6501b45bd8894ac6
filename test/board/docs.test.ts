import { execFile } from "node:child_process";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { CLI, scratchDir, scratchRepo, startHub, type TestHub, writeFiles } from "../support/index.ts";
import { outcomes, playing } from "./playing.ts";

const page = readFileSync(new URL("../../docs/loops.md", import.meta.url), "utf8");
const examples = page
  .split(/^## /m)
  .flatMap((section) =>
    [...section.matchAll(/^```sh\n(.*?)^```/gms)].map(([, shell]) => [section.split("\n")[0], shell]),
  );

// Each run adds a line to a file that is named after its lane. The reader wants to see two.
const WRITER = 'cat >/dev/null; id=$(basename "$PWD"); mkdir -p src/$id; echo run >> src/$id/work';
const READER = `cat >/dev/null; [ "$(cat src/*/work | wc -l)" -gt 1 ] && v=pass || v=reject
  echo '{"verdict":"'$v'","reasons":"I counted the lines."}'`;
const TWO_LINES = {
  checks: { lane: [{ name: "two", command: ["sh", "-c", '[ "$(cat src/*/work | wc -l)" -gt 1 ]'] }] },
};

let hub: TestHub;
const { call, show, evidence, columnOf, idle } = playing(() => hub);
const bin = scratchDir();

beforeAll(async () => {
  const agents = {
    LANEWARD_AGENT_WRITE: JSON.stringify(["sh", "-c", WRITER]),
    LANEWARD_AGENT_READ: JSON.stringify(["sh", "-c", READER]),
  };
  hub = await startHub({ env: { ...agents, MAX_ACTIVE_LANES: "10" } });
  writeFiles(bin, { laneward: `#!/bin/sh\nexec "${process.execPath}" -- "${CLI}" "$@"\n` });
  chmodSync(join(bin, "laneward"), 0o755);
});
afterAll(() => hub.stop());

const PROMISES = {
  async "Fix until green"() {
    expect(await show("green")).toMatchObject({ checked: true, run_count: 2 });
  },
  async "Maker and checker"(printed) {
    expect((await evidence("graded")).flatMap((item) => item.verdict ?? [])).toEqual(["pass", "reject"]);
    expect(printed).toContain("I counted the lines.");
  },
  async "Plan first"() {
    const { decisions } = await call("lane_story", { lane_id: "careful" });
    expect([decisions.map(({ kind }) => kind), (await show("careful")).checked]).toEqual([["plan"], true]);
  },
  async Wait() {
    expect([(await show("api")).status, (await show("web")).status]).toEqual(["completed", "completed"]);
  },
  async "Open claims"() {
    expect(await show("roaming")).toMatchObject({ checked: true, owned_paths: ["src/roaming/work"] });
  },
  async "Start a card"(printed) {
    expect(printed).toMatch(/^done +login +completed, landed +Add a login form \[ui\]$/m);
  },
  async Drain(printed) {
    expect([await columnOf("links"), await columnOf("helpers")]).toEqual(["review", "review"]);
    expect(printed).toMatch(/^links +advanced/m);
  },
  async "Review what was drained"(printed) {
    expect(await show("search-review")).toMatchObject({ status: "completed", depends_on: ["search"], model: "deep" });
    expect([await columnOf("search"), printed]).toEqual(["review", expect.stringContaining("I counted the lines.")]);
  },
  async "On a schedule"() {
    const loop = await idle("chores");
    expect([loop.status, loop.every_ms, outcomes(loop)]).toEqual(["stopped", 3_600_000, { changelog: "advanced" }]);
  },
};

test("every pattern in docs/loops.md has one example", () => {
  expect(examples.map(([heading]) => heading)).toEqual(Object.keys(PROMISES));
});

test.concurrent.each(examples)("docs/loops.md: %s", async (heading, shell) => {
  const manifest = heading === "Fix until green" ? TWO_LINES : undefined;
  const repo = scratchRepo({ files: { "task.md": "Do the task.\n" }, manifest });
  const env = { ...hub.env, PATH: `${bin}:${hub.env.PATH}` };
  const { stdout } = await promisify(execFile)("sh", ["-ec", shell], { cwd: repo.path, env });
  await PROMISES[heading](stdout);
});
