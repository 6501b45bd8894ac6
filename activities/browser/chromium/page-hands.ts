import type { Direction, Point } from "../../../domain/app/commands.ts";
import type { Reader } from "./page-reader.ts";

/** Where to click; or the ref of what is in the way; or null if there was no need to click. */
export type Aim = { x: number; y: number } | string | null;

/** Runs inside the page, from its source text: it can use nothing from outside its own body. */
export function createHands({ glance, read, refs, controls, find }: Reader) {
  const PAGE_SHARE = 0.8;
  const MOST_TEXTS = 50;
  let changedAt = 0;
  new MutationObserver(() => {
    changedAt = performance.now();
  }).observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  addEventListener("scroll", () => (changedAt = performance.now()), { capture: true, passive: true });

  const parentOf = (element: Element): Element | null =>
    element.assignedSlot ??
    element.parentElement ??
    (element.getRootNode() as ShadowRoot).host ??
    element.ownerDocument.defaultView?.frameElement ??
    null;

  function lineage(element: Element | null): Element[] {
    const all: Element[] = [];
    for (let up = element; up; up = parentOf(up)) all.push(up);
    return all;
  }

  function cornerOf(frame: Element): [x: number, y: number] {
    const { left, top } = frame.getBoundingClientRect();
    return [left + frame.clientLeft, top + frame.clientTop];
  }

  function topmostAt(root: DocumentOrShadowRoot, x: number, y: number): Element | null {
    const hit = root.elementFromPoint(x, y);
    const framed = (hit as HTMLIFrameElement | null)?.contentDocument;
    if (hit && framed) return topmostAt(framed, x - cornerOf(hit)[0], y - cornerOf(hit)[1]) ?? hit;
    return (hit?.shadowRoot && hit.shadowRoot !== root && topmostAt(hit.shadowRoot, x, y)) || hit;
  }

  function spotOn(element: Element, point?: Point, part: Element | Range = element): { x: number; y: number } {
    // The middle of a link that wraps may lie between its lines.
    const box = (!point && [...part.getClientRects()].find(({ width }) => width > 0)) || part.getBoundingClientRect();
    const { x: across, y: down, relative } = point ?? { x: 0.5, y: 0.5, relative: true };
    let x = box.left + (relative ? Math.min(across * box.width, box.width - 0.5) : across);
    let y = box.top + (relative ? Math.min(down * box.height, box.height - 0.5) : down);
    for (const frame of lineage(element).filter((each) => each !== element && each.localName === "iframe")) {
      [x, y] = [x + cornerOf(frame)[0], y + cornerOf(frame)[1]];
    }
    return { x, y };
  }

  function* textsIn(element: Element): Generator<Range> {
    const walker = element.ownerDocument.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    for (let left = MOST_TEXTS; left > 0 && walker.nextNode(); left--) {
      const range = element.ownerDocument.createRange();
      range.selectNodeContents(walker.currentNode);
      if (/\S/.test(String(range)) && range.getClientRects().length > 0) yield range;
    }
  }

  function aimAt(element: Element, point?: Point): Aim {
    const spot = spotOn(element, point);
    const above = lineage(topmostAt(document, spot.x, spot.y));
    const isPassedThrough =
      getComputedStyle(element).pointerEvents === "none" && lineage(element).includes(above[0] as Element);
    const isHit = above.some((each) => each === element || (each as HTMLLabelElement).control === element);
    if (!isHit && !isPassedThrough) return above.map((each) => refs.get(each)).find(Boolean) ?? "";

    // A row's middle may be a button of its own, which was not asked for.
    const controlIn = (path: Element[]): Element | undefined =>
      path.slice(0, Math.max(0, path.indexOf(element))).find((each) => controls.has(each));
    const nested = !point && element.localName !== "label" && controlIn(above);
    if (!nested) return spot;
    for (const text of textsIn(element)) {
      const other = spotOn(element, undefined, text);
      const path = lineage(topmostAt(document, other.x, other.y));
      if (path.includes(element) && !controlIn(path)) return other;
    }
    return controls.has(element) ? (refs.get(nested) ?? "") : spot;
  }

  function reveal(ref: string, centred: boolean): void {
    const element = find(ref);
    const block = centred ? "center" : "nearest";
    (element?.closest("select") ?? element)?.scrollIntoView({ block, inline: block, behavior: "instant" });
  }

  /** A drop-down list opens outside the page, where no click reaches. */
  function choose(list: HTMLSelectElement, option: HTMLOptionElement | null): null {
    list.focus();
    if (!option || option.matches(":disabled") || list.matches(":disabled")) return null;
    if (option.selected && !list.multiple) return null;
    option.selected = !option.selected;
    for (const type of ["input", "change"]) list.dispatchEvent(new Event(type, { bubbles: true }));
    return null;
  }

  function aim(ref: string, point: Point | null): Aim {
    const element = find(ref);
    if (!element?.isConnected) return "";
    const list = element.closest("select");
    const ways = [list ?? element, ...((element as HTMLInputElement).labels ?? [])];
    const tryEach = (): Aim => {
      const aims = ways.map((each) => aimAt(each, point ?? undefined));
      return aims.find((each) => typeof each !== "string") ?? aims[0] ?? "";
    };
    let found = tryEach();
    if (typeof found === "string") {
      reveal(ref, true);
      found = tryEach();
    }
    return list && typeof found !== "string" ? choose(list, element.closest("option")) : found;
  }

  /** As a swipe in the middle of the screen would; failing that, the largest pane that can move. */
  function scroll(direction: Direction): void {
    const isSideways = direction === "LEFT" || direction === "RIGHT";
    const share = direction === "DOWN" || direction === "RIGHT" ? PAGE_SHARE : -PAGE_SHARE;
    const moves = (pane: Element): boolean => {
      const overflow = getComputedStyle(pane)[isSideways ? "overflowX" : "overflowY"];
      if (pane !== pane.ownerDocument.scrollingElement && !/auto|scroll/.test(overflow)) return false;
      const before = pane.scrollLeft + pane.scrollTop;
      const [width, height] = [Math.min(pane.clientWidth, innerWidth), Math.min(pane.clientHeight, innerHeight)];
      pane.scrollBy({
        left: isSideways ? share * width : 0,
        top: isSideways ? 0 : share * height,
        behavior: "instant",
      });
      return pane.scrollLeft + pane.scrollTop !== before;
    };
    if (lineage(topmostAt(document, innerWidth / 2, innerHeight / 2)).some(moves)) return;
    const size = (pane: Element): number => pane.clientWidth * pane.clientHeight;
    [...document.querySelectorAll("*")]
      .filter((pane) => pane.scrollHeight > pane.clientHeight || pane.scrollWidth > pane.clientWidth)
      .sort((a, b) => size(b) - size(a))
      .some(moves);
  }

  function quietFor(): number {
    const isMoving = (animation: Animation): boolean =>
      animation.playState === "running" && Number.isFinite(Number(animation.effect?.getComputedTiming().endTime));
    const isBusy = document.readyState !== "complete" || document.getAnimations().some(isMoving);
    return isBusy ? 0 : performance.now() - changedAt;
  }

  return { glance, read, aim, reveal, scroll, quietFor, scrolled: (): [number, number] => [scrollX, scrollY] };
}

export type Hands = ReturnType<typeof createHands>;
