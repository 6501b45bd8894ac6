import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { type Board, moveTo, withMove } from "../../dashboard/board/moves.ts";
import { appended, EMPTY_WINDOW, WINDOW_LENGTH } from "../../dashboard/lanes/log-window.ts";
import { outline } from "../../dashboard/plans/outline.ts";
import { COLUMNS } from "../../domain/board-words.ts";
import type { Card } from "../../domain/card.ts";

const seed = 20_251;

test("the log window is a bounded end of the log, and says when it is not all of it", () => {
  const piece = fc
    .tuple(fc.constantFrom("a", "line\n", "\n", `${"x".repeat(999)}\n`), fc.constantFrom(0, 1, 7, 300, 9000, 250_000))
    .map(([text, length]) => "".padEnd(length, text));
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 12 }), (pieces) => {
      const whole = pieces.join("");
      const { blocks, cut } = pieces.reduce(appended, EMPTY_WINDOW);
      const shown = blocks.map(({ text }) => text).join("");
      expect(whole.endsWith(shown)).toBe(true);
      expect(shown.length).toBeLessThanOrEqual(WINDOW_LENGTH);
      expect(shown === "").toBe(whole === "");
      expect(cut).toBe(shown.length < whole.length);
      expect(new Set(blocks.map(({ id }) => id)).size).toBe(blocks.length);
    }),
    { seed },
  );
});

test("an outline hides no change to a lane, even among lanes that share an id", () => {
  const lanes = fc.array(fc.record({ lane_id: fc.constantFrom("a", "b"), brief: fc.string() }), { minLength: 1 });
  fc.assert(
    fc.property(lanes, fc.nat(), (before, at) => {
      const after = before.map((lane, index) => (index === at % before.length ? { ...lane, model: "deep" } : lane));
      expect(outline({ lanes: after })).not.toEqual(outline({ lanes: before }));
    }),
    { seed },
  );
});

test("an outline does not depend on the order of keys", () => {
  expect(outline({ a: 1, b: { c: 2, d: 3 } })).toEqual(outline({ b: { d: 3, c: 2 }, a: 1 }));
});

test("no script holds zod, and all of them together are under 150 KB compressed", () => {
  const assets = fileURLToPath(new URL("../../dist/dashboard/assets/", import.meta.url));
  const scripts = readdirSync(assets)
    .filter((name) => name.endsWith(".js"))
    .map((name) => readFileSync(assets + name, "utf8"));
  expect(scripts.join()).toContain("/approvals/:approval_id");
  expect(scripts.join()).not.toContain("ZodError");
  expect(scripts.reduce((sum, text) => sum + gzipSync(text).length, 0)).toBeLessThan(150_000);
});

test("a moved card stays in sight, and no card is lost or counted twice", () => {
  const column = fc.constantFrom(...COLUMNS.slice(0, 2));
  fc.assert(
    fc.property(
      fc.array(column, { minLength: 1 }),
      fc.nat(),
      column,
      fc.nat(12),
      fc.nat(1),
      (columns, pick, to, index, hidden) => {
        const cards = columns.map((column, n) => ({ card_id: `c${n}`, column }) as Card);
        const counts = Object.fromEntries(
          COLUMNS.map((name) => [name, columns.filter((one) => one === name).length + hidden]),
        );
        const board = { cards, counts } as Board;
        const card = cards[pick % cards.length] as Card;
        const move = moveTo(board, card, to, index);
        const after = move ? withMove(board, move) : board;
        const there = after.cards.filter((one) => one.column === to).map(({ card_id }) => card_id);
        expect([after.cards.length, after.counts[to]]).toEqual([cards.length, there.length + hidden]);
        if (!hidden) expect(there.indexOf(card.card_id)).toBe(Math.min(index, there.length - 1));
        else if (move && there.length > 1) expect(move.before).toBeDefined();
      },
    ),
    { seed },
  );
});
