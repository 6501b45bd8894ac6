import { computed, effect } from "@preact/signals";
import type { HubEvent, HubStatus, Pending } from "../../domain/overview.ts";
import { connection } from "./events.ts";
import { hub } from "./hub.ts";
import { laneMoves, withEvent } from "./lane-changes.ts";
import { createQuery } from "./query.ts";

function apply(status: HubStatus, event: HubEvent): HubStatus {
  const { pending } = status;
  const waiting_approval = withEvent(pending.waiting_approval, event, (lane) =>
    lane.question && !lane.stranded ? { ...lane, ...lane.question } : null,
  );
  const failed = withEvent(pending.failed, event, (lane) =>
    lane.status === "failed" && !lane.torn_down && !lane.stranded ? lane : null,
  );
  const blocked = withEvent(pending.blocked, event, (lane) => (lane.blocked || lane.stranded ? lane : null));
  const same =
    waiting_approval === pending.waiting_approval && failed === pending.failed && blocked === pending.blocked;
  return same ? status : { ...status, pending: { ...pending, waiting_approval, failed, blocked } };
}

const IRRELEVANT = ["card", "loop", "app_evidence"];
const moved = laneMoves();

export const overview = createQuery<HubStatus>({
  read: (signal) => hub.call("laneward_status", {}, signal),
  apply,
  outdatedBy: (event) => (event.type === "lane" ? moved(event) : !IRRELEVANT.includes(event.type)),
});
overview.start();

// A stream that fails does not say why. A read tells a stopped hub from a lost sign-in.
effect(() => {
  if (connection.value === "offline") overview.refresh();
});

/** What needs a person. Lanes that wait for their revision's approval are one decision, so the plan stands for them. */
export function needs({ pending }: HubStatus): Pending {
  const unapproved = new Set<string | null>(pending.plans.map((plan) => plan.revision_id));
  return {
    ...pending,
    blocked: pending.blocked.filter((lane) => lane.stranded || !unapproved.has(lane.plan_revision_id)),
  };
}

export const needsCount = computed(() => {
  const status = overview.data.value;
  return status ? Object.values(needs(status)).reduce((sum, list) => sum + list.length, 0) : 0;
});
