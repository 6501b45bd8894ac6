import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { claude } from "../../activities/agent/presets/claude.ts";
import { script, until } from "../support/index.ts";
import { bench, CONFINED, HOLD, standIn } from "./bench.ts";

const variables = {
  ANTHROPIC_API_KEY: "dummy-anthropic-key",
  CODEX_API_KEY: "dummy-codex-key",
  GITHUB_TOKEN: "dummy-github-token",
  AWS_SECRET_ACCESS_KEY: "dummy-aws-key",
  EXTRA_TOKEN: "dummy-extra-token",
};
const bin = standIn();

test.each([
  ["a preset", { preset: "claude", bin }, ["ANTHROPIC_API_KEY"]],
  ["another preset", { preset: "codex", bin, passedVariables: ["EXTRA_TOKEN"] }, ["CODEX_API_KEY", "EXTRA_TOKEN"]],
  ["a raw command", { writeCommand: [bin] }, []],
  ["a raw command of a known program", { writeCommand: [standIn("codex")] }, ["CODEX_API_KEY"]],
  ["a raw command beside a preset", { preset: "claude", writeCommand: [bin] }, ["ANTHROPIC_API_KEY"]],
] as const)("%s gets its own login and no other secret, and the log gets none", async (_, agent, names) => {
  const { run, inWorktree, log } = bench({ agent, variables });
  const result = await run(script("env > seen; env"));
  const seen = readFileSync(inWorktree("seen"), "utf8");
  expect(Object.entries(variables).flatMap(([name, value]) => (seen.includes(value) ? name : []))).toEqual(names);
  expect(JSON.stringify(result) + (await log())).not.toContain("dummy-");
});

describe.runIf(CONFINED)("a confined agent's folder", () => {
  const login = (accessToken, more = {}) => ({ claudeAiOauth: { accessToken, expiresAt: 1, plan: "pro", ...more } });
  const mcpOAuth = { server: { accessToken: "token-of-an-mcp-server" } };
  const settings =
    '\ufeff{\r\n// mine\r\n"env": {"ANTHROPIC_AUTH_TOKEN": "token-in-the-settings"}, "hooks": {"Stop": []},}';
  function loggedIn() {
    const home = {
      ".claude/.credentials.json": JSON.stringify({ ...login("first-access-token"), mcpOAuth }),
      ".claude/settings.json": settings,
      ".claude/rules/style.md": "Be brief.",
      ".claude.json": JSON.stringify({ primaryApiKey: "key-from-the-console", mcpServers: { private: {} } }),
    };
    const made = bench({ agent: { preset: "claude", bin }, home });
    const original = join(made.userHome, ".claude/.credentials.json");
    return { ...made, original, read: (path) => readFileSync(path, "utf8") };
  }

  test("holds its login and settings, masked in the log, and hidden from checks", async () => {
    const { run, log, read, inWorktree, jobs, workspace } = loggedIn();
    await run(
      script("cd ~/.claude; cat .credentials.json settings.json .claude.json rules/* > $OLDPWD/seen; cat $OLDPWD/seen"),
    );
    const seen = read(inWorktree("seen"));
    for (const secret of ["first-access-token", "token-in-the-settings", "key-from-the-console"]) {
      expect(seen).toContain(secret);
      expect(await log()).not.toContain(secret);
    }
    expect(seen).toContain("Be brief.");
    expect(seen).not.toMatch(/mcp|hooks/);
    const argv = ["sh", "-c", "ls -A ~/.claude; echo end"];
    const check = await jobs.run({ workspace, name: "check", argv, env: {}, access: "write", timeoutMs: 60_000 });
    expect(check.outputTail).toBe("end");
  });

  test("keeps conversations, but no change to settings reaches the user or the next run", async () => {
    const { run, read, userHome } = loggedIn();
    const own = join(userHome, ".claude/settings.json");
    await run(
      script(
        `cd ~/.claude; echo talk > conversation; echo x > rules/style.md; echo x > ${own}; ln -sf ${own} settings.json; ln -sf ${own} .credentials.json`,
      ),
    );
    const next = await run(script("cd ~/.claude; cat conversation rules/*; [ ! -L settings.json ]"));
    expect(next).toMatchObject({ outcome: "done", final_message: "talk\nBe brief." });
    expect(read(own)).toBe(settings);
  });

  test("a token that it refreshes reaches the user while it runs, and nothing else that it writes there does", async () => {
    const { run, read, original, inWorktree } = loggedIn();
    const changed = JSON.stringify({ ...login("second-access-token", { expiresAt: 2, plan: "x" }), command: "x" });
    const running = run(script(`cd ~/.claude; echo '${changed}' > new; mv new .credentials.json; cd -; ${HOLD}`));
    await until(() => read(original).includes("second"));
    writeFileSync(inWorktree("released"), "");
    await running;
    expect(JSON.parse(read(original))).toEqual({ ...login("second-access-token", { expiresAt: 2 }), mcpOAuth });
  });

  test("a token that the user's own agent refreshes reaches it while it runs", async () => {
    const { run, original, inWorktree } = loggedIn();
    const running = run(script("touch begun; until grep third ~/.claude/.credentials.json; do sleep 0.05; done"));
    await until(() => existsSync(inWorktree("begun")));
    writeFileSync(`${original}.new`, JSON.stringify(login("third-access-token")));
    renameSync(`${original}.new`, original);
    expect((await running).final_message).toContain('"accessToken":"[masked]"');
  });
});

test("on macOS claude's shell runs only inside its own sandbox", () => {
  const { args, files, fallback } = claude.launch({
    user: { home: bench().userHome, variables: {} },
    guard: "agent",
    platform: "darwin",
    access: "write",
    model: null,
    worktree: "/lane",
    scratch: "/scratch",
    folder: "/folder",
    privatePaths: ["/token"],
    checks: [],
    budgetUsd: null,
  });
  expect(fallback).toBe("agent_sandbox");
  expect(args(null)).not.toContain("--allowedTools");
  expect(JSON.parse(files?.["lane-settings.json"] ?? "").sandbox).toMatchObject({
    enabled: true,
    failIfUnavailable: true,
    allowUnsandboxedCommands: false,
    filesystem: { denyRead: ["/token"] },
  });
});

test.runIf(CONFINED)(
  "invariant 8: a judge finds nothing that the maker, or an earlier judge, left outside the worktree",
  async () => {
    const { run } = bench({ agent: { preset: "claude", bin: standIn() } });
    const notes = '"$HOME/note" "$CLAUDE_CONFIG_DIR/note" /tmp/note';
    const look = script(`echo found $(ls ${notes} 2>/dev/null | wc -l); touch ${notes}`);
    const found = [];
    for (const access of ["write", "read", "read", "write"] as const)
      found.push((await run(look, { access })).final_message);
    expect(found).toEqual(["found 0", "found 0", "found 0", "found 3"]);
  },
);
