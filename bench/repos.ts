/** The repositories that are measured, and plain git's time for the same work in them. */
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type ScratchRepo, scratchDir, scratchRepo, writeFiles } from "../test/support/index.ts";
import { sample, timed } from "./report.ts";

const PACKAGES = { express: "4.21.2", typescript: "5.7.3", yargs: "17.7.2", pino: "9.6.0" };

/** Between them these have 7,000 small files, which is what makes an install slow to copy. */
export const MANY_FILES = { lodash: "4.17.21", "date-fns": "2.30.0" };

function sourceFiles(count: number): Record<string, string> {
  const text = (n: number): string =>
    Array.from(
      { length: 5 + ((n * 7919) % 90) },
      (_, line) => `export const value${n}_${line} = ${(n * line) % 977};\n`,
    ).join("");
  return Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`src/m${n % 25}/p${(n % 211) % 8}/f${n}.ts`, text(n)]),
  );
}

function packed(files: Record<string, string>): ScratchRepo {
  const repo = scratchRepo();
  repo.git("config", "gc.auto", "0");
  repo.write(files);
  repo.commit("Add the sources");
  repo.git("gc", "--quiet");
  return repo;
}

export const largeRepo = (): ScratchRepo => packed(sourceFiles(50_000));

export function realRepo(more: object = {}): { repo: ScratchRepo; packages: number } {
  const manifest = JSON.stringify({ name: "real", private: true, dependencies: { ...PACKAGES, ...more } });
  const folder = scratchDir();
  writeFiles(folder, { "package.json": manifest });
  execFileSync("npm", ["install", "--ignore-scripts"], { cwd: folder, stdio: "ignore" });
  const lock = readFileSync(join(folder, "package-lock.json"), "utf8");
  const files = {
    ...sourceFiles(5000),
    "package.json": manifest,
    "package-lock.json": lock,
    ".gitignore": "node_modules\n",
  };
  return { repo: packed(files), packages: Object.keys(JSON.parse(lock).packages).length - 1 };
}

export interface PlainGit {
  /** `git worktree add`. */
  open: number[];
  /** `git add` and `git commit` of one new file. */
  save: number[];
  /** `npm ci`, from a warm cache. */
  install: number[];
  /** `cp -a` of what that installed. */
  copy: number[];
}

export async function plainGit(repo: ScratchRepo, count: number, installs = 0): Promise<PlainGit> {
  const times: PlainGit = { open: [], save: [], install: [], copy: [] };
  await sample(count, async (index) => {
    const folder = join(scratchDir(), "plain");
    times.open.push(await timed(() => repo.git("worktree", "add", "-q", "--detach", folder)));
    if (index < installs) {
      const run = (program: string, ...args: string[]): Promise<number> =>
        timed(() => execFileSync(program, args, { cwd: folder, stdio: "ignore" }));
      times.install.push(await run("npm", "ci"));
      times.copy.push(await run("cp", "-a", "node_modules", scratchDir()));
    }
    writeFiles(folder, { new: "x" });
    times.save.push(
      await timed(() => [repo.git("-C", folder, "add", "-A"), repo.git("-C", folder, "commit", "-qm", "x")]),
    );
    repo.git("worktree", "remove", "--force", folder);
  });
  return times;
}
