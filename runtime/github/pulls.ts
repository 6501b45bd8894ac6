import type { Cargo } from "../land-cargo.ts";
import { fetchRef, recordOn, type WorkRecord } from "./branch.ts";
import type { Project } from "./project.ts";

export interface Pull {
  number: number;
  html_url: string;
  state: string;
  merged_at: string | null;
  merge_commit_sha: string | null;
  base: { ref: string };
}

/** The open pull request from a branch, given as `owner:name`, or else its newest. */
export async function findPull({ github, at }: Project, head: string): Promise<Pull | undefined> {
  const pulls = await github.paginate("GET /repos/{owner}/{repo}/pulls", { ...at, head, state: "all", per_page: 100 });
  return pulls.find(({ state }) => state === "open") ?? pulls[0];
}

/** What a merged pull request had of the cargo, and the commit as which that went in. */
export async function mergedWork(
  project: Project,
  cargo: Cargo,
  pull: Pull,
): Promise<(WorkRecord & { commit: string }) | null> {
  if (!pull.merged_at) return null;
  // Its branch has often been deleted by now, but GitHub keeps this ref.
  const tip = await fetchRef(project, project.remote.name, `refs/pull/${pull.number}/head`);
  const record = tip && (await recordOn(project, cargo, tip));
  return record && { ...record, commit: pull.merge_commit_sha ?? tip.commit };
}
