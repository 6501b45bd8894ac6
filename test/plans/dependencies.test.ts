import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadHubConfig } from "../../runtime/config/hub.ts";
import { openDatabase } from "../../store/database.ts";
import { scratchDir, scratchRepo, script, until } from "../support/index.ts";
import { writeFiles } from "../support/scratch.ts";
import { HOLD, IGNORE_FLAGS, ids, lines, read, task, useHub, writes } from "./parts.ts";

const {
  hub,
  get,
  post,
  ok,
  lane,
  settled,
  completed,
  create,
  run,
  apply,
  approve,
  start,
  candidate,
  pending,
  holding,
} = useHub();

const changedBy = async (id: string) => (await get(`/lanes/${id}/diff`)).match(/(?<=^diff --git a\/)\S+/gm);
const blocked = (id: string) => until(() => lane(id).then((found) => found.blocked && found));

describe.concurrent("dependencies", () => {
  test("a dependant reads its dependencies' files, however remote, and its diff is only its own", async () => {
    const { a, b, c } = ids();
    const repo = scratchRepo();
    await create(repo, task(c, "cat a.txt b.txt > c.txt", ["c.txt"], { depends_on: [b] }));
    await create(repo, task(b, "echo $(cat a.txt) b > b.txt", ["b.txt"], { depends_on: [a] }));
    await run(repo, writes(a, "a.txt", "a"));
    await until(async () => (await lane(c)).status === "completed");
    expect(repo.git("show", `${(await lane(c)).snapshot}:c.txt`)).toBe("a\na b");
    expect([await changedBy(b), await changedBy(c)]).toEqual([["b.txt"], ["c.txt"]]);
  });

  test("a dependant may claim what its dependency holds, but two dependants may not share it", async () => {
    const { a, b, c } = ids();
    const repo = scratchRepo({ files: IGNORE_FLAGS });
    const { worktree_path } = await create(repo, task(a, `${HOLD}; echo a > shared.txt`, ["shared.txt"]));
    await create(repo, task(b, "echo b >> shared.txt", ["shared.txt"], { depends_on: [a] }));
    const rival = await post("/lanes", { ...writes(c, "shared.txt"), depends_on: [a], repo: repo.path });
    expect(rival).toMatchObject({ status: 409, body: { conflicting_lane_id: b } });
    expect(await get(`/lanes/${b}/gate`)).toMatchObject({ allowed: false, reason: `It waits for lane ${a}.` });
    writeFiles(worktree_path, { "go.flag": "" });
    expect(repo.git("show", `${(await completed(b)).snapshot}:shared.txt`)).toBe("a\nb");
  });

  test.each([
    ["does not exist", null],
    ["failed", "echo > elsewhere.txt"],
    ["was cancelled", HOLD],
  ])("a dependency that %s is named, and the dependant shows in /pending", async (fate, shell) => {
    const { a, b } = ids();
    const repo = scratchRepo({ files: IGNORE_FLAGS });
    if (shell) await create(repo, task(a, shell, ["a.txt"]));
    await create(repo, writes(b, "b.txt", "b", { depends_on: [a] }));
    if (shell === HOLD) await ok(`/lanes/${a}/cancel`);
    const waiting = await blocked(b);
    expect(waiting).toMatchObject({ status: "pending", run_count: 0 });
    expect(waiting.reason).toContain(`lane ${a}, which ${fate}`);
    expect(await pending("blocked")).toContain(b);
  });

  test("a cycle is refused with its whole way round, and leaves nothing", async () => {
    const { a, b, c } = ids();
    const repo = scratchRepo();
    await create(repo, writes(a, "a.txt", "a", { depends_on: [c] }));
    await create(repo, writes(b, "b.txt", "b", { depends_on: [a] }));
    const { status, body } = await post("/lanes", { ...writes(c, "c.txt"), depends_on: [b], repo: repo.path });
    expect([status, body.code]).toEqual([409, "dependency_cycle"]);
    expect(body.error).toContain(`${c} → ${b} → ${a} → ${c}`);
    expect(repo.git("branch", "--list", `lane/${c}`)).toBe("");
  });

  test("dependencies that conflict are named with the file, and nothing is half merged", async () => {
    const { a, b, c } = ids();
    const repo = scratchRepo();
    await run(repo, task(a, "echo a > x.txt; echo a > a.txt", ["*.txt"]), writes(b, "x.txt", "b"));
    await create(repo, writes(c, "c.txt", "c", { depends_on: [a, b] }));
    const parked = await settled(c);
    expect(parked).toMatchObject({ status: "waiting_approval", run_count: 0 });
    expect(parked.question.question).toContain(`lane ${b} conflicts with lane ${a} in x.txt`);
    expect(repo.git("-C", parked.worktree_path, "status", "--porcelain")).toBe("");
    expect(existsSync(join(parked.worktree_path, "a.txt"))).toBe(false);
  });

  test("a dependant keeps its work when its dependency runs again, and goes on from the new files", async () => {
    const { plan, a, b } = ids();
    const repo = scratchRepo({ files: IGNORE_FLAGS });
    const second = task(b, `cat a.txt >> b.txt; ${HOLD}`, ["b.txt"], { depends_on: [a] });
    await start(plan, repo, [writes(a, "a.txt", "old"), second]);
    const { worktree_path } = await lane(b);
    await holding(worktree_path);
    await apply(plan, repo, [writes(a, "a.txt", "new"), second]);
    writeFiles(worktree_path, { "go.flag": "" });
    await approve(plan, 2);
    await until(async () => (await lane(b)).status === "completed");
    expect(await changedBy(b)).toEqual(["b.txt"]);
    expect(repo.git("show", `${(await candidate(plan)).commit}:b.txt`)).toBe("old\nnew");
  });

  test("a dependant that was stopped during set-up starts from its dependency's newest work", async () => {
    const { plan, a, b } = ids();
    const setup = ["sh", "-c", `if grep -qs old a.txt && [ ! -e waiting.flag ]; then ${HOLD}; fi`];
    const repo = scratchRepo({ files: IGNORE_FLAGS, manifest: { setup } });
    const second = task(b, "cp a.txt b.txt", ["b.txt"], { depends_on: [a] });
    await start(plan, repo, [writes(a, "a.txt", "old"), second]);
    await holding((await lane(b)).worktree_path);
    await start(plan, repo, [writes(a, "a.txt", "new"), second]);
    await until(async () => (await lane(b)).status === "completed");
    expect(repo.git("show", `${(await lane(b)).snapshot}:b.txt`)).toBe("new");
  });
});

describe.concurrent("revisions", () => {
  test("a lane waits for approval; a revision stops it with its work kept and no attempt spent", async () => {
    const { plan, a } = ids();
    const repo = scratchRepo({ files: IGNORE_FLAGS });
    const first = await ok("/plans", { plan_id: plan, title: "Prose", content: "Do it." });
    const spec = task(a, `echo half >> a.txt; ${HOLD}`, ["a.txt"], { plan_revision_id: first.revision_id });
    const { worktree_path } = await create(repo, spec);
    expect(await blocked(a)).toMatchObject({ run_count: 0, reason: expect.stringContaining("approval") });
    expect(await pending("plans", "plan_id")).toContain(plan);
    await approve(plan, 1);
    await holding(worktree_path);

    const second = await ok(`/plans/${plan}/revisions`, { content: { steps: [1, 2] } });
    const stopped = await blocked(a);
    expect(stopped).toMatchObject({ status: "pending", attempt_count: 0, reason: expect.stringContaining("rebind") });
    expect(repo.git("show", `${stopped.snapshot}:a.txt`)).toBe("half");
    expect((await post(`/plans/${plan}/revisions/1/approve`)).status).toBe(409);
    await approve(plan, 2);
    expect(await pending("blocked")).toContain(a);
    expect((await post(`/lanes/${a}/rebind`, { plan_revision_id: first.revision_id })).status).toBe(409);

    await ok(`/lanes/${a}/rebind`, { plan_revision_id: second.revision_id, brief: script("echo rest >> a.txt") });
    const done = await until(() => lane(a).then((found) => found.status === "completed" && found));
    expect(done).toMatchObject({ revision: 2, attempt_count: 0, blocked: false });
    expect(repo.git("show", `${done.snapshot}:a.txt`)).toBe("half\nrest");
    const { revisions } = await get(`/plans/${plan}`);
    expect(revisions).toMatchObject([{ content: { steps: [1, 2] } }, { content: "Do it." }]);
  });

  test("the same plan submitted twice at once is one plan; other content under its id is refused", async () => {
    const { plan } = ids();
    const body = { plan_id: plan, title: "Once", content: ["x"] };
    const replies = await Promise.all([post("/plans", body), post("/plans", body)]);
    expect(replies.map((reply) => reply.body.revision)).toEqual([1, 1]);
    expect((await post("/plans", body)).status).toBe(200);
    expect((await post("/plans", { ...body, content: ["y"] })).status).toBe(409);
    expect((await post(`/plans/${plan}/revisions/2/approve`)).status).toBe(404);
    expect((await get(`/plans/${plan}`)).revisions).toHaveLength(1);
  });
});

describe.concurrent("apply", () => {
  test("a dry run, and a graph with any one fault, make nothing at all", async () => {
    const { plan, a, b, c, d, e } = ids();
    const repo = scratchRepo();
    await create(repo, writes(d, "held.txt", "d", { depends_on: ["never"] }));
    repo.git("branch", `lane/${e}`);
    const good = [writes(a, "a.txt"), writes(b, "b.txt")];
    const faults: [ReturnType<typeof writes>, number, string][] = [
      [writes(c, "a.txt"), 409, `lane ${a} holds`],
      [writes(c, "held.txt"), 409, `lane ${d} holds`],
      [writes(c, "c.txt", "c", { depends_on: ["nobody"] }), 400, "names nobody"],
      [writes(c, "c.txt", "c", { depends_on: [c] }), 409, "would depend on itself"],
      [task(c, "true", []), 400, "is empty"],
      [writes(a, "c.txt"), 400, "twice"],
      [writes(d, "c.txt"), 409, "outside this plan"],
      [writes(e, "c.txt"), 409, `branch lane/${e} already exists`],
    ];
    for (const [last, status, cause] of faults) {
      const reply = await apply(plan, repo, [...good, last]);
      expect(reply).toMatchObject({ status, body: { error: expect.stringContaining(cause) } });
    }
    const dry = await apply(plan, repo, good, { dry_run: true });
    expect(dry).toMatchObject({ status: 200, body: { applied: false, revision: 1, changes: { created: [a, b] } } });

    for (const path of [`/plans/${plan}`, `/lanes/${a}`]) expect((await hub().http("GET", path)).status).toBe(404);
    expect(lines(repo.git("branch", "--format=%(refname:short)"))).toEqual([`lane/${d}`, `lane/${e}`, "main"]);
  });

  test("a second apply carries, rebinds, drops and creates", async () => {
    const { plan, a, b, c, d } = ids();
    const repo = scratchRepo();
    await start(plan, repo, [writes(a, "a.txt"), writes(b, "b.txt", "one"), writes(c, "c.txt")]);
    for (const id of [a, b, c]) await completed(id);
    const next = [writes(a, "a.txt", "a.txt", { model: "deep" }), task(b, "echo two >> b.txt", ["b.txt"])];
    const { changes } = await start(plan, repo, [...next, writes(d, "d.txt")]);
    expect(changes).toEqual({ carried: [a], rebound: [b], cancelled: [c], created: [d] });
    for (const id of [b, d]) await until(async () => (await lane(id)).status === "completed");

    expect(await lane(a)).toMatchObject({ run_count: 1, revision: 2, model: "deep" });
    expect(await lane(c)).toMatchObject({ status: "cancelled", snapshot: expect.any(String) });
    const { commit, revision, layers } = await candidate(plan);
    expect(revision).toBe(2);
    expect(layers.construction.detail).toContain(`earlier revision: ${c}`);
    expect(lines(repo.git("ls-tree", "--name-only", commit))).toEqual(["README.md", "a.txt", "b.txt", "d.txt"]);
    expect(repo.git("show", `${commit}:b.txt`)).toBe("one\ntwo");
    const onDropped = await apply(plan, repo, [writes(d, "d.txt", "d", { depends_on: [c] })]);
    expect(onDropped.body.error).toContain(`names ${c}`);
    repo.git("merge", "--ff-only", commit);
    expect((await post(`/plans/${plan}/teardown`)).body.hint).toContain(`lane teardown ${c} --discard`);
  });

  test("a failed lane is carried as it is, and tried again once its settings change", async () => {
    const { plan, a } = ids();
    const repo = scratchRepo();
    const failing = task(a, "echo > elsewhere.txt", ["a.txt"]);
    await start(plan, repo, [failing]);
    await until(async () => (await lane(a)).status === "failed");
    expect((await apply(plan, repo, [failing])).body).toMatchObject({ applied: false, changes: { carried: [a] } });
    expect((await apply(plan, repo, [{ ...failing, model: "deep" }])).body.changes.rebound).toEqual([a]);
    expect((await lane(a)).status).toBe("pending");
  });

  test("invariant 2: a lane is rebound and revived although a lost task has left its row saying so", async () => {
    const { plan, a } = ids();
    const repo = scratchRepo();
    const failing = task(a, "echo > elsewhere.txt", ["a.txt"]);
    await start(plan, repo, [failing]);
    await until(async () => (await lane(a)).status === "failed");
    const database = openDatabase(loadHubConfig(undefined, hub().env).database);
    const ahead = JSON.stringify({ ...(await lane(a)), status: "pending", plan_revision_id: `${plan}.r2` });
    await database.query("UPDATE laneward.lanes SET view = $2 WHERE lane_id = $1", [a, ahead]).finally(database.close);

    await apply(plan, repo, [{ ...failing, model: "deep" }]);
    expect(await lane(a)).toMatchObject({ status: "pending", model: "deep", revision: 2 });
  });

  test("two lanes swap their claims in one step, and no outsider gets between", async () => {
    const { plan, a, b, c } = ids();
    const repo = scratchRepo();
    await apply(plan, repo, [writes(a, "x.txt"), writes(b, "y.txt")]);
    let isSwapping = true;
    const swap = apply(plan, repo, [writes(a, "y.txt"), writes(b, "x.txt")]).finally(() => {
      isSwapping = false;
    });
    for (let tries = 0; isSwapping; tries++) {
      const outsider = await post("/lanes", { ...writes(`${c}-${tries}`, "x.txt"), repo: repo.path });
      expect(outsider.body.code).toBe("path_conflict");
    }
    expect((await swap).body.changes.rebound).toEqual([a, b]);
    expect((await get(`/plans/${plan}`)).lanes).toMatchObject([{ owned_paths: ["y.txt"] }, { owned_paths: ["x.txt"] }]);
  });

  test("the same graph twice, even at once, is one revision", async () => {
    const { plan, a } = ids();
    const repo = scratchRepo();
    const replies = await Promise.all([1, 2].map(() => apply(plan, repo, [writes(a, "a.txt")])));
    expect(replies.map(({ body }) => `${body.revision} ${body.applied}`).sort()).toEqual(["1 false", "1 true"]);
  });

  test("of two plans that want one path at once, one is made whole and the other not at all", async () => {
    const [one, two] = [ids(), ids()];
    const repo = scratchRepo();
    const replies = await Promise.all(
      [one, two].map(({ plan, a, b }) => apply(plan, repo, [writes(a, `${a}.txt`), writes(b, "shared.txt")])),
    );
    expect(replies.map(({ status }) => status).sort()).toEqual([201, 409]);
    const { a, b } = replies[0]?.status === 201 ? one : two;
    expect(lines(repo.git("branch", "--list", "lane/*", "--format=%(refname:short)"))).toEqual([
      `lane/${a}`,
      `lane/${b}`,
    ]);
  });

  test("`plan apply` takes a YAML file to a candidate, on the plan's base whichever branch is out", async () => {
    const { plan, a, b } = ids();
    const repo = scratchRepo();
    const folder = scratchDir();
    const yaml = [
      `plan_id: ${plan}`,
      "title: From a file",
      "lanes:",
      `  - { lane_id: ${a}, owned_paths: [a.txt], brief: ${JSON.stringify(script("echo a > a.txt"))} }`,
      `  - { lane_id: ${b}, owned_paths: [b.txt], depends_on: [${a}], brief: ${JSON.stringify(script("cp a.txt b.txt"))} }`,
    ];
    writeFiles(folder, { "plan.yaml": `\uFEFF${yaml.join("\r\n")}\r\n` });
    const cli = (...args: string[]) => hub().cli(["plan", ...args], { cwd: repo.path });
    const file = join(folder, "plan.yaml");

    expect(await cli("apply", file, "--approve")).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(`${a}, ${b}`),
    });
    const built = await cli("candidate", plan, "--wait", "--json");
    expect(built.code, built.stderr).toBe(0);
    expect(read(JSON.parse(built.stdout).worktree_path, "b.txt")).toBe("a\n");
    repo.git("switch", "--create", "other");
    expect((await cli("apply", file)).stdout).toContain("Nothing to change");
  });
});
