/** Git objects on their way between machines, as packs that are streamed and never held. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { MOST_PACK_BYTES } from "../../domain/host-protocol.ts";
import type { Variables } from "../../domain/settings.ts";
import { clip } from "../../domain/text.ts";
import { type Git, gitVariables } from "../git/git.ts";

type Bytes = AsyncIterable<Uint8Array>;

export interface Packs {
  /** Those of these commits that the repository has. */
  present(repo: string, commits: readonly string[]): Promise<string[]>;
  /** All that `want` reaches and `have` does not. The repository must have both. */
  pack(repo: string, want: readonly string[], have: readonly string[]): Bytes;
  /** For a host's own repository, from the hub. */
  keepPack(repo: string, pack: Bytes): Promise<void>;
  /** For the user's repository, from a host. An object that is malformed, or refers to a missing one, fails it all. */
  takeChecked(repo: string, pack: Bytes): Promise<void>;
}

export function createPacks(git: Git, variables: Variables): Packs {
  const env = gitVariables(variables);

  async function* filter(repo: string, args: string[], input: Bytes): Bytes {
    const child = spawn("git", ["-C", repo, ...args], { env });
    const outcome = Promise.all([once(child, "close"), text(child.stderr)]);
    outcome.catch(() => {});
    let cut: unknown;
    async function* watched(): Bytes {
      try {
        yield* input;
      } catch (error) {
        // Git would only say that the pack ends early.
        cut = error;
      }
    }
    pipeline(watched(), child.stdin).catch(() => {});
    try {
      yield* child.stdout;
      const [[code], stderr] = await outcome;
      if (code === 0) return;
      throw cut ?? new Error(`git ${args[0]} failed: ${clip(stderr.trim(), 1000) || "it was stopped"}`);
    } finally {
      child.kill();
    }
  }

  async function consume(repo: string, args: string[], pack: Bytes): Promise<void> {
    await text(filter(repo, args, pack));
  }

  return {
    async present(repo, commits) {
      if (commits.length === 0) return [];
      const input = `${commits.join("\n")}\n`;
      const found = await git.text({ repo }, ["cat-file", "--batch-check=%(objectname) %(objecttype)"], { input });
      return [...found.matchAll(/^(\w+) commit$/gm)].map(([, commit]) => commit as string);
    },

    pack(repo, want, have) {
      const revisions = [...want, ...have.map((commit) => `^${commit}`)];
      const args = ["pack-objects", "--revs", "--thin", "--stdout", "--delta-base-offset", "--quiet"];
      return filter(repo, args, Readable.from([`${revisions.join("\n")}\n`]));
    },

    keepPack: (repo, pack) => consume(repo, ["index-pack", "--stdin", "--fix-thin"], pack),

    takeChecked: (repo, pack) =>
      consume(repo, ["unpack-objects", "--strict", "-q", `--max-input-size=${MOST_PACK_BYTES}`], pack),
  };
}
