import { signal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import type { Column } from "../../domain/board-words.ts";
import type { Card } from "../../domain/card.ts";
import type { Refusal } from "../../domain/errors.ts";
import { hub, refusalOf } from "../live/hub.ts";
import { readPages } from "../live/queries.ts";
import { type Query, useQuery } from "../live/query.ts";
import type { BoardFilter } from "../route.ts";
import { type Board, type Move, withMove } from "./moves.ts";

const FIRST_CARDS = 20;
const MORE_CARDS = 50;

export interface LiveBoard {
  query: Query<Board>;
  /** As the hub last told it, with the moves that it has not yet told of. */
  board: Board | undefined;
  refusal: Refusal | undefined;
  move(move: Move): void;
  showMore(column: Column): void;
}

/** Only the top of each column is read, so the size of the board costs nothing. */
export function useBoard({ repo, label }: BoardFilter): LiveBoard {
  const own = useMemo(
    () => ({
      lengths: new Map<Column, number>(),
      moves: signal<Move[]>([]),
      refusal: signal<Refusal>(),
      answered: new WeakSet<Move>(),
      queue: Promise.resolve(),
    }),
    [repo, label],
  );
  const query = useQuery<Board & { has: Set<Move> }>(
    () => ({
      async read(aborted) {
        const has = new Set(own.moves.peek().filter((move) => own.answered.has(move)));
        const longer = new Map(own.lengths);
        const [{ cards, counts }, ...columns] = await Promise.all([
          hub.call("board_show", { repo, label, limit: FIRST_CARDS }, aborted),
          ...[...longer].map(([column, length]) =>
            readPages<Card>(length, (limit, last) =>
              hub.call("card_list", { repo, label, column, limit, after: last?.card_id }, aborted),
            ),
          ),
        ]);
        const all = [...cards.filter(({ column }) => !longer.has(column)), ...columns.flatMap(({ items }) => items)];
        // A card that moved between two of the reads is in both.
        return { counts, has, cards: [...new Map(all.map((card) => [card.card_id, card])).values()] };
      },
      outdatedBy: (event) => event.type === "card",
    }),
    [own],
  );
  const data = query.data.value;
  const untold = own.moves.value.filter((move) => !data?.has.has(move));

  return {
    query,
    board: data && untold.reduce(withMove, data),
    refusal: own.refusal.value,
    move(move) {
      own.refusal.value = undefined;
      own.moves.value = [...own.moves.peek().filter((earlier) => !query.data.peek()?.has.has(earlier)), move];
      // One at a time, so that quick key presses reach the hub in their order.
      own.queue = own.queue.then(async () => {
        try {
          await hub.call("card_move", move);
          own.answered.add(move);
        } catch (error) {
          own.refusal.value = refusalOf(error);
          own.moves.value = own.moves.peek().filter((other) => other !== move);
        }
        query.refresh();
      });
    },
    showMore(column) {
      own.lengths.set(column, (own.lengths.get(column) ?? FIRST_CARDS) + MORE_CARDS);
      query.refresh();
    },
  };
}
