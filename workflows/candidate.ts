import {
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  setHandler,
  upsertSearchAttributes,
} from "@temporalio/workflow";
import {
  type CandidateState,
  candidateStatus,
  failRest,
  type Ingredients,
  isDueFrom,
  mergeFindings,
  type Readiness,
} from "../domain/candidate-state.ts";
import { conflict } from "../domain/errors.ts";
import { nextVersion } from "../domain/lane-state.ts";
import { LAYER_NAMES, type Layer, type LayerName } from "../domain/plan.ts";
import { ACCEPTED, type CandidateInput, type CandidateRequest, type Holding, type Reply } from "../domain/requests.ts";
import { NO_USAGE } from "../domain/usage.ts";
import { Build, CalledOff, candidateCheckout, trialCheckout } from "./candidate-build.ts";
import { LAYER_BUILDERS, type Outcome } from "./candidate-layers.ts";
import { Mailbox } from "./mailbox.ts";
import { CANDIDATE_UPDATES, HOLDING_QUERY, NUDGE_SIGNAL, SEARCH_ATTRIBUTES } from "./messages.ts";
import { books, causeOf, host, nonce } from "./proxies.ts";
import { pauseForRebuild } from "./rebuilding.ts";
import { isTimeToRenew } from "./renewal.ts";

const WAITING: Layer = { status: "pending", detail: "It waits for the layers before it." };
const UNBUILT = { construction: WAITING, checks: WAITING, clean_run: WAITING, reader: WAITING };
const CALLED_OFF = "The build was called off: the plan or its lanes changed, or it was asked for again.";

class CandidateDriver {
  /** The build under way. Requests are answered while it goes on. */
  building: { build: Build; ended: Promise<void> } | null = null;
  nudged = true;

  constructor(
    private readonly revisionId: string,
    public state: CandidateState | null,
  ) {}

  private get begun(): CandidateState {
    return this.state as CandidateState;
  }

  private async readiness(): Promise<Readiness> {
    for (;;) {
      const now = await books.readiness(this.revisionId);
      if (now) return now;
      await pauseForRebuild();
    }
  }

  private async save(change: Partial<CandidateState>): Promise<void> {
    const version = nextVersion(this.state?.version ?? 0, Date.now());
    const state = { ...this.begun, ...change, version, updated_at: new Date().toISOString() };
    this.state = state;
    await books.saveCandidate(state);
    upsertSearchAttributes([
      { key: SEARCH_ATTRIBUTES.status, value: candidateStatus(this.state) },
      { key: SEARCH_ATTRIBUTES.version, value: this.state.version },
    ]);
  }

  private record(name: LayerName, { found = {}, ...layer }: Outcome): Promise<void> {
    const { layers, findings } = this.begun;
    return this.save({
      ...found,
      findings: found.findings ? mergeFindings(findings, found.findings) : findings,
      layers: layer.status === "failed" ? failRest(layers, layer.detail) : { ...layers, [name]: layer },
    });
  }

  /** For a workflow that starts from what an earlier one left, which may have been stopped in mid-build. */
  takeOver({ layers }: CandidateState): Promise<void> {
    return this.save({ layers: failRest(layers, "Its workflow was stopped. Build it again with rebuild.") });
  }

  /** Null once its worktrees are gone; otherwise why they are not. */
  private async removeWorktrees(): Promise<string | null> {
    const checkout = this.state && !this.state.torn_down && candidateCheckout(this.state);
    if (!checkout) return null;
    // A workflow that was stopped during a trial has left that worktree too.
    const trials = this.begun.layers.checks.status === "failed" ? [trialCheckout(this.begun, checkout.base)] : [];
    try {
      for (const one of [...trials, checkout]) await host("Remove the worktree").removeWorktree(one);
      return null;
    } catch (error) {
      return causeOf(error);
    }
  }

  private async buildLayer(name: LayerName, build: Build): Promise<Outcome> {
    await this.record(name, { status: "running", detail: "It is running." });
    try {
      return await LAYER_BUILDERS[name](this.begun, build, (soFar) => this.record(name, soFar));
    } catch (error) {
      return { status: "failed", detail: error instanceof CalledOff ? CALLED_OFF : `${causeOf(error)}.` };
    }
  }

  private async buildLayers(build: Build): Promise<void> {
    for (const name of LAYER_NAMES) {
      // The reader costs money, which is not spent on work that has been overtaken.
      if (name === "reader" && (await this.readiness()).ingredients?.fingerprint !== this.begun.fingerprint) {
        await build.callOff();
        this.nudged = true;
      }
      const outcome = build.isCalledOff ? null : await this.buildLayer(name, build);
      if (!outcome || build.isCalledOff) {
        const usage = outcome?.found?.usage ?? this.begun.usage;
        return this.record(name, { status: "failed", detail: CALLED_OFF, found: { usage, fingerprint: null } });
      }
      await this.record(name, outcome);
      if (outcome.status === "failed") return;
    }
  }

  private async callOff(): Promise<void> {
    const { building } = this;
    await building?.build.callOff();
    await building?.ended;
  }

  private async begin(ingredients: Ingredients): Promise<void> {
    const { fingerprint, origin, lanes } = ingredients;
    const problem = await this.removeWorktrees();
    const anew = { fingerprint, lane_ids: lanes.map(({ lane_id }) => lane_id), checks: null, failing_together: [] };
    if (problem)
      return this.save({ ...anew, layers: failRest(UNBUILT, `The old worktree is in the way: ${problem}.`) });
    await this.save({
      ...anew,
      revision_id: this.revisionId,
      key: `${this.revisionId}-${nonce()}`,
      origin,
      base: null,
      result: null,
      layers: UNBUILT,
      findings: this.state?.findings ?? [],
      usage: this.state?.usage ?? NO_USAGE,
      torn_down: false,
    });
    const build = new Build(ingredients);
    const ended = this.buildLayers(build).finally(() => {
      this.building = null;
    });
    this.building = { build, ended };
  }

  /** Builds if the lanes are ready and differ from those built, or if `forced`. A build of other lanes is called off. */
  async buildIfDue(forced: boolean): Promise<Reply> {
    const now = await this.readiness();
    if (now.ingredients && !forced && !isDueFrom(now.ingredients, this.state)) return ACCEPTED;
    // The lanes may change again while a build stops, and tell nobody, since it still looks like theirs.
    this.nudged ||= this.building !== null;
    await this.callOff();
    if (now.ingredients) return this.begin(now.ingredients).then(() => ACCEPTED);
    if (now.is_over) await this.tearDown();
    const hint = "It is built by itself once every lane of the approved, newest revision has completed.";
    return { refusal: conflict(`No candidate can be built for ${this.revisionId}: ${now.why}.`, hint) };
  }

  private async tearDown(): Promise<Reply> {
    if (!this.state || this.state.torn_down) return ACCEPTED;
    await this.callOff();
    const problem = await this.removeWorktrees();
    if (problem) {
      return { refusal: conflict(`The candidate could not be removed: ${problem}.`, "Mend that and try again.") };
    }
    await this.save({ torn_down: true });
    return ACCEPTED;
  }

  private async adjudicate(request: Extract<CandidateRequest, { type: "adjudicate" }>): Promise<Reply> {
    const { finding_id, state, note, channel } = request;
    const findings = this.state?.findings ?? [];
    if (!findings.some(({ id }) => id === finding_id)) {
      const hint = "List the revision's findings; a later reading may have replaced this one.";
      return { refusal: { code: "not_found", error: `There is no finding ${finding_id}.`, hint } };
    }
    await this.save({
      findings: findings.map((old) => (old.id === finding_id ? { ...old, state, note, channel } : old)),
    });
    return ACCEPTED;
  }

  readonly answer = (request: CandidateRequest): Promise<Reply> => {
    if (request.type === "adjudicate") return this.adjudicate(request);
    if (request.type === "teardown") return this.tearDown();
    return this.buildIfDue(request.rebuild || this.state?.torn_down === true);
  };
}

/** One revision's candidate and findings. It is built whenever it is due, and stays open to take adjudications. */
export async function candidate(input: CandidateInput | undefined): Promise<Holding> {
  if (input?.kind !== "candidate") return { kind: "refused" };
  const driver = new CandidateDriver(input.revision_id, input.state);
  const mailbox = new Mailbox<CandidateRequest>(input.seen);
  mailbox.acceptUpdates(CANDIDATE_UPDATES);
  setHandler(defineSignal(NUDGE_SIGNAL), () => {
    driver.nudged = true;
  });
  setHandler(defineQuery<Holding>(HOLDING_QUERY), () =>
    driver.state ? { kind: "candidate", state: driver.state } : { kind: "refused" },
  );

  return CancellationScope.nonCancellable(async (): Promise<Holding> => {
    if (driver.state) await driver.takeOver(driver.state);
    const mayContinue = (): boolean => driver.building === null && isTimeToRenew();
    for (;;) {
      await condition(() => mailbox.next !== undefined || driver.nudged || mayContinue());
      if (mailbox.next) await mailbox.answerNext(driver.answer);
      else if (driver.nudged) {
        driver.nudged = false;
        await driver.buildIfDue(false);
      } else {
        const seen = await mailbox.drain(driver.answer);
        if (mayContinue()) return continueAsNew<typeof candidate>({ ...input, state: driver.state, seen });
      }
    }
  });
}
