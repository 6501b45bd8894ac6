import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { COLUMNS, type Column } from "../../domain/board-words.ts";
import type { Card } from "../../domain/card.ts";
import { label } from "../format.ts";
import { type Action, announce } from "../ui/action.tsx";
import { More } from "../ui/layout.tsx";
import { type Board, type Move, moveTo } from "./moves.ts";
import { Tile } from "./tile.tsx";
import type { LiveBoard } from "./use-board.ts";

const ARROWS: Record<string, [across: number, down: number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const idAround = (target: EventTarget | null): string | undefined =>
  target instanceof Element ? target.closest<HTMLElement>("[data-card]")?.dataset.card : undefined;

interface ColumnsProps {
  board: Board;
  live: LiveBoard;
  run: Action["run"];
}

export function Columns({ board, live, run }: ColumnsProps): VNode {
  const root = useRef<HTMLDivElement>(null);
  const dragged = useRef<string>(undefined);
  const [drop, setDrop] = useState<Move | null>(null);
  const cardsIn = (column: Column): Card[] => board.cards.filter((card) => card.column === column);
  const cardOf = (id?: string): Card | undefined => board.cards.find(({ card_id }) => card_id === id);
  const tileOf = (id?: string): HTMLElement | null | undefined => root.current?.querySelector(`[data-card="${id}"]`);
  const namesRepo = new Set(board.cards.map(({ repo }) => repo)).size > 1;

  // A card that changes its column, by a key or by its lane, is a new element; the focus goes with it.
  const focused = idAround(document.activeElement);
  useLayoutEffect(() => {
    if (focused && document.activeElement === document.body) tileOf(focused)?.focus();
  });

  function make(card: Card, move: Move | null): void {
    if (!move) return;
    live.move(move);
    const others = cardsIn(move.column).filter((one) => one !== card);
    const at = others.findIndex(({ card_id }) => card_id === move.before);
    announce(`${card.title}: place ${(at < 0 ? others.length : at) + 1} in ${label(move.column)}.`);
  }

  function onKeyDown(event: KeyboardEvent): void {
    const arrow = ARROWS[event.key];
    const card = cardOf(idAround(event.target));
    if (!arrow || !card || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const [across, down] = arrow;
    const from = COLUMNS.indexOf(card.column);
    const ahead = across < 0 ? COLUMNS.slice(0, from).reverse() : COLUMNS.slice(from + across);
    const shown = cardsIn(card.column);
    const index = shown.indexOf(card) + down;
    if (event.shiftKey) {
      if (ahead[0]) make(card, moveTo(board, card, ahead[0], across ? 0 : index));
      if (down > 0 && index >= shown.length - 2 && shown.length < board.counts[card.column]) live.showMore(card.column);
      return;
    }
    const there = ahead.map(cardsIn).find((cards) => cards.length > 0) ?? [];
    tileOf(there[Math.min(index, there.length - 1)]?.card_id)?.focus();
  }

  function moveUnder(event: DragEvent, column: Column): Move | null {
    const card = cardOf(dragged.current);
    if (!card) return null;
    event.preventDefault();
    const isAbove = ({ card_id }: Card): boolean => {
      const { top = 0, height = 0 } = tileOf(card_id)?.getBoundingClientRect() ?? {};
      return card_id !== card.card_id && top + height / 2 < event.clientY;
    };
    return moveTo(board, card, column, cardsIn(column).filter(isAbove).length);
  }
  function onDragOver(event: DragEvent, column: Column): void {
    const move = moveUnder(event, column);
    if (move?.column !== drop?.column || move?.before !== drop?.before) setDrop(move);
  }
  function onDragEnd(): void {
    dragged.current = undefined;
    setDrop(null);
  }
  function onDrop(event: DragEvent, column: Column): void {
    const card = cardOf(dragged.current);
    if (card) make(card, moveUnder(event, column));
    onDragEnd();
  }
  function onDragStart({ target, dataTransfer }: DragEvent): void {
    dragged.current = idAround(target);
    if (!dragged.current || !dataTransfer) return;
    dataTransfer.setData("application/x-laneward-card", dragged.current);
    dataTransfer.effectAllowed = "move";
  }

  return (
    // biome-ignore lint/a11y/useSemanticElements: it holds no form controls, so it is no fieldset
    <div ref={root} class="board" role="group" aria-label="Columns" {...{ onKeyDown, onDragStart, onDragEnd }}>
      {COLUMNS.map((column) => {
        const cards = cardsIn(column);
        const left = board.counts[column] - cards.length;
        const isTarget = drop?.column === column;
        return (
          <section
            key={column}
            class={isTarget ? "column target" : "column"}
            aria-label={label(column)}
            onDragEnter={(event) => onDragOver(event, column)}
            onDragOver={(event) => onDragOver(event, column)}
            onDrop={(event) => onDrop(event, column)}
          >
            <h2>
              {label(column)} <span class="count">{board.counts[column].toLocaleString("en")}</span>
            </h2>
            <ol class={isTarget && !drop.before ? "target" : undefined}>
              {cards.map((card) => (
                <Tile
                  key={card.card_id}
                  card={card}
                  namesRepo={namesRepo}
                  isTarget={drop?.before === card.card_id}
                  run={run}
                />
              ))}
            </ol>
            {left > 0 && <More onClick={() => live.showMore(column)}>{left.toLocaleString("en")} more</More>}
          </section>
        );
      })}
    </div>
  );
}
