import { chmodSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createClient } from "../../api/client.ts";
import { startMockGitHub } from "../github/mock-github.ts";
import { scratchRepo, script, startHub, type TestHub, until, writeFiles } from "../support/index.ts";
import { outcomes, playing } from "./playing.ts";

const github = await startMockGitHub();
let hub: TestHub;
const { call, card, heldCard, atWork, release, idle } = playing(() => hub);

beforeAll(async () => {
  hub = await startHub({ env: github.env });
});
afterAll(async () => {
  await hub.stop();
  await github.stop();
});

test("invariant 7: a drain pushes through a kill, but no card that was withdrawn or that MCP wrote meanwhile", async () => {
  const repo = scratchRepo();
  const project = github.host(repo);
  const inGit = (name: string) => join(repo.path, ".git", name);
  const hook = `#!/bin/sh\ntouch "${inGit("began")}"\nuntil [ -e "${inGit("go")}" ]; do sleep 0.05; done\n`;
  writeFiles(repo.path, { ".git/hooks/pre-push": hook });
  chmodSync(inGit("hooks/pre-push"), 0o755);
  const agent = createClient({ url: hub.url, token: () => hub.token, channel: "mcp" });
  const byAgent = (card_id: string) =>
    agent.call("card_save", { card_id, repo: repo.path, title: card_id, body: script(`echo x > ${card_id}`) });

  await heldCard(repo, "withdrawn");
  await byAgent("earlier");
  await card(repo, "own");
  expect((await hub.cli(["loop", "start", "--pr", "--id", "offers"], { cwd: repo.path })).stderr).toBe("");
  const lane = await atWork("withdrawn");
  await byAgent("later");
  await call("card_move", { card_id: "withdrawn", column: "misc" });
  release(lane);

  await until(() => existsSync(inGit("began")));
  process.kill(hub.pids().hub as number, "SIGKILL");
  writeFileSync(inGit("go"), "");
  const loop = await until(() => idle("offers"));
  expect(outcomes(loop)).toMatchObject({ earlier: "advanced", own: "advanced", later: "needs_person" });
  expect(loop.report.filter((item) => item.pull_request).map(({ card_id }) => card_id)).toEqual(["earlier", "own"]);
  expect(project.pulls()).toHaveLength(2);
});
