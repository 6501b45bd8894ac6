import {
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  executeChild,
  patched,
  proxyActivities,
  setHandler,
  upsertSearchAttributes,
  workflowInfo,
} from "@temporalio/workflow";
import type { Bookkeeping } from "../activities/types.ts";
import { conflict } from "../domain/errors.ts";
import { revisionId, revisionWorkflowId } from "../domain/ids.ts";
import { nextVersion } from "../domain/lane-state.ts";
import { LIMITS } from "../domain/limits.ts";
import type { Revision } from "../domain/plan.ts";
import { carriesAll } from "../domain/plan-graph.ts";
import { type Declaration, newestRevision, type PlanState } from "../domain/plan-state.ts";
import type { Holding, PlanInput, PlanReply, PlanRequest, RevisionInput } from "../domain/requests.ts";
import { Mailbox } from "./mailbox.ts";
import { HOLDING_QUERY, PLAN_UPDATES, SEARCH_ATTRIBUTES } from "./messages.ts";
import { books, nonce, planning } from "./proxies.ts";
import { isTimeToRenew } from "./renewal.ts";

type Heading = Partial<Pick<PlanState, "title" | "budget_usd">>;

/** A local activity runs before Temporal has stored the update that led to it. These run only after. */
const afterStoring = proxyActivities<Pick<Bookkeeping, "savePlan">>({
  startToCloseTimeout: "4 seconds",
  retry: { initialInterval: "50 ms", maximumInterval: "1 second", maximumAttempts: 1800 },
});

class PlanDriver {
  /**
   * The request that made the newest revision, as JSON. The API knows a repeat by the rows, but not one that was sent
   * while the first was still queued here.
   */
  private newestRequest: string | null = null;

  constructor(
    private readonly planId: string,
    public state: PlanState | null,
  ) {}

  private get nextRevision(): number {
    return (this.state?.revisions.length ?? 0) + 1;
  }

  async save(state: PlanState, writer: Pick<Bookkeeping, "savePlan"> = books): Promise<void> {
    this.state = { ...state, version: nextVersion(state.version, Date.now()) };
    await writer.savePlan(this.state);
    upsertSearchAttributes([
      { key: SEARCH_ATTRIBUTES.status, value: newestRevision(state).approved_at ? "approved" : "waiting_approval" },
      { key: SEARCH_ATTRIBUTES.version, value: this.state.version },
    ]);
  }

  private async addRevision(content: unknown, heading: Heading): Promise<Revision> {
    const { planId: plan_id, nextRevision: number } = this;
    this.newestRequest = null;
    const revision_id = revisionId(plan_id, number);
    const created_at = new Date().toISOString();
    const version = nextVersion(this.state?.version ?? 0, Date.now());
    await executeChild(revision, {
      workflowId: revisionWorkflowId(revision_id),
      args: [{ kind: "revision", revision: { revision_id, version, content } }],
      workflowTaskTimeout: workflowInfo().taskTimeoutMs,
    });
    const unapproved = { approved_at: null, approved_by: null, channel: null };
    const added: Revision = { plan_id, revision: number, revision_id, created_at, ...unapproved };
    const before = this.state ?? { plan_id, version, title: plan_id, budget_usd: null, created_at, revisions: [] };
    await this.save({ ...before, ...heading, revisions: [...before.revisions, added] });
    return added;
  }

  /** The reservation keeps every other lane off the graph's ids and paths until its own lanes hold them. */
  private async apply(declaration: Declaration): Promise<PlanReply> {
    const { graph } = declaration;
    const reserved = await books.reserveGraph(this.planId, revisionId(this.planId, this.nextRevision), declaration);
    if (reserved.refusal) return reserved;
    const { changes } = reserved;
    const asked = JSON.stringify(graph);
    if (this.state && asked === this.newestRequest && carriesAll(changes)) {
      await books.releaseGraph(this.planId);
      return { refusal: null, revision: newestRevision(this.state), changes: null };
    }
    const added = await this.addRevision(graph, { title: graph.title, budget_usd: graph.budget_usd ?? null });
    const { revision_id, created_at } = added;
    const refusal = await planning.applyGraph({ revision_id, created_at, nonce: nonce(), declaration, changes });
    await books.releaseGraph(this.planId);
    if (refusal) return { refusal };
    this.newestRequest = asked;
    return { refusal: null, revision: added, changes };
  }

  private async submit({ title, budget_usd, content }: Extract<PlanRequest, { type: "submit" }>): Promise<PlanReply> {
    const asked = JSON.stringify([title, content]);
    if (this.state && asked !== this.newestRequest) {
      return { refusal: conflict(`Plan ${this.planId} already exists.`, "Revise it, or choose another plan_id.") };
    }
    const revision = this.state ? newestRevision(this.state) : await this.addRevision(content, { title, budget_usd });
    this.newestRequest = asked;
    return { refusal: null, revision, changes: null };
  }

  private async approve(state: PlanState, request: Extract<PlanRequest, { type: "approve" }>): Promise<PlanReply> {
    const newest = newestRevision(state);
    if (request.revision !== newest.revision) {
      const error = `Revision ${request.revision} is not the newest of plan ${this.planId}.`;
      return { refusal: conflict(error, `Review revision ${newest.revision} and approve that.`) };
    }
    if (newest.approved_at) return { refusal: null, revision: newest, changes: null };
    const { approved_by, channel } = request;
    const approved = { ...newest, approved_at: new Date().toISOString(), approved_by, channel };
    // Agents start on the word of this row, so it must never show an approval that a crash could take back.
    const writer = patched("stored-approval") ? afterStoring : books;
    await this.save({ ...state, revisions: [...state.revisions.slice(0, -1), approved] }, writer);
    return { refusal: null, revision: approved, changes: null };
  }

  readonly answer = async (request: PlanRequest): Promise<PlanReply> => {
    const { state } = this;
    const name = `Plan ${this.planId}`;
    if (request.type === "submit") return this.submit(request);
    if (request.type !== "approve" && this.nextRevision > LIMITS.planRevisions) {
      return { refusal: conflict(`${name} has reached ${LIMITS.planRevisions} revisions.`, "Start a new plan.") };
    }
    if (request.type === "apply") return this.apply(request.declaration);
    if (!state) return { refusal: { code: "not_found", error: `${name} does not exist.`, hint: "Submit it first." } };
    if (request.type === "approve") return this.approve(state, request);
    const added = await this.addRevision(request.content, {});
    await planning.announceRevision(this.planId, added.revision);
    return { refusal: null, revision: added, changes: null };
  };
}

/** A plan: a numbered list of revisions, of which only the newest can be approved. */
export async function plan(input: PlanInput | undefined): Promise<Holding> {
  if (input?.kind !== "plan") return { kind: "refused" };
  const driver = new PlanDriver(input.plan_id, input.state);
  const mailbox = new Mailbox<PlanRequest>(input.seen);
  mailbox.acceptUpdates(PLAN_UPDATES);
  setHandler(defineQuery<Holding>(HOLDING_QUERY), () =>
    driver.state ? { kind: "plan", state: driver.state } : { kind: "refused" },
  );

  return CancellationScope.nonCancellable(async (): Promise<Holding> => {
    if (driver.state) await driver.save(driver.state);
    else {
      // A start and its update are not atomic, so the first request may never come.
      await condition(() => mailbox.next !== undefined, "1 minute");
      await mailbox.drain(driver.answer);
      if (!driver.state) return { kind: "refused" };
    }
    while (!isTimeToRenew()) {
      await condition(() => mailbox.next !== undefined || isTimeToRenew());
      await mailbox.answerNext(driver.answer);
    }
    const seen = await mailbox.drain(driver.answer);
    return continueAsNew<typeof plan>({ ...input, state: driver.state, seen });
  });
}

/** Owns one revision's content, which never changes, so that a plan's own state stays small however often revised. */
export async function revision(input: RevisionInput | undefined): Promise<Holding> {
  if (input?.kind !== "revision") return { kind: "refused" };
  await books.saveRevision(input.revision);
  upsertSearchAttributes([{ key: SEARCH_ATTRIBUTES.version, value: input.revision.version }]);
  return input;
}
