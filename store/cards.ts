import { BOARD_LIMITS, COLUMNS, type Column } from "../domain/board-words.ts";
import { laneIdsFor } from "../domain/card-lanes.ts";
import type { CardState, StoredCard } from "../domain/card-state.ts";
import { VERSIONS_PER_MS } from "../domain/lane-state.ts";
import type { LoopSettings } from "../domain/loop-state.ts";
import type { LaneType } from "../domain/vocabulary.ts";
import type { Database } from "./database.ts";

export interface CardFilter {
  repo?: string;
  column?: Column;
  label?: string | null;
}

const UNFINISHED = "status IN ('pending', 'running', 'waiting_approval')";
const HAS_A_SAY = "card_stage IS NOT NULL AND card_mark <> ALL (overrules) AND lanes.lane_id <> ALL (overrules)";
const ITS_LANES = "laneward.lanes WHERE lanes.card_id = cards.card_id AND lanes.repo = cards.repo";

/** Of the lanes that have a say, one at work leads; then one with work to show; then the one with the latest news. */
const BOARD = `laneward.cards LEFT JOIN LATERAL (
  SELECT lane_id, card_stage AS stage, completed_at, CASE WHEN status <> 'cancelled' THEN lane_id END AS reviewed
  FROM ${ITS_LANES} AND ${HAS_A_SAY}
  ORDER BY ${UNFINISHED} DESC, status = 'completed' DESC, card_mark COLLATE "C" DESC LIMIT 1
) AS leader ON true`;
const COLUMN = "coalesce(leader.stage, placed)";
const IN_ORDER = "ORDER BY position, cards.card_id";

async function read(
  database: Database,
  text: "state" | "summary",
  rest: string,
  values: unknown[],
): Promise<StoredCard[]> {
  // As one value, since the embedded server is slow to send many rows.
  const [row] = await database.query<{ cards: string | null }>(
    `SELECT string_agg(format('{"state":%s,"body_length":%s,"column":"%s","leader":%s,"lanes":[%s]}',
       state, body_length, shown, coalesce(to_json(lane_id), 'null'),
       (SELECT string_agg(format('{"view":%s,"stage":%s,"mark":%s}',
          view, coalesce(to_json(card_stage), 'null'), coalesce(to_json(card_mark), 'null')), ',' ORDER BY arrival)
        FROM ${ITS_LANES})), ',' ${IN_ORDER}) AS cards
     FROM (SELECT cards.card_id, repo, position, ${text} AS state, body_length, ${COLUMN} AS shown, leader.lane_id
           FROM ${BOARD} WHERE ${rest}) AS cards`,
    values,
  );
  return JSON.parse(`[${row?.cards ?? ""}]`) as StoredCard[];
}

function matching({ repo, column, label }: CardFilter, values: unknown[]): string {
  const conditions = ["NOT deleted"];
  if (repo) conditions.push(`repo = $${values.push(repo)}`);
  if (column) conditions.push(`${COLUMN} = $${values.push(column)}`);
  if (label) conditions.push(`$${values.push(label.toLowerCase())} = ANY (labels)`);
  return conditions.join(" AND ");
}

/** Also finds one that was deleted. */
export async function findCard(database: Database, cardId: string): Promise<StoredCard | undefined> {
  return (await read(database, "state", "cards.card_id = $1", [cardId]))[0];
}

export function listCards(
  database: Database,
  filter: CardFilter & { limit: number; after?: string },
): Promise<StoredCard[]> {
  const values: unknown[] = [filter.limit];
  const after = filter.after
    ? `AND (position, cards.card_id) > (SELECT position, card_id FROM laneward.cards WHERE card_id = $${values.push(filter.after)})`
    : "";
  return read(database, "summary", `${matching(filter, values)} ${after} ${IN_ORDER} LIMIT $1`, values);
}

export async function countCards(database: Database, filter: CardFilter): Promise<Record<Column, number>> {
  const values: unknown[] = [];
  const rows = await database.query<{ shown: Column; count: number }>(
    `SELECT ${COLUMN} AS shown, count(*)::integer AS count FROM ${BOARD} WHERE ${matching(filter, values)} GROUP BY 1`,
    values,
  );
  const countOf = (column: Column): number => rows.find(({ shown }) => shown === column)?.count ?? 0;
  return Object.fromEntries(COLUMNS.map((column) => [column, countOf(column)])) as Record<Column, number>;
}

/** The cards for which `startedLane` finds nothing. One that a write lane may start is where it was placed. */
const STARTABLE: Record<LaneType, string> = {
  write: `placed = ANY ($2) AND NOT EXISTS (
    SELECT FROM ${ITS_LANES} AND card_mark IS NOT NULL AND (${UNFINISHED} OR ${HAS_A_SAY}))`,
  read_review: `${COLUMN} = ANY ($2) AND NOT EXISTS (
    SELECT FROM ${ITS_LANES} AND card_mark IS NULL AND status <> 'cancelled' AND NOT stale
      AND depends_on[1] IS NOT DISTINCT FROM leader.reviewed
      AND (torn_down AND lanes.version / ${VERSIONS_PER_MS} < leader.completed_at) IS NOT TRUE)`,
};

/** `except` names cards as `choiceKey` does. */
export function startableCards(
  database: Database,
  { repo, label, columns, lane_type }: Pick<LoopSettings, "repo" | "label" | "columns" | "lane_type">,
  except: string[],
  limit: number,
): Promise<StoredCard[]> {
  const values: unknown[] = [limit, columns, except];
  // Chosen in a query of their own, so that a write drain seeks no leader for the cards that it passes over.
  const chosen = `SELECT cards.card_id FROM ${lane_type === "write" ? "laneward.cards" : BOARD}
    WHERE ${matching({ repo, label }, values)} AND ${STARTABLE[lane_type]}
      AND cards.card_id || ' ' || version NOT IN (SELECT unnest($3::text[])) ${IN_ORDER} LIMIT $1`;
  return read(database, "summary", `cards.card_id = ANY (ARRAY(${chosen}))`, values);
}

/** Passes over ids that other lanes have, but not one that a start of this card has taken a moment ago. */
export async function nextLaneId(database: Database, card: StoredCard, type: LaneType): Promise<string> {
  const ids = laneIdsFor(card, type);
  for (;;) {
    const laneId = ids.next().value;
    const others = await database.query(
      "SELECT FROM laneward.lanes WHERE lane_id = $1 AND (card_id, repo) IS DISTINCT FROM ($2, $3)",
      [laneId, card.state.card_id, card.state.repo],
    );
    if (others.length === 0) return laneId;
  }
}

export async function lastPosition(database: Database): Promise<number> {
  const [row] = await database.query<{ last: number | null }>("SELECT max(position) AS last FROM laneward.cards");
  return row?.last ?? 0;
}

/** Halfway between a card and the one above it in its column. */
export async function positionAbove(database: Database, { state, column }: StoredCard): Promise<number> {
  const [above] = await database.query<{ position: number }>(
    `SELECT position FROM ${BOARD} WHERE NOT deleted AND ${COLUMN} = $1 AND position < $2 ORDER BY position DESC LIMIT 1`,
    [column, state.position],
  );
  return above ? (above.position + state.position) / 2 : state.position - 1;
}

/** A newer row stays. */
export async function saveCard(database: Database, state: CardState): Promise<void> {
  const { card_id, version, deleted, repo, placed, position, overrules, labels, body } = state;
  const summary = { ...state, body: body.slice(0, BOARD_LIMITS.listedBodyLength) };
  await database.query(
    `INSERT INTO laneward.cards (card_id, version, deleted, repo, placed, position, overrules, labels, body_length, summary, state)
     VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
     ON CONFLICT (card_id) DO UPDATE SET version = $2, deleted = $3, repo = $4, placed = $5, position = $6,
       overrules = $7, labels = $8, body_length = $9, summary = $10, state = $11 WHERE cards.version <= $2`,
    [
      ...[card_id, version, deleted, repo, placed, position, overrules, labels.map((name) => name.toLowerCase())],
      ...[body.length, JSON.stringify(summary), JSON.stringify(state)],
    ],
  );
}
