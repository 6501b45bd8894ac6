/** The commands that act on the screen or assert something of it. */
import { setTimeout as sleep } from "node:timers/promises";
import { type Selector, SIDES, type Step, selects } from "../../domain/app/commands.ts";
import { BLOCKED, launchUrl, mayOpen, originOf, type Reach } from "../../domain/app/reach.ts";
import { changesBetween, type Element, lineOf, type Screen } from "../../domain/app/screen.ts";
import { clip } from "../../domain/text.ts";
import { type Driver, type Gesture, Mishap } from "./driver.ts";
import type { Finder } from "./finder.ts";
import { takePicture } from "./pictures.ts";
import type { Picture } from "./protocol.ts";

const LOOKUP_MS = 7000;
const OPTIONAL_LOOKUP_MS = 2000;
export const SETTLE_MS = 2000;
const TAP_GAP_MS = 100;
const LONG_PRESS_MS = 3000;
const STILL_MS = 200;
const MOST_CANDIDATES = 10;
const MOST_PICTURES = 20;

export interface Stage {
  driver: Driver;
  finder: Finder;
  reach: Reach;
  appId: string | null;
  quick: boolean;
  isOpen: boolean;
  /** The step under way has acted on the page. */
  reached: boolean;
  /** The drop-down list that the last tap was on. */
  openList: string | null;
  notes: string[];
  passwords: string[];
  pictures: Picture[];
}

type Of<Name extends Step["command"]> = Extract<Step, { command: Name }>;

const patienceOf = ({ optional }: Step): number => (optional ? OPTIONAL_LOOKUP_MS : LOOKUP_MS);

async function act(stage: Stage, action: Promise<unknown>, settleMs = SETTLE_MS): Promise<void> {
  stage.reached = true;
  await action;
  if (!stage.quick) await stage.driver.settle(settleMs);
}

async function open(stage: Stage, url: string): Promise<void> {
  await act(stage, stage.driver.open(url));
  stage.isOpen = true;
}

async function launchApp(stage: Stage, { args }: Of<"launchApp">): Promise<void> {
  if (args.clearState) await stage.driver.clearState();
  else if (args.stopApp === false && stage.isOpen) return;
  await open(stage, launchUrl(stage.reach, args.url ?? args.appId ?? stage.appId));
}

function openLink(stage: Stage, link: string): Promise<void> {
  const origin = originOf(stage.reach);
  const url = URL.canParse(link, origin) ? new URL(link, origin) : null;
  if (url && mayOpen(stage.reach, url)) return open(stage, url.href);
  throw new Mishap("blocked", `${clip(link, 200)} ${BLOCKED}. Give a path, such as /login`);
}

function assertOnScreen({ width, height }: Screen, { x, y }: { x: number; y: number }): void {
  if (x >= width || y >= height) throw new Mishap("not_found", `the point is outside the screen of ${width}x${height}`);
}

function candidates({ finder, openList }: Stage, screen: Screen, selector: Selector): Element[] {
  const options = openList ? finder.select(screen, { childOf: { ref: openList }, ...selector }, true) : [];
  if (options.length > 0) return options;
  const onScreen = finder.select(screen, selector);
  const matches = onScreen.length > 0 ? onScreen : finder.select(screen, selector, true);
  // A heading may say what a button does. But with an anchor, the nearest is meant.
  const controls = SIDES.some((side) => selector[side]) ? [] : matches.filter((each) => isControl(screen, each));
  return controls.length > 0 ? controls : matches;
}

/** Taps the first match that nothing covers, and gives the screen as it was before. */
async function tapOnce(stage: Stage, step: Of<"tapOn" | "doubleTapOn" | "longPressOn">): Promise<Screen> {
  const { driver, finder } = stage;
  const { point, delay = TAP_GAP_MS, ...selector } = step.args;
  const count = step.command === "doubleTapOn" ? 2 : 1;
  const gesture: Gesture = { count, gapMs: delay, holdMs: step.command === "longPressOn" ? LONG_PRESS_MS : 0 };
  const tap = async (ref?: string): Promise<string | null> => {
    const reachedBefore = stage.reached;
    stage.reached = true;
    const obstacle = await driver.tap({ ref, point }, gesture);
    if (obstacle !== null) stage.reached = reachedBefore;
    return obstacle;
  };
  if (!selects(selector)) {
    const screen = await driver.read();
    if (point && !point.relative) assertOnScreen(screen, point);
    await tap();
    return screen;
  }
  let obstacle: string | null | undefined;
  const [, screen] = await finder.until(patienceOf(step), async (now) => {
    obstacle = undefined;
    for (const { ref, role, states, parent } of candidates(stage, now, selector).slice(0, MOST_CANDIDATES)) {
      if (role === "option" && states.includes("disabled")) throw new Mishap("not_found", "that option is disabled");
      obstacle = await tap(ref);
      if (obstacle !== null) continue;
      // A closed list shows its chosen option, so a tap on that opens it.
      const shownBy = role === "option" && states.includes("selected") && !stage.openList && now.elements[parent];
      stage.openList = role === "combobox" ? ref : shownBy && shownBy.role === "combobox" ? shownBy.ref : null;
      return true;
    }
    return finder.isStale(now, selector);
  });
  if (obstacle === null) return screen;
  if (obstacle === undefined) throw finder.missing("not_found", screen, selector);
  const cover = screen.elements.find(({ ref }) => ref === obstacle);
  throw new Mishap("covered", `it is there, but ${cover ? lineOf(cover) : "something else"} is in the way`);
}

function isControl({ elements }: Screen, element: Element): boolean {
  return element.interactive || (element.partOf !== null && elements[element.parent]?.interactive === true);
}

async function tapOn(stage: Stage, step: Of<"tapOn" | "doubleTapOn" | "longPressOn">): Promise<void> {
  const { repeat = 1, delay = TAP_GAP_MS, retryTapIfNoChange, waitToSettleTimeoutMs } = step.args;
  const before = await tapOnce(stage, step);
  for (let done = 1; done < repeat; done++) {
    await sleep(delay);
    stage.finder.assertInTime();
    await tapOnce(stage, step);
  }
  if (!stage.quick || retryTapIfNoChange) await stage.driver.settle(waitToSettleTimeoutMs ?? SETTLE_MS);
  if (!retryTapIfNoChange) return;
  const changes = changesBetween(before, await stage.driver.read(), 1000);
  if (changes.length === 0) await act(stage, tapOnce(stage, step), waitToSettleTimeoutMs);
}

async function inputText(stage: Stage, text: string): Promise<void> {
  const { focus } = await stage.driver.glance();
  if (text && focus === "secret") stage.passwords.push(text);
  if (focus === "none") stage.notes = ["inputText typed with no field in focus: tap on one first"];
  await act(stage, stage.driver.type(text));
}

async function expectVisible({ finder }: Stage, selector: Selector, ms: number): Promise<Element> {
  const [, screen] = await finder.until(
    ms,
    (now) => finder.select(now, selector).length > 0 || finder.isStale(now, selector),
  );
  const [found] = finder.select(screen, selector);
  if (found) return found;
  throw finder.missing("assertion", screen, selector);
}

async function expectGone({ finder }: Stage, selector: Selector, ms: number): Promise<void> {
  const [, screen] = await finder.until(ms, (now) => finder.select(now, selector).length === 0);
  const [found] = finder.select(screen, selector);
  // An error page lacks everything, so it proves nothing to be gone.
  if (screen.fault) throw new Mishap("navigation", screen.fault);
  if (found) throw new Mishap("assertion", `${lineOf(found)} is still on screen`);
}

async function scrollUntilVisible(stage: Stage, { args }: Of<"scrollUntilVisible">): Promise<void> {
  const { driver, finder } = stage;
  let revealed: string | undefined;
  const [isFound, screen] = await finder.until(args.timeout, async (now) => {
    const target = finder.select(now, args.element)[0] ?? finder.select(now, args.element, true)[0];
    // One that is larger than the screen can never be seen whole.
    const enough = revealed === target?.ref ? 0 : args.centerElement ? 2 : args.visibilityPercentage / 100;
    if (target && target.seen > 0 && target.seen >= enough) return true;
    revealed = target?.ref;
    const move = target ? driver.reveal(target.ref, args.centerElement) : driver.scroll(args.direction);
    await act(stage, move, args.waitToSettleTimeoutMs);
    return false;
  });
  if (!isFound) throw finder.missing("not_found", screen, args.element);
}

/** Running out of time is no failure. */
async function waitForAnimationToEnd({ driver, finder }: Stage, ms: number): Promise<void> {
  const giveUpAt = performance.now() + ms;
  for (let before = await driver.capture(null, 1); performance.now() < giveUpAt; finder.assertInTime()) {
    await sleep(STILL_MS);
    const now = await driver.capture(null, 1);
    if (now.equals(before)) return;
    before = now;
  }
}

async function takeScreenshot(stage: Stage, step: Of<"takeScreenshot">): Promise<void> {
  const { path, cropOn } = step.args;
  if (stage.pictures.length >= MOST_PICTURES) throw new Mishap("limit", `a flow may take ${MOST_PICTURES} screenshots`);
  const area = cropOn ? (await expectVisible(stage, cropOn, patienceOf(step))).box : null;
  stage.pictures.push(await takePicture(stage.driver, path, area));
}

export async function perform(stage: Stage, step: Exclude<Step, Of<"runFlow" | "repeat">>): Promise<unknown> {
  const { driver } = stage;
  switch (step.command) {
    case "launchApp":
      return launchApp(stage, step);
    case "openLink":
      return openLink(stage, step.args.link);
    case "tapOn":
    case "doubleTapOn":
    case "longPressOn":
      return tapOn(stage, step);
    case "inputText":
      return inputText(stage, step.args.text);
    case "eraseText":
      return act(stage, driver.press("Backspace", step.args.charactersToErase));
    case "pressKey":
      return act(stage, step.args.key === "Back" ? driver.back() : driver.press(step.args.key, 1));
    case "back":
      return act(stage, driver.back());
    case "scroll":
      return act(stage, driver.scroll("DOWN"));
    case "scrollUntilVisible":
      return scrollUntilVisible(stage, step);
    case "assertVisible":
      return expectVisible(stage, step.args, patienceOf(step));
    case "assertNotVisible":
      return expectGone(stage, step.args, patienceOf(step));
    case "extendedWaitUntil": {
      const { visible, notVisible, timeout = LOOKUP_MS } = step.args;
      if (visible) await expectVisible(stage, visible, timeout);
      return notVisible && expectGone(stage, notVisible, timeout);
    }
    case "waitForAnimationToEnd":
      return waitForAnimationToEnd(stage, step.args.timeout);
    case "takeScreenshot":
      return takeScreenshot(stage, step);
  }
}

/** Opens the app for a step that needs a page and would not open one. */
export async function ensureOpen(stage: Stage, url: string): Promise<void> {
  if (!stage.isOpen) await open(stage, url);
  stage.reached = false;
}
