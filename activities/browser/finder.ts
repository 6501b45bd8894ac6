import { setTimeout as sleep } from "node:timers/promises";
import type { Selector } from "../../domain/app/commands.ts";
import { APP_LIMITS } from "../../domain/app/limits.ts";
import type { Lessons } from "../../domain/app/recording.ts";
import type { Element, Screen } from "../../domain/app/screen.ts";
import { lastingSelector, nearSelectors, refIn, select } from "../../domain/app/select.ts";
import { mapStrings } from "../../domain/app/variables.ts";
import { bounded } from "./bounded.ts";
import { type Driver, Mishap } from "./driver.ts";

const POLL_MS = 50;

/** Looks for elements on a screen that may still be changing. */
export class Finder {
  readonly lasting: Lessons["selectors"] = {};

  /** `shown` is the screen whose refs the caller was last given, if any. */
  constructor(
    private readonly driver: Driver,
    private readonly shown: Screen | null,
    private readonly deadline: number,
  ) {}

  assertInTime(): void {
    if (performance.now() > this.deadline) throw new Mishap("limit", "the flow has used up its time");
  }

  select(screen: Screen, selector: Selector, anywhere = false): Element[] {
    if (screen.cut) throw new Mishap("limit", `the page has more than ${APP_LIMITS.elements} elements`);
    return bounded(() => {
      if (this.shown) mapStrings(selector, (text) => this.learn(text, screen));
      return select(screen, selector, { anywhere, refs: this.shown !== null });
    });
  }

  /** Notes what a ref stood for while it still does. */
  private learn(ref: string, now: Screen): string {
    if (!refIn({ ref }) || ref in this.lasting || select(now, { text: ref }).length > 0) return ref;
    for (const screen of [now, this.shown]) {
      const element = screen?.elements.find((each) => each.ref === ref);
      if (screen && element) this.lasting[ref] ??= lastingSelector(screen, element);
    }
    return ref;
  }

  /** Reads the screen until the test holds or the time is up, and gives the last reading. */
  async until(ms: number, test: (screen: Screen) => boolean | Promise<boolean>): Promise<[boolean, Screen]> {
    const giveUpAt = performance.now() + ms;
    for (;;) {
      const isLastTry = performance.now() >= giveUpAt;
      const screen = await this.driver.read();
      const holds = await test(screen);
      if (holds || isLastTry) return [holds, screen];
      this.assertInTime();
      await sleep(POLL_MS);
    }
  }

  /** No wait can bring back an element that a ref once meant. */
  isStale(screen: Screen, selector: Selector): boolean {
    const ref = refIn(selector);
    const wasRef = ref !== undefined && (selector.ref !== undefined || ref in this.lasting);
    return wasRef && !screen.elements.some((element) => element.ref === ref);
  }

  missing(kind: "not_found" | "assertion", screen: Screen, selector: Selector): Mishap {
    const { text, id, ref } = selector;
    if (screen.fault) return new Mishap("navigation", screen.fault);
    if (this.isStale(screen, selector)) {
      const was = this.lasting[refIn(selector) ?? ""] ?? {};
      return new Mishap(kind, `${refIn(selector)} is not on the page any more`, nearSelectors(screen, was));
    }
    const isNamed = (text ?? id ?? ref) !== undefined && this.select(screen, { text, id, ref }).length > 0;
    const why =
      this.select(screen, selector, true).length > 0
        ? "it is on the page but not on screen, so use scrollUntilVisible first"
        : isNamed
          ? "something has that text or id, but does not fit the rest of the selector"
          : `nothing on screen matches${text ? "; a text must match whole, so put .* around a part of one" : ""}`;
    return new Mishap(kind, why, nearSelectors(screen, selector));
  }
}
