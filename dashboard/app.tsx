import { computed, effect } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Header, KeysDialog } from "./header.tsx";
import { InboxView } from "./inbox/view.tsx";
import { LaneView } from "./lanes/lane-view.tsx";
import { LanesView } from "./lanes/list-view.tsx";
import { connection } from "./live/events.ts";
import { signedOut } from "./live/hub.ts";
import { needsCount } from "./live/overview.ts";
import { PlansView } from "./plans/list-view.tsx";
import { PlanView } from "./plans/plan-view.tsx";
import { INBOX_LINK, route } from "./route.ts";
import { announcement } from "./ui/action.tsx";
import { confirmation } from "./ui/dialog.tsx";
import { Empty } from "./ui/layout.tsx";
import { lazy } from "./ui/lazy.tsx";
import { Command } from "./ui/text.tsx";

const BoardView = lazy(async () => (await import("./board/board-view.tsx")).BoardView);
const CardView = lazy(async () => (await import("./board/card-view.tsx")).CardView);
const LoopsView = lazy(async () => (await import("./loops/list-view.tsx")).LoopsView);
const LoopView = lazy(async () => (await import("./loops/loop-view.tsx")).LoopView);
const HostsView = lazy(async () => (await import("./hosts/hosts-view.tsx")).HostsView);

const NAMES = {
  inbox: "Needs you",
  board: "Board",
  lanes: "Lanes",
  plans: "Plans",
  loops: "Loops",
  hosts: "Hosts",
  unknown: "No such page",
};

/** A lane's tabs, and the list under any filter, are one page: moving among them keeps the focus and the scroll. */
const page = computed(() => ("id" in route.value ? `${route.value.view} ${route.value.id}` : route.value.view));

effect(() => {
  const count = needsCount.value > 0 ? `(${needsCount.value}) ` : "";
  const name = "id" in route.value ? route.value.id : NAMES[route.value.view];
  const offline = connection.value === "offline" ? " (offline)" : "";
  document.title = signedOut.value ? "Signed out · Laneward" : `${count}${name} · Laneward${offline}`;
});

function View(): VNode {
  const shown = route.value;
  if (signedOut.value) {
    return (
      <>
        <h1>Signed out</h1>
        <Empty title="This browser is not signed in">
          <p>To sign it in, run</p>
          <Command>laneward open</Command>
        </Empty>
      </>
    );
  }
  switch (shown.view) {
    case "inbox":
      return <InboxView />;
    case "lanes":
      return <LanesView filter={shown.filter} />;
    case "lane":
      return <LaneView id={shown.id} tab={shown.tab} />;
    case "plans":
      return <PlansView />;
    case "plan":
      return <PlanView id={shown.id} />;
    case "board":
      return <BoardView filter={shown.filter} />;
    case "card":
      return <CardView id={shown.id} />;
    case "loops":
      return <LoopsView />;
    case "loop":
      return <LoopView id={shown.id} />;
    case "hosts":
      return <HostsView />;
    case "unknown":
      return (
        <>
          <h1>{NAMES.unknown}</h1>
          <Empty title="Nothing has this address">
            <a href={INBOX_LINK}>See what needs you</a>
          </Empty>
        </>
      );
  }
}

function Main(): VNode {
  const main = useRef<HTMLElement>(null);
  const opened = useRef(false);
  useLayoutEffect(() => {
    if (opened.current) {
      main.current?.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
    opened.current = true;
  }, [page.value]);
  return (
    <main ref={main} tabIndex={-1}>
      <View key={page.value} />
      <div class="announcer" role="status">
        {announcement.value && <p>{announcement.value}</p>}
      </div>
    </main>
  );
}

export function App(): VNode {
  return (
    <>
      <Header />
      <Main />
      <KeysDialog />
      {confirmation.value}
    </>
  );
}
