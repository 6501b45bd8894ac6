import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { describe, expect, test } from "vitest";
import { GRACE_MS } from "../../activities/agent/listener.ts";
import { assertUsableSchema, readResult } from "../../activities/agent/result.ts";
import { script } from "../support/index.ts";
import { processesNaming } from "../support/processes.ts";
import { bench, claudeSays, emit, executable, HOLD, standIn } from "./bench.ts";

const talk = { turn: "t1", inPrompt: ["p"] };
const offers = (...ids: string[]) => ids.map((message_id) => ({ message_id, text: `text of ${message_id}` }));

/** Shell text that reads one line of input, and says that it has taken it. */
const TAKE = `read -r line; printf '%s\\n' "$line" >> taken; printf '%s\\n' "$line" | sed 's/^{/{"isReplay":true,/'`;
const DONE = emit(claudeSays.init(), claudeSays.result());

/** A wrapper that hands over to a program called claude, which is this shell text. */
function fed(shell: string) {
  const program = executable("claude", `#!/bin/sh\n${TAKE}\n${shell}`);
  const bin = executable("wrapper", `#!/bin/sh\nexec ${program} "$@"\n`);
  // The sandbox would hide a script that no command line names.
  const made = bench({ agent: { preset: "claude", bin }, sandbox: "off" });
  const taken = () => readFileSync(made.inWorktree("taken"), "utf8").match(/text of \w+/g);
  return { ...made, taken, release: () => writeFileSync(made.inWorktree("released"), "") };
}

describe.concurrent("messages for a running agent", () => {
  test("are passed on once and in order, even if offered before it starts or with nobody following it", async () => {
    const { restart, workspace, taken, release } = fed(`${TAKE}; ${HOLD}; ${TAKE}\n${DONE} cat >> taken`);
    const early = restart().agents.offer(workspace, "t1", offers("p", "a"));
    const crashing = restart((jobs) => ({
      run: (job) => new Promise((_, reject) => void jobs.run({ ...job, onLine: () => reject(new Error("crash")) })),
    }));
    await expect(crashing.run("Go.", { talk })).rejects.toThrow("crash");
    expect(await early).toBe(true);
    expect(await restart().agents.offer(workspace, "t1", offers("p", "a", "b"))).toBe(true);
    release();

    const run = await restart().run("Go.", { talk: { turn: "t1", inPrompt: ["p", "a", "b", "c"] } });
    expect(run).toMatchObject({ outcome: "done", exit_code: 0, heard: ["p", "a", "b"] });
    expect(taken()).toEqual(["text of a", "text of b"]);
    expect(await restart().agents.offer(workspace, "t1", offers("c"))).toBe(false);
  });

  test("one that it never took is not heard, and its feeder ends with it", async () => {
    const { run, agents, workspace, release } = fed(
      `${HOLD}\n${emit(claudeSays.init(), claudeSays.text("Hm."))} exit 3`,
    );
    const running = run("Go.", { talk });
    expect(await agents.offer(workspace, "t1", offers("a"))).toBe(true);
    release();
    expect(await running).toMatchObject({ outcome: "failed", exit_code: 3, heard: ["p"] });
    expect(processesNaming(workspace.path)).toEqual([]);
  });

  test("one that opens a further turn is given longer than an agent that has finished", async () => {
    const second = `sleep ${GRACE_MS.result / 1000 + 0.5}\n${emit(claudeSays.result({ result: "Second." }))}`;
    const { run, agents, workspace } = fed(`read -r next\n${DONE} printf '%s\\n' "$next" | { ${TAKE}; }; ${second}`);
    const running = run("Go.", { talk });
    await agents.offer(workspace, "t1", offers("a"));
    expect(await running).toMatchObject({ outcome: "done", final_message: "Second.", heard: ["p", "a"] });
  });

  test("a script that reads its whole input still gets an end to it, and takes none", async () => {
    const { run, agents, workspace, inWorktree } = bench({ agent: { preset: "claude", bin: standIn("claude") } });
    const running = run(script(`${HOLD}\n${DONE}`), { talk });
    expect(await agents.offer(workspace, "t1", offers("a"))).toBe(false);
    writeFileSync(inWorktree("released"), "");
    expect(await running).toMatchObject({ outcome: "done", heard: ["p"] });
  });

  test("a wrapper that hands over with other input gets an end to its own", async () => {
    const program = executable("claude", `#!/bin/sh\n${DONE}`);
    const bin = executable("logger", `#!/bin/sh\ncat > prompt\nexec ${program} "$@" < prompt\n`);
    const { run } = bench({ agent: { preset: "claude", bin }, sandbox: "off" });
    expect(await run("Go.", { talk })).toMatchObject({ outcome: "done" });
  });

  test("those in a prompt that never reached the model are not heard", async () => {
    const { run } = bench({ agent: { preset: "claude", bin: standIn() } });
    const refusal = emit(claudeSays.init(), claudeSays.result({ is_error: true, result: "Not logged in" }));
    expect(await run(script(refusal), { talk })).toMatchObject({ outcome: "account_error", heard: [] });
  });

  test("a run that version 0.1.0 planned is adopted, and has heard nothing", async () => {
    const { restart, jobs, workspace } = bench();
    const crashing = restart(() => ({ run: () => Promise.reject(new Error("crash")) }));
    await expect(crashing.run(script("echo Old."))).rejects.toThrow("crash");
    const [record] = globSync("*.json", { cwd: join(jobs.folders(workspace).state, "agent-runs"), absolute: true });
    expect(readFileSync(record, "utf8")).not.toMatch(/inPrompt|isFed|resultSchema/);
    expect(await restart().agents.offer(workspace, "t1", offers("a"))).toBe(false);
    const run = await restart().run("Unused.", { talk, resultSchema: { type: "object" } });
    expect(run).toMatchObject({ outcome: "done", final_message: "Old.", heard: [] });
  });

  test("any agent finds this Laneward on its PATH, and its effort in a variable", async () => {
    const { run } = bench();
    const ended = await run(script('laneward --version; echo "$LANEWARD_RUN_EFFORT"'), { talk, effort: "high" });
    expect(ended.final_message).toMatch(/^\d+\.\d+\.\d+\nhigh$/);
  });
});

describe("a result", () => {
  const schema = {
    type: "object",
    properties: { n: { type: "integer" } },
    required: ["n"],
    additionalProperties: false,
  };

  test.each([
    '{"n": 1}',
    'Done.\n\n{\n  "n": 1\n}\n',
    '{"n": 0}\nNo:\n{"n": 1}',
    '```json\n{"n": 0}\n```\n```json\n{"n": 1}\n```\nBye.',
  ])("is found in %j", async (message) => expect(await readResult(schema, message)).toEqual({ result: { n: 1 } }));

  test.each([
    ["Done.", "did not end"],
    ['```\n{"n": 1}\n```\nMy result:\n{"n": 2,}', "did not end"],
    ['```\n{"n": 1}\n```\n```\n{"n": 2,}\n```', "did not end"],
    ['{"n": 9007199254740993}', "2^53"],
    ['{"n": "\\ud800"}', "Unicode"],
    ['{"n": 1', "did not end"],
    ['{"n": 1}\nBut I was wrong.', "did not end"],
    ['{"n": 1.5, "m": 2}', 'additional properties "m"; result/n must be integer'],
    [`${"[".repeat(9000)}${"]".repeat(9000)}`, "nested"],
    [JSON.stringify("x".repeat(70_000)), "64 KiB"],
  ])("is refused (%#)", async (message, cause) => {
    expect(await readResult(schema, message)).toEqual({ problem: expect.stringContaining(cause) });
  });

  test("may have a schema that uses a large definition many times", async () => {
    const many = (each) => ({ properties: Object.fromEntries(Array.from({ length: 120 }, (_, n) => [`p${n}`, each])) });
    const large = { $defs: { d: many({ type: "string" }) }, ...many({ $ref: "#/$defs/d" }) };
    expect(await readResult(large, '{"p1": {"p2": 3}}')).toEqual({ problem: expect.stringContaining("result/p1/p2") });
  });

  test("is checked by formats, by the draft that is named, and within a time", async () => {
    expect(await readResult({ format: "date" }, '"soon"')).toHaveProperty("problem");
    const pair = { $schema: "http://json-schema.org/draft-07/schema#", items: [{ type: "string" }] };
    expect([await readResult(pair, '["a"]'), await readResult(pair, "[1]")]).toEqual([
      { result: ["a"] },
      { problem: expect.any(String) },
    ]);
    expect(await readResult({ pattern: "^(a+)+$" }, `"${"a".repeat(99)}!"`)).toEqual({
      problem: expect.stringContaining("timed out"),
    });
  });

  test.each([
    { required: "n" },
    { $ref: "other.json" },
    { $ref: "#" },
    { pattern: "(" },
    { $async: true },
    { $schema: "draft-04" },
  ])("has no schema in %j", (bad) =>
    expect(assertUsableSchema(bad)).rejects.toMatchObject({ refusal: { field: "result_schema" } }),
  );
});
