/** Brings the board up to date with GitHub, when asked: new issues, and pull requests that have been merged. */
import type { HubClient } from "../../api/client.ts";
import { BOARD_LIMITS } from "../../domain/board-words.ts";
import type { Card } from "../../domain/card.ts";
import { Refused } from "../../domain/errors.ts";
import { issueBrief, numbersIn } from "../../domain/github.ts";
import { LIMITS } from "../../domain/limits.ts";
import type { OutputOf, RequestOf } from "../../domain/operations/index.ts";
import { firstLine } from "../../domain/text.ts";
import { unless } from "../../domain/unless.ts";
import { loadCargo, reportLanded, type Target } from "../land-cargo.ts";
import { type Actor, openProject, type Project } from "./project.ts";
import { mergedWork } from "./pulls.ts";

const SOURCE = "github_issue";
const REPORT_EVERY = 100;

async function cardsIn(client: HubClient, repo: string): Promise<Card[]> {
  const cards: Card[] = [];
  for (;;) {
    const page = await client.call("card_list", { repo, limit: LIMITS.pageSize, after: cards.at(-1)?.card_id });
    cards.push(...page);
    if (page.length < LIMITS.pageSize) return cards;
  }
}

async function landIfMerged(project: Project, client: HubClient, card: Card, repoUrl: string): Promise<boolean> {
  const { github, at, git } = project;
  const pull_number = numbersIn(card.links, repoUrl, "pull").at(-1);
  const lane = card.lanes.findLast(({ lane_type, status }) => lane_type === "write" && status === "completed");
  if (!pull_number || !lane) return false;
  const found = await unless(
    "not_found",
    github.request("GET /repos/{owner}/{repo}/pulls/{pull_number}", { ...at, pull_number }),
  );
  if (!found?.data.merged_at) return false;
  const target: Target = { lane_id: lane.lane_id };
  const cargo = await unless("conflict", loadCargo(client, git, target));
  const merged = cargo && (await mergedWork(project, cargo, found.data));
  if (!merged) return false;
  return (await reportLanded(client, merged, merged.commit)).length === 0 && merged.isCurrent;
}

export async function importIssues(actor: Actor, request: RequestOf<"card_import">): Promise<OutputOf<"card_import">> {
  const { client } = actor;
  const { repo, label, column, remote, max_items } = request;
  const project = await openProject(actor, repo, { remote });
  const { github, at } = project;
  const [{ data: about }, cards] = await Promise.all([
    github.request("GET /repos/{owner}/{repo}", at),
    cardsIn(client, repo),
  ]);
  // GitHub's id for the repository outlives a rename.
  const prefix = `${about.id}:`;
  const known = new Set(
    cards.flatMap(({ source, links }) => {
      if (!source) return numbersIn(links, about.html_url, "issues").slice(0, 1);
      return source.kind === SOURCE && source.key.startsWith(prefix) ? Number(source.key.split("#").at(-1)) : [];
    }),
  );

  const result: OutputOf<"card_import"> = {
    project: about.full_name,
    created: [],
    existing: 0,
    more: false,
    skipped: [],
    landed: [],
    warnings: [],
  };
  const seen = new Set<number>();
  const query = { ...at, labels: label, state: "open", sort: "created", direction: "asc", per_page: 100 } as const;
  for await (const { data } of github.paginate.iterator("GET /repos/{owner}/{repo}/issues", query)) {
    for (const { number, html_url: url, pull_request, ...issue } of data) {
      // Pages overlap when issues come and go meanwhile.
      if (pull_request || seen.has(number)) continue;
      seen.add(number);
      if (known.has(number)) {
        result.existing++;
        continue;
      }
      result.more = result.created.length >= max_items;
      if (result.more) break;
      const title = firstLine(issue.title.replace(/\p{Cc}/gu, " "), BOARD_LIMITS.titleLength) || `Issue ${number}`;
      const labels = issue.labels.flatMap((one) => (typeof one === "string" ? one : (one.name ?? [])));
      const asked = (name: string): number =>
        Number(
          label
            .toLowerCase()
            .split(/\s*,\s*/)
            .includes(name.toLowerCase()),
        );
      try {
        const { card_id } = await client.call("card_create", {
          repo,
          title,
          column,
          body: issueBrief({ number, title, url, body: issue.body ?? "" }),
          labels: labels.sort((a, b) => asked(b) - asked(a)).slice(0, BOARD_LIMITS.labels),
          links: [url],
          source: { kind: SOURCE, key: `${prefix}${about.full_name}#${number}`, url },
        });
        result.created.push({ card_id, issue: number, title });
        if (result.created.length % REPORT_EVERY === 0) actor.progress(`Made ${result.created.length} cards so far.`);
      } catch (error) {
        const isItsOwnFault =
          error instanceof Refused && /^(title|body|labels|links)\b/.test(error.refusal.field ?? "");
        if (!isItsOwnFault) throw error;
        result.skipped.push({ issue: number, reason: error.message });
      }
    }
    if (result.more) break;
  }

  const inReview = cards.filter((card) => card.column === "review");
  for (const card of inReview) {
    try {
      if (await landIfMerged(project, client, card, about.html_url)) result.landed.push(card.card_id);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      result.warnings.push(`Whether the pull request of card ${card.card_id} is merged is not known. ${error.message}`);
      // What keeps one from GitHub keeps the rest too, and asking on under a rate limit earns a ban.
      if (error.refusal.code === "unavailable") break;
    }
  }
  return result;
}
