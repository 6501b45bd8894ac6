/** A host's copies of the hub's repositories. Each is a git folder with no checkout, and no remote. */
import { existsSync, mkdirSync, readFileSync, renameSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { MOST_HAVES } from "../../domain/host-protocol.ts";
import type { Git } from "../git/git.ts";
import { createKeyedLock } from "../locks.ts";
import { ifPresent, namesIn } from "../records.ts";
import type { Packs } from "./packs.ts";

const FETCHED_REFS = "refs/laneward/+fetched";
const MOST_PACK_FILES = 150;

/** The hub, as one lane may draw on it. */
export interface Source {
  /** The commits at which the history of a shallow repository ends. */
  shallow(): Promise<string[]>;
  pack(want: string[], have: string[]): AsyncIterable<Uint8Array>;
}

export interface Mirrors {
  /** Makes the repository if need be, and fetches what it lacks of these commits. */
  provide(repo: string, commits: readonly string[], source: Source): Promise<void>;
}

export function createMirrors(git: Git, packs: Packs): Mirrors {
  const inRepository = createKeyedLock();
  const known = new LRUCache<string, true>({ max: 10_000 });

  /** Under another name first, so that a kill leaves none that is half made. */
  async function create(repo: string, commit: string): Promise<void> {
    const draft = `${repo}.new`;
    mkdirSync(draft, { recursive: true, mode: 0o700 });
    const format = commit.length === 64 ? "sha256" : "sha1";
    await git.run({ repo: draft }, ["init", "--quiet", "--template=", `--object-format=${format}`]);
    mkdirSync(repo, { recursive: true, mode: 0o700 });
    renameSync(join(draft, ".git"), join(repo, ".git"));
    rmdirSync(draft);
  }

  async function fetch(repo: string, want: string[], source: Source): Promise<void> {
    const newest = ["for-each-ref", "--sort=-committerdate", `--count=${MOST_HAVES}`, "--format=%(objectname)"];
    const [tips, shallow] = await Promise.all([git.text({ repo }, [...newest, "refs/laneward"]), source.shallow()]);
    if (shallow.length > 0) {
      const earlier = ifPresent(() => readFileSync(join(repo, ".git/shallow"), "utf8").match(/\w+/g)) ?? [];
      writeFileSync(join(repo, ".git/shallow"), `${[...new Set([...earlier, ...shallow])].join("\n")}\n`);
    }
    await packs.keepPack(repo, source.pack(want, [...new Set(tips.match(/\w+/g))]));
    const input = want.map((commit) => `update ${FETCHED_REFS}/${commit} ${commit}\n`).join("");
    await git.run({ repo }, ["update-ref", "--stdin"], { input });
    if (namesIn(join(repo, ".git/objects/pack")).length <= MOST_PACK_FILES) return;
    await git.run({ repo }, ["repack", "--quiet", "-d", "--geometric=2"]);
    await git.run({ repo }, ["pack-refs", "--all"]);
  }

  return {
    async provide(repo, commits, source) {
      const isMade = (): boolean => existsSync(join(repo, ".git"));
      if (!isMade()) known.clear();
      const doubtful = [...new Set(commits)].filter((commit) => !known.has(`${commit} ${repo}`));
      if (doubtful.length === 0) return;
      await inRepository(repo, async () => {
        if (!isMade()) await create(repo, doubtful[0] as string);
        // A pack arrives whole or not at all, so a commit that is here has all that it reaches.
        const present = await packs.present(repo, doubtful);
        const want = doubtful.filter((commit) => !present.includes(commit));
        if (want.length > 0) await fetch(repo, want, source);
      });
      for (const commit of doubtful) known.set(`${commit} ${repo}`, true);
    },
  };
}
