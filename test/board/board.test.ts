import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createClient } from "../../api/client.ts";
import { HOLD } from "../lanes/driving.ts";
import { overHttp } from "../mcp/connect.ts";
import { temporalOf } from "../recovery/temporal.ts";
import { scratchRepo, script, startHub, type TestHub, until } from "../support/index.ts";
import { outcomes, playing } from "./playing.ts";

let hub: TestHub;
let temporal: Awaited<ReturnType<typeof temporalOf>>;
const { call, show, wait, answer, release, read, card, heldCard, atWork, columnOf, drain, idle, laneIds } = playing(
  () => hub,
);
const start = (card_id: string, more = {}) => call("card_start", { card_id, ...more });
const refusal = (promise: Promise<unknown>) =>
  promise.then(
    () => null,
    (error) => error.refusal,
  );

beforeAll(async () => {
  hub = await startHub({ env: { MAX_ACTIVE_LANES: "30" } });
  temporal = await temporalOf(hub);
});
afterAll(async () => {
  await temporal.close();
  await hub.stop();
});

describe.concurrent("cards", () => {
  test("a card goes to review on checked work and to done when that lands, and stays there without its lane", async () => {
    const repo = scratchRepo();
    expect(await heldCard(repo, "trip")).toMatchObject({ column: "backlog", lane_ids: [] });
    const starts = await Promise.all(
      [{}, {}, { model: "fast" }].map((options) => hub.http("POST", "/cards/trip/start", options)),
    );
    expect(starts.map(({ status }) => status).sort()).toEqual([200, 200, 201]);
    const lane = await atWork("trip");
    expect(lane).toMatchObject({ card_id: "trip", open_claim: true });
    expect(await columnOf("trip")).toBe("implementation");
    expect(await refusal(call("card_delete", { card_id: "trip" }))).toMatchObject({ code: "conflict" });

    release(lane);
    await wait("trip");
    expect(await start("trip")).toMatchObject({ column: "review", lane_ids: ["trip"], started: "trip" });
    expect((await hub.cli(["land", "trip", "--yes"], { cwd: repo.path })).code).toBe(0);
    expect(await columnOf("trip")).toBe("done");
    await call("lane_teardown", { lane_id: "trip" });
    await call("lane_delete", { lane_id: "trip" });
    expect(await call("card_show", { card_id: "trip" })).toMatchObject({ column: "done", lane_ids: [] });
  });

  test("no diff, failing checks and a failed lane do not reach review; a cancelled lane gives the card back", async () => {
    const repo = scratchRepo({
      manifest: { checks: { lane: [{ name: "no-red", command: ["test", "!", "-e", "red"] }] } },
    });
    await Promise.all([card(repo, "empty", "rm empty"), card(repo, "red"), card(repo, "dies", "exit 1")]);
    for (const id of ["empty", "red", "dies"]) await start(id);
    for (const id of ["empty", "red", "dies"]) {
      await wait(id);
      expect(await columnOf(id)).toBe("implementation");
    }
    await call("lane_cancel", { lane_id: "red" });
    expect(await columnOf("red")).toBe("backlog");
    expect((await start("dies")).started).toBe("dies");
    await call("card_move", { card_id: "dies", column: "backlog" });
    expect((await start("dies", { brief: script("echo x > mended") })).started).toBe("dies-2");
    await wait("dies-2");
    expect(await call("card_show", { card_id: "dies" })).toMatchObject({ column: "review", lane_id: "dies-2" });
  });

  test("a person's move holds until the lane has news, and in done or misc for good", async () => {
    const repo = scratchRepo();
    for (const [card_id, column, after] of [
      ["moved-back", "backlog", "review"],
      ["shelved", "misc", "misc"],
    ] as const) {
      await heldCard(repo, card_id);
      await start(card_id);
      const lane = await atWork(card_id);
      expect((await call("card_move", { card_id, column })).column).toBe(column);
      expect((await start(card_id)).lane_ids).toEqual([card_id]);
      release(lane);
      await wait(card_id);
      expect(await columnOf(card_id)).toBe(after);
    }
  });

  test("a review lane reads the card's work and leaves its column alone; an id that is taken is passed over", async () => {
    const repo = scratchRepo();
    await call("lane_create", { lane_id: "twin", repo: repo.path, brief: script("true"), lane_type: "read_review" });
    await card(repo, "twin", "", { owned_paths: ["twin"] });
    expect((await start("twin")).started).toBe("twin-2");
    expect(await wait("twin-2")).toMatchObject({ owned_paths: ["twin"], open_claim: false });
    const review = { lane_type: "read_review", brief: script("grep -q run twin") };
    expect((await start("twin", review)).started).toBe("twin-review");
    expect(await wait("twin-review")).toMatchObject({ status: "completed", depends_on: ["twin-2"] });
    expect(await start("twin", review)).toMatchObject({ column: "review", lane_ids: ["twin-2", "twin-review"] });
  });

  test("a follow-up calls for a new review, and one that is given up leaves a landed card done", async () => {
    const repo = scratchRepo();
    await card(repo, "more", "true");
    const review = { lane_type: "read_review", brief: script("true") };
    await wait((await start("more")).started);
    const reviewedBy = (lane_id) => until(async () => (await show(lane_id)).status === "completed");
    await call("loop_start", { loop_id: "reviews", repo: repo.path, lane_type: "read_review", every: "1s" });
    await reviewedBy("more-review");
    await call("lane_send", { lane_id: "more", text: script("echo again >> more") });
    await reviewedBy("more-review-2");
    await call("lane_teardown", { lane_id: "more-review-2" });
    expect((await start("more", review)).started).toBe("more-review-2");
    await call("lane_send", { lane_id: "more", text: script("echo and again >> more") });
    await reviewedBy("more-review-3");
    await call("loop_stop", { loop_id: "reviews" });
    expect((await start("more", review)).started).toBe("more-review-3");

    expect((await hub.cli(["land", "more", "--yes"], { cwd: repo.path })).code).toBe(0);
    await call("lane_send", { lane_id: "more", text: script(HOLD) });
    expect(await columnOf("more")).toBe("implementation");
    await call("lane_cancel", { lane_id: "more" });
    expect(await columnOf("more")).toBe("done");
    expect(await wait((await start("more", review)).started)).toMatchObject({ status: "completed", depends_on: [] });
  });

  test("a card that is moved away and back follows its lane again, and is done when any attempt lands", async () => {
    const repo = scratchRepo();
    await card(repo, "slip");
    await wait((await start("slip")).started);
    await call("card_move", { card_id: "slip", column: "done" });
    expect((await call("card_move", { card_id: "slip", column: "review" })).lane_id).toBe("slip");
    await wait((await start("slip", { lane_id: "slip-b" })).started);
    await hub.cli(["land", "slip", "--yes"], { cwd: repo.path });
    expect(await call("card_show", { card_id: "slip" })).toMatchObject({ column: "done", lane_id: "slip" });

    await call("card_delete", { card_id: "slip" });
    const elsewhere = scratchRepo();
    expect((await until(() => card(elsewhere, "slip"))).lane_ids).toEqual([]);
    expect((await start("slip")).lane_ids).toEqual(["slip-2"]);
  });

  test("a source has one card in a repository, however often and at once it is added", async () => {
    const [repo, other] = [scratchRepo(), scratchRepo()];
    const add = (path: string, title: string) =>
      hub.http("POST", "/cards", { repo: path, title, source: { kind: "github_issue", key: "acme/shop#12" } });
    const replies = await Promise.all(["a", "b", "c", "d"].map((title) => add(repo.path, title)));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 200, 201]);
    expect((await add(other.path, "a")).status).toBe(201);
    const [only, ...more] = await call("card_list", { repo: repo.path });
    expect([only.card_id, more]).toEqual([expect.stringMatching(/^shop-12-\w{10}$/), []]);
    await call("card_delete", { card_id: only.card_id });
    expect(await call("card_list", { repo: repo.path })).toEqual([]);
    await until(async () => (await add(repo.path, "again")).status === 201);
  });

  test("cards are edited, ordered, filtered and paged, and bad input is refused by field", async () => {
    const repo = scratchRepo();
    const body = `${"é\0".repeat(400)}"%s`;
    for (const id of ["o1", "o2", "o3"]) await card(repo, id, "", { body, labels: [id === "o2" ? "Bug" : "ui"] });
    await call("card_move", { card_id: "o3", column: "backlog", before: "o2" });
    const ids = async (filter = {}) => (await call("card_list", { repo: repo.path, ...filter })).map((c) => c.card_id);
    expect(await ids()).toEqual(["o1", "o3", "o2"]);
    expect(await ids({ limit: 1, after: "o1" })).toEqual(["o3"]);
    expect([await ids({ label: "bug" }), await ids({ column: "done" })]).toEqual([["o2"], []]);
    const board = await call("board_show", { repo: repo.path, limit: 1 });
    expect(board).toMatchObject({
      counts: { backlog: 3, done: 0 },
      cards: [{ body: body.slice(0, 500), body_length: 803 }],
    });

    const link = "https://example.invalid/1";
    await call("card_edit", { card_id: "o1", add_links: [link], fix_rounds: 2, model: "deep" });
    const edited = await call("card_edit", { card_id: "o1", add_links: [link], clear: ["model"] });
    expect([edited.body, edited.links, edited.options]).toEqual([body, [link], { fix_rounds: 2 }]);

    for (const [bad, field] of [
      [{ links: ["javascript:alert(1)"] }, "links[0]"],
      [{ column: "doing" }, "column"],
      [{ repo: `${repo.path}/none` }, "repo"],
      [{ card_id: "o1" }, "card_id"],
    ] as const) {
      expect(await refusal(card(repo, "bad", "", bad))).toMatchObject({ field });
    }
    expect(await ids()).toHaveLength(3);
  });

  test("a card whose workflow was terminated goes on from its row", async () => {
    await card(scratchRepo(), "revived");
    await temporal.client.workflow.getHandle("card/revived").terminate();
    expect(await call("card_edit", { card_id: "revived", labels: ["a"] })).toMatchObject({
      title: "Card revived",
      labels: ["a"],
    });
  });
});

describe.concurrent("drains", () => {
  test("a drain takes its cards in order, one at a time, and reports what became of each", async () => {
    const repo = scratchRepo();
    repo.git("branch", "lane/d-blocked");
    await card(repo, "d-good", "", { model: "deep" });
    await card(repo, "d-asks", "exit 10");
    await card(repo, "d-fails", "exit 1");
    await card(repo, "d-blocked");
    await card(repo, "d-elsewhere", "", { column: "misc" });
    expect(await drain(repo, "plain", { model: "fast" })).toMatchObject({ status: "running", max_items: 50 });
    const loop = await idle("plain");
    expect(Object.entries(outcomes(loop))).toEqual([
      ["d-good", "advanced"],
      ["d-asks", "needs_person"],
      ["d-fails", "failed"],
      ["d-blocked", "failed"],
    ]);
    expect(loop).toMatchObject({
      status: "completed",
      counts: { advanced: 1, needs_person: 1, failed: 2, working: 0 },
    });
    expect(loop.report[3]).toMatchObject({ lane_id: null, reason: expect.stringContaining("lane/d-blocked") });
    const [good, asks] = [await show("d-good"), await show("d-asks")];
    expect([good.model, asks.model, asks.created_at >= (good.finished_at ?? "z")]).toEqual(["deep", "fast", true]);
    expect((await drain(repo, "plain", { model: "fast" })).status).toBe("completed");
    expect(await refusal(drain(repo, "plain"))).toMatchObject({ code: "conflict" });
    expect(await call("loop_list", { repo: repo.path })).toMatchObject([{ loop_id: "plain" }]);
  });

  test("two drains never start one card twice", async () => {
    const repo = scratchRepo();
    const ids = ["r1", "r2", "r3", "r4", "r5"];
    await Promise.all(ids.map((id) => card(repo, id)));
    await Promise.all([drain(repo, "left", { parallel: 2 }), drain(repo, "right", { parallel: 2 }), start("r2")]);
    const reported = [...(await idle("left")).report, ...(await idle("right")).report].map(({ card_id }) => card_id);
    expect(reported.filter((id) => id !== "r2").sort()).toEqual(["r1", "r3", "r4", "r5"]);
    expect(await laneIds(repo)).toEqual(ids);
    for (const id of ids) expect(read(await wait(id), id)).toBe("run\n");
  });

  test("invariant 10: the count and the clock stop a drain", async () => {
    const repo = scratchRepo();
    repo.git("branch", "lane/c0");
    for (const id of ["c0", "c1", "c2"]) await card(repo, id, "", { labels: ["counted"] });
    await drain(repo, "counted", { label: "counted", max_items: 1, parallel: 2 });
    expect(await idle("counted")).toMatchObject({
      reason: expect.stringContaining("more are left"),
      report: [{ card_id: "c0", lane_id: null }, { card_id: "c1" }],
    });

    for (const id of ["t1", "t2"]) await heldCard(repo, id, { labels: ["timed"] });
    await drain(repo, "timed", { label: "timed", timeout_ms: 1500 });
    expect(await idle("timed")).toMatchObject({ status: "stopped", reason: expect.stringContaining("time limit") });
    await call("loop_stop", { loop_id: "timed", cancel_lanes: true });
    expect([await columnOf("c2"), await columnOf("t1"), await columnOf("t2")]).toEqual([
      "backlog",
      "backlog",
      "backlog",
    ]);
    expect(await refusal(drain(repo, "priced", { budget_usd: 1 }))).toMatchObject({ field: "budget_usd" });
  });

  test("a stopped drain takes no more cards, and cancels its lanes only if asked", async () => {
    const repo = scratchRepo();
    for (const id of ["s1", "s2", "s3"]) await heldCard(repo, id);
    await drain(repo, "gentle");
    const first = await atWork("s1");
    const gentle = await call("loop_stop", { loop_id: "gentle" });
    expect([gentle.status, outcomes(gentle)]).toEqual(["stopped", { s1: "working" }]);
    await drain(repo, "firm");
    await atWork("s2");
    expect(outcomes(await call("loop_stop", { loop_id: "firm", cancel_lanes: true }))).toEqual({ s2: "failed" });
    release(first);
    expect([(await wait("s1")).status, (await show("s2")).status]).toEqual(["completed", "cancelled"]);
    expect(await laneIds(repo)).toEqual(["s1", "s2"]);
  });

  test("a card waits for the lane that holds its paths, and an answer in mid-drain reaches the report", async () => {
    const repo = scratchRepo();
    await card(repo, "p-asks", 'grep -q Decision: "$PROMPT" || exit 10', { owned_paths: ["p-asks"] });
    await card(repo, "p-behind", "", { owned_paths: ["p-asks", "p-behind"] });
    await heldCard(repo, "p1", { owned_paths: ["p1", "shared"] });
    await card(repo, "p2", "", { owned_paths: ["p2", "shared"] });
    await start("p1");
    const holder = await atWork("p1");
    await call("card_edit", { card_id: "p2", labels: ["late"] });
    await drain(repo, "no-time", { label: "late", timeout_ms: 1000 });
    expect(await idle("no-time")).toMatchObject({ status: "stopped", report: [] });
    await drain(repo, "paths");
    await until(async () => outcomes(await call("loop_show", { loop_id: "paths" })).p2);
    await answer("p-asks", "Go on.");
    release(holder);
    expect(outcomes(await idle("paths"))).toEqual({ "p-asks": "advanced", "p-behind": "needs_person", p2: "advanced" });
  });

  test("with every, a Temporal Schedule starts rounds that do not overlap, until the last round or a stop", async () => {
    const repo = scratchRepo();
    const schedule = temporal.client.schedule.getHandle("loop/often");
    await heldCard(repo, "e1");
    await drain(repo, "often", { every: "1s", max_items: 1, max_rounds: 2 });
    const first = await atWork("e1");
    await card(repo, "e2");
    await card(repo, "e3");
    await until(async () => (await schedule.describe()).info.numActionsTaken >= 2);
    expect(await laneIds(repo)).toEqual(["e1"]);
    release(first);
    const ended = await until(async () => {
      const loop = await idle("often");
      return loop.status === "stopped" && loop;
    });
    expect([ended.rounds, outcomes(ended)]).toEqual([2, { e1: "advanced", e2: "advanced" }]);
    await expect(schedule.describe()).rejects.toThrow();

    await drain(scratchRepo(), "brief", { every: "1h", lifetime_ms: 500 });
    await until(async () => (await idle("brief")).reason.includes("lifetime"));
  });

  test("invariant 9: a loop whose workflow is terminated or cancelled ends, and says so", async () => {
    for (const how of ["terminate", "cancel"] as const) {
      await drain(scratchRepo(), how, { every: "1h" });
      await idle(how);
      await temporal.client.workflow.getHandle(`loop/${how}`)[how]();
    }
    for (const how of ["terminate", "cancel"]) {
      await until(async () => (await idle(how)).status === "stopped");
      expect((await idle(how)).reason).toContain(how);
      await expect(temporal.client.schedule.getHandle(`loop/${how}`).describe()).rejects.toThrow();
    }
  });
});

describe.concurrent("MCP", () => {
  test("six tools fill, start and drain the board", async () => {
    const repo = scratchRepo();
    const mcp = await overHttp(hub);
    const tools = (await mcp.client.listTools()).tools.filter(({ name }) => /^(board|card|loop)_/.test(name));
    expect(tools).toHaveLength(6);
    for (const card_id of ["m1", "m2"]) {
      await mcp.call("card_save", { card_id, repo: repo.path, title: "By MCP", body: script(`echo x > ${card_id}`) });
    }
    expect((await mcp.call("card_save", { card_id: "m2", labels: ["a"], column: "planning" })).payload).toMatchObject({
      labels: ["a"],
      column: "planning",
    });
    expect((await mcp.call("card_start", { card_id: "m1" })).sentence).toContain("lane m1");
    await mcp.call("loop_start", { loop_id: "by-mcp", repo: repo.path, label: "a" });
    await Promise.all([idle("by-mcp"), wait("m1")]);
    const { payload } = await mcp.call("board_show", { repo: repo.path, loop_id: "by-mcp" });
    expect([payload.counts.review, outcomes(payload.loops[0])]).toEqual([2, { m2: "advanced" }]);
    expect((await mcp.call("loop_stop", { loop_id: "by-mcp" })).payload.status).toBe("completed");
    await mcp.client.close();
  });

  test("invariants 7 and 8: it cannot call work checked or done, or have a loop push", async () => {
    const repo = scratchRepo();
    const mcp = await overHttp(hub);
    await card(repo, "unearned");
    for (const column of ["review", "done"]) {
      for (const target of [{ card_id: "unearned" }, { repo: repo.path, title: "New" }]) {
        expect((await mcp.call("card_save", { ...target, column })).payload.code).toBe("forbidden");
      }
    }
    const pushing = { repo: repo.path, pull_request: true };
    expect((await mcp.call("loop_start", pushing)).payload.field).toBe("pull_request");
    for (const channel of ["mcp", "http"] as const) {
      const client = createClient({ url: hub.url, token: () => hub.token, channel });
      expect(await refusal(client.call("loop_start", pushing))).toMatchObject({ code: "forbidden" });
    }
    expect(await call("board_show", { repo: repo.path })).toMatchObject({ cards: [{ column: "backlog" }], loops: [] });
    await mcp.client.close();
  });
});
