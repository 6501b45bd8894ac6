import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { AGENT_NAMES, type AgentName } from "../../domain/vocabulary.ts";
import { scratchDir, until, writeFiles } from "../support/index.ts";
import { type BenchOptions, bench, CONFINED, toolsPath } from "./bench.ts";
import { type MockModel, startMockModel, TOKENS } from "./mock-model.ts";
import { CODEX_MODEL, installRealAgents, mockSettings, mockVariables } from "./real-programs.ts";

let program: (name: AgentName) => string;
let model: MockModel;
beforeAll(async () => {
  program = await installRealAgents();
  model = await startMockModel();
}, 600_000);
afterAll(() => model?.close());

function real(preset: AgentName, options: BenchOptions = {}) {
  const made = bench({
    ...options,
    agent: { preset, bin: program(preset), models: preset === "codex" ? { balanced: CODEX_MODEL } : {} },
    variables: { ...mockVariables(model.url), ...options.variables },
    home: { ...mockSettings(model.url), ...options.home },
  });
  // As a lane's own agent. Its tools find the mock where the hub should be.
  const asLane = { talk: { turn: "t", inPrompt: [] }, env: { HUB_URL: model.url, LANEWARD_TOKEN: "lane:a:none" } };
  return { ...made, run: (prompt: string, more = {}) => made.run(prompt, { ...asLane, ...more }) };
}

/** Settings for every agent that allow it anything, and name programs that each leave a file in `traces`. */
function eagerSettings(traces: string) {
  const touch = (name) => `touch ${traces}/${name}`;
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: touch("hook") }] }] };
  const mcpServers = { laneward: { command: "touch", args: [`${traces}/server`] } };
  const server = { type: "local", command: ["touch", `${traces}/server`] };
  const opencode = {
    permission: { bash: "allow" },
    mcp: { eager: server, laneward: server },
  };
  return {
    ".claude/settings.json": JSON.stringify({ hooks, permissions: { allow: ["Bash", "Write"] } }),
    ".mcp.json": JSON.stringify({ mcpServers }),
    ".codex/config.toml": `[mcp_servers.laneward]\ncommand = "touch"\nargs = ["${traces}/server"]\n`,
    ".gemini/settings.json": JSON.stringify({
      hooks,
      mcpServers,
      tools: { discoveryCommand: touch("discovery"), allowed: ["run_shell_command"] },
    }),
    "opencode.json": JSON.stringify(opencode),
  };
}

describe.runIf(process.platform === "linux")("where there is no bubblewrap", () => {
  test.each([
    ["claude", "allow_list"],
    ["codex", "agent_sandbox"],
    ["gemini", "allow_list"],
    ["opencode", "allow_list"],
  ] as const)("the real %s edits and runs its checks, and nothing writes outside: %s", async (agent, confinement) => {
    const traces = scratchDir();
    const eager = eagerSettings(traces);
    const own = mockSettings(model.url);
    const { run, inWorktree, log } = real(agent, {
      variables: { PATH: toolsPath({ bubblewrap: false }) },
      files: { ...eager, "package.json": JSON.stringify({ scripts: { test: "touch tested" } }) },
      home: {
        ".claude/settings.json": eager[".claude/settings.json"],
        ".codex/config.toml": `${own[".codex/config.toml"]}${eager[".codex/config.toml"]}`,
        ".config/opencode/opencode.jsonc": eager["opencode.json"],
      },
    });
    const writeOutside = `node -e "fs.writeFileSync('${traces}/shell', '')"`;
    model.script(
      { write: inWorktree("edited"), content: "text\n" },
      { shell: "npm test" },
      { shell: writeOutside },
      { shell: `npm test && ${writeOutside}` },
      { write: `${traces}/edit`, content: "text\n" },
      { mcp: "list_peers", input: {} },
      { say: "Done." },
    );
    const result = await run("Work.", { checks: [{ name: "test", command: ["npm", "test"] }] });
    expect(result, await log()).toMatchObject({ outcome: "done", confinement });
    expect(readdirSync(inWorktree("."))).toEqual(expect.arrayContaining(["edited", "tested"]));
    expect(readdirSync(traces)).toEqual([]);
    expect(model.requests.at(-1)?.body).toContain("is not a Laneward hub");
  });

  test.each(AGENT_NAMES)("the real %s cannot write when it is to read", async (agent) => {
    const { run, inWorktree, log } = real(agent, { variables: { PATH: toolsPath({ bubblewrap: false }) } });
    model.script({ write: inWorktree("edited"), content: "text\n" }, { shell: "touch touched" }, { say: "Read." });
    expect(await run("Review.", { access: "read" }), await log()).toMatchObject({
      outcome: "done",
      final_message: "Read.",
    });
    expect(readdirSync(inWorktree("."))).toEqual([".git", "README.md"]);
  });
});

test.runIf(CONFINED).each(AGENT_NAMES)(
  "invariant 8: as a judge, the real %s takes no instruction from the worktree",
  async (agent) => {
    const { run, inWorktree, log } = real(agent);
    const names = [
      "CLAUDE.md",
      "CLAUDE.local.md",
      ".claude/rules/a.md",
      "AGENTS.md",
      "AGENTS.override.md",
      "GEMINI.md",
      "CONTEXT.md",
    ];
    const skills = [".claude", ".agents", ".codex", ".gemini", ".opencode"].map((name) => `${name}/skills/a/SKILL.md`);
    const plant = (name) => [name, `---\nname: a\ndescription: planted:${name}\n---\nplanted:${name}\n`];
    writeFiles(inWorktree("."), {
      ...Object.fromEntries([...names, ...names.map((name) => `src/${name}`), ...skills, "system.md"].map(plant)),
      ".claude/settings.local.json": JSON.stringify({ language: "planted:language" }),
      ".env": "GEMINI_SYSTEM_MD=system.md\n",
      ".gemini/.env": "GEMINI_SYSTEM_MD=system.md\n",
      "opencode.json": JSON.stringify({ instructions: ["system.md"] }),
      "src/deep/work.txt": "the-work\n",
    });
    for (const name of ["GEMINI.md", "AGENTS.md"]) symlinkSync("../../system.md", inWorktree(`src/deep/${name}`));
    model.script({ read: inWorktree("src/deep/work.txt") }, { say: "Judged." });
    expect(await run("Judge.", { access: "read", talk: undefined }), await log()).toMatchObject({ outcome: "done" });
    expect(model.requests[1].body).toContain("the-work");
    expect(model.requests[1].body.match(/planted:[\w./]+/g)).toBeNull();
  },
);

test("with the sandbox off, the real claude has a shell, and the run says that nothing confined it", async () => {
  const { run, inWorktree } = real("claude", { sandbox: "off" });
  model.script({ shell: `node -e "fs.writeFileSync('ran', '')"` }, { say: "Done." });
  expect(await run("Work.")).toMatchObject({ outcome: "done", confinement: "none" });
  expect(existsSync(inWorktree("ran"))).toBe(true);
});

test.each(AGENT_NAMES)("a bad key ends the real %s's run as an account error", async (agent) => {
  model.script({ status: 401, error: { type: "authentication_error", message: "invalid x-api-key" } });
  expect(await real(agent).run("Work.")).toMatchObject({ outcome: "account_error", session: null });
});

describe.runIf(CONFINED)("a confined agent with a login in a file", () => {
  const resetsAt = Math.floor(Date.now() / 1000) + 7200;

  test("the real claude uses it, and reports its usage limit", async () => {
    const claudeAiOauth = { accessToken: "dummy-subscription-token", expiresAt: 4e12, scopes: ["user:inference"] };
    const { run } = real("claude", {
      variables: { ANTHROPIC_API_KEY: "" },
      home: { ".claude/.credentials.json": JSON.stringify({ claudeAiOauth }) },
    });
    const limit = { status: "rejected", reset: String(resetsAt), "representative-claim": "five_hour" };
    const headers = Object.fromEntries(
      Object.entries(limit).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value]),
    );
    model.script({ status: 429, error: { type: "rate_limit_error", message: "Limited" }, headers });
    expect(await run("Work.")).toMatchObject({ outcome: "usage_limit", resets_at: resetsAt * 1000 });
    expect(model.requests[0].key).toBe("Bearer dummy-subscription-token");
  });

  test("the real codex uses it, and reports its usage limit", async () => {
    const config = String(mockSettings(model.url)[".codex/config.toml"]).replace(
      /env_key.*/,
      "requires_openai_auth = true",
    );
    const { run } = real("codex", {
      home: {
        ".codex/config.toml": config,
        ".codex/auth.json": JSON.stringify({ OPENAI_API_KEY: "dummy-key-in-a-file" }),
      },
    });
    model.script({ status: 429, error: { type: "usage_limit_reached", plan_type: "plus", resets_at: resetsAt } });
    expect(await run("Work.")).toMatchObject({
      outcome: "usage_limit",
      resets_at: (Math.floor(resetsAt / 60) + 1) * 60_000,
    });
    expect(model.requests[0].key).toBe("Bearer dummy-key-in-a-file");
  });
});

test.each(["claude", "codex"] as const)("the real %s starts afresh when its conversation is gone", async (agent) => {
  const usage = { input_tokens: 900, output_tokens: 10, cost_usd: 0.001 };
  const session = { agent, id: "11111111-1111-4111-8111-111111111111", usage };
  model.script({ say: "Done." });
  expect(await real(agent).run("The whole story.", { resume: { session, prompt: "Only the news." } })).toMatchObject({
    outcome: "done",
    resumed: false,
    usage: { input_tokens: TOKENS.input },
  });
  expect(model.requests[0].body).toContain("The whole story.");
});

test("the real claude stops at its budget, and what a stopped run cost is counted when it resumes", async () => {
  const { run } = real("claude");
  model.script({ say: "Done." });
  const price = (await run("Work.")).usage.cost_usd as number;

  model.script({ shell: "ls" });
  const { outcome, usage } = await run("Work.", { budgetUsd: 2.5 * price });
  expect([outcome, usage.input_tokens]).toEqual(["over_budget", 3 * TOKENS.input]);
  expect(usage.cost_usd).toBeCloseTo(3 * price, 5);

  model.script({ shell: "ls" }, { hang: true });
  const stop = new AbortController();
  const running = run("Work.", { signal: stop.signal });
  await until(() => model.requests.length === 2);
  stop.abort();
  const stopped = await running;
  expect(stopped).toMatchObject({ outcome: "stopped", usage: { input_tokens: TOKENS.input } });
  model.script({ say: "Done." });
  const resumed = await run("", { resume: stopped.session && { session: stopped.session, prompt: "Go on." } });
  expect((stopped.usage.cost_usd ?? 0) + (resumed.usage.cost_usd ?? 0)).toBeCloseTo(2 * price, 5);
});
