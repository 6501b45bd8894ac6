import { signal } from "@preact/signals";
import { boardLink, HOSTS_LINK, INBOX_LINK, LOOPS_LINK, lanesLink, PLANS_LINK } from "./route.ts";

export const showsKeys = signal(false);

const DESTINATIONS: Record<string, string> = {
  n: INBOX_LINK,
  b: boardLink(),
  l: lanesLink(),
  p: PLANS_LINK,
  o: LOOPS_LINK,
  h: HOSTS_LINK,
};

/** Moves the focus among the view's cards or rows, starting from the first one on screen. */
function step(by: 1 | -1): void {
  const stops = [...document.querySelectorAll<HTMLElement>("[data-stop]")];
  const at = stops.findIndex((stop) => stop.contains(document.activeElement));
  const next = at < 0 ? stops.find((stop) => stop.getBoundingClientRect().top >= 0) : stops[at + by];
  next?.focus();
}

/** No key changes anything by itself, so typing that misses its box does no harm. */
export function listenForKeys(): void {
  let previous = "";
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (!(target instanceof Element) || target.closest("dialog")) return;
    const stop = target.closest<HTMLElement>("[data-stop]");
    if (target.matches("input, textarea, select")) {
      if (key === "Escape") stop?.focus();
      return;
    }
    const destination = previous === "g" ? DESTINATIONS[key] : undefined;
    previous = key;
    if (destination) location.hash = destination;
    else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
    else if (key === "?") showsKeys.value = true;
    else if (key === "Enter" && stop === target) {
      event.preventDefault();
      const box = stop.querySelector("textarea");
      if (box) box.focus();
      else stop.querySelector("a")?.click();
    }
  });
}
