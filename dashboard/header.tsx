import { effect } from "@preact/signals";
import type { VNode } from "preact";
import { label } from "./format.ts";
import { showsKeys } from "./keyboard.ts";
import { connection } from "./live/events.ts";
import { signedOut } from "./live/hub.ts";
import { needsCount } from "./live/overview.ts";
import { boardLink, HOSTS_LINK, INBOX_LINK, LOOPS_LINK, lanesLink, PLANS_LINK, type Route, route } from "./route.ts";
import { Dialog } from "./ui/dialog.tsx";
import { Icon } from "./ui/icon.tsx";
import { storedSignal } from "./ui/stored.ts";

const NEXT_THEME = { system: "dark", dark: "light", light: "system" } as const;
const theme = storedSignal<keyof typeof NEXT_THEME>("localStorage", "theme", "system");
effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

const KEYS = [
  [["g", "n"], "Go to Needs you"],
  [["g", "b"], "Go to Board"],
  [["g", "l"], "Go to Lanes"],
  [["g", "p"], "Go to Plans"],
  [["g", "o"], "Go to Loops"],
  [["g", "h"], "Go to Hosts"],
  [["j"], "Next card or row"],
  [["k"], "Previous card or row"],
  [["←", "↑", "↓", "→"], "Go to a card nearby on the board"],
  [["Shift", "an arrow"], "Move that card"],
  [["Enter"], "Open it, or type its decision"],
  [["Ctrl or ⌘", "Enter"], "Send the decision, message or form"],
  [["Esc"], "Leave the box, or close a dialog"],
  [["?"], "Show these keys"],
] as const;

export function KeysDialog(): VNode | null {
  if (!showsKeys.value) return null;
  const close = (): void => {
    showsKeys.value = false;
  };
  return (
    <Dialog title="Keyboard" dismiss="Close" onClose={close}>
      <dl class="keys">
        {KEYS.map(([keys, meaning]) => (
          <div key={meaning}>
            <dt>{meaning}</dt>
            <dd>
              {keys.map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}

export function Header(): VNode {
  const current = (...views: Route["view"][]): "page" | undefined =>
    views.includes(route.value.view) ? "page" : undefined;
  const themeName = `Theme: ${theme.value}`;
  const nextTheme = (): void => {
    theme.value = NEXT_THEME[theme.value];
  };
  const showKeys = (): void => {
    showsKeys.value = true;
  };
  return (
    <header class="top">
      <div class="bar">
        <button type="button" class="button skip" onClick={() => document.querySelector("main")?.focus()}>
          Skip to content
        </button>
        <span class="brand">
          <Icon name="lanes" />
          <span>Laneward</span>
        </span>
        <nav aria-label="Main">
          <a href={INBOX_LINK} aria-current={current("inbox")}>
            Needs you {needsCount.value > 0 && <span class="count urgent">{needsCount.value}</span>}
          </a>
          <a href={boardLink()} aria-current={current("board", "card")}>
            Board
          </a>
          <a href={lanesLink()} aria-current={current("lanes", "lane")}>
            Lanes
          </a>
          <a href={PLANS_LINK} aria-current={current("plans", "plan")}>
            Plans
          </a>
          <a href={LOOPS_LINK} aria-current={current("loops", "loop")}>
            Loops
          </a>
          <a href={HOSTS_LINK} aria-current={current("hosts")}>
            Hosts
          </a>
        </nav>
        <span class={`connection ${connection.value}`}>
          <span>{signedOut.value ? "Signed out" : label(connection.value)}</span>
        </span>
        <button type="button" class="button quiet square" aria-label={themeName} title={themeName} onClick={nextTheme}>
          <Icon name="theme" />
        </button>
        <button
          type="button"
          class="button quiet square wide-only"
          aria-label="Keyboard"
          title="Keyboard"
          onClick={showKeys}
        >
          <Icon name="keys" />
        </button>
      </div>
      <div role="status">
        {connection.value === "offline" && !signedOut.value && (
          <p class="banner">
            <strong>Offline.</strong> This is what the hub last said; the page catches up once it is back. If it has
            stopped, run <code>laneward up</code>.
          </p>
        )}
      </div>
    </header>
  );
}
