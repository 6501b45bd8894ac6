import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { scratchDir } from "../support/index.ts";
import { Dice } from "./dice.ts";
import { POINTS } from "./points.ts";
import type { Report } from "./report.ts";
import { planFaults } from "./saboteur.ts";

// The run's own watchdog says what is stuck. This is only for a machine that is slow throughout.
const PATIENCE_MS = 600_000;

async function chaos(options: string) {
  const args = ["--import", "tsx", "test/chaos/main.ts", "--json", "--out", scratchDir(), ...options.split(" ")];
  const child = spawn(process.execPath, args, { cwd: fileURLToPath(new URL("../..", import.meta.url)) });
  onTestFinished(() => void child.kill());
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  expect(stdout, stderr).not.toBe("");
  return { code, report: JSON.parse(stdout) as Report };
}

test("a short seed of kills and freezes breaks no invariant", { timeout: PATIENCE_MS }, async () => {
  const stories = "drain talkedTo revisedPlan roaming cancelled";
  const { code, report } = await chaos(`--seed 4 --lanes 12 --users 4 --kills 4 --freezes 1 --stories ${stories}`);
  expect(report.violations).toEqual([]);
  expect(report).toMatchObject({ kills: 4, freezes: 1 });
  expect(report.lanes).toBeGreaterThanOrEqual(12);
  expect(code).toBe(0);
});

test("a build that never adopts a run is caught running an agent twice", { timeout: PATIENCE_MS }, async () => {
  const { code, report } = await chaos(
    "--seed 1 --lanes 1 --users 1 --kills 1 --freezes 0 --host-limit 0 --stories single --break-adoption",
  );
  expect(report.violations.map(({ rule }) => rule)).toContain("twice");
  expect(code).toBe(1);
});

test("a seed decides its blows, and 200 kills aim at every process and every named point", () => {
  const plan = (seed: string) => planFaults(new Dice(seed), { kills: 200, freezes: 20, burst: 2, hostLimit: 2 });
  expect(plan("1")).toEqual(plan("1"));
  expect(plan("1")).not.toEqual(plan("2"));
  const kills = plan("1").filter(({ action }) => action === "kill");
  expect(kills).toHaveLength(200);
  expect(new Set(kills.map(({ target }) => target)).size).toBe(9);
  expect(kills.map(({ moment }) => moment)).toEqual(expect.arrayContaining(POINTS));
});
