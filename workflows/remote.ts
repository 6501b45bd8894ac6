/** Host activities for a worktree on another machine. What that machine answers is checked before it is believed. */
import {
  CancellationScope,
  proxyLocalActivities,
  scheduleActivity,
  TimeoutFailure,
  uuid4,
  workflowInfo,
} from "@temporalio/workflow";
import type { HostActivities, Liaison, RunOrder, Step, TeardownOrder } from "../activities/types.ts";
import { conflict } from "../domain/errors.ts";
import { type HostAnswer, hostActivityId, hostQueue, LASTING_ACTIVITIES } from "../domain/host-orders.ts";
import type { Preparation, Removal, Turn } from "../domain/lane-events.ts";
import type { Placement } from "../domain/placement.ts";
import type { Reply } from "../domain/requests.ts";
import type { Work } from "../domain/workspace.ts";
import { causeOf, HostAway, HostFault } from "./failures.ts";

/** Answers that were signed with a key which was replaced while they were on their way. */
const MOST_STALE_ANSWERS = 3;

export const liaison = proxyLocalActivities<Liaison>({
  startToCloseTimeout: "10 minutes",
  retry: { initialInterval: "100 ms", maximumInterval: "1 second", maximumAttempts: 5 },
});

/** The steps, by their scopes, whose host has answered. All that is left of them is the hub's own checking. */
export const answered = new WeakSet<CancellationScope>();

const LASTING = {
  startToCloseTimeout: "8 days",
  retry: { initialInterval: "200 ms", maximumInterval: "2 seconds" },
} as const;

const BRIEF = {
  scheduleToStartTimeout: "6 seconds",
  startToCloseTimeout: "2 hours",
  retry: { initialInterval: "200 ms", maximumAttempts: 3 },
} as const;

/** A lane that `moves` must not leave behind work that its host could yet hand over. */
export type Leaving = TeardownOrder & { moves?: true };

export class RemoteHost {
  private readonly name: string;

  /** `hub` is the same activities on the hub's own machine. */
  constructor(
    placement: Placement,
    private readonly summary: string,
    private readonly hub: HostActivities,
  ) {
    this.name = placement.host;
  }

  perform(activity: string, args: unknown[]): Promise<unknown> {
    if (activity === "prepareWorktree") return this.prepare(...(args as [Step, Work[] | null]));
    if (activity === "runAgent") return this.run(...(args as [Step, RunOrder]));
    if (activity === "tearDown") return this.tearDown(...(args as [Leaving]));
    // A host that is away may never be back. An app that it serves stops by itself once it is idle.
    if (activity === "restWorktree")
      return this.ask(activity, ...args).catch((error) => error instanceof HostAway || Promise.reject(error));
    return this.ask(activity, ...args);
  }

  private async ask<Value>(activity: string, ...args: unknown[]): Promise<Value> {
    const { name, summary } = this;
    const isLasting = LASTING_ACTIVITIES.includes(activity);
    if (CancellationScope.current().consideredCancelled) throw new HostAway(name);
    if (!isLasting && !(await liaison.isHeard(name))) throw new HostAway(name);
    for (let stale = 0; stale < MOST_STALE_ANSWERS; stale++) {
      const answer = await scheduleActivity<HostAnswer<Value> | undefined>(activity, [{ activity, args }], {
        ...(isLasting ? LASTING : BRIEF),
        summary: `${summary}, on ${name}`,
        taskQueue: hostQueue(workflowInfo().taskQueue, name),
        activityId: hostActivityId(name, uuid4()),
        heartbeatTimeout: "5 seconds",
        cancellationType: "TRY_CANCEL",
      }).catch((error) => Promise.reject(error.cause instanceof TimeoutFailure ? new HostAway(name) : error));
      answered.add(CancellationScope.current());
      if (answer && (await liaison.vetAnswer(name, activity, answer))) return answer.value;
      answered.delete(CancellationScope.current());
    }
    throw new HostFault(`the answers of host ${name} are not signed with its key`);
  }

  /** The hub combines the dependencies' work, so the host gets one commit and has no say in it. */
  private async prepare(step: Step, dependencies: Work[] | null): Promise<Preparation> {
    const { checkout } = step;
    const { base } = checkout;
    const works = dependencies ?? [];
    const combined = works.length > 0 ? await liaison.combineFor(checkout, works) : { conflict: null, result: base };
    if (combined.conflict) return combined;
    const whole: Work = { lane_id: "dependencies", base_commit: base.commit, start: base, snapshot: combined.result };
    const preparation = await this.ask<Preparation>("prepareWorktree", step, [whole]);
    if (preparation.conflict) return preparation;
    await liaison.vetPosition(checkout, { start: preparation.start, snapshot: preparation.snapshot }, combined.result);
    return { ...preparation, built_on: works.map(({ snapshot }) => snapshot.commit) };
  }

  private async run(step: Step, order: RunOrder): Promise<Turn> {
    const { run, capture } = await this.ask<Turn>("runAgent", step, order);
    const { open_claim, owned_paths } = order.story;
    const { score, has_checks } = await liaison.vetTurn(step, capture.snapshot, { open_claim, owned_paths });
    const { snapshot, new_ignored_paths, nested_repositories, moved } = capture;
    return { run, has_checks, capture: { snapshot, new_ignored_paths, nested_repositories, moved, ...score } };
  }

  /** The host says what the worktree holds; the hub, which has the user's branches, whether that is landed. */
  private async tearDown(order: Leaving): Promise<Reply<Removal>> {
    const { checkout, discard, dry_run } = order;
    let { snapshot } = checkout;
    try {
      const found = await this.ask<Reply<Removal>>("tearDown", { ...order, discard: true, dry_run: true });
      if (found.refusal) return found;
      await liaison.vetPosition(checkout, { start: checkout.start, snapshot: found.snapshot }, checkout.start);
      snapshot = found.snapshot;
    } catch (error) {
      const isAway = error instanceof HostAway;
      if (order.moves && !isAway) throw error;
      const why = `What its worktree holds cannot be known: ${causeOf(error)}.`;
      const hint = `${isAway ? "Wait for it" : "Mend that"}, or tear the lane down with discard: the host then keeps any such work in a ref.`;
      if (!discard) return { refusal: conflict(why, hint) };
    }
    if (!discard && snapshot?.tree !== checkout.snapshot?.tree) {
      // Edits that no run made were no part of the landing.
      const edited = { ...order, checkout: { ...checkout, snapshot }, landed_as: undefined, dry_run: true };
      const { name, placement } = checkout.workspace;
      const error = `Lane ${name} has edits that no run made, or that came too late, in ${placement?.path} on host ${this.name}.`;
      const hint = `Copy them, or run \`laneward lane teardown ${name} --discard\`; they stay in a ref.`;
      if ((await this.hub.tearDown(edited)).refusal) return { refusal: { code: "unlanded_work", error, hint } };
    }
    const outcome = await this.hub.tearDown(order);
    if (outcome.refusal || dry_run) return outcome;
    // A host that misses this is told when it next checks in.
    await this.ask("removeWorktree", checkout).catch(causeOf);
    return { ...outcome, snapshot };
  }
}
