import fc from "fast-check";
import { expect, test } from "vitest";
import { stemOf } from "../../api/board/identity.ts";
import { BOARD_LIMITS } from "../../domain/board-words.ts";
import { parseDuration, writeDuration } from "../../domain/duration.ts";
import { isValidId } from "../../domain/ids.ts";
import { beginRound, loopSummary, NO_TOTALS, record, room, take, workingItems } from "../../domain/loop-state.ts";
import { jsonBytes } from "../../domain/text.ts";

const SEEDED = { seed: 8 };

function loopWith(brakes) {
  const settings = {
    timeout_ms: 1000,
    every_ms: null,
    expires_at: "2100-01-01T00:00:00Z",
    budget_usd: null,
    ...brakes,
  };
  return beginRound({ loop_id: "l", settings, rounds: 0, items: [], earlier: NO_TOTALS, ending: null }, 0);
}

let cards = 0;
const fresh = (count, title = "") =>
  Array.from({ length: count }, () => ({ card_id: `c${++cards}`, card_version: 1, title, lane_id: `c${cards}` }));

test("invariant 10: in whatever order lanes end, a drain keeps within its count, its width and its cap", () => {
  const brakes = fc.record({
    parallel: fc.integer({ min: 1, max: 5 }),
    max_items: fc.integer({ min: 1, max: 20 }),
    budget_usd: fc.integer({ min: 1, max: 2000 }).map((cents) => cents / 100),
  });
  const endings = fc.array(fc.tuple(fc.nat(), fc.integer({ min: -10, max: 100 })), { minLength: 30, maxLength: 60 });
  fc.assert(
    fc.property(brakes, endings, (limits, steps) => {
      let state = loopWith(limits);
      for (const [which, percent] of steps) {
        state = take(state, fresh(room(state)));
        const working = workingItems(state);
        expect(working.length).toBeLessThanOrEqual(limits.parallel);
        const item = working[which % working.length];
        if (!item) break;
        expect(item.budget_usd).toBeGreaterThan(0);
        const spent = { outcome: "advanced", as_of: "then", cost_usd: (item.budget_usd * percent) / 100 };
        state = record(state, item, percent < 0 ? null : spent);
      }
      expect(state.items.length).toBeLessThanOrEqual(limits.max_items);
      expect(loopSummary(state).cost_usd ?? 0).toBeLessThanOrEqual(limits.budget_usd + 1e-4);
    }),
    SEEDED,
  );
});

test("a loop's state stays bounded over many rounds, and its counts lose nothing", () => {
  let state = loopWith({ parallel: 50, max_items: 50 });
  for (let round = 0; round < 25; round++) {
    state = take(beginRound(state, 0), fresh(50, "題".repeat(100)));
    const done = { outcome: "advanced", as_of: "then", cost_usd: 1, reason: "題".repeat(400) };
    for (const item of workingItems(state)) state = record(state, item, done);
  }
  expect(state.items).toHaveLength(BOARD_LIMITS.items);
  expect(jsonBytes(state)).toBeLessThan(2 * 1024 * 1024);
  expect(loopSummary(state)).toMatchObject({ rounds: 25, cost_usd: 1250, counts: { advanced: 1250 } });
});

test("any title gives an id that leaves room for its lanes' names", () => {
  fc.assert(
    fc.property(fc.oneof(fc.string({ unit: "binary" }), fc.string({ maxLength: 300, size: "max" })), (title) => {
      const id = `${stemOf(title)}-0123456789`;
      expect([isValidId(`${id}-review-100`), id.length <= BOARD_LIMITS.cardIdLength]).toEqual([true, true]);
    }),
    SEEDED,
  );
  expect(stemOf("Répare the log-in form, and then much more")).toBe("repare-the-log-in-form-and-then");
});

test("a duration reads back as it is written", () => {
  fc.assert(
    fc.property(fc.nat(1000), fc.constantFrom(1, 1000, 60_000, 86_400_000), (count, unit) => {
      expect(parseDuration(writeDuration(count * unit))).toBe(count * unit);
    }),
    SEEDED,
  );
  expect(["30", "1 week", "-1h", "1.5H"].map(parseDuration)).toEqual([null, null, null, 5_400_000]);
});
