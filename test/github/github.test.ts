import { chmodSync } from "node:fs";
import { join } from "node:path";
import { globSync } from "tinyglobby";
import { afterAll, describe, expect, test } from "vitest";
import { overHttp } from "../mcp/connect.ts";
import { ids, lines, read, task, useHub, userState, writes } from "../plans/parts.ts";
import { type ScratchRepo, scratchRepo, script, until, writeFiles } from "../support/index.ts";
import { type MockProject, primaryLimit, secondaryLimit, startMockGitHub, TOKEN } from "./mock-github.ts";

// Every remote here is a folder, from which no address of an API can be derived.
const github = await startMockGitHub();
afterAll(github.stop);
const { hub, get, post, ok, run, lane, build, completed } = useHub({ ...github.env, LANEWARD_AGENT_READ: undefined });

function hosted(options?: Parameters<typeof scratchRepo>[0]) {
  const repo = scratchRepo(options);
  return { repo, project: github.host(repo) };
}
async function cli(repo: ScratchRepo, args: string[], env = {}) {
  const { code, stdout, stderr } = await hub().cli([...args, "--json"], { cwd: repo.path, env });
  expect(stdout + stderr).not.toContain(TOKEN);
  return { exit: code, stderr, ...JSON.parse(stdout) };
}
const offer = (repo: ScratchRepo, id: string, ...flags: string[]) => cli(repo, ["land", id, "--pr", "--yes", ...flags]);
const importing = (repo: ScratchRepo, env = {}) => cli(repo, ["card", "import", "ready"], env);
const refusal = (text: string) => ({ exit: 1, error: expect.stringContaining(text) });
const cards = (repo: ScratchRepo) => get(`/cards?limit=1000&repo=${encodeURIComponent(repo.path)}`);
const branches = (project: MockProject) => lines(project.git("branch", "--format=%(refname:short)"));

function hook(folder: string, name: string, shell: string) {
  writeFiles(folder, { [`hooks/${name}`]: `#!/bin/sh\n${shell}\n` });
  chmodSync(join(folder, "hooks", name), 0o755);
}
/** Imports one issue, and has a scripted lane do its card. */
async function workedIssue(repo: ScratchRepo, project: MockProject, title: string, shell = "echo new > new.txt") {
  const issue = project.issue(title, ["ready"]);
  const [{ card_id }] = (await ok("/board/import", { repo: repo.path, label: "ready" })).created;
  const { started } = await ok(`/cards/${card_id}/start`, { brief: script(shell) });
  await completed(started);
  return { issue, card_id, lane_id: started as string };
}
async function followUp(lane_id: string) {
  const { run_count } = await lane(lane_id);
  await ok(`/lanes/${lane_id}/messages`, { text: "Once more" });
  await until(async () => (await lane(lane_id)).run_count > run_count);
  await completed(lane_id);
}

describe.concurrent("import", () => {
  test("reads every page, leaves out pull requests, and makes no card twice", async () => {
    const { repo, project } = hosted();
    const first = project.issue("First $(touch x)", ["bug", "Ready"], { body: "\uFEFFOne\r\n```\r\ntwo" });
    for (let n = 0; n < 100; n++) project.add("pull", { labels: [{ name: "ready" }] });
    project.issue("Closed", ["ready"], { state: "closed" });
    project.issue("Other", ["later"]);
    project.issue("Second", ["ready"]);
    const byHand = project.issue("By hand", ["ready"]);
    await ok("/cards", { repo: repo.path, title: "Mine", links: [byHand.html_url] });

    const twice = await Promise.all([importing(repo), ok("/board/import", { repo: repo.path, label: "ready" })]);
    for (const { created, existing } of twice) expect(created.length + existing).toBe(3);
    const [, card, ...rest] = await cards(repo);
    expect(rest).toMatchObject([{ title: "Second" }]);
    expect(card).toMatchObject({ column: "backlog", labels: ["Ready", "bug"], links: [first.html_url], lane_ids: [] });
    expect(card.body).toMatch(/^Issue #1: First \$\(touch x\)\n\n.*\n\n````text\nFirst .*\n\nOne\n```\ntwo\n````$/);

    await ok(`/cards/${card.card_id}/move`, { column: "misc" });
    first.title = "Renamed";
    // With no settings of its own, the command has the hub do it.
    const bare = { GITHUB_TOKEN: undefined, GITHUB_API_URL: undefined };
    expect(await importing(repo, bare)).toMatchObject({ created: [], existing: 3 });
    expect(project.requests.every(({ line }) => line.startsWith("GET"))).toBe(true);
  });

  test("over MCP it says when there is more, and needs a repository", async () => {
    const { repo, project } = hosted();
    for (const title of ["First", "Second"]) project.issue(title, ["ready"]);
    const { client, call } = await overHttp(hub());
    const asked = { repo: repo.path, label: "ready" };
    expect((await call("card_import", { ...asked, max_items: 1 })).sentence).toMatch(/^Made 1 card .*call again/);
    expect((await call("card_import", asked)).payload).toMatchObject({ created: [{ title: "Second" }], existing: 1 });
    expect(await call("card_import", { label: "ready" })).toMatchObject({ isError: true, payload: { field: "repo" } });
    await client.close();
  });

  test("waits out a short rate limit of either kind, and retries a server's error", async () => {
    const { repo, project } = hosted();
    project.issue("One", ["ready"]);
    const primary = primaryLimit(/^GET \/$/, 1);
    project.faults.push(primary, secondaryLimit(/issues/, 1), { on: /issues/, status: 502 });
    expect(await importing(repo)).toMatchObject({
      created: [{ issue: 1 }],
      stderr: expect.stringContaining("waiting"),
    });
    const times = project.requests.map(({ at }) => at);
    expect(times).toHaveLength(5);
    expect(times[1]).toBeGreaterThanOrEqual(Number(primary.headers?.["x-ratelimit-reset"]) * 1000);
    expect(Number(times[3]) - Number(times[2])).toBeGreaterThanOrEqual(990);
  });

  test("names what is wrong, and asks no more after a long rate limit", async () => {
    const { repo, project } = hosted();
    expect(await importing(repo, { GITHUB_TOKEN: "a-wrong-token" })).toMatchObject(refusal("401: Bad credentials"));
    expect(await importing(repo, { GITHUB_TOKEN: undefined })).toMatchObject({
      hint: expect.stringContaining("GITHUB_TOKEN"),
    });
    expect(await importing(repo, { GITHUB_API_URL: undefined })).toMatchObject(refusal("not known to be GitHub"));
    expect(await importing(scratchRepo())).toMatchObject(refusal("no remote origin"));
    project.faults.push(primaryLimit(/./, 1790));
    expect(await importing(repo, { GITHUB_TOKEN: undefined, GH_TOKEN: TOKEN })).toMatchObject({
      hint: expect.stringContaining("30 minutes"),
    });
    expect(project.requests).toHaveLength(1);
  });

  test("the token does not follow a link to another server", async () => {
    const [{ repo, project }, other] = [hosted(), await startMockGitHub()];
    for (let n = 0; n < 101; n++) project.add("pull", { labels: [{ name: "ready" }] });
    project.pagesAt = other.url;
    expect(await importing(repo).finally(other.stop)).toMatchObject(refusal("another server"));
  });
});

describe.concurrent("land --pr", () => {
  test("invariant 7: it pushes only the lane's work, links it once, and counts as landed when merged", async () => {
    const { repo, project } = hosted();
    repo.write({ "private.txt": "not pushed\n" });
    repo.commit("Unpushed");
    repo.write({ "README.md": "edited\n" });
    const shell = 'env > new.txt; echo "@team closes #9"';
    const { issue, card_id, lane_id } = await workedIssue(repo, project, "Fixes #9 [skip ci]", shell);
    for (let n = 0; n < 100; n++) project.comments.push({ issue: issue.number, body: "Me too" });
    project.commit("main", "theirs.txt", "theirs\n");
    const before = userState(repo);
    expect(await offer(repo, lane_id, "--dry-run")).toMatchObject({
      commit: null,
      stat: expect.stringContaining("new.txt"),
    });
    expect([branches(project), userState(repo)]).toEqual([["main"], before]);

    const { url, branch, outcome } = await offer(repo, lane_id);
    expect(outcome).toBe("opened");
    expect(project.git("diff", "--name-only", "main", branch)).toBe("new.txt");
    expect(project.git("log", "--format=%an %s", `main..${branch}`)).toBe("Test Fixes issue #9 (skip ci)");
    expect(project.git("show", `${branch}:new.txt`)).not.toMatch(/GITHUB_TOKEN|dummy-token/);
    repo.git("update-ref", "-d", `refs/remotes/origin/${branch}`);
    expect(userState(repo)).toEqual(before);

    expect(await offer(repo, lane_id)).toMatchObject({ outcome: "unchanged", url });
    expect(project.pulls()).toMatchObject([
      { html_url: url, base: { ref: "main" }, body: expect.stringMatching(/^Closes #1\n/) },
    ]);
    expect(project.comments.slice(100)).toEqual([{ issue: 1, body: expect.stringContaining(url) }]);
    expect(await get(`/cards/${card_id}`)).toMatchObject({ column: "review", links: [issue.html_url, url] });
    expect((await importing(repo)).landed).toEqual([]);

    project.commit(branch, "new.txt", "A reviewer rewrote it\n");
    const merged = project.merge(project.pull());
    await ok(`/cards/${card_id}/move`, { column: "misc" });
    await ok(`/cards/${card_id}/move`, { column: "review" });
    project.faults.push(secondaryLimit(/pulls/, 600));
    expect(await importing(repo)).toMatchObject({ exit: 0, warnings: [expect.stringContaining("rate limit")] });
    expect((await importing(repo)).landed).toEqual([card_id]);
    expect([(await lane(lane_id)).landed, (await get(`/cards/${card_id}`)).column]).toEqual([merged, "done"]);
    expect(await offer(repo, lane_id)).toMatchObject({ outcome: "merged", commit: merged });
    expect([project.pulls().length, branches(project)]).toEqual([1, ["main"]]);
    expect(await post(`/lanes/${lane_id}/teardown`)).toMatchObject({
      status: 409,
      body: { hint: expect.stringContaining("pull or merge") },
    });
    const again = await cli(repo, ["land", lane_id, "--dry-run"]);
    expect(again.notes).toContainEqual(expect.stringContaining("landed before"));
    repo.git("pull", "--quiet", "--no-rebase", "--no-edit", "origin", "main");
    await ok(`/lanes/${lane_id}/teardown`);
  });

  test("a rejected push opens nothing, and lost replies make nothing twice", async () => {
    const { repo, project } = hosted();
    const { lane_id } = await workedIssue(repo, project, "Cart");
    hook(project.bare, "pre-receive", "echo protected branch; exit 1");
    expect(await offer(repo, lane_id)).toMatchObject(refusal("protected branch"));
    hook(project.bare, "pre-receive", "exit 0");
    hook(join(repo.path, ".git"), "pre-push", "echo my own hook; exit 1");
    expect(await offer(repo, lane_id)).toMatchObject(refusal("my own hook"));
    expect([project.pulls(), branches(project), (await lane(lane_id)).landed]).toEqual([[], ["main"], null]);

    hook(join(repo.path, ".git"), "pre-push", "exit 0");
    project.faults.push(secondaryLimit(/POST \/pulls/, 600));
    expect(await offer(repo, lane_id)).toMatchObject(refusal("rate limit"));
    project.faults.push(...[/POST \/pulls/, /POST .*comments/].map((on) => ({ on, status: 502, afterEffect: true })));
    const { outcome, branch } = await offer(repo, lane_id);
    expect([outcome, project.pulls().length, project.comments.length]).toEqual(["opened", 1, 1]);
    expect(project.git("rev-list", "--count", `main..${branch}`)).toBe("1");

    project.pull().state = "closed";
    expect(await offer(repo, lane_id)).toMatchObject(refusal("closed without being merged"));
  });

  test("later work goes on top of other people's commits, and never over them", async () => {
    const { a } = ids();
    const { repo, project } = hosted();
    await run(repo, task(a, "echo turn >> a.txt", ["a.txt"]));
    project.git("branch", "theirs", "main");
    expect(await offer(repo, a, "--branch", "theirs")).toMatchObject(refusal("holds other work"));
    const { branch } = await offer(repo, a, "--draft");
    const theirs = project.commit(branch, "review.txt", "theirs\n");
    project.commit("main", "later.txt", "later\n");
    await followUp(a);
    expect(await offer(repo, a)).toMatchObject({ outcome: "updated" });
    expect(project.git("rev-parse", `${branch}^`)).toBe(theirs);
    expect(project.git("diff", "--name-only", theirs, branch)).toBe("a.txt");
    expect(project.git("show", `${branch}:a.txt`)).toBe("turn\nturn");

    const rewritten = project.commit(branch, "a.txt", "rewritten\n");
    await followUp(a);
    expect(await offer(repo, a)).toMatchObject(refusal("conflicts with the branch"));
    expect([project.git("rev-parse", branch), project.pulls()]).toMatchObject([rewritten, [{ draft: true }]]);
    project.git("update-ref", `refs/heads/${branch}`, `${rewritten}^`);
    project.merge(project.pull());
    expect(await offer(repo, a)).toMatchObject(refusal("was merged before"));
    expect((await lane(a)).landed).toBeNull();
    expect(await offer(repo, a, "--branch", "rest")).toMatchObject({ outcome: "opened" });
    expect(project.git("diff", "--numstat", "main", "rest")).toBe("1\t0\ta.txt");
  });

  test("a plan goes as one pull request from the user's fork, and pulling its merge lands each lane", async () => {
    const { plan, a, b } = ids();
    const { repo, project } = hosted();
    const fork = github.host(repo, { owner: "me", remote: "fork" });
    repo.git("config", "remote.pushDefault", "fork");
    await build(plan, repo, [writes(a, "a.txt"), writes(b, "b.txt", "b", { depends_on: [a] })]);
    const { branch } = await offer(repo, plan);
    expect(project.pulls()).toMatchObject([{ title: "A plan", head: { label: `me:${branch}` } }]);
    expect([branches(project), lines(fork.git("diff", "--name-only", "main", branch))]).toEqual([
      ["main"],
      ["a.txt", "b.txt"],
    ]);

    repo.git("pull", "--quiet", "--ff-only", "fork", branch);
    expect(await cli(repo, ["land", plan, "--yes"])).toMatchObject(refusal("nothing to land"));
    for (const id of [a, b]) expect((await lane(id)).landed).toBe(repo.git("rev-parse", "HEAD"));
  });

  test("a locked issue is a warning; no token, or a flag without --pr, is a refusal", async () => {
    const { repo, project } = hosted();
    const { issue, lane_id } = await workedIssue(repo, project, "Locked");
    issue.locked = true;
    expect(await cli(repo, ["land", lane_id, "--pr", "-y"], { GITHUB_TOKEN: undefined })).toMatchObject(
      refusal("no token"),
    );
    expect(await cli(repo, ["land", lane_id, "--draft", "-y"])).toMatchObject(refusal("for pull requests"));
    expect(await offer(repo, lane_id)).toMatchObject({
      outcome: "opened",
      warnings: [expect.stringContaining("locked")],
    });
  });
});

describe.concurrent("the hub", () => {
  test("plain land marks a lane and its dependencies as landed", async () => {
    const { a, b } = ids();
    const repo = scratchRepo();
    await run(repo, writes(a, "a.txt"), writes(b, "b.txt", "b", { depends_on: [a] }));
    const { commit, warnings } = await cli(repo, ["land", b, "--yes"]);
    expect([(await lane(a)).landed, (await lane(b)).landed, warnings]).toEqual([commit, commit, []]);
  });

  test("plain land commits nothing of an issue's title that GitHub would act on", async () => {
    const { repo, project } = hosted();
    const { lane_id } = await workedIssue(repo, project, "Fixes #9 [skip ci] @bob");
    await cli(repo, ["land", lane_id, "--yes"]);
    expect(repo.git("log", "-1", "--format=%B")).toBe("Fixes issue #9 (skip ci) @ bob");
  });

  test("a drain needs its base on the remote, and opens nothing once it is stopped", async () => {
    const { repo, project } = hosted();
    await ok("/cards", { repo: repo.path, title: "One", body: script("echo x > one") });
    repo.git("switch", "--quiet", "--create", "private");
    expect(await cli(repo, ["loop", "start", "--pr"])).toMatchObject(refusal("has no branch private"));
    repo.git("switch", "--quiet", "main");
    hook(project.bare, "pre-receive", "touch pushing; until [ -e go ]; do sleep 0.1; done");
    const { loop_id } = await cli(repo, ["loop", "start", "--pr"]);
    await until(() => read(project.bare, "pushing") === "");
    await ok(`/loops/${loop_id}/stop`);
    writeFiles(project.bare, { go: "" });
    await until(() => branches(project).length === 2);
    const [{ lane_id }] = await cards(repo);
    expect(await offer(repo, lane_id, "--draft")).toMatchObject({ outcome: "opened" });
    expect(project.pulls()).toMatchObject([{ draft: true }]);
  });

  test("a drain opens a pull request for each card, and keeps the token out of its history and log", async () => {
    const { repo, project } = hosted();
    for (const name of ["one", "two"]) {
      const { html_url } = project.issue(name, []);
      await ok("/cards", { repo: repo.path, title: name, body: script(`echo x > ${name}`), links: [html_url] });
    }
    project.faults.push({ on: /POST \/pulls/, status: 500, times: 2 });
    const { loop_id } = await cli(repo, ["loop", "start", "--pr"]);
    expect((await get(`/loops/${loop_id}/wait?timeout_ms=100000`)).status).toBe("completed");
    expect(
      project
        .pulls()
        .map(({ title }) => title)
        .sort(),
    ).toEqual(["one", "two"]);
    expect(project.comments).toHaveLength(2);
    expect((await post("/loops", { repo: repo.path, column: "backlog", pull_request: true })).status).toBeGreaterThan(
      399,
    );
    const stored = globSync(["temporal/**", "logs/**"], { cwd: hub().home }).map((file) => read(hub().home, file));
    expect(stored.some((text) => text.includes(project.pull().html_url))).toBe(true);
    expect(stored.some((text) => text.includes(TOKEN))).toBe(false);
  });
});
