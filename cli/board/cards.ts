import { COLUMNS, type Column } from "../../domain/board-words.ts";
import type { Card, CardEdit } from "../../domain/card.ts";
import { LIMITS } from "../../domain/limits.ts";
import { listed } from "../../domain/text.ts";
import { type PagingFlags, readPages } from "../connection/pages.ts";
import { readText } from "../input.ts";
import { laneBadge, laneOutcome } from "../lane/view.ts";
import { namedRepository, requireRepository } from "../repository.ts";
import type { Session } from "../session.ts";
import { type Block, fields, indented, lines, next, table } from "../terminal/layout.ts";
import { paint } from "../terminal/paint.ts";
import { age } from "../terminal/units.ts";
import { type LaneFlags, laneOptions, optionsInWords } from "./options.ts";

interface ContentFlags extends LaneFlags {
  label?: string[];
  link?: string[];
  path?: string[];
}

const OPTION_OF_FLAG: Record<string, string> = { timeout: "timeout_ms", budget: "budget_usd" };

const contentOf = (flags: ContentFlags): CardEdit => ({
  labels: flags.label?.filter(Boolean),
  links: flags.link?.filter(Boolean),
  owned_paths: flags.path?.filter(Boolean),
  ...laneOptions(flags),
});

const readBrief = async (file: string | undefined, field: string): Promise<string | undefined> =>
  file === undefined ? undefined : readText(file, field, LIMITS.briefBytes);

const headline = (card: Card): string =>
  lines(`${paint("bold", card.card_id)}  ${paint("cyan", card.column)}`, indented(card.title));

function steps({ card_id, column, lane_id }: Card): Block {
  if (column === "done" || column === "misc") return null;
  if (!lane_id) return next(`card start ${card_id}`);
  return column === "review" ? next(`lane diff ${lane_id}`, `land ${lane_id}`) : next(`lane show ${lane_id}`);
}

export async function create(
  session: Session,
  title: string,
  bodyFile: string | undefined,
  flags: ContentFlags & { id?: string; repo?: string; column?: Column },
): Promise<void> {
  const repo = requireRepository(session, flags.repo);
  const body = await readBrief(bodyFile, "body");
  const request = { card_id: flags.id, title, body, repo, column: flags.column, ...contentOf(flags) };
  session.answer(await session.client.call("card_create", request), (card) => [headline(card), steps(card)]);
}

function cardTable(cards: Card[]): string {
  const row = ({ card_id, column, title, labels, lanes, lane_id }: Card): string[] => {
    const lane = lanes.find((candidate) => candidate.lane_id === lane_id) ?? lanes.at(-1);
    return [
      column,
      card_id,
      lane ? laneBadge(lane) : "",
      labels.length > 0 ? `${title} [${labels.join(", ")}]` : title,
    ];
  };
  const rows = COLUMNS.flatMap((column) => cards.filter((card) => card.column === column).map(row));
  return table(["COLUMN", "CARD", "LANE", "TITLE"], rows);
}

export async function list(
  session: Session,
  flags: PagingFlags & { column?: Column; label?: string; repo?: string },
): Promise<void> {
  const filter = { column: flags.column, label: flags.label, repo: flags.repo && namedRepository(flags.repo) };
  const read = (page: object): Promise<Card[]> => session.client.call("card_list", { ...filter, ...page });
  const { items, more } = await readPages(flags, read, (card) => card.card_id);
  session.answer(items, (cards) => {
    if (cards.length > 0) return [cardTable(cards)];
    if (Object.keys(flags).length > 0) return ["No card matches."];
    return ["There are no cards yet.", next('card create "<title>" <body-file>')];
  });
  if (more) session.progress(`There are more cards than these ${items.length}: add --all or --column to see them.`);
}

export async function show(session: Session, card_id: string): Promise<void> {
  session.answer(await session.client.call("card_show", { card_id }), (card) => [
    headline(card),
    fields([
      ["Labels", card.labels.join(", ")],
      ["Links", lines(...card.links)],
      ["Source", card.source?.key],
      ["Owns", listed(card.owned_paths, 30) || "whatever no other lane claims"],
      ["Options", optionsInWords(card.options)],
      ["Created", `${age(card.created_at)} ago`],
      ["Repository", card.repo],
    ]),
    card.body.trim() && lines(paint("dim", "Body"), indented(card.body)),
    card.lanes.length > 0 &&
      table(
        ["LANE", "STATUS", "DETAIL"],
        card.lanes.map((lane) => [lane.lane_id, laneBadge(lane), lane.reason]),
      ),
    steps(card),
  ]);
}

export async function edit(
  session: Session,
  card_id: string,
  flags: ContentFlags & { title?: string; body?: string; clear?: string[] },
): Promise<void> {
  const body = await readBrief(flags.body, "body");
  const clear = flags.clear?.map((name) => OPTION_OF_FLAG[name] ?? name.replaceAll("-", "_")) as CardEdit["clear"];
  const request = { card_id, title: flags.title, body, ...contentOf(flags), clear };
  session.answer(await session.client.call("card_edit", request), (card) => [headline(card)]);
}

export async function move(
  session: Session,
  card_id: string,
  typed: string,
  flags: { before?: string },
): Promise<void> {
  const request = { card_id, column: typed.toLowerCase() as Column, before: flags.before };
  session.answer(await session.client.call("card_move", request), (card) => [headline(card), steps(card)]);
}

export async function start(
  session: Session,
  card_id: string,
  flags: LaneFlags & { review?: boolean; lane?: string; brief?: string; path?: string[] },
): Promise<void> {
  const card = await session.client.call("card_start", {
    card_id,
    lane_id: flags.lane,
    lane_type: flags.review ? "read_review" : "write",
    brief: await readBrief(flags.brief, "brief"),
    owned_paths: flags.path,
    parent: "cli",
    ...laneOptions(flags),
  });
  const lane = await session.client.call("lane_show", { lane_id: card.started });
  session.answer({ ...card, lane }, (shown) => [
    `Card ${card_id} is in ${shown.column}. Its lane:`,
    ...laneOutcome(shown.lane),
  ]);
}

export async function remove(session: Session, card_id: string): Promise<void> {
  session.answer(await session.client.call("card_delete", { card_id }), () => [`Card ${card_id} is deleted.`]);
}
