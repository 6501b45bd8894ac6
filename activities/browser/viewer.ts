/** The three tools, over any driver. */
import type { Area, Look, LookInput, ScreenshotInput } from "../../domain/app/calls.ts";
import { launchUrl, type Reach } from "../../domain/app/reach.ts";
import { failureAtEnd } from "../../domain/app/reports.ts";
import {
  changesBetween,
  type Element,
  type Glance,
  isNearlyEmpty,
  listScreen,
  type Screen,
  shorten,
  withOmission,
} from "../../domain/app/screen.ts";
import { findTarget, nearSelectors } from "../../domain/app/select.ts";
import { invalid } from "../../domain/errors.ts";
import { clip } from "../../domain/text.ts";
import { SETTLE_MS, type Stage } from "./actions.ts";
import { bounded } from "./bounded.ts";
import { type Driver, Mishap } from "./driver.ts";
import { Finder } from "./finder.ts";
import { takePicture } from "./pictures.ts";
import type { Requests, RunOrder, RunOutcome } from "./protocol.ts";
import { Runner } from "./runner.ts";

const AFTER_RUN_LENGTH = 12_000;
const REPORTED_STEPS = 50;

const placeOf = (screen: Glance | null): Pick<Look, "title" | "url"> => ({
  title: shorten(screen?.title ?? "", 200),
  url: clip(screen?.url ?? "", 500),
});

function requireTarget(screen: Screen, field: string, target: string): Element {
  const found = bounded(() => findTarget(screen, target));
  if (found) return found;
  const near = nearSelectors(screen, { text: target }).join(", ");
  const hint = `Call look for the refs that are there now${near ? `. The nearest are ${near}` : ""}.`;
  throw invalid(field, `Nothing on the page has the ref, id or text ${JSON.stringify(target)}.`, hint);
}

function visiblePart({ width, height }: Glance, area: Area): Area {
  const part = { ...area, width: Math.min(area.width, width - area.x), height: Math.min(area.height, height - area.y) };
  if (part.width > 0 && part.height > 0) return part;
  throw invalid("crop", `crop covers nothing of the screen of ${width}x${height}.`, "Choose an area within it.");
}

export class Viewer {
  /** The driver has hung or died. */
  isSpent = false;
  private isOpen = false;
  private shown: Screen | null = null;

  /** `path` is where the app was when its last browser stopped. */
  constructor(
    private readonly driver: Driver,
    private readonly reach: Reach,
    private readonly path: string | null,
  ) {}

  private async open(): Promise<Driver> {
    if (!this.isOpen) {
      await this.driver.open(launchUrl(this.reach, this.path));
      await this.driver.settle(SETTLE_MS);
      this.isOpen = true;
    }
    return this.driver;
  }

  private async read(): Promise<Screen> {
    return (await this.open()).read();
  }

  async look({ within, ...options }: LookInput): Promise<Look> {
    const screen = await this.read();
    const root = within === undefined ? undefined : requireTarget(screen, "within", within);
    this.shown = screen;
    const png = isNearlyEmpty(screen) ? (await takePicture(this.driver, "look")).png : null;
    return { ...placeOf(screen), ...listScreen(screen, { ...options, root }), console: this.driver.takeErrors(), png };
  }

  async screenshot({ scale, crop }: ScreenshotInput): Promise<Requests["screenshot"]["output"]> {
    const driver = await this.open();
    const glance = await driver.glance();
    const [name, area] =
      typeof crop === "string"
        ? [crop, requireTarget(await driver.read(), "crop", crop).box]
        : ["screen", crop ? visiblePart(glance, crop) : null];
    return { ...placeOf(glance), ...(await takePicture(driver, name, area, scale)) };
  }

  /** What is seen around a run only adds to its report. */
  private async ifAble<T>(work: () => Promise<T>): Promise<T | null> {
    if (this.isSpent) return null;
    return work().catch((error: unknown) => {
      if (!(error instanceof Mishap)) throw error;
      this.isSpent = error.isFatal;
      return null;
    });
  }

  async run({ flow, quick, isCheck, timeoutMs }: RunOrder): Promise<RunOutcome> {
    const { driver, reach } = this;
    const began = performance.now();
    const before = this.isOpen ? await driver.read() : null;
    const finder = new Finder(driver, this.shown, began + timeoutMs);
    const { appId } = flow;
    const stage: Stage = {
      driver,
      finder,
      reach,
      appId,
      quick,
      isOpen: this.isOpen,
      reached: false,
      openList: null,
      notes: [],
      passwords: [],
      pictures: [],
    };
    const home = launchUrl(reach, this.path ?? appId);
    const runner = new Runner(stage, home);
    await runner.run(flow.steps);
    const { results } = runner;
    this.isOpen = stage.isOpen;
    this.isSpent = runner.isFatal;

    const after = runner.failure && !this.isOpen ? null : await this.ifAble(() => this.read());
    const fault = after ? after.fault : "the page could not be read at the end";
    const failure = runner.failure ?? (isCheck && fault ? failureAtEnd(results, "navigation", fault) : null);
    const last = failure && after && (await this.ifAble(() => takePicture(driver, "failure")));
    const isSamePage = before && after && !failure && before.document === after.document;
    this.shown = after;
    const passed = results.filter(({ status }) => status === "passed");
    return {
      report: {
        ...placeOf(after ?? before),
        passed: !failure,
        duration_ms: Math.round(performance.now() - began),
        step_count: runner.passedCount,
        steps: results.slice(-REPORTED_STEPS),
        failure,
        changes: isSamePage ? changesBetween(before, after, AFTER_RUN_LENGTH) : [],
        screen: after && !isSamePage ? withOmission(listScreen(after, { length: AFTER_RUN_LENGTH })) : [],
        console: [...driver.takeErrors(), ...stage.notes],
      },
      pictures: [...stage.pictures, ...(last ? [last] : [])],
      lessons: {
        passed: [...new Set(passed.map(({ number }) => number))],
        selectors: finder.lasting,
        passwords: stage.passwords,
      },
      startedAt: before?.url ?? home,
    };
  }
}
