import pLimit from "p-limit";
import { claimSubject, HUB_SUBJECT, outdatedSubjects, planSubject } from "../../domain/admission.ts";
import { parseRevisionId, type RevisionRef, revisionId } from "../../domain/ids.ts";
import type { Lane } from "../../domain/lane.ts";
import type { Loss } from "../../domain/lane-events.ts";
import { isAtGate, type LaneState, viewOf } from "../../domain/lane-state.ts";
import { LIMITS } from "../../domain/limits.ts";
import type { Notification } from "../../domain/overview.ts";
import { newestRevision } from "../../domain/plan-state.ts";
import { isUnfinished } from "../../domain/vocabulary.ts";
import { admitLane, deleteLane, markStranded, restoreLane, type Saved, saveLane } from "../../store/admission.ts";
import { dueRevisions, isDue, planCandidates, readiness, saveCandidate } from "../../store/candidates.ts";
import { findLaneView, liveDependants } from "../../store/lanes.ts";
import { findPlan, release, reserve, savePlan, saveRevision } from "../../store/plans.ts";
import type { Bookkeeping, PlanActivities } from "../types.ts";
import { candidateNotices, laneNotices, planNotices } from "./notices.ts";
import type { BookParts } from "./parts.ts";
import { createPlanActivities } from "./plan-lanes.ts";
import { createWaker } from "./waker.ts";

export interface Books {
  activities: Bookkeeping & PlanActivities;
  /** Wakes every lane that waits on the hub itself or for a slot, as after a start. */
  reopenGate(): Promise<void>;
  /** For after a rebuild, during which the rows may not have shown that a candidate fell due. */
  buildAllDue(): Promise<void>;
  /** Resolves once every write that has begun has ended. */
  settled(): Promise<void>;
  strand(state: LaneState, view: Lane, holds: boolean): Promise<void>;
}

const lossOf = (saved: Saved): Loss | null => (saved.type === "saved" || saved.type === "outdated" ? null : saved);

export function createBooks(parts: BookParts): Books {
  const { database, peers, publish } = parts;
  const waker = createWaker(parts);
  // One at a time, so that a lane that finds its gate shut is on record before whatever opens it looks for waiters.
  const inOrder = pLimit(1);

  const tell = (notices: Notification[]): void => {
    for (const notice of notices) void parts.notify(notice);
  };

  async function buildIfDue(planId: string): Promise<void> {
    const plan = await findPlan(database, planId);
    const revision = plan && newestRevision(plan).revision_id;
    if (revision && (await isDue(database, revision))) await peers.nudgeCandidate(revision);
  }

  async function clearCandidates(planId: string): Promise<void> {
    for (const { revision_id, torn_down } of await planCandidates(database, planId)) {
      const now = torn_down ? null : await readiness(database, revision_id);
      if (now && !now.ingredients && now.is_over) await peers.nudgeCandidate(revision_id);
    }
  }

  async function spread(view: Lane, claimChanged: boolean): Promise<void> {
    const { lane_id, status, plan_id } = view;
    publish({ type: "lane", lane: view });
    if (view.card_id) publish({ type: "card", card_id: view.card_id });
    if (status === "running" && !claimChanged) return;
    const freed = [claimSubject(lane_id)];
    // A lane that is cancelled takes with it any usage limit that it met.
    if (status === "cancelled") freed.push(HUB_SUBJECT);
    await waker.wake([...outdatedSubjects(lane_id, status), ...freed], lane_id);
    if (!plan_id || isUnfinished(status)) return;
    if (view.torn_down) await clearCandidates(plan_id);
    await buildIfDue(plan_id);
  }

  async function tellDependants({ spec: { lane_id }, status, snapshot, start }: LaneState): Promise<void> {
    const stands = status === "completed" ? (snapshot ?? start).commit : null;
    const signal = { type: "dependencyMoved", lane_id, snapshot: stands } as const;
    await pLimit(16).map(await liveDependants(database, lane_id), (dependant) => peers.signal(dependant, signal));
  }

  async function restore(state: LaneState): Promise<Saved> {
    await restoreLane(database, state);
    return { type: "saved", claimed: true, existed: true };
  }

  async function save(state: LaneState, write: () => Promise<Saved>): Promise<Saved> {
    const saved = await inOrder(write);
    if (saved.type !== "saved") return saved;
    if (!isAtGate(state)) waker.forget(state.spec.lane_id);
    tell(laneNotices(state));
    if (state.reopened && state.status !== "running") await tellDependants(state);
    await spread(viewOf(state), saved.claimed);
    return saved;
  }

  const bookkeeping: Bookkeeping = {
    async claimLane(state) {
      const saved = await save(state, () => saveLane(database, state, true));
      return { loss: lossOf(saved), existed: saved.existed };
    },

    async saveLane(state, asksForPaths) {
      if (!parts.isRestoring()) return lossOf(await save(state, () => saveLane(database, state, false)));
      return asksForPaths ? "not_yet" : lossOf(await save(state, () => restore(state)));
    },

    async admitLane(lane, key) {
      const admission = await inOrder(() => {
        waker.forget(lane.lane_id);
        return admitLane(database, lane, key, parts.gateContext());
      });
      // Where this lane went can change where the next fits.
      if (admission.place) await waker.wake([], lane.lane_id);
      return admission;
    },

    async deleteLane(key, lane_id) {
      const plan_id = (await findLaneView(database, lane_id))?.plan_id;
      await inOrder(() => deleteLane(database, key, lane_id));
      if (plan_id) await buildIfDue(plan_id);
      publish({ type: "lane_deleted", lane_id });
      await waker.wake([...outdatedSubjects(lane_id, undefined), claimSubject(lane_id)]);
    },

    async savePlan(state) {
      const { plan_id } = state;
      await inOrder(() => savePlan(database, state));
      publish({ type: "plan", plan_id });
      tell(planNotices(state));
      // The lanes of an older revision hear of a new one by a signal of their own.
      if (!newestRevision(state).approved_at) return;
      await waker.wake([planSubject(plan_id)]);
      await buildIfDue(plan_id);
    },

    saveRevision: (revision) => saveRevision(database, revision),

    async reserveGraph(plan_id, revision_id, declaration) {
      const verdict = await inOrder(() => reserve(database, { plan_id, revision_id }, declaration));
      return verdict.refusal ? { refusal: verdict.refusal } : { refusal: null, changes: verdict.changes };
    },

    releaseGraph: (planId) => inOrder(() => release(database, planId)),

    async saveCandidate(state) {
      await saveCandidate(database, state);
      publish({ type: "plan", plan_id: (parseRevisionId(state.revision_id) as RevisionRef).plan_id });
      tell(candidateNotices(state));
    },

    readiness: async (revisionId) => (parts.isRestoring() ? null : readiness(database, revisionId)),

    async rejectedFindings(revisionId) {
      const candidates = await planCandidates(database, (parseRevisionId(revisionId) as RevisionRef).plan_id);
      const rejected = candidates.flatMap(({ findings }) => findings.filter(({ state }) => state === "rejected"));
      return rejected.slice(0, 2 * LIMITS.findings).map(({ finding, note }) => ({ finding, note }));
    },
  };

  return {
    activities: { ...bookkeeping, ...createPlanActivities(parts) },
    settled: () => inOrder(() => {}),
    reopenGate: () => waker.wake([HUB_SUBJECT]),
    async buildAllDue() {
      for (const due of await dueRevisions(database)) await peers.nudgeCandidate(revisionId(due.plan_id, due.revision));
    },
    async strand(state, view, holds) {
      if (!(await inOrder(() => markStranded(database, state, view, holds)))) return;
      waker.forget(view.lane_id);
      const { lane_id, reason } = view;
      const id = `${state.key} stranded ${state.version}`;
      tell([{ id, class: "lane_failed", title: `Lane ${lane_id} is stranded`, text: reason, lane_id }]);
      await spread(view, false);
    },
  };
}
