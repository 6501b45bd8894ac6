import { setTimeout as sleep } from "node:timers/promises";
import type { Browser } from "playwright-core";
import type { Area } from "../../../domain/app/calls.ts";
import type { Direction, Point } from "../../../domain/app/commands.ts";
import { APP_LIMITS } from "../../../domain/app/limits.ts";
import { originOf, type Reach } from "../../../domain/app/reach.ts";
import type { Glance, Screen } from "../../../domain/app/screen.ts";
import { messageOf } from "../../../domain/errors.ts";
import { firstLine } from "../../../domain/text.ts";
import { type Driver, type Gesture, Mishap } from "../driver.ts";
import type { Memento } from "../protocol.ts";
import { createHands, type Hands } from "./page-hands.ts";
import { createReader } from "./page-reader.ts";
import { createTraits } from "./page-traits.ts";
import { SCREEN, type Tab, Tabs } from "./tabs.ts";

const ANSWER_MS = 15_000;
/** A development server may compile a page when it is first asked for. */
const LOAD_MS = 45_000;
const SAVE_MS = 3000;
const QUIET_MS = 100;
const POLL_MS = 25;
const MOST_TRIES = 5;
const LONGEST_TYPED = 200;

/** What a call fails with when its page is replaced or closed under it. */
const PAGE_WENT = /context|navigated|another navigation|closed|detached|No frame|not attached/i;

export class ChromiumDriver implements Driver {
  static async open(browser: Browser, reach: Reach, memento: Memento | null): Promise<ChromiumDriver> {
    return new ChromiumDriver(browser, reach, await Tabs.open(browser, reach, memento?.storage), memento?.nextRef ?? 1);
  }

  private constructor(
    private readonly browser: Browser,
    private readonly reach: Reach,
    private tabs: Tabs,
    private nextRef: number,
  ) {}

  /** Nothing that waits on the page may wait for good. */
  private async guarded<T>(work: (tab: Tab) => Promise<T>, extraMs = 0): Promise<T> {
    const over = new AbortController();
    const watch = async (): Promise<never> => {
      await sleep(ANSWER_MS + extraMs, null, over);
      if (this.tabs.isNavigating) await sleep(LOAD_MS - ANSWER_MS, null, over);
      const why = this.tabs.isNavigating
        ? `the app sent no page in ${LOAD_MS / 1000} s`
        : "the page has stopped answering";
      throw new Mishap("page_hung", why);
    };
    try {
      return await Promise.race([this.tabs.current().then(work), watch()]);
    } catch (error) {
      if (error instanceof Mishap) throw error;
      throw new Mishap("browser", `the browser failed (${firstLine(messageOf(error), 200)})`);
    } finally {
      over.abort();
    }
  }

  /** A click or a key may well close the page that takes it. */
  private input(work: (tab: Tab) => Promise<unknown>, extraMs = 0): Promise<void> {
    return this.guarded(async (tab) => {
      await work(tab).catch((error: unknown) => {
        if (!tab.page.isClosed() || !this.browser.isConnected()) throw error;
      });
    }, extraMs);
  }

  private async despiteNavigation<T>(work: (tab: Tab) => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.guarded(work);
      } catch (error) {
        const isRetryable = error instanceof Mishap && error.kind === "browser" && PAGE_WENT.test(error.message);
        if (tries === MOST_TRIES || !isRetryable) throw error;
        await sleep(POLL_MS * tries);
      }
    }
  }

  /** In a world of its own, where the page's scripts can neither see our code nor change what it calls. */
  private call<Name extends keyof Hands>(
    name: Name,
    ...args: Parameters<Hands[Name]>
  ): Promise<ReturnType<Hands[Name]>> {
    const reader = `(${createReader})((${createTraits})(), ${this.nextRef}, ${APP_LIMITS.elements})`;
    const hands = `(globalThis[Symbol.for("hands")] ??= (${createHands})(${reader}))`;
    const expression = `JSON.stringify(${hands}.${name}(...${JSON.stringify(args)}) ?? null)`;
    return this.despiteNavigation(async ({ session, frameId }) => {
      const world = await session.send("Page.createIsolatedWorld", { frameId, worldName: "laneward" });
      const evaluated = await session.send("Runtime.evaluate", { expression, contextId: world.executionContextId });
      if (evaluated.exceptionDetails) throw new Error(evaluated.exceptionDetails.exception?.description);
      return JSON.parse(evaluated.result.value);
    });
  }

  async open(url: string): Promise<void> {
    await this.guarded(() => this.tabs.closePopups());
    // One that is under way, such as to the last error's page, may cut in on ours.
    await this.despiteNavigation(async ({ page }) => {
      // Going to the same page with another fragment would not load it again.
      if (url.includes("#") && page.url().split("#")[0] === url.split("#")[0]) await page.goto("about:blank");
      await page.goto(url, { waitUntil: "commit", timeout: 0 }).catch((error: unknown) => {
        const cause = /net::\w+|Download is starting/.exec(messageOf(error))?.[0];
        if (!cause) throw error;
        const why = cause.includes("SOCKS") ? "it, or where it leads, cannot be reached" : cause;
        throw new Mishap("navigation", `${url} did not open: ${why}`);
      });
    });
    // A page that is still loading after this long is read as it is.
    await this.guarded(({ page }) => page.waitForLoadState("load", { timeout: ANSWER_MS }).catch(() => {}), ANSWER_MS);
  }

  async clearState(): Promise<void> {
    await this.guarded(async () => {
      await this.tabs.context.close();
      this.tabs = await Tabs.open(this.browser, this.reach);
    });
  }

  back(): Promise<void> {
    return this.guarded(async ({ page, session }) => {
      const { currentIndex, entries } = await session.send("Page.getNavigationHistory");
      const earlier = entries.slice(0, currentIndex).findLast(({ url }) => url !== "about:blank");
      if (earlier) await session.send("Page.navigateToHistoryEntry", { entryId: earlier.id });
      else if (this.tabs.context.pages().length > 1) await page.close();
    });
  }

  glance(): Promise<Glance> {
    return this.call("glance");
  }

  async read(): Promise<Screen> {
    const { nextRef, ...screen } = await this.call("read");
    this.nextRef = Math.max(this.nextRef, nextRef);
    return screen;
  }

  async tap(
    { ref, point }: { ref?: string; point?: Point },
    { count, gapMs, holdMs }: Gesture,
  ): Promise<string | null> {
    const { x = 0, y = 0, relative } = point ?? {};
    const onScreen = relative ? { x: x * (SCREEN.width - 1), y: y * (SCREEN.height - 1) } : { x, y };
    const aim = ref ? await this.call("aim", ref, point ?? null) : onScreen;
    if (aim === null || typeof aim === "string") return aim;
    await this.input(async ({ page: { mouse } }) => {
      await mouse.move(aim.x, aim.y);
      for (let clickCount = 1; clickCount <= count; clickCount++) {
        if (clickCount > 1) await sleep(gapMs);
        await mouse.down({ clickCount });
        if (holdMs > 0) await sleep(holdMs);
        await mouse.up({ clickCount });
      }
    }, holdMs + gapMs);
    return null;
  }

  async type(text: string): Promise<void> {
    if (text.length > LONGEST_TYPED) return this.input(({ page }) => page.keyboard.insertText(text));
    for (const character of text) await this.input(({ page }) => page.keyboard.type(character));
  }

  async press(key: string, times: number): Promise<void> {
    for (let done = 0; done < times; done++) await this.input(({ page }) => page.keyboard.press(key));
  }

  scroll(direction: Direction): Promise<void> {
    return this.call("scroll", direction);
  }

  reveal(ref: string, centred: boolean): Promise<void> {
    return this.call("reveal", ref, centred);
  }

  async settle(withinMs: number): Promise<void> {
    const giveUpAt = performance.now() + withinMs;
    for (let wait = QUIET_MS; wait > 0 && performance.now() < giveUpAt; ) {
      await sleep(Math.max(POLL_MS, Math.min(wait, withinMs)));
      wait = QUIET_MS - Math.min(await this.call("quietFor"), this.tabs.quietFor());
    }
  }

  async capture(area: Area | null, scale: number): Promise<Buffer> {
    const { x, y, width, height } = area ?? { x: 0, y: 0, ...SCREEN };
    const [left, top] = area || scale !== 1 ? await this.call("scrolled") : [];
    const atLeastOnePixel = (side: number): number => Math.max(side, Math.ceil(1 / scale));
    const clip =
      left === undefined || top === undefined
        ? undefined
        : { x: x + left, y: y + top, width: atLeastOnePixel(width), height: atLeastOnePixel(height), scale };
    const captureBeyondViewport = x < 0 || y < 0 || x + width > SCREEN.width || y + height > SCREEN.height;
    const { data } = await this.despiteNavigation(({ session }) =>
      session.send("Page.captureScreenshot", { format: "png", optimizeForSpeed: true, clip, captureBeyondViewport }),
    );
    return Buffer.from(data, "base64");
  }

  takeErrors(): string[] {
    return this.tabs.takeErrors();
  }

  /** Of a page that hangs only the cookies can be had, and it is not opened again. */
  async save(isSpent: boolean): Promise<Memento> {
    const { context } = this.tabs;
    const origin = originOf(this.reach);
    const url = context.pages().at(-1)?.url() ?? "";
    const whole = isSpent ? null : await Promise.race([context.storageState().catch(() => null), sleep(SAVE_MS, null)]);
    return {
      path: whole && url.startsWith(`${origin}/`) ? url.slice(origin.length) : null,
      storage: whole ?? { cookies: await context.cookies(), origins: [] },
      nextRef: this.nextRef,
    };
  }
}
