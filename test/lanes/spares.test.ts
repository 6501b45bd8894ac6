import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scratchRepo, startHub, type TestHub, until } from "../support/index.ts";
import { driving } from "./driving.ts";

let hub: TestHub;
beforeAll(async () => {
  hub = await startHub();
});
afterAll(() => hub.stop());
const { run, read } = driving(() => hub);

const spares = () => {
  const folder = join(hub.home, "spares");
  return readdirSync(folder).flatMap((name) => (name.endsWith(".ready") ? join(folder, name, "files") : []));
};

test("a lane takes a spare checkout, caught up to its base, with packages and without an earlier lane's files", async () => {
  const repo = scratchRepo({
    files: {
      "same.txt": "same",
      "changed.txt": "old",
      "deleted.txt": "old",
      "lib/package.json": JSON.stringify({ name: "lib", version: "1.0.0" }),
      "lib/index.js": "pristine",
      "package.json": JSON.stringify({ name: "app", dependencies: { lib: "file:lib-1.0.0.tgz" } }),
    },
  });
  for (const args of [
    ["pack", "./lib"],
    ["install", "--package-lock-only", "--offline"],
  ]) {
    execFileSync("npm", args, { cwd: repo.path, stdio: "ignore" });
  }
  repo.commit("Depend on a package, and do not ignore node_modules");

  expect((await run(repo, "first", "echo x > first/a; echo edited > node_modules/lib/index.js")).status).toBe(
    "completed",
  );
  await until(() => spares().length === 3);
  const inodes = spares().map((spare) => statSync(join(spare, "same.txt")).ino);
  expect(repo.git("worktree", "list").split("\n")).toHaveLength(2);
  repo.write({ "changed.txt": "new" });
  rmSync(join(repo.path, "deleted.txt"));
  repo.commit("Move on");

  const lane = await run(repo, "second", "cat changed.txt node_modules/lib/index.js > second/a");
  expect(inodes).toContain(statSync(join(lane.worktree_path, "same.txt")).ino);
  expect([lane.status, read(lane, "second/a")]).toEqual(["completed", "newpristine"]);
  expect(["first", "deleted.txt"].filter((path) => existsSync(join(lane.worktree_path, path)))).toEqual([]);
  expect(repo.git("diff", "--name-only", "main", lane.snapshot)).toBe("second/a");
});
