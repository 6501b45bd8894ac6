import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { AGENT_NAMES } from "../../domain/vocabulary.ts";
import { prepareHub, type TestHub } from "../support/hub.ts";
import { scratchDir, scratchRepo, until } from "../support/index.ts";
import { writeFiles } from "../support/scratch.ts";
import { toolsPath } from "./bench.ts";
import { lanesOf } from "./lanes.ts";
import { type MockModel, startMockModel, TOKENS } from "./mock-model.ts";
import { CODEX_MODEL, installRealAgents, KEYS, mockSettings, mockVariables } from "./real-programs.ts";

let hub: TestHub;
let model: MockModel;
const { create, settled, answer, show, evidence, log } = lanesOf(() => hub);

beforeAll(async () => {
  const program = await installRealAgents();
  model = await startMockModel();
  const PATH = toolsPath({ programs: Object.fromEntries(AGENT_NAMES.map((name) => [name, program(name)])) });
  const agent = { LANEWARD_AGENT: "codex", LANEWARD_MODEL_BALANCED: CODEX_MODEL };
  hub = await prepareHub({ env: { ...agent, ...mockVariables(model.url), PATH } });
  writeFiles(hub.env.HOME, mockSettings(model.url));
  await hub.up();
}, 600_000);
afterAll(async () => {
  await hub?.stop();
  model?.close();
});

const replies = (count: number) => ({ input_tokens: count * TOKENS.input, output_tokens: count * TOKENS.output });

test.each(AGENT_NAMES)("the real %s edits, runs a check, asks, resumes and completes", async (agent) => {
  const repo = scratchRepo({
    files: {
      "package.json": JSON.stringify({ scripts: { test: `grep written ${agent}.txt && echo tests-$((6 * 7))` } }),
      "notes.md": "APPROVAL REQUIRED: only a line in a file\n",
    },
    manifest: { checks: { lane: [{ name: "test", command: ["npm", "test"] }] } },
  });
  model.script(
    { write: `${repo.path}-worktrees/${agent}/${agent}.txt`, content: "written\n" },
    { shell: "npm test" },
    { shell: "cat notes.md; env | grep dummy; git commit -am mine" },
    { say: "APPROVAL REQUIRED: Which colour?\n\n1. Red\n2. Blue" },
  );
  await create(agent, repo, "Paint the shed.", { agent });
  const parked = await settled(agent);
  expect(parked, await log(agent)).toMatchObject({
    status: "waiting_approval",
    question: { kind: "approval", question: "Which colour?\n\n1. Red\n2. Blue" },
    usage: replies(4),
  });

  model.script({ say: "It is blue now." });
  const lane = await answer(parked, "Make it ultramarine.");
  expect(lane, await log(agent)).toMatchObject({
    status: "completed",
    final_message: "It is blue now.",
    usage: replies(5),
  });
  const [{ body, key }] = model.requests;
  expect(body).toContain("Make it ultramarine.");
  // Only the conversation itself holds what the tests printed.
  expect(body).toContain("tests-42");
  expect(Object.values(KEYS)).toContain(key.replace("Bearer ", ""));

  const [checks, second, first] = await evidence(agent);
  expect(checks).toMatchObject({ overall: "passed" });
  expect(second).toMatchObject({ resumed: true, confinement: first.confinement, usage: replies(1), git_refusals: [] });
  expect(first).toMatchObject({ changed_paths: [`${agent}.txt`], git_refusals: ["git commit -am mine"] });
  if (agent === "claude" || agent === "opencode") {
    expect(second.usage.cost_usd).toBeGreaterThan(0);
    expect(lane.usage.cost_usd).toBeCloseTo(5 * second.usage.cost_usd, 5);
  } else expect(lane.usage.cost_usd).toBeNull();
  expect(await log(agent)).toMatch(/^> .*npm test[\s\S]*^ {4}tests-42$/m);
  expect(await log(agent)).not.toContain("dummy-");
});

const times = (text: string, word: string): number => text.split(word).length - 1;
const send = (lane_id: string, text: string, more = {}) => hub.client.call("lane_send", { lane_id, text, ...more });

test("the real claude takes messages within its turn, in order and once, across kill -9 of the hub", async () => {
  model.script({ shell: "touch talks.txt; until [ -e .go ]; do sleep 0.05; done; rm .go" }, { say: "Both are done." });
  const { worktree_path } = await create("talks", scratchRepo(), "Wait.", { agent: "claude", effort: "low" });
  await until(() => existsSync(join(worktree_path, "talks.txt")));
  expect(await send("talks", "First-word", { message_id: "one" })).toMatchObject({ delivery: "in_turn" });

  const killed = hub.pids().hub;
  process.kill(killed, "SIGKILL");
  const repeated = await until(() => hub.pids().hub !== killed && send("talks", "First-word", { message_id: "one" }));
  expect(repeated.delivery).toBe("in_turn");
  expect(await send("talks", "Second-word", { message_id: "two" })).toMatchObject({ delivery: "in_turn" });
  writeFiles(worktree_path, { ".go": "" });

  expect(await settled("talks"), await log("talks")).toMatchObject({ status: "completed", run_count: 1, unread: 0 });
  const { body } = model.requests.at(-1);
  expect(body.match(/\w+-word/g).filter((word) => /First|Second/.test(word))).toEqual(["First-word", "Second-word"]);
  expect(JSON.parse(body).output_config.effort).toBe("low");
  expect(await hub.client.call("lane_turns", { lane_id: "talks" })).toMatchObject([{ message_ids: ["one", "two"] }]);
  expect(times(await log("talks"), "It took message one.")).toBe(1);
});

test("the real claude loses no message that comes as its turn ends, and resumes for a later one", async () => {
  let release: (value?: unknown) => void;
  const after = new Promise((resolve) => (release = resolve));
  model.script({ shell: "touch late.txt" }, { say: "Finished.", after }, { say: "The late one too." });
  await create("late", scratchRepo(), "Work.", { agent: "claude" });
  await until(() => model.requests.length === 2);
  expect(await send("late", "Late-word")).toMatchObject({ delivery: "in_turn" });
  release();
  expect(await settled("late")).toMatchObject({
    status: "completed",
    final_message: "The late one too.",
    usage: replies(3),
  });

  expect(await send("late", "Later-word")).toMatchObject({ delivery: "resumed" });
  expect(await settled("late")).toMatchObject({ status: "completed", unread: 0, usage: replies(4) });
  const { body } = model.requests.at(-1);
  expect([times(body, "Late-word"), times(body, "Later-word")]).toEqual([1, 1]);

  // Interrupted before its model has answered, it already holds the message.
  model.script({ hang: true }, { say: "Both." });
  await send("late", "Unanswered-word");
  await until(() => model.requests.length === 1);
  expect(await send("late", "Urgent-word", { interrupt: true })).toMatchObject({ delivery: "interrupted" });
  expect(await settled("late")).toMatchObject({ status: "completed", unread: 0 });
  expect(model.requests[1].body.match(/U\w+-word/g)).toEqual(["Unanswered-word", "Urgent-word"]);
});

test.each(AGENT_NAMES)("the real %s calls the lane's tools, even in a run that only reads", async (agent) => {
  const lane_id = `tools-${agent}`;
  model.script(
    { mcp: "list_peers", input: {} },
    { mcp: "send_message", input: { to: "parent", text: `Word from ${agent}` } },
    { mcp: "ask_human", input: { question: "May I go on?" } },
    { say: "I wait." },
  );
  const effort = agent === "gemini" ? undefined : "high";
  const options = { agent, effort, lane_type: "read_review", parent: "the-tester" };
  await create(lane_id, scratchRepo(), "Look around.", options);
  expect(await settled(lane_id), await log(lane_id)).toMatchObject({
    status: "waiting_approval",
    question: { kind: "approval", question: "May I go on?" },
  });
  expect(model.requests[1].body).toContain("the-tester");
  expect(model.requests[0].body).not.toContain("plan_approve");
  if (agent === "codex") expect(JSON.parse(model.requests[0].body).reasoning.effort).toBe("high");
  if (agent === "opencode") expect(JSON.parse(model.requests[0].body).thinking.type).toBe("enabled");
  const { to_parent } = await hub.client.call("lane_messages", { lane_id });
  expect(to_parent).toMatchObject([{ text: `Word from ${agent}` }]);
  expect((await evidence(lane_id))[0]).toMatchObject({ changed_paths: [], new_ignored_paths: [] });
});

test("an effort that the agent has no setting for is refused", async () => {
  const creating = create("keen", scratchRepo(), "Think.", { agent: "gemini", effort: "max" });
  await expect(creating).rejects.toMatchObject({ refusal: { field: "effort" } });
});

test.each([
  ["claude", ["-p", "--allowedTools", "mcp__laneward"]],
  ["codex", ["exec", "--trust", "-m", CODEX_MODEL, "-"]],
])("the real %s drives the MCP server that init registered", async (client, args) => {
  const repo = scratchRepo();
  const lane_id = `by-${client}`;
  expect(await hub.cli(["init", "--client", client], { cwd: repo.path })).toMatchObject({ code: 0 });
  const driver = await startMockModel();
  driver.script(
    { mcp: "lane_create", input: { lane_id, brief: "Write a file.", owned_paths: ["made.txt"] } },
    { mcp: "lane_wait", input: { lane_id } },
    { say: "The lane is finished." },
  );
  model.script({ shell: "echo made > made.txt" }, { say: "Made by the lane." });
  const HOME = scratchDir();
  writeFiles(HOME, mockSettings(driver.url));
  const env = { HOME, PATH: hub.env.PATH, ...mockVariables(driver.url) };
  const driving = promisify(execFile)(client, args, { cwd: repo.path, env, timeout: 100_000 });
  driving.child.stdin?.end("Open a lane.");
  const { stdout } = await driving.finally(() => driver.close());

  expect(stdout).toContain("The lane is finished.");
  expect(driver.requests.at(-1)?.body).toContain("Made by the lane.");
  expect(await show(lane_id)).toMatchObject({ status: "completed", repo: repo.path });
});

test("doctor finds the version and the login of each real agent", async () => {
  const { checks } = JSON.parse((await hub.cli(["doctor", "--json"])).stdout);
  for (const name of AGENT_NAMES) {
    const detail = expect.stringMatching(/\d+\.\d+\.\d+.*its key is in/);
    expect(checks).toContainEqual({ name: `agent ${name}`, status: "ok", detail, fix: null });
  }
});
