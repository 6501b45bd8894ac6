import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { driving, HOLD } from "../lanes/driving.ts";
import { processesNaming, scratchRepo, startHub, type TestHub, until } from "../support/index.ts";
import { temporalOf } from "./temporal.ts";

let hub: TestHub;
let temporal: Awaited<ReturnType<typeof temporalOf>>;
beforeAll(async () => {
  hub = await startHub();
  temporal = await temporalOf(hub);
});
afterAll(async () => {
  await temporal.close();
  await hub.stop();
});
const { call, show, wait, spec, run, hold, release, answer, read } = driving(() => hub);

/** Asks a new question on each of its first `count` runs. */
const asking = (id: string, count: number) =>
  `echo x >> ${id}/runs; n=$(wc -l < ${id}/runs); cp "$PROMPT" ${id}/prompt; [ $n -gt ${count} ] || echo "APPROVAL REQUIRED: Question $n?"`;
const revive = (lane_id: string) => call("reset_stranded", { dry_run: false, lane_id });
const decisions = async (lane_id: string) =>
  (await call("lane_story", { lane_id })).decisions.map(({ decision }) => decision);

describe("a terminated lane", () => {
  test("shows as stranded by itself, holds its claim while its agent lives, and is adopted by a reset", async () => {
    const repo = scratchRepo();
    const [lane, well] = [await hold(repo, "cut"), await hold(repo, "well")];
    await temporal.handle("cut").terminate("by hand");

    expect(await wait("cut")).toMatchObject({
      stranded: true,
      status: "running",
      reason: expect.stringContaining("by hand"),
    });
    expect((await call("pending", {})).blocked).toMatchObject([{ lane_id: "cut" }]);
    expect((await hub.http("POST", "/lanes", spec(repo, "thief", "true", { owned_paths: ["cut"] }))).status).toBe(409);
    expect((await hub.http("POST", "/lanes/cut/cancel")).body.code).toBe("stranded");
    // With the hub restarted, nothing follows the agent any more.
    process.kill(hub.pids().hub, "SIGKILL");
    expect(await until(() => call("reset_stranded", {}))).toMatchObject({
      dry_run: true,
      lanes: [{ lane_id: "cut", reset: false }],
    });
    expect((await show("cut")).stranded).toBe(true);

    expect((await call("reset_stranded", { dry_run: false })).lanes).toMatchObject([{ lane_id: "cut", reset: true }]);
    for (const held of [lane, well]) release(held);
    for (const id of ["cut", "well"]) {
      const done = await wait(id);
      expect([done.status, done.stranded, read(done, `${id}/trace`)]).toEqual(["completed", false, "start\n"]);
    }
  });

  test("invariants 4 and 6: once its agent ends its work is kept and its paths are free, and a reset does not take them back", async () => {
    const repo = scratchRepo();
    const lane = await hold(repo, "gone", "exit 10");
    await temporal.handle("gone").terminate();
    release(lane);
    await until(
      async () => (await call("reset_stranded", { lane_id: "gone" })) && (await show("gone")).status === "failed",
    );
    expect(
      repo.git(
        "show",
        `${repo.git("for-each-ref", "--count=1", "--format=%(refname)", "refs/laneward/gone")}:gone/trace`,
      ),
    ).toBe("start");

    await run(repo, "heir", "exit 10", { owned_paths: ["gone"] });
    await revive("gone");
    expect(await wait("gone")).toMatchObject({
      status: "failed",
      stranded: false,
      reason: expect.stringContaining("heir"),
    });
    expect(read(lane, "gone/trace")).toBe("start\n");
  });

  test("keeps its decisions through a reset, and an old answer settles no new question", async () => {
    await run(scratchRepo(), "kept", asking("kept", 2));
    const first = await answer("kept", "First.");
    await wait("kept");
    await temporal.handle("kept").terminate();
    await revive("kept");

    expect((await wait("kept")).question?.question).toBe("Question 2?");
    expect((await hub.http("POST", `/approvals/${first.approval_id}`, { decision: "Again." })).status).toBe(409);
    await answer("kept", "Second.");
    expect(read(await wait("kept"), "kept/runs")).toBe("x\nx\nx\n");
    expect(await decisions("kept")).toEqual(["First.", "Second."]);
  });
});

describe("reset_stranded", () => {
  test("retries failed lanes only when told to", async () => {
    await run(scratchRepo(), "thrice", "echo x >> thrice/n; [ $(wc -l < thrice/n) -gt 3 ]");
    expect((await revive("thrice")).lanes).toEqual([]);
    const wouldRetry = async () => (await call("reset_stranded", { failed: true })).lanes.map(({ lane_id }) => lane_id);
    expect(await wouldRetry()).toContain("thrice");
    await call("lane_archive", { lane_id: "thrice" });
    expect(await wouldRetry()).not.toContain("thrice");
    await call("reset_stranded", { dry_run: false, failed: true, lane_id: "thrice" });
    expect(await wait("thrice")).toMatchObject({ status: "completed", attempt_count: 0 });
  });

  test("revives a lane that is stuck on a task which cannot be replayed", async () => {
    await run(scratchRepo(), "stuck", asking("stuck", 2));
    await answer("stuck", "First.");
    await wait("stuck");
    const { taskQueue } = await temporal.handle("stuck").describe();
    const pid = hub.pids().hub;
    process.kill(pid, "SIGSTOP");
    try {
      // Stands in for a build whose workflow code differed: a task is completed with a command that ours never gives.
      await until(async () => {
        await temporal.handle("stuck").signal("lookAgain");
        const poll = () =>
          temporal.service.pollWorkflowTaskQueue({ namespace: "default", taskQueue: { name: taskQueue } });
        const { taskToken, workflowExecution } = await temporal.client.withDeadline(Date.now() + 30_000, poll);
        if (workflowExecution?.workflowId !== "lane/stuck") return false;
        const timer = {
          commandType: 3,
          startTimerCommandAttributes: { timerId: "99", startToFireTimeout: { seconds: 9999 } },
        };
        return temporal.service.respondWorkflowTaskCompleted({ namespace: "default", taskToken, commands: [timer] });
      }, 100_000);
    } finally {
      process.kill(pid, "SIGCONT");
    }
    await temporal.handle("stuck").signal("lookAgain");

    const [found] = await until(async () => {
      const { lanes } = await call("reset_stranded", { lane_id: "stuck" });
      return lanes.length > 0 && lanes;
    });
    expect(found.reason).toContain("stuck on a failing task");
    await revive("stuck");
    await answer("stuck", "Second.");
    expect((await wait("stuck")).status).toBe("completed");
    expect(await decisions("stuck")).toEqual(["First.", "Second."]);
  });
});

describe("from Temporal's own UI", () => {
  test("a cancel cancels the lane and stops its agent, and the lane can be retried", async () => {
    const lane = await hold(scratchRepo(), "off");
    await temporal.handle("off").cancel();
    expect(await wait("off")).toMatchObject({ status: "cancelled", stranded: false });
    expect(processesNaming(lane.worktree_path)).toEqual([]);
    release(lane);
    await call("lane_retry", { lane_id: "off" });
    expect((await wait("off")).status).toBe("completed");
  });

  test("invariant 4: a reset to an earlier question stops the agent that was at work, and keeps its work", async () => {
    const repo = scratchRepo();
    const lane = await run(repo, "early", `grep -q Decision: "$PROMPT" || exit 10; echo late > early/a; ${HOLD}`);
    await answer("early", "Go.");
    await until(() => read(lane, "early/a"));
    const events = await temporal.events("early");
    const answered = events.findIndex(
      (event) => event.workflowExecutionSignaledEventAttributes?.signalName === "answer",
    );
    const asked = events.slice(0, answered).findLast((event) => event.workflowTaskCompletedEventAttributes);
    await temporal.service.resetWorkflowExecution({
      ...temporal.target("early"),
      workflowTaskFinishEventId: asked.eventId,
      reason: "test",
      requestId: "r2",
    });

    await until(() => processesNaming(lane.worktree_path).length === 0);
    await until(() => repo.git("log", "--format=%H", "--glob=refs/laneward/early", "--", "early/a"));
    expect((await show("early")).status).toBe("waiting_approval");
  });

  test("invariant 5: a reset to the very start runs no agent again, and its old answer settles nothing", async () => {
    await run(scratchRepo(), "back", asking("back", 2));
    await answer("back", "First.");
    const before = await wait("back");
    const first = (await temporal.events("back")).find((event) => event.workflowTaskCompletedEventAttributes);
    await temporal.service.resetWorkflowExecution({
      ...temporal.target("back"),
      workflowTaskFinishEventId: first.eventId,
      reason: "test",
      requestId: "r1",
    });

    const after = await until(async () => {
      const lane = await wait("back");
      return lane.question && lane.question.approval_id !== before.question?.approval_id && lane;
    });
    expect([after.question.question, read(after, "back/runs")]).toEqual(["Question 2?", "x\nx\n"]);
  });
});

describe("invariants 1 and 8: what is sent straight to Temporal", () => {
  test("unsigned or copied, has no effect and wedges nothing", async () => {
    const repo = scratchRepo();
    await run(repo, "donor", asking("donor", 1));
    await answer("donor", "Yes.");
    await run(repo, "mark", asking("mark", 2));
    await answer("mark", "First.");
    const { question } = await wait("mark");

    const forged = { type: "answer", approval_id: question?.approval_id, decision: "Forged.", request_id: "f" };
    await temporal.handle("mark").signal("answer", forged);
    await temporal.handle("mark").signal("planRevised", null);
    await expect(
      temporal.handle("mark").executeUpdate("cancel", { args: [{ type: "cancel", request_id: "g" }] }),
    ).rejects.toThrow();
    const signed = [...(await temporal.events("donor")), ...(await temporal.events("mark"))]
      .map((event) => event.workflowExecutionSignaledEventAttributes?.input)
      .filter((input) => input?.payloads?.[0]?.metadata["laneward-signature"]);
    expect(signed).toHaveLength(2);
    for (const input of signed)
      await temporal.service.signalWorkflowExecution({ ...temporal.target("mark"), signalName: "answer", input });

    const { input, taskQueue } = (await temporal.events("donor"))[0].workflowExecutionStartedEventAttributes;
    const start = {
      namespace: "default",
      workflowType: { name: "lane" },
      workflowId: "lane/copy",
      requestId: "c",
      taskQueue,
      input,
    };
    await temporal.service.startWorkflowExecution(start);
    await until(async () => (await temporal.handle("copy").describe()).status.name === "COMPLETED");
    expect((await hub.http("GET", "/lanes/copy")).status).toBe(404);

    await answer("mark", "Second.");
    expect((await wait("mark")).status).toBe("completed");
    expect(await decisions("mark")).toEqual(["First.", "Second."]);
    expect((await wait("donor")).run_count).toBe(2);
  });

  test("in bulk, makes the lane continue as new, and no answer is lost across that", async () => {
    await run(scratchRepo(), "old", asking("old", 3));
    const runIds = new Set();
    for (const decision of ["One.", "Two.", "Three."]) {
      runIds.add((await temporal.handle("old").describe()).runId);
      for (let n = 0; n < 2; n++) await temporal.handle("old").signal("noise", "x".repeat(1_500_000));
      await Promise.all([temporal.handle("old").signal("noise", "x".repeat(1_500_000)), answer("old", decision)]);
      await wait("old");
    }
    expect(runIds.size).toBeGreaterThan(1);
    expect(await show("old")).toMatchObject({ status: "completed", run_count: 4 });
    expect(await decisions("old")).toEqual(["One.", "Two.", "Three."]);
  });
});
