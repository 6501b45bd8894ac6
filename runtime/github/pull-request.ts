/** Offers finished work as a pull request. Each step looks before it acts, so a repeat finishes what is left. */

import { createGit } from "../../activities/git/git.ts";
import { rememberCombination } from "../../activities/git/merging.ts";
import { resolveCommit } from "../../activities/git/objects.ts";
import { patchText } from "../../activities/git/patches.ts";
import { digest } from "../../activities/records.ts";
import { invalid } from "../../domain/errors.ts";
import { pullRequestBody } from "../../domain/github.ts";
import { firstLine } from "../../domain/text.ts";
import type { Commit } from "../../domain/workspace.ts";
import type { Preview } from "../land.ts";
import { applyCargo, type Cargo, fewAtOnce, loadCargo, reportLanded, type Target } from "../land-cargo.ts";
import { refuse } from "../land-checkout.ts";
import { fetchBase, fetchRef, pushCommit, recordOn, updatedTree, writeRecord } from "./branch.ts";
import { ensure } from "./client.ts";
import { cardsOf, issuesOf, linkPull } from "./links.ts";
import { type Actor, openProject, type Project } from "./project.ts";
import { findPull, mergedWork, type Pull } from "./pulls.ts";

const TITLE_LENGTH = 256;
const ELSEWHERE = "To open another pull request, name a new branch with --branch.";

export interface PullOptions {
  message?: string;
  remote?: string;
  base?: string;
  branch?: string;
  draft?: boolean;
  dryRun?: boolean;
}

export interface Published {
  outcome: "opened" | "updated" | "unchanged" | "merged";
  url: string;
  number: number;
  /** The tip of the branch, or the commit that it was merged as. */
  commit: string;
  warnings: string[];
}

export interface Proposal extends Preview {
  /** As `owner/name`. */
  project: string;
  base: string;
  /** There is something to push or to open. */
  isNews: boolean;
  /** Once it is called off, it starts no push and opens nothing. */
  publish(calledOff?: AbortSignal): Promise<Published>;
}

async function chooseBranch({ git, repo }: Project, target: Target, cargo: Cargo, typed?: string): Promise<string> {
  // Ids are used again, here and by other people, so the name also says which one this is.
  const id = "lane_id" in target ? target.lane_id : target.plan_id;
  if (typed === undefined) return `laneward/${id}-${digest(cargo.name, cargo.created_at).slice(0, 6)}`;
  const { code } = await git.run({ repo }, ["check-ref-format", `refs/heads/${typed}`], { okCodes: [0, 1] });
  if (code !== 0) throw invalid("branch", `${typed} is not a valid name for a branch.`, "Choose another.");
  return typed;
}

/** What to put on the branch: nothing if it has the work as that is now, else one commit. */
async function planCommit(project: Project, cargo: Cargo, { base, branch }: { base: string; branch: string }) {
  const { git, repo, remote, pushRemote } = project;
  const [baseTip, tip] = await Promise.all([
    fetchBase(project, base),
    fetchRef(project, pushRemote.name, `refs/heads/${branch}`),
  ]);
  const earlier = tip && (await recordOn(project, cargo, tip));
  if (tip && !earlier) {
    const error = `The branch ${branch} of ${pushRemote.name} holds other work than that of ${cargo.name}.`;
    throw refuse(error, `Nothing was pushed. ${ELSEWHERE}`);
  }
  if (tip && earlier?.isCurrent) return { parent: tip, tree: tip.tree, shown: earlier, record: null, notes: [] };

  const fork = tip && (await git.text({ repo }, ["merge-base", tip.commit, baseTip.commit]));
  const head: Commit = fork ? await resolveCommit(git, repo, fork) : baseTip;
  const onConflict = `Nothing was pushed. If the work builds on commits that you have not pushed, push ${base} first; else redo that part on today's base.`;
  const combined = await applyCargo(git, cargo, { branch: `${remote.name}/${base}`, head }, onConflict);
  if (!tip && combined.result.tree === head.tree) {
    const error = `There is nothing to offer: ${remote.name}/${base} has, or has had, all the work of ${cargo.name}.`;
    throw refuse(error, "Pull it, then tear it down when you like.");
  }
  const [record] = await Promise.all([
    writeRecord(project, cargo, head, combined.result),
    rememberCombination(git, repo, head, combined),
  ]);
  const tree = tip && earlier ? await updatedTree(project, { branch, tip }, earlier, record) : combined.result.tree;
  const parent = tip ?? head;
  return { parent, tree, shown: { start: parent, snapshot: { tree } }, record, notes: combined.notes };
}

/** A push can lose to one of the same work, which a killed hub left running. */
async function pushedAnyway(project: Project, cargo: Cargo, branch: string, failure: unknown): Promise<string> {
  const tip = await fetchRef(project, project.pushRemote.name, `refs/heads/${branch}`).catch(() => null);
  if (tip && (await recordOn(project, cargo, tip))?.isCurrent) return tip.commit;
  throw failure;
}

export async function preparePullRequest(actor: Actor, target: Target, options: PullOptions = {}): Promise<Proposal> {
  const { client } = actor;
  const git = createGit(actor);
  const cargo = await loadCargo(client, git, target);
  const { repo, name } = cargo;
  const project = await openProject(actor, repo, { remote: options.remote, base: cargo.base, needsToken: true });
  const { github, at, pushRemote } = project;
  const branch = await chooseBranch(project, target, cargo, options.branch);
  const head = `${pushRemote.owner}:${branch}`;
  const [{ data: about }, existing, lanes] = await Promise.all([
    github.request("GET /repos/{owner}/{repo}", at),
    findPull(project, head),
    fewAtOnce.map(cargo.lanes, ({ lane_id }) => client.call("lane_show", { lane_id })),
  ]);
  const linked = { repoUrl: about.html_url, cards: await cardsOf(client, lanes) };
  const own = "lane_id" in target ? lanes.find(({ lane_id }) => lane_id === target.lane_id) : undefined;
  const message = options.message ?? cargo.message;
  if (existing?.state === "open" && options.base && options.base !== existing.base.ref) {
    throw refuse(`${existing.html_url} is open already, into ${existing.base.ref}.`, "Change its base on GitHub.");
  }
  const base = existing?.base.ref ?? options.base ?? project.baseBranch ?? about.default_branch;
  const place = { repo, branch, base, message, project: about.full_name };
  const resultOf = ({ html_url: url, number }: Pull) => ({ url, number });

  if (existing?.state === "closed") {
    const { html_url: url, merged_at } = existing;
    if (!merged_at) throw refuse(`${url} was closed without being merged.`, `Reopen it. ${ELSEWHERE}`);
    const merged = await mergedWork(project, cargo, existing);
    if (!merged) throw refuse(`${url} was merged, with other work than that of ${name}.`, ELSEWHERE);
    const { commit } = merged;
    if (!merged.isCurrent) {
      // Once the hub knows which part is in, the next pull request has only the rest.
      if (!options.dryRun) await reportLanded(client, merged, commit);
      throw refuse(`${url} was merged before ${name} changed.`, ELSEWHERE);
    }
    return {
      ...place,
      isNews: false,
      stat: "",
      notes: [`${existing.html_url} is merged.`],
      patch: async () => "",
      publish: async () => ({
        ...resultOf(existing),
        outcome: "merged",
        commit,
        warnings: await reportLanded(client, cargo, commit),
      }),
    };
  }

  if (branch === base && pushRemote === project.remote) {
    throw invalid("branch", `${branch} is the branch to merge into.`, "Name another with --branch.");
  }
  const { parent, tree, shown, record, notes } = await planCommit(project, cargo, { base, branch });
  const range = { repo, from: shown.start.tree, to: shown.snapshot.tree };
  return {
    ...place,
    isNews: record !== null || !existing,
    notes: [...cargo.notes, ...notes],
    stat: await patchText(git, { ...range, stat: true }),
    patch: () => patchText(git, range),
    async publish(calledOff) {
      // The person may have read the change for a long time.
      const again = await loadCargo(client, git, target);
      if (digest(again.lanes) !== digest(cargo.lanes))
        throw refuse(`The work of ${name} has changed since it was shown.`, "Land it again.");
      calledOff?.throwIfAborted();
      const pushing = record && pushCommit(project, { branch, parent, tree, message, record });
      const commit = (await pushing?.catch((error) => pushedAnyway(project, cargo, branch, error))) ?? parent.commit;
      const summary = own?.final_message ? project.mask(own.final_message) : null;
      const body = pullRequestBody({ lanes: lanes.map(({ lane_id }) => lane_id), issues: issuesOf(linked), summary });
      const wanted = { ...at, head, base, body, title: firstLine(message, TITLE_LENGTH), draft: options.draft };
      const pull =
        existing ??
        (await ensure<Pull>(
          () => findPull(project, head),
          async (once) => {
            calledOff?.throwIfAborted();
            return (await github.request("POST /repos/{owner}/{repo}/pulls", { ...wanted, ...once })).data;
          },
        ));
      const warnings = await linkPull(project, client, linked, pull.html_url);
      const outcome = existing ? (record ? "updated" : "unchanged") : "opened";
      return { ...resultOf(pull), outcome, commit, warnings };
    },
  };
}
