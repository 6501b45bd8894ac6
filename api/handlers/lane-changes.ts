import { createHash, randomBytes, randomUUID } from "node:crypto";
import { conflict, invalid, Refused } from "../../domain/errors.ts";
import { laneBranch, laneOfApproval, parseRevisionId, type RevisionRef } from "../../domain/ids.ts";
import type { Decision, Lane } from "../../domain/lane.ts";
import type { LaneCommand } from "../../domain/lane-events.ts";
import type { LaneOpening, LaneState } from "../../domain/lane-state.ts";
import { refusalOf } from "../../domain/lane-transition.ts";
import { LIMITS } from "../../domain/limits.ts";
import { hostOf } from "../../domain/placement.ts";
import { taskRefusal } from "../../domain/plan-graph.ts";
import { newestRevision, taskOf } from "../../domain/plan-state.ts";
import { clip, jsonBytes } from "../../domain/text.ts";
import { findLane, liveDependants } from "../../store/lanes.ts";
import { findPlan } from "../../store/plans.ts";
import { releaseLane } from "../board/cards.ts";
import type { ApiDependencies, Handlers, Upkeep } from "../dependencies.ts";
import { strandedRefusal, temporalAway } from "../workflows.ts";
import { agentName, granted, notFound, requireLane, showLane, tidyTask, within } from "./common.ts";

const ANSWER_DEADLINE_MS = 30_000;

type Changes =
  `lane_${"create" | "answer" | "cancel" | "retry" | "rebind" | "archive" | "keep" | "landed" | "teardown" | "delete"}`;

type Commander = Pick<ApiDependencies, "database" | "workflows" | "feed"> & { upkeep: Pick<Upkeep, "reconcile"> };

export async function commandLane(api: Commander, laneId: string, command: LaneCommand): Promise<Lane> {
  let { state, view } = await requireLane(api, laneId);
  if (!state.torn_down && !view.stranded) {
    const { refusal } = await api.workflows.command(laneId, command);
    if (!refusal) return showLane(api, laneId);
    if (refusal.code !== "stranded") throw new Refused(refusal);
    await api.upkeep.reconcile(laneId);
    // Its workflow may just have closed for an earlier teardown.
    ({ state, view } = await requireLane(api, laneId));
  }
  if (!state.torn_down) throw strandedRefusal(laneId);
  granted({ refusal: refusalOf(state, command) });
  if (command.type === "teardown") return api.feed.present(view);
  granted(await api.workflows.commandClosed(state, command));
  return showLane(api, laneId);
}

function alreadyAnswered({ approval_id, resolved_by, channel, decision }: Decision): Refused {
  const error = `${approval_id} was already answered by ${resolved_by} (${channel}): ${clip(decision, 300)}`;
  return new Refused({
    code: "already_answered",
    error,
    hint: "The first answer stands. Read the lane to see how it went on.",
  });
}

export function laneChangeHandlers(api: ApiDependencies): Handlers<Changes> {
  const { database, workflows, machine, feed } = api;
  let lastCreation = 0;

  /** The budget of the plan whose newest revision this is. */
  async function bindablePlanBudget(revisionId: string | undefined): Promise<number | null> {
    if (!revisionId) return null;
    const { plan_id, revision } = parseRevisionId(revisionId) as RevisionRef;
    const plan = await findPlan(database, plan_id);
    const newest = plan && newestRevision(plan);
    if (!newest || newest.revision < revision) {
      const error = `plan_revision_id ${revisionId} does not exist.`;
      throw invalid("plan_revision_id", error, "Use the revision_id that submitting or revising the plan returned.");
    }
    if (newest.revision === revision) return plan.budget_usd;
    throw new Refused(conflict(`${revisionId} has been replaced.`, `Bind the lane to ${newest.revision_id}.`));
  }

  /** A person who answers about checks or set-up may have committed a mended manifest first. */
  async function manifestToday({ question, origin }: LaneState): Promise<string | undefined> {
    if (question?.kind !== "checks" && question?.kind !== "setup") return undefined;
    const today = await machine.inspect(origin.repo, origin.base_ref, []).catch(() => null);
    return today?.origin.manifest_at;
  }

  return {
    async lane_create(request, call) {
      const { lane_id } = request;
      const branch = laneBranch(lane_id);
      // A client that has restarted may repeat a request under a new name.
      const fingerprint = createHash("sha256")
        .update(JSON.stringify({ ...request, parent: undefined }))
        .digest("base64url");
      const spec = tidyTask(machine, request);
      granted({ refusal: taskRefusal(spec) });
      lastCreation = Math.max(Date.now(), lastCreation + 1);
      const created_at = new Date(lastCreation).toISOString();
      const key = `${lane_id}-${randomBytes(6).toString("hex")}`;

      async function prepare(): Promise<LaneOpening> {
        const [{ origin, obstacle }, agent] = await Promise.all([
          machine.inspect(spec.repo, spec.base, [branch]),
          bindablePlanBudget(spec.plan_revision_id).then((budget) => agentName(machine, spec, budget)),
        ]);
        const inTheWay = obstacle(branch, lane_id);
        if (inTheWay) throw inTheWay;
        return { key, fingerprint, spec: { ...spec, repo: origin.repo }, agent, origin, created_at };
      }

      // The row is read last: if this is a repeat, the branch that is in the way is the first request's.
      const [prepared] = await Promise.allSettled([prepare()]);
      const existing = await findLane(database, lane_id);
      let opened: Pick<LaneOpening, "key" | "fingerprint">;
      if (
        existing &&
        (existing.state.step !== "open" || existing.view.status !== "pending" || existing.view.stranded)
      ) {
        opened = existing.state;
      } else if (existing) opened = granted(await workflows.openLane(existing.state, false));
      else if (prepared.status === "rejected") throw prepared.reason;
      else opened = granted(await workflows.openLane(prepared.value, false));

      if (opened.fingerprint !== fingerprint) {
        const hint = "Choose another id, or tear that lane down and delete it.";
        throw new Refused({
          ...conflict(`Lane ${lane_id} already exists, with other content.`, hint),
          field: "lane_id",
        });
      }
      if (opened.key === key) call.created();
      return showLane(api, lane_id);
    },

    async lane_answer({ approval_id, decision, resolved_by = "human", verified_by = null }, call) {
      const lane_id = laneOfApproval(approval_id);
      const lane = lane_id ? await findLane(database, lane_id) : undefined;
      const isThis = (asked: { approval_id: string } | null): boolean => asked?.approval_id === approval_id;
      const earlier = lane?.state.decisions.find(isThis);
      if (earlier) throw alreadyAnswered(earlier);
      if (!lane_id || !lane || !isThis(lane.state.question)) {
        throw notFound(`open question ${approval_id}`, "It may have been withdrawn. The status lists those that wait.");
      }
      if (jsonBytes(lane.state.decisions) > LIMITS.decisionsBytes) {
        const error = `The decisions of lane ${lane_id} have reached the limit of ${LIMITS.decisionsBytes / 1024} KiB.`;
        throw new Refused({
          code: "too_large",
          error,
          hint: "Cancel it, and go on in a new lane based on its snapshot.",
        });
      }

      const request_id = randomUUID();
      const manifest_at = await manifestToday(lane.state);
      const answer = {
        approval_id,
        decision: machine.mask(decision),
        resolved_by,
        verified_by,
        request_id,
        manifest_at,
      };
      if (
        lane.view.stranded ||
        !(await workflows.signal(lane_id, { type: "answer", ...answer, channel: call.channel }))
      ) {
        await api.upkeep.reconcile(lane_id);
        throw strandedRefusal(lane_id);
      }
      // A signal has no reply, so wait until the workflow has recorded which answer came first.
      const closed = async (changed?: Lane): Promise<Decision[] | undefined> => {
        if (changed && isThis(changed.question)) return undefined;
        const { question, decisions } = (await requireLane(api, lane_id)).state;
        return isThis(question) ? undefined : decisions;
      };
      const decisions = await within(call, ANSWER_DEADLINE_MS, (signal) =>
        feed.until(`lane/${lane_id}`, closed, signal),
      );
      if (!decisions) throw temporalAway(`the workflow of lane ${lane_id} has not taken the answer yet`);
      const winner = decisions.find(isThis);
      if (!winner) throw new Refused(conflict(`${approval_id} was withdrawn first.`, "Read the lane to see why."));
      if (winner.request_id !== request_id) throw alreadyAnswered(winner);
      return { ...winner, lane_id };
    },

    lane_cancel: ({ lane_id }) => commandLane(api, lane_id, { type: "cancel" }),
    lane_retry: ({ lane_id }) => commandLane(api, lane_id, { type: "retry" }),
    lane_archive: ({ lane_id }) => commandLane(api, lane_id, { type: "archive" }),
    lane_keep: ({ lane_id, keep }) => commandLane(api, lane_id, { type: "keep", keep }),

    async lane_landed({ lane_id, commit, snapshot }) {
      const { state, view } = await requireLane(api, lane_id);
      if (state.snapshot?.commit !== snapshot) {
        // A pull request is merged with the work of an earlier turn.
        if (!view.landed && state.evidence.some((item) => item.kind === "run" && item.snapshot === snapshot)) {
          const { origin } = await machine.inspect(view.repo, snapshot, []);
          return commandLane(api, lane_id, { type: "landed", commit, snapshot: origin.base });
        }
        const error = `${snapshot} is not the snapshot of lane ${lane_id}, which may have gone on since.`;
        throw new Refused(conflict(error, "Land it again once it has completed."));
      }
      return commandLane(api, lane_id, { type: "landed", commit, snapshot: state.snapshot });
    },

    lane_teardown: ({ lane_id, discard }) => commandLane(api, lane_id, { type: "teardown", discard, dry_run: false }),

    async lane_rebind({ lane_id, plan_revision_id, ...changes }) {
      const { state } = await requireLane(api, lane_id);
      const task = tidyTask(machine, { ...taskOf(state.spec), ...changes });
      granted({ refusal: taskRefusal(task) });
      const agent = await agentName(
        machine,
        { ...task, host: hostOf(state) },
        await bindablePlanBudget(plan_revision_id),
      );
      return commandLane(api, lane_id, { type: "rebind", plan_revision_id, task, agent, revive: false });
    },

    async lane_delete({ lane_id }) {
      const { state } = await requireLane(api, lane_id);
      if (!state.torn_down) throw new Refused(conflict(`Lane ${lane_id} is not torn down.`, "Tear it down first."));
      const [dependant] = await liveDependants(database, lane_id);
      if (dependant) {
        throw new Refused(conflict(`Lane ${dependant} is built on lane ${lane_id}.`, `Tear ${dependant} down first.`));
      }
      await releaseLane(api, state.spec);
      await workflows.deleteLane(lane_id, state.key);
      return { lane_id, deleted: true };
    },
  };
}
