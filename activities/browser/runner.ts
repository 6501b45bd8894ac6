/** Takes a flow's steps in order, with their loops and conditions. */
import type { FlowFailure, StepResult } from "../../domain/app/calls.ts";
import type { Condition, Step } from "../../domain/app/commands.ts";
import { APP_LIMITS } from "../../domain/app/limits.ts";
import { describeStep } from "../../domain/app/recording.ts";
import { ensureOpen, perform, type Stage } from "./actions.ts";
import { Mishap } from "./driver.ts";

/** How long a condition waits for something to appear. */
const CONDITION_MS = 1000;
const FALSE = /^(|false|undefined|null|0)$/i;

export class Runner {
  readonly results: StepResult[] = [];
  failure: FlowFailure | null = null;
  isFatal = false;
  /** Not counting those that only hold others. */
  passedCount = 0;
  private count = 0;

  /** `home` is opened if a step needs a page before any has opened one. */
  constructor(
    private readonly stage: Stage,
    private readonly home: string,
  ) {}

  /** False as soon as one fails. */
  async run(steps: readonly Step[]): Promise<boolean> {
    for (const step of steps) if (!(await this.attempt(step))) return false;
    return true;
  }

  private async attempt(step: Step): Promise<boolean> {
    const began = performance.now();
    const result: StepResult = { number: step.number, step: "", status: "passed", duration_ms: 0 };
    const describe = (): string => describeStep(step, this.stage.passwords);
    this.results.push(result);
    this.stage.reached = false;
    try {
      result.status = await this.take(step);
    } catch (error) {
      if (!(error instanceof Mishap)) throw error;
      const { kind, message, near } = error;
      this.failure = { number: step.number, step: describe(), kind, reached_page: this.stage.reached, message, near };
      this.isFatal = error.isFatal;
      result.status = "failed";
    }
    if (result.status === "failed" && step.optional && !this.isFatal && this.failure?.kind !== "limit") {
      result.status = "warned";
      this.failure = null;
    }
    result.step = describe();
    result.duration_ms = Math.round(performance.now() - began);
    return result.status !== "failed";
  }

  private async take(step: Step): Promise<StepResult["status"]> {
    this.stage.finder.assertInTime();
    if (++this.count > APP_LIMITS.stepsRun) throw new Mishap("limit", `a flow may run ${APP_LIMITS.stepsRun} steps`);
    if (step.command === "runFlow") {
      if (!(await this.holds(step.args.when))) return "skipped";
      return (await this.run(step.steps)) ? "passed" : "failed";
    }
    if (step.command === "repeat") {
      const { times = Number.POSITIVE_INFINITY } = step.args;
      for (let done = 0; done < times && (await this.holds(step.args.while)); done++) {
        if (!(await this.run(step.steps))) return "failed";
      }
      return "passed";
    }
    if (step.command !== "launchApp" && step.command !== "openLink") await ensureOpen(this.stage, this.home);
    await perform(this.stage, step);
    this.passedCount++;
    return "passed";
  }

  private async holds({
    visible,
    notVisible,
    platform = "web",
    true: truth = "true",
  }: Condition = {}): Promise<boolean> {
    if (platform !== "web" || FALSE.test(truth.trim())) return false;
    if (!visible && !notVisible) return true;
    await ensureOpen(this.stage, this.home);
    const { finder } = this.stage;
    const [isThere, screen] = await finder.until(
      CONDITION_MS,
      (now) => !visible || finder.select(now, visible).length > 0,
    );
    return isThere && !(notVisible && finder.select(screen, notVisible).length > 0);
  }
}
