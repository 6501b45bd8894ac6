/** Where the text of a flow may come from: the lane's worktree for a tool, the user's own commit for a check. */
import { constants } from "node:fs";
import { open, realpath } from "node:fs/promises";
import { join } from "node:path";
import type { ReadFlowFile } from "../../domain/app/flow.ts";
import { APP_LIMITS } from "../../domain/app/limits.ts";
import { invalid, type Refused } from "../../domain/errors.ts";
import { clip } from "../../domain/text.ts";
import type { Git } from "../git/git.ts";
import { readObjects } from "../git/objects.ts";
import { isWithin } from "../sandbox/paths.ts";

function assertSmall(path: string, bytes: number): void {
  if (bytes <= APP_LIMITS.flowBytes) return;
  const error = `The flow ${path} is larger than the limit of ${APP_LIMITS.flowBytes / 1024} KiB.`;
  throw invalid("file", error, "Split it, and join the parts with runFlow.");
}

function decode(path: string, bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw invalid("file", `The flow ${path} is not UTF-8 text.`, "Save it as UTF-8.");
  }
}

export function fromWorktree(worktree: string): ReadFlowFile {
  return async (path) => {
    // The same words whether or not a link's target exists, so that they tell nothing of what lies outside.
    const missing = (): Refused =>
      invalid(
        "file",
        `There is no file ${clip(path, 200)} in the lane's worktree.`,
        "Give a path from the worktree's root; a link may not lead out of it.",
      );
    const root = await realpath(worktree);
    const inside = async (name: string): Promise<string> => {
      const real = await realpath(name).catch(() => null);
      if (real && isWithin(real, root)) return real;
      throw missing();
    };
    const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
    const file = await open(await inside(join(root, path)), flags).catch(() => Promise.reject(missing()));
    try {
      // A running agent could have swapped a folder for a link meanwhile, so ask what was really opened.
      if (process.platform === "linux") await inside(`/proc/self/fd/${file.fd}`);
      const stats = await file.stat();
      if (!stats.isFile()) throw missing();
      assertSmall(path, stats.size);
      const { buffer, bytesRead } = await file.read(Buffer.alloc(stats.size), 0, stats.size, 0);
      return decode(path, buffer.subarray(0, bytesRead));
    } finally {
      await file.close();
    }
  };
}

export function fromCommit(git: Git, repo: string, commit: string): ReadFlowFile {
  return async (path) => {
    const [file] = await readObjects(git, { repo }, [`${commit}:${path}`]);
    if (file?.type !== "blob") {
      const error = `The flow ${clip(path, 200)} is not in ${commit.slice(0, 12)}, the commit that the manifest comes from.`;
      throw invalid("file", error, "Commit it beside the manifest.");
    }
    assertSmall(path, file.content.length);
    return decode(path, file.content);
  };
}
