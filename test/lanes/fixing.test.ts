import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { scratchRepo, script, startHub, type TestHub } from "../support/index.ts";
import { driving } from "./driving.ts";

// It runs the shell text in the repository's file `judge`, with its prompt in $prompt.
const READER = ["sh", "-c", 'prompt=$(cat); eval "$(cat judge)"'];

let hub: TestHub;
beforeAll(async () => {
  hub = await startHub({ env: { MAX_ACTIVE_LANES: "4", LANEWARD_AGENT_READ: JSON.stringify(READER) } });
});
afterAll(() => hub.stop());
const { call, wait, spec, run, answer, evidence, read } = driving(() => hub);

const says = (verdict: string, reasons = "") => `echo '${JSON.stringify({ verdict, reasons })}'`;
const judged = (judge: string, manifest?: object) => scratchRepo({ files: { judge }, manifest });
const verdicts = async (id: string) => (await evidence(id)).flatMap((item) => item.verdict ?? []).reverse();

describe.concurrent("a checker", () => {
  test("sees the brief, the checks and the diff, and its rejection is a fix round", async () => {
    const sees = ["Run the scripted step", "unit: passed", "+draft"].map(
      (text) => `echo "$prompt" | grep -qF '${text}'`,
    );
    const repo = judged(
      `${sees.join(" && ")} || exit 1; if grep -q mended made/a; then ${says("pass")}; else ${says("reject", "It lacks a title.")}; fi`,
      { checks: { lane: [{ name: "unit", command: ["true"] }] } },
    );
    const maker = `echo draft > made/a; ! grep -q 'lacks a title' "$PROMPT" || echo mended >> made/a`;
    const lane = await run(repo, "made", maker, { checker: true });

    expect(lane).toMatchObject({ status: "completed", run_count: 2, attempt_count: 0, checked: true });
    expect(await verdicts("made")).toEqual(["reject", "pass"]);
    expect((await evidence("made"))[0]).toMatchObject({ kind: "checker", snapshot: lane.snapshot });
  });

  test("invariant 10: rejections stop at the count, and earlier when a round changes nothing", async () => {
    const repo = judged(says("reject", "No."));
    const [busy, idle] = await Promise.all([
      run(repo, "busy", "echo x >> busy/a", { checker: true, fix_rounds: 1 }),
      run(repo, "idle", "echo x > idle/a", { checker: true, fix_rounds: 5 }),
    ]);
    expect(busy).toMatchObject({ run_count: 2, question: { kind: "checker" } });
    expect(busy.question.question).toMatch(/^After 1 fix round: Its checker rejected the work: No\./);
    expect(idle).toMatchObject({ run_count: 2, reason: expect.stringContaining("the last with no change") });
  });

  test.each([
    ["prose", "echo Looks good to me, pass."],
    ["failure", `${says("pass")}; exit 1`],
    ["unknown", says("mostly")],
    ["echo", 'echo "$prompt"'],
    ["quote", 'echo "The file says $(cat quote/a), which is odd."'],
    ["dispute", `${says("reject", "No.")}; ${says("pass", "Yes.")}`],
  ])("invariant 8: a verdict that cannot be read is no pass (%s)", async (id, judge) => {
    const lane = await run(judged(judge), id, `${says("pass")} > ${id}/a`, { checker: true });
    expect(lane).toMatchObject({ status: "waiting_approval", run_count: 1, question: { kind: "checker" } });
    expect(await verdicts(id)).toEqual(["unreadable"]);
  });

  test("grades again after an answer, without running the maker, and cannot change the work", async () => {
    const repo = judged(`echo spoilt > again/a; echo "$prompt" | grep -q '> Try once' && ${says("PASS")}`);
    await run(repo, "again", "echo x > again/a", { checker: { model: "deep" } });
    await answer("again", "Try once more.");
    const lane = await wait("again");
    expect(lane).toMatchObject({ status: "completed", run_count: 1 });
    expect(read(lane, "again/a")).toBe("x\n");
  });

  test("is refused for a review", async () => {
    const review = spec(scratchRepo(), "review", "true", { checker: true, lane_type: "read_review" });
    expect((await hub.http("POST", "/lanes", review)).body).toMatchObject({ field: "checker" });
  });
});

test.concurrent("invariant 10: no fix round starts once the time for them is up", async () => {
  const repo = scratchRepo({ manifest: { checks: { lane: [{ name: "never", command: ["false"] }] } } });
  const lane = await run(repo, "late", "echo x >> late/a", { fix_rounds: 20, fix_timeout_ms: 1 });
  expect(lane).toMatchObject({ run_count: 2, reason: expect.stringContaining("1 fix round and the time allowed") });
});

test.concurrent("a lane that plans first proposes read-only, and writes once that is answered", async () => {
  const repo = judged(`touch early; echo "$prompt" | grep -q 'change no file' && echo I would add a table.`);
  const lane = await run(repo, "plans", 'cp "$PROMPT" plans/prompt', { plan_first: true });
  expect(lane.question).toMatchObject({ kind: "plan", question: expect.stringContaining("I would add a table.") });
  expect(await call("lane_diff", { lane_id: "plans" })).toBe("");

  await answer("plans", `Use a view. ${script('mkdir plans; cp "$PROMPT" plans/prompt')}`);
  expect(await wait("plans")).toMatchObject({ status: "completed", run_count: 2 });
  expect(read(lane, "plans/prompt")).toMatch(/add a table[\s\S]*Use a view/);
  expect(read(lane, "plans/prompt")).not.toContain("change no file");
});

test.concurrent("a revision has a lane with work propose again, and that work is not held against it", async () => {
  const repo = judged("echo An approach.");
  const apply = async (revision: number, shell: string) => {
    const { repo: _, ...task } = spec(repo, "anew", shell, { plan_first: true, keep: revision > 1 });
    await call("plan_apply", { plan_id: "anew", title: "A plan", repo: repo.path, lanes: [task] });
    await call("plan_approve", { plan_id: "anew", revision });
    expect((await wait("anew")).question).toMatchObject({ kind: "plan" });
    await answer("anew", "Go.");
    return wait("anew");
  };
  await apply(1, "echo x > anew/a");
  expect(await apply(2, "echo x > anew/b")).toMatchObject({ status: "completed", run_count: 4, keep: true });
});
