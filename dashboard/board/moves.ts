import type { Column } from "../../domain/board-words.ts";
import type { Card } from "../../domain/card.ts";

/** The part of the board that has been read. */
export interface Board {
  cards: Card[];
  counts: Record<Column, number>;
}

export interface Move {
  card_id: string;
  column: Column;
  /** The card to put it above; without one it goes to the bottom. */
  before?: string;
}

export function withMove(board: Board, { card_id, column, before }: Move): Board {
  const card = board.cards.find((one) => one.card_id === card_id);
  if (!card) return board;
  const others = board.cards.filter((one) => one !== card);
  const at = others.findIndex((one) => one.card_id === before);
  const counts = { ...board.counts };
  counts[card.column]--;
  counts[column]++;
  return { counts, cards: others.toSpliced(at < 0 ? others.length : at, 0, { ...card, column }) };
}

/**
 * The move that puts a card at an index among a column's other cards, or null if it is there. The bottom of a column
 * that is read only in part is out of sight, so there it stops short of the last card shown.
 */
export function moveTo(board: Board, card: Card, column: Column, index: number): Move | null {
  const shown = board.cards.filter((one) => one.column === column);
  const others = shown.filter((one) => one.card_id !== card.card_id);
  const last = shown.length < board.counts[column] ? others.length - 1 : others.length;
  const at = Math.max(0, Math.min(index, last));
  const now = shown.findIndex((one) => one.card_id === card.card_id);
  const isBackwards = now >= 0 && index >= now && at < now;
  return at === now || isBackwards ? null : { card_id: card.card_id, column, before: others[at]?.card_id };
}
