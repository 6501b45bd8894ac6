import fc from "fast-check";
import { expect, test } from "vitest";
import { claimFor, ownerOf } from "../../domain/claims.ts";
import { unreadOf } from "../../domain/lane-inbox.ts";
import { refusalOf, transition } from "../../domain/lane-transition.ts";
import { LIMITS } from "../../domain/limits.ts";
import { jsonBytes } from "../../domain/text.ts";
import { NO_USAGE } from "../../domain/usage.ts";
import { laneState } from "./lanes.ts";

const SEED = { seed: 20270102, numRuns: 100 };
const moment = { now: 1000, nonce: () => "a" };

const capture = { snapshot: { commit: "s", tree: "u" }, changed_count: 1, outside_count: 0, nested_repositories: [] };
const ran = (run_id: string, heard: string[]) => ({
  type: "ran",
  turn: { run: { run_id, outcome: "done", usage: NO_USAGE, heard }, capture, has_checks: false },
});

test("each accepted message is heard once and in order, and no lane completes with one unread", () => {
  const move = fc.oneof(
    fc.record({ id: fc.nat(60), size: fc.constantFrom(1, 1, 60_000), from: fc.constantFrom(null, "peer") }),
    fc.record({ hears: fc.nat(4) }),
  );
  const property = fc.property(fc.array(move, { minLength: 20, maxLength: 60 }), (moves) => {
    let state = laneState("a");
    const [accepted, heard] = [[], []];
    for (const [step, { id, size, from, hears }] of moves.entries()) {
      if (hears === undefined) {
        const message = { message_id: `m${id}`, text: "x".repeat(size), from, channel: "http", interrupt: false };
        if (refusalOf(state, { type: "send", message })) continue;
        const before = state;
        state = transition(state, { type: "send", message, stopped: false }, moment);
        if (state !== before) accepted.push(message.message_id);
      } else if (state.status === "pending") {
        const taken = unreadOf(state)
          .slice(0, hears)
          .map(({ message_id }) => message_id);
        heard.push(...taken);
        state = transition({ ...state, status: "running" }, ran(`${step}`, taken), moment);
      }
      expect([...heard, ...unreadOf(state).map(({ message_id }) => message_id)]).toEqual(accepted);
      if (state.status === "completed") expect(unreadOf(state)).toEqual([]);
      expect(jsonBytes(state.messages)).toBeLessThan(LIMITS.messagesBytes * 1.1);
    }
  });
  fc.assert(property, SEED);
});

test("an open claim owns all that was changed, within the limits", () => {
  const name = fc.oneof(fc.constantFrom("a", "b", "[id]", "x*y", "é", "n".repeat(200)), fc.nat(900).map(String));
  const paths = fc.array(
    fc.array(name, { minLength: 1, maxLength: 4 }).map((names) => names.join("/")),
    { maxLength: 900, size: "max" },
  );
  const property = fc.property(paths, (changed) => {
    const claim = claimFor(changed);
    expect(claim.length).toBeLessThanOrEqual(LIMITS.ownedPaths);
    expect(claim.filter(({ length }) => length > LIMITS.pathLength)).toEqual([]);
    expect(changed.every(ownerOf(claim))).toBe(true);
  });
  fc.assert(property, { ...SEED, numRuns: 20 });
  expect(claimFor(["src/a.ts", "src/b/c.ts"])).toEqual(["src/a.ts", "src/b/c.ts"]);
  expect(claimFor(["top", ...Array.from({ length: 600 }, (_, index) => `gen/${index}`)])).toEqual(["top", "gen"]);
});
