import fc from "fast-check";
import { expect, test } from "vitest";
import { LIMITS } from "../../domain/limits.ts";
import { asPeer, laneAt, PARENT } from "../../domain/peers.ts";
import { reportRefusal } from "../../domain/reports.ts";
import { jsonBytes } from "../../domain/text.ts";

const lane = fc.record({
  lane_id: fc.constantFrom("a", "b", PARENT),
  groups: fc.subarray(["x", "y", "z"]),
  plan_id: fc.constantFrom(null, "p", "q"),
  parent: fc.constant("the same"),
});

test("lanes see each other or neither does, learn of no other group, and never pass for the parent", () => {
  const holds = fc.property(lane, lane, (one, other) => {
    const seen = asPeer(one, other);
    expect(seen === null).toBe(asPeer(other, one) === null);
    if (!seen) return;
    expect(seen.groups.length > 0 || (one.plan_id !== null && one.plan_id === other.plan_id)).toBe(true);
    expect(one.groups).toEqual(expect.arrayContaining(seen.groups));
    expect([seen.to === PARENT, laneAt(seen.to)]).toEqual([false, other.lane_id]);
  });
  fc.assert(holds, { seed: 9 });
});

test.each([1, LIMITS.peerMessageLength])(
  "a lane's messages to its parent, of %i characters, end at a cap",
  (length) => {
    const report = { message_id: "m", text: "x".repeat(length), sent_at: "" };
    const sent = [];
    while (!reportRefusal(sent, report) && sent.length <= LIMITS.reports) sent.push(report);
    expect(sent.length).toBe(Math.min(LIMITS.reports, Math.floor(LIMITS.reportsBytes / jsonBytes(report))));
  },
);
