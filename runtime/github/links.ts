/** Ties a pull request to the cards whose work it has, and to their issues. */
import type { HubClient } from "../../api/client.ts";
import type { Card } from "../../domain/card.ts";
import { Refused } from "../../domain/errors.ts";
import { linkComment, numbersIn } from "../../domain/github.ts";
import type { Lane } from "../../domain/lane.ts";
import { unless } from "../../domain/unless.ts";
import { fewAtOnce } from "../land-cargo.ts";
import { ensure } from "./client.ts";
import type { Project } from "./project.ts";

export interface Linked {
  repoUrl: string;
  cards: Card[];
}

export async function cardsOf(client: HubClient, lanes: readonly Lane[]): Promise<Card[]> {
  const ids = new Set(lanes.flatMap(({ card_id }) => card_id ?? []));
  const cards = await fewAtOnce.map(ids, (card_id) => unless("not_found", client.call("card_show", { card_id })));
  return cards.flatMap((card) => card ?? []);
}

/** A card's issue is the one that it was imported from, else the first of this repository that it links to. */
export function issuesOf({ repoUrl, cards }: Linked): number[] {
  const numbers = cards.flatMap(({ source, links }) =>
    numbersIn([source?.url ?? "", ...links], repoUrl, "issues").slice(0, 1),
  );
  return [...new Set(numbers)];
}

async function comment({ github, at }: Project, issue_number: number, url: string): Promise<void> {
  const issue = { ...at, issue_number };
  const body = linkComment(url);
  await ensure<unknown>(
    async () => {
      const route = "GET /repos/{owner}/{repo}/issues/{issue_number}/comments";
      return (await github.paginate(route, { ...issue, per_page: 100 })).find((found) => found.body?.includes(body));
    },
    (once) => github.request("POST /repos/{owner}/{repo}/issues/{issue_number}/comments", { ...issue, body, ...once }),
  );
}

/** Gives a warning for each issue that takes no comment, such as one that is locked or deleted. */
export async function linkPull(project: Project, client: HubClient, linked: Linked, url: string): Promise<string[]> {
  const unlinked = linked.cards.filter(({ links }) => !links.includes(url));
  await fewAtOnce.map(unlinked, ({ card_id }) => client.call("card_edit", { card_id, add_links: [url] }));
  const warnings: string[] = [];
  for (const number of issuesOf(linked)) {
    try {
      await comment(project, number, url);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      const text = `${url} is open, but issue #${number} has no comment on it. ${error.message}`;
      if (error.refusal.code === "unavailable")
        throw Object.assign(error, { refusal: { ...error.refusal, error: text } });
      warnings.push(text);
    }
  }
  return warnings;
}
