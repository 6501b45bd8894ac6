import { createHmac, randomBytes } from "node:crypto";
import { defaultPayloadConverter } from "@temporalio/common";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findRoom, lanesWithRoom } from "../../domain/room.ts";
import { loadHubConfig } from "../../runtime/config/hub.ts";
import { loadWorkerConfig } from "../../runtime/config/worker.ts";
import { agentAmong } from "../../runtime/hosts/agents.ts";
import { publicOrderKey, resultKey } from "../../runtime/hosts/keys.ts";
import { createHostCodec, createSigningCodec } from "../../runtime/hub/codec.ts";
import { scratchEnvironment } from "../support/index.ts";

describe("room on hosts (invariant 4)", () => {
  const names = ["local", "east", "west"];
  const agent = fc.constantFrom("claude", "codex");
  const berth = fc.record({
    capacity: fc.integer({ min: 1, max: 3 }),
    agents: fc.uniqueArray(agent),
    absence: fc.constantFrom(null, null, { text: "It is away.", needs_person: false }),
  });
  const world = fc.record({
    berths: fc.tuple(berth, berth, berth).map((all) => all.map((one, at) => ({ ...one, host: names[at], root: null }))),
    queue: fc
      .array(fc.record({ host: fc.constantFrom(...names, "any"), agent, checker: fc.option(agent) }), { maxLength: 14 })
      .map((all) => all.map((seeker, at) => ({ ...seeker, lane_id: `l${at}` }))),
    limits: fc.array(fc.record({ host: fc.constantFrom(...names), agent, until: fc.constant(5) }), { maxLength: 2 }),
    picks: fc.infiniteStream(fc.nat()),
  });

  test("in whatever order woken lanes reach the gate, no host is overfull, and none with room is left idle", () => {
    fc.assert(
      fc.property(world, ({ berths, queue, limits, picks }) => {
        const [running, waiting] = [[], [...queue]];
        const load = (host) => running.filter((lane) => lane.host === host).length;
        const fits = (seeker, { host, agents, absence }) =>
          (seeker.host === "any"
            ? [seeker.agent, seeker.checker ?? seeker.agent].every((name) => agents.includes(name))
            : seeker.host === host) &&
          !absence &&
          !limits.some((limit) => limit.host === host && limit.agent === seeker.agent);
        const wake = () => lanesWithRoom(berths, { running, queue: waiting, limits }, 0);
        for (let woken = wake(); woken.length > 0; woken = wake()) {
          const pick = woken[picks.next().value % woken.length];
          const at = waiting.findIndex(({ lane_id }) => lane_id === pick);
          const { place } = findRoom(waiting[at], berths, { running, queue: waiting.slice(0, at), limits }, 0);
          expect(
            fits(
              waiting[at],
              berths.find(({ host }) => host === place.host),
            ),
          ).toBe(true);
          running.push({ ...waiting.splice(at, 1)[0], host: place.host });
        }
        for (const one of berths) {
          expect(load(one.host)).toBeLessThanOrEqual(one.capacity);
          if (load(one.host) < one.capacity) expect(waiting.filter((seeker) => fits(seeker, one))).toEqual([]);
        }
        for (const seeker of waiting) {
          const room = findRoom(seeker, berths, { running, queue: [], limits }, 0);
          expect([room.place, Boolean(room.obstacle) !== Boolean(room.heldUntil)]).toEqual([undefined, true]);
        }
      }),
      { seed: 9, numRuns: 400 },
    );
  });
});

test("a lane that names no agent gets its host's, else the hub's if the host has that", () => {
  const on = (host, agent, hubs) => agentAmong([{ agent, agents: ["claude", "codex"] }], { host }, hubs).name;
  expect([
    on("a", "codex", "claude"),
    on("a", null, "claude"),
    on("any", "codex", "claude"),
    on("any", "codex", "gemini"),
  ]).toEqual(["codex", "claude", "claude", "codex"]);
  expect(() => on("a", null, "gemini")).toThrow("does not have a default agent");
});

describe("a host's keys", () => {
  const key = randomBytes(32);
  const hub = createSigningCodec(key);
  const codecOf = (name) =>
    createHostCodec(name, {
      key_id: "k1",
      result_key: resultKey(key, name, "k1").toString("base64"),
      order_key: publicOrderKey(key).toString("base64"),
    });
  const [east, west] = [codecOf("east"), codecOf("west")];
  const workflow = { type: "workflow", namespace: "default", workflowId: "lane/a" };
  const activity = (activityId, workflowId = "lane/a") => ({ ...workflow, type: "activity", activityId, workflowId });
  const value = { key_id: "k1", value: "done" };
  async function passed(from, written, to, read = written) {
    const [payload] = await to.decode(await from.encode([defaultPayloadConverter.toPayload(value)], written), read);
    return defaultPayloadConverter.fromPayload(payload) !== undefined;
  }

  test("read the hub's orders to that host, and nobody else's", async () => {
    expect(await passed(hub, activity("host/east/1"), east)).toBe(true);
    expect(await passed(hub, activity("host/west/1"), east)).toBe(false);
    expect(await passed(hub, activity("host/east/1"), east, activity("host/east/2"))).toBe(false);
    expect(await passed(east, activity("host/east/1"), east)).toBe(false);
    expect(await passed(createSigningCodec(randomBytes(32)), activity("host/east/1"), east)).toBe(false);
  });

  test("sign the result of one of its own activities, and nothing else (invariant 8)", async () => {
    expect(await passed(east, activity("host/east/1"), hub)).toBe(true);
    expect(await passed(west, activity("host/east/1"), hub)).toBe(false);
    expect(await passed(east, activity("7"), hub)).toBe(false);
    expect(await passed(east, workflow, hub)).toBe(false);
    expect(await passed(east, activity("host/east/1"), hub, workflow)).toBe(false);
    expect(await passed(east, activity("host/east/1"), hub, activity("host/east/1", "lane/b"))).toBe(false);
  });

  test("leave the hub's own signature as it was released", async () => {
    const payload = defaultPayloadConverter.toPayload(value);
    const released = createHmac("sha256", key)
      .update('["lane/a","json/plain"]')
      .update(payload.data)
      .digest("base64url");
    const [{ metadata }] = await hub.encode([payload], activity("7"));
    expect(String(metadata["laneward-signature"])).toBe(released);
  });
});

test("the hub listens for other machines only when told where, and a worker sends no token in the clear", () => {
  const hubWith = (more) => loadHubConfig(undefined, { ...scratchEnvironment(), ...more });
  expect(hubWith({}).listen).toBeNull();
  expect(hubWith({ LANEWARD_LISTEN: "[::]:8788" }).listen).toEqual({ address: "::", port: 8788, files: null });
  for (const bad of ["8788", "hub:8788", "0.0.0.0", "0.0.0.0:8787", "1.2.3:80"]) {
    expect(() => hubWith({ LANEWARD_LISTEN: bad })).toThrow("LANEWARD_LISTEN");
  }
  expect(() => hubWith({ LANEWARD_LISTEN: "0.0.0.0:1", LANEWARD_TLS_CERT_PATH: "a" })).toThrow("LANEWARD_TLS_KEY_PATH");
  const workerWith = (more) => loadWorkerConfig({ name: "east" }, { ...scratchEnvironment(), ...more });
  expect(() => workerWith({})).toThrow("LANEWARD_TOKEN is not set");
  expect(() => workerWith({ LANEWARD_TOKEN: "t", HUB_URL: "http://hub.invalid" })).toThrow("must start with https://");
});
