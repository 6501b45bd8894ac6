import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { type AgentRun, ASKING_NOTE } from "../../domain/agent-run.ts";
import { conflict, Refused } from "../../domain/errors.ts";
import { checkoutAround } from "../repository.ts";

/** Found from git's own files, so that work outside lanes never depends on the hub. */
export function laneAround(path: string): { lane_id: string; worktree: string; gitFolder: string } | null {
  const worktree = checkoutAround(path);
  if (!worktree) return null;
  try {
    const gitFolder = resolve(
      worktree,
      readFileSync(join(worktree, ".git"), "utf8")
        .replace(/^gitdir:/, "")
        .trim(),
    );
    const [, lane_id] = /^ref: refs\/heads\/lane\/(\S+)/.exec(readFileSync(join(gitFolder, "HEAD"), "utf8")) ?? [];
    return lane_id && basename(gitFolder).startsWith("laneward-") ? { lane_id, worktree, gitFolder } : null;
  } catch {
    // A main checkout, whose .git is a folder.
    return null;
  }
}

/** While a run is under way, a note in the worktree's git folder names the file that is read when it ends. */
export function leaveQuestion(gitFolder: string | null, question: NonNullable<AgentRun["question"]>): void {
  const note = gitFolder && join(gitFolder, `laneward-${ASKING_NOTE}.json`);
  if (!note || !existsSync(note)) {
    const error = "No run of this lane is under way in this folder, so there is nothing to park.";
    throw new Refused(conflict(error, "Put the question in your reply instead."));
  }
  appendFileSync(JSON.parse(readFileSync(note, "utf8")), `${JSON.stringify(question)}\n`);
}
