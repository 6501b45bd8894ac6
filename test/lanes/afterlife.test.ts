import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { scratchRepo, script, startHub, type TestHub, until } from "../support/index.ts";
import { driving } from "./driving.ts";

let hub: TestHub;
beforeAll(async () => {
  hub = await startHub({ env: { MAX_ACTIVE_LANES: "20", LANEWARD_ARCHIVE_AFTER_MS: "1" } });
});
afterAll(() => hub.stop());
const { call, show, wait, spec, create, run, hold, release, answer, read } = driving(() => hub);

const open = { owned_paths: [], open_claim: true };
const send = (lane_id: string, shell: string) =>
  hub.http("POST", `/lanes/${lane_id}/messages`, { text: script(shell), message_id: randomUUID() });
const listed = async (repo, archived?: boolean) =>
  (await call("lane_list", { repo: repo.path, archived })).map(({ lane_id }) => lane_id);
const land = (repo, id: string) => hub.cli(["land", id, "--yes"], { cwd: repo.path });

describe.concurrent("an open claim", () => {
  test("is taken when the lane is scored, and held while it is checked", async () => {
    const repo = scratchRepo({ manifest: { checks: { lane: [{ name: "never", command: ["false"] }] } } });
    const lane = await run(repo, "takes", "echo x > takes/a; echo x > top", open);
    expect(lane).toMatchObject({ question: { kind: "checks" }, owned_paths: ["takes/a", "top"] });
    const rival = await hub.http("POST", "/lanes", spec(repo, "wants", "true", { owned_paths: ["top"] }));
    expect(rival).toMatchObject({ status: 409, body: { conflicting_lane_id: "takes" } });
  });

  test("invariant 4: parks on a collision, naming the other lane, with its work kept", async () => {
    const repo = scratchRepo();
    await hold(repo, "holder");
    const lane = await run(repo, "strays", "mkdir -p holder; echo mine > holder/a", open);
    expect(lane).toMatchObject({ owned_paths: [], question: { kind: "collision" } });
    expect(lane.reason).toMatch(/lane holder: holder\/a/);
    expect(repo.git("show", `${lane.snapshot}:holder/a`)).toBe("mine");

    await call("lane_cancel", { lane_id: "holder" });
    await answer("strays", "It is free now.");
    expect(await wait("strays")).toMatchObject({ status: "completed", owned_paths: ["holder/a"] });
  });

  test("invariant 4: two that wrote one file side by side do not both complete; one after the other, they do", async () => {
    const repo = scratchRepo();
    const slow = await hold(repo, "slow", "echo slow > shared", open);
    expect(await run(repo, "quick", "echo quick > shared", open)).toMatchObject({ status: "completed" });
    release(slow);
    expect((await wait("slow")).reason).toMatch(/collides with lane quick.*held meanwhile/);
    expect(await run(repo, "later", "echo later > shared", open)).toMatchObject({ status: "completed" });
  });
});

test.concurrent("invariant 4: an answer about one collision does not excuse another", async () => {
  const repo = scratchRepo();
  const lane = await hold(repo, "both", "echo mine | tee one > two", open);
  for (const file of ["one", "two"]) await run(repo, `has-${file}`, `echo x > ${file}`, open);
  release(lane);
  expect((await wait("both")).reason).toContain("lane has-one");
  await answer("both", script("rm one"));
  expect((await wait("both")).reason).toContain("lane has-two");
  await answer("both", script("true"));
  expect(await wait("both")).toMatchObject({ status: "completed" });
});

describe.concurrent("a wait for several lanes", () => {
  test("ends for any at the first, and for all at the last or at the time-out", async () => {
    const repo = scratchRepo();
    const [one, two] = await Promise.all([hold(repo, "w1"), hold(repo, "w2")]);
    const lane_ids = ["w1", "w2"];
    const [any, all] = [call("lanes_wait", { lane_ids, until: "any" }), call("lanes_wait", { lane_ids })];
    release(two);
    expect(await any).toMatchObject({ timed_out: false, ready: ["w2"] });
    expect(await call("lanes_wait", { lane_ids, timeout_ms: 20 })).toMatchObject({ timed_out: true, ready: ["w2"] });
    release(one);
    expect(await all).toMatchObject({
      timed_out: false,
      ready: lane_ids,
      lanes: [{ checked: true }, { checked: true }],
    });
  });

  test("ends for all as soon as one needs a person, and names a lane that does not exist", async () => {
    const repo = scratchRepo();
    await Promise.all([hold(repo, "w3"), create(repo, "w4", "exit 1")]);
    expect(await call("lanes_wait", { lane_ids: ["w3", "w4"] })).toMatchObject({ timed_out: false, ready: ["w4"] });
    await expect(call("lanes_wait", { lane_ids: ["w3", "nobody"] })).rejects.toThrow("no lane nobody");
  });

  test("takes a plan, and ends while that waits for approval", async () => {
    const repo = scratchRepo();
    const tasks = [spec(repo, "p1", "echo x > p1/a"), spec(repo, "p2", "echo x > p2/a", { depends_on: ["p1"] })];
    const lanes = tasks.map(({ repo: _, ...task }) => task);
    await call("plan_apply", { plan_id: "waited", title: "A plan", repo: repo.path, lanes });
    expect((await call("lanes_wait", { plan_id: "waited" })).lanes[0]).toMatchObject({ blocked: true });
    await call("plan_approve", { plan_id: "waited", revision: 1 });
    expect((await call("lanes_wait", { plan_id: "waited" })).lanes).toMatchObject([
      { checked: true },
      { checked: true },
    ]);
  });
});

describe.concurrent("a finished lane", () => {
  test("resumes on a message only if it can claim its paths again", async () => {
    const repo = scratchRepo();
    await run(repo, "first", "echo x > first/a");
    await hold(repo, "second", "", { owned_paths: ["second", "first"] });
    expect(await send("first", "true")).toMatchObject({ status: 409, body: { conflicting_lane_id: "second" } });
    expect(await show("first")).toMatchObject({ status: "completed", unread: 0 });
  });

  test("makes what was built on it stale, until that is retried on the new work", async () => {
    const repo = scratchRepo();
    await run(repo, "base", "echo old > base/a");
    await run(repo, "mid", "cp base/a mid/a", { depends_on: ["base"] });
    await run(repo, "top", "cp mid/a top/a", { depends_on: ["mid"] });
    const staleness = async () => [(await show("mid")).stale, (await show("top")).stale].join();

    await send("base", "true");
    await wait("base");
    await until(async () => (await staleness()) === "false,false");
    await send("base", "echo new > base/a");
    await wait("base");
    await until(async () => (await staleness()) === "true,true");
    expect((await land(repo, "top")).stderr).toMatch(/stale/);

    for (const lane_id of ["mid", "top"]) await call("lane_retry", { lane_id });
    const top = await wait("top");
    expect(top).toMatchObject({ status: "completed", stale: false });
    expect(read(top, "top/a")).toBe("new\n");
  });

  test("is archived with nothing destroyed, and a message wakes it", async () => {
    const repo = scratchRepo();
    const lane = await hold(repo, "rests");
    await expect(call("lane_archive", { lane_id: "rests" })).rejects.toThrow("is running");
    release(lane);
    await wait("rests");
    expect(await call("lane_archive", { lane_id: "rests" })).toMatchObject({ archived: true, port: null });
    expect([await listed(repo), await listed(repo, true)]).toEqual([[], ["rests"]]);
    expect(existsSync(lane.worktree_path)).toBe(true);

    await send("rests", "echo $PORT > rests/port");
    const woken = await wait("rests");
    expect(woken).toMatchObject({ status: "completed", archived: false });
    expect(read(lane, "rests/port")).toBe(`${woken.port}\n`);
  });

  test("lands again after a follow-up that changes and undoes what was landed", async () => {
    const repo = scratchRepo();
    await run(repo, "twice", "echo one > twice/a; echo x > twice/b; echo x > twice/c", { keep: true });
    await land(repo, "twice");
    expect((await show("twice")).landed).toBe(repo.git("rev-parse", "HEAD"));
    for (const shell of ["rm twice/b", "echo two > twice/a"]) {
      await send("twice", shell);
      expect(await wait("twice")).toMatchObject({ status: "completed", landed: null });
      await expect(call("lane_teardown", { lane_id: "twice" })).rejects.toThrow("not in main");
      expect(await land(repo, "twice")).toMatchObject({ code: 0 });
    }
    expect(repo.git("ls-files", "twice")).toBe("twice/a\ntwice/c");
    expect(repo.git("show", "HEAD:twice/a")).toBe("two");

    await send("twice", "rm -r twice");
    await wait("twice");
    await expect(call("lane_teardown", { lane_id: "twice" })).rejects.toThrow("not in main");
    await land(repo, "twice");
    expect(repo.git("ls-files", "twice")).toBe("");
  });

  test("that was merged by hand passes on what a follow-up undid, to its dependant and to the branch", async () => {
    const repo = scratchRepo();
    repo.git("cherry-pick", (await run(repo, "hand", "echo x > hand/a; echo x > hand/b")).snapshot);
    const heir = await run(repo, "heir", "ls hand > heir/seen", { depends_on: ["hand"] });
    await send("hand", "rm hand/b; echo y > hand/a");
    await wait("hand");
    await land(repo, "hand");
    expect(repo.git("ls-files", "hand")).toBe("hand/a");

    await until(async () => (await show("heir")).stale);
    await call("lane_retry", { lane_id: "heir" });
    expect(await wait("heir")).toMatchObject({ status: "completed", stale: false });
    expect(read(heir, "heir/seen")).toBe("a\n");
  });

  test("is archived by itself once landed, torn down or not, unless it is kept", async () => {
    const repo = scratchRepo();
    const ids = ["kept", "goes", "merged", "unlanded"];
    const [, , merged] = await Promise.all(ids.map((id) => run(repo, id, `echo x > ${id}/a`)));
    await call("lane_keep", { lane_id: "kept" });
    for (const id of ["kept", "goes"]) await land(repo, id);
    repo.git("cherry-pick", merged.snapshot);
    expect((await call("lane_teardown", { lane_id: "merged" })).landed).toBe(repo.git("rev-parse", "HEAD"));

    await until(async () => (await listed(repo, true)).length === 2);
    expect((await listed(repo)).sort()).toEqual(["kept", "unlanded"]);
    expect(await call("lane_delete", { lane_id: "merged" })).toMatchObject({ deleted: true });
  });
});
