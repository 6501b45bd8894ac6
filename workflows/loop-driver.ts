import {
  CancellationScope,
  condition,
  isCancellation,
  proxyActivities,
  setCurrentDetails,
  sleep,
  upsertSearchAttributes,
} from "@temporalio/workflow";
import type { DrainActivities } from "../activities/types.ts";
import type { GitHubActivities } from "../domain/github.ts";
import {
  beginRound,
  type Choice,
  choiceKey,
  type Ending,
  endingAfter,
  type Item,
  type LoopState,
  loopSummary,
  record,
  room,
  stopped,
  take,
  unopened,
  workingItems,
} from "../domain/loop-state.ts";
import { clip } from "../domain/text.ts";
import { stamped } from "./board-record.ts";
import { asPlainText, SEARCH_ATTRIBUTES } from "./messages.ts";
import { books, causeOf } from "./proxies.ts";
import { pauseForRebuild } from "./rebuilding.ts";
import { isTimeToRenew } from "./renewal.ts";

const PUSH_GRACE_MS = 15_000;
/** A search of a large board costs as much as a tenth of a small lane, so lanes that end in quick succession share one. */
const LOOK_AHEAD = { cards: 10, ms: 2000 };
const NOT_PUSHED = "Its work is checked, but has no pull request";
const CUT_SHORT = "the round ended in mid-push. If GitHub had the request by then, the card will link to it.";

/** Each restart of the hub costs an attempt, so there are many. */
const cards = proxyActivities<Pick<DrainActivities, "workCard">>({
  startToCloseTimeout: "400 days",
  heartbeatTimeout: "4 seconds",
  retry: { initialInterval: "200 ms", maximumInterval: "2 seconds", maximumAttempts: 1000 },
});
const schedules = proxyActivities<Omit<DrainActivities, "workCard">>({
  startToCloseTimeout: "10 seconds",
  retry: { initialInterval: "200 ms", maximumAttempts: 6 },
});
const github = proxyActivities<GitHubActivities>({
  startToCloseTimeout: "30 minutes",
  heartbeatTimeout: "4 seconds",
  cancellationType: "WAIT_CANCELLATION_COMPLETED",
  retry: { maximumInterval: "30 seconds", maximumAttempts: 15 },
});

/**
 * The moves that a loop's workflow is made of. A card costs one activity, which opens its lane and waits for it, and
 * so one workflow task.
 */
export class LoopDriver {
  saved: LoopState | null = null;
  private readonly followed = new Set<Item>();
  private readonly results: [Item, Partial<Item> | null][] = [];
  private readonly pushes = new Set<CancellationScope>();
  /** The cards that this round has met, as `choiceKey` names them. */
  private met: string[];
  private next: { choices: Choice[]; until: number } = { choices: [], until: 0 };
  private alarm: { at: number; scope: CancellationScope } | null = null;
  private isDue = false;

  constructor(
    public state: LoopState,
    private readonly hasMail: () => boolean,
  ) {
    this.met = state.round ? state.items.map(choiceKey) : [];
  }

  /** The next run can take up a wait for a lane, but must not push beside a push of this one. */
  get canBeHandedOver(): boolean {
    return this.pushes.size === 0 && this.results.length === 0 && !this.isDue;
  }

  /** A tick during a round is dropped, so rounds never overlap. */
  tick(): void {
    this.isDue = this.state.round === null;
  }

  private async save(): Promise<void> {
    if (this.saved === this.state) return;
    this.state = stamped({ ...this.state, updated_at: new Date().toISOString() });
    await books.saveLoop(this.state);
    this.saved = this.state;
    const { status, reason } = loopSummary(this.state);
    setCurrentDetails(`**${status}**: ${asPlainText(reason)}`);
    upsertSearchAttributes([
      { key: SEARCH_ATTRIBUTES.status, value: status },
      { key: SEARCH_ATTRIBUTES.version, value: this.state.version },
    ]);
  }

  /** Keeps one timer for all the waits up to a deadline. */
  private async waitUntil(at: number, hasNews: () => boolean): Promise<void> {
    if (this.alarm?.at !== at) {
      this.alarm?.scope.cancel();
      this.alarm = { at, scope: new CancellationScope() };
      this.alarm.scope.run(() => sleep(Math.max(1, at - Date.now()), { summary: "Time limit" })).catch(() => {});
    }
    const mustRenew = (): boolean => isTimeToRenew() && this.canBeHandedOver;
    await condition(() => Date.now() >= at || this.hasMail() || mustRenew() || hasNews());
  }

  async schedule(): Promise<void> {
    const { loop_id, settings, scheduled, ending } = this.state;
    if (settings.every_ms === null || scheduled || ending) return;
    this.state = { ...this.state, scheduled: true };
    try {
      await schedules.scheduleLoop(loop_id, settings.every_ms, settings.expires_at);
    } catch (error) {
      await this.end(stopped(`Its schedule could not be made (${causeOf(error)})`));
    }
  }

  private async push(laneId: string): Promise<Partial<Item>> {
    const scope = new CancellationScope();
    const unpushed = (why: string): Partial<Item> => ({
      outcome: "needs_person",
      reason: clip(`${NOT_PUSHED}: ${why}`, 400),
    });
    this.pushes.add(scope);
    try {
      const reply = await scope.run(() => github.openPullRequest(laneId));
      return reply.refusal ? unpushed(`${reply.refusal.error} ${reply.refusal.hint}`) : { pull_request: reply.url };
    } catch (error) {
      return unpushed(isCancellation(error) ? CUT_SHORT : causeOf(error));
    } finally {
      this.pushes.delete(scope);
    }
  }

  private async seeThrough(item: Item): Promise<Partial<Item> | null> {
    const { loop_id, settings } = this.state;
    const { card_id, card_version, title, lane_id, budget_usd } = item;
    const { lane_type, options } = settings;
    const pushes_since = settings.pull_request ? settings.created_at : null;
    const progress = await cards.workCard
      .executeWithOptions({ summary: card_id }, [
        { loop_id, card_id, card_version, title, lane_id, lane_type, options, budget_usd, pushes_since },
      ])
      .catch((error) => unopened("failed", `It could not be followed: ${causeOf(error)}.`));
    if (!progress?.to_push) return progress;
    if (!this.state.round?.closing && !this.state.ending) return { ...progress, ...(await this.push(lane_id)) };
    return { ...progress, outcome: "working", reason: `${NOT_PUSHED} yet.` };
  }

  /** The row comes first, since that is where the activities learn whether to go on. */
  private async follow(): Promise<void> {
    await this.save();
    for (const item of workingItems(this.state)) {
      if (this.followed.has(item)) continue;
      this.followed.add(item);
      void this.seeThrough(item).then((news) => this.results.push([item, news]));
    }
  }

  private collect(): void {
    for (const [item, news] of this.results.splice(0)) {
      this.followed.delete(item);
      this.state = record(this.state, item, news);
    }
  }

  /** Null while Postgres is being rebuilt, after a pause. */
  private async choose(count: number): Promise<Choice[] | null> {
    if (this.next.choices.length >= count && Date.now() < this.next.until) return this.next.choices.splice(0, count);
    // A card that had a lane from this loop is not taken again, until somebody edits or moves it.
    // One that has been reviewed is, once it has new work.
    const isReview = this.state.settings.lane_type === "read_review";
    const hadLanes = this.state.items.filter(
      ({ as_of, outcome }) => (as_of !== null || outcome === "working") && !(isReview && outcome === "advanced"),
    );
    const except = [...new Set([...this.met, ...hadLanes.map(choiceKey)])];
    const choices = await books.chooseCards(this.state.settings, except, count + LOOK_AHEAD.cards);
    this.next = { choices: choices?.splice(count) ?? [], until: Date.now() + LOOK_AHEAD.ms };
    if (!choices) await pauseForRebuild();
    return choices;
  }

  /** Takes up the lanes that a person has answered or retried since they were reported. */
  private async resume(): Promise<boolean> {
    const left = this.state.items.flatMap(({ lane_id, as_of, outcome }) =>
      as_of !== null && (outcome === "needs_person" || outcome === "failed") ? { lane_id, as_of } : [],
    );
    const resumed = left.length > 0 ? await books.lanesThatWentOn(left) : [];
    for (const item of this.state.items.filter(({ lane_id, as_of }) => as_of !== null && resumed.includes(lane_id))) {
      this.state = record(this.state, item, { outcome: "working" });
    }
    return resumed.length > 0;
  }

  /** One step of a round: fill the free places, then wait for a lane to end. */
  async drain(): Promise<void> {
    this.collect();
    const { round } = this.state;
    if (!round) return;
    if (round.closing || Date.now() >= round.ends_at) {
      await this.close();
      return this.endRound();
    }
    const count = isTimeToRenew() ? 0 : room(this.state);
    const choices = count > 0 ? await this.choose(count) : [];
    if (!choices) return;
    this.met.push(...choices.map(choiceKey));
    this.state = take(this.state, choices);
    if (workingItems(this.state).length === 0) {
      if (!isTimeToRenew() && !(await this.resume())) await this.endRound();
      return;
    }
    await this.follow();
    await this.waitUntil(round.ends_at, () => this.results.length > 0);
  }

  /** Has every card's activity say at once how its lane stands. */
  private async close(): Promise<void> {
    const { round } = this.state;
    if (round) this.state = { ...this.state, round: { ...round, closing: true } };
    await this.resume();
    await this.follow();
    const haveAllAnswered = (): boolean => this.results.length === this.followed.size;
    if (this.pushes.size > 0) await condition(haveAllAnswered, PUSH_GRACE_MS);
    for (const push of this.pushes) push.cancel();
    await condition(haveAllAnswered);
    this.collect();
    // A card that never got its lane is one that is left.
    for (const item of workingItems(this.state).filter(({ as_of }) => as_of === null)) {
      this.state = record(this.state, item, null);
      this.met = this.met.filter((key) => key !== choiceKey(item));
    }
  }

  private async endRound(): Promise<void> {
    const more = this.state.settings.every_ms === null ? await this.choose(1) : [];
    if (!more) return;
    const ending = endingAfter(this.state, more.length > 0);
    if (ending) return this.finish(ending);
    this.state = { ...this.state, round: null };
    this.met = [];
  }

  /** Between rounds. */
  async rest(): Promise<void> {
    const expiry = Date.parse(this.state.settings.expires_at);
    await this.save();
    await this.waitUntil(expiry, () => this.isDue);
    if (Date.now() >= expiry) await this.end(stopped("It reached the end of its lifetime"));
    else if (this.isDue) this.state = beginRound(this.state, Date.now());
    this.isDue = false;
  }

  async end(ending: Ending): Promise<void> {
    if (this.state.finished_at) return;
    this.state = { ...this.state, ending };
    await this.close();
    await this.finish(ending);
  }

  private async finish(ending: Ending): Promise<void> {
    // A schedule that stays behind ends with the loop's lifetime, and its ticks reach nobody.
    if (this.state.settings.every_ms !== null) await schedules.unscheduleLoop(this.state.loop_id).catch(causeOf);
    this.state = { ...this.state, ending, round: null, finished_at: new Date().toISOString() };
    await this.save();
  }
}
