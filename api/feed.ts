import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import type { Lane } from "../domain/lane.ts";
import type { HubEvent } from "../domain/overview.ts";
import type { Berth } from "../domain/room.ts";

const KEPT_EVENTS = 2000;
const DOING_GAP_MS = 250;

export interface NumberedEvent {
  id: string;
  event: HubEvent;
}

/** Carries each recorded change to those who wait for one. Bookkeeping runs in this process, so nothing polls. */
export interface Feed {
  publish(event: HubEvent): void;
  reportDoing(laneId: string, text: string | null): void;
  /** What the lanes on a host say while it is away. Null once it is back. */
  reportAbsence(host: string, absence: Berth["absence"]): void;
  /** Tells clients of lanes that have not changed, but now read differently. */
  presentAgain(lanes: Lane[]): void;
  /** Adds to a stored lane what only the running hub knows. */
  present(lane: Lane): Lane;
  historyUrl(workflowId: string): string | null;
  /** Sends what came after `lastId`, or a resync if that is too long ago, then each new event. */
  subscribe(lastId: string | undefined, send: (event: NumberedEvent) => void, until: AbortSignal): void;
  /**
   * Calls `look` now and after each change to a lane or a plan, until it finds something. With a lane it is given the
   * new state, if there is one. Resolves to undefined if the signal aborts first.
   */
  until<T>(topic: Topic, look: (lane?: Lane) => Promise<T | undefined>, signal: AbortSignal): Promise<T | undefined>;
}

type Topic = `lane/${string}` | `plan/${string}`;

export function createFeed({ temporalUi, namespace }: { temporalUi: string | null; namespace: string }): Feed {
  const emitter = new EventEmitter().setMaxListeners(0);
  const boot = randomBytes(4).toString("hex");
  const recent: NumberedEvent[] = [];
  let count = 0;
  const running = new Map<string, Lane>();
  const doing = new Map<string, string>();
  const absences = new Map<string, Berth["absence"]>();
  const doingDue = new Set<string>();

  const historyUrl: Feed["historyUrl"] = (workflowId) =>
    temporalUi &&
    `${temporalUi}/namespaces/${encodeURIComponent(namespace)}/workflows/${encodeURIComponent(workflowId)}`;

  const present: Feed["present"] = (lane) => {
    const isMoving = lane.status === "running" || (lane.status === "pending" && !lane.blocked);
    const absence = isMoving && !lane.stranded ? absences.get(lane.host) : undefined;
    return {
      ...lane,
      reason: absence?.text ?? lane.reason,
      blocked: lane.blocked || absence?.needs_person === true,
      doing: lane.status === "running" && !absence ? (doing.get(lane.lane_id) ?? null) : null,
      history_url: historyUrl(lane.workflow_id),
    };
  };

  function broadcast(event: HubEvent): void {
    const numbered = { id: `${boot}-${++count}`, event };
    if (recent.push(numbered) > 2 * KEPT_EVENTS) recent.splice(0, KEPT_EVENTS);
    emitter.emit("any", numbered);
  }

  function announce(stored: Lane): void {
    const lane = present(stored);
    broadcast({ type: "lane", lane });
    emitter.emit(`lane/${lane.lane_id}`, lane);
    if (lane.plan_id) emitter.emit(`plan/${lane.plan_id}`);
  }

  return {
    present,
    historyUrl,

    publish(event) {
      if (event.type === "lane") {
        if (event.lane.status === "running") running.set(event.lane.lane_id, event.lane);
        else running.delete(event.lane.lane_id);
        return announce(event.lane);
      }
      broadcast(event);
      if (event.type === "lane_deleted") emitter.emit(`lane/${event.lane_id}`);
      if (event.type === "plan") emitter.emit(`plan/${event.plan_id}`);
    },

    reportAbsence: (host, absence) => void absences.set(host, absence),

    presentAgain(lanes) {
      for (const lane of lanes) announce(lane);
    },

    reportDoing(laneId, text) {
      if (text === (doing.get(laneId) ?? null)) return;
      if (text === null) doing.delete(laneId);
      else doing.set(laneId, text);
      if (text === null || doingDue.has(laneId)) return;
      doingDue.add(laneId);
      setTimeout(() => {
        doingDue.delete(laneId);
        const lane = running.get(laneId);
        if (lane) broadcast({ type: "lane", lane: present(lane) });
      }, DOING_GAP_MS).unref();
    },

    subscribe(lastId, send, until) {
      const now = `${boot}-${count}`;
      const missed = lastId?.startsWith(`${boot}-`) ? count - Number(lastId.slice(boot.length + 1)) : Number.NaN;
      if (missed >= 0 && missed <= recent.length) for (const event of recent.slice(recent.length - missed)) send(event);
      else send({ id: now, event: { type: "resync" } });
      emitter.on("any", send);
      until.addEventListener("abort", () => emitter.off("any", send), { once: true });
    },

    async until(topic, look, signal) {
      let change: { lane?: Lane } | null = {};
      let wake = (): void => {};
      const onChange = (lane?: Lane): void => {
        change = { lane };
        wake();
      };
      const onAbort = (): void => wake();
      emitter.on(topic, onChange);
      signal.addEventListener("abort", onAbort);
      try {
        while (change) {
          const { lane } = change;
          change = null;
          const found = await look(lane);
          if (found !== undefined || signal.aborted) return found;
          if (!change) await new Promise<void>((resolve) => (wake = resolve));
        }
        return undefined;
      } finally {
        emitter.off(topic, onChange);
        signal.removeEventListener("abort", onAbort);
      }
    },
  };
}
