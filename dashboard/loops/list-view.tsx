import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { LoopSummary } from "../../domain/loop.ts";
import { dollars } from "../../domain/text.ts";
import { hub } from "../live/hub.ts";
import { type Listing, readPages } from "../live/queries.ts";
import { useQuery } from "../live/query.ts";
import { boardLink, loopLink } from "../route.ts";
import { Empty, Loaded, More } from "../ui/layout.tsx";
import { Ago } from "../ui/time.tsx";
import { showStartLoop } from "./forms.tsx";
import { describeLoop, LoopStatus, Outcomes } from "./summary.tsx";

const PAGE_SIZE = 50;

function LoopList({ loops }: { loops: LoopSummary[] }): VNode {
  if (loops.length === 0) {
    return (
      <Empty title="No loops yet">
        <p>
          A loop works through a column of <a href={boardLink()}>the board</a>, once or on a schedule, and reports on
          each card.
        </p>
      </Empty>
    );
  }
  return (
    <ul class="panel rows">
      {loops.map((loop) => (
        <li key={loop.loop_id} class="spread" tabIndex={-1} data-stop>
          <div class="lines">
            <a class="name" href={loopLink(loop.loop_id)}>
              {describeLoop(loop)}
            </a>
            <p class="meta">
              <span>{loop.loop_id}</span>
              <Ago at={loop.created_at} />
              {loop.cost_usd !== null && <span>{dollars(loop.cost_usd)}</span>}
            </p>
            <Outcomes loop={loop} />
          </div>
          <LoopStatus loop={loop} />
        </li>
      ))}
    </ul>
  );
}

export function LoopsView(): VNode {
  const count = useRef(PAGE_SIZE);
  const query = useQuery<Listing<LoopSummary>>(
    () => ({
      read: (signal) =>
        readPages<LoopSummary>(count.current, (limit, last) =>
          hub.call("loop_list", { limit, after: last?.loop_id }, signal),
        ),
      outdatedBy: (event) => event.type === "loop",
    }),
    [],
  );
  const showMore = (): void => {
    count.current += PAGE_SIZE;
    query.refresh();
  };
  return (
    <>
      <div class="page-head">
        <h1>Loops</h1>
        <button type="button" class="button primary" onClick={() => showStartLoop()}>
          Start a loop
        </button>
      </div>
      <Loaded query={query}>
        {({ items, hasMore }) => (
          <>
            <LoopList loops={items} />
            {hasMore && <More onClick={showMore}>Show older loops</More>}
          </>
        )}
      </Loaded>
    </>
  );
}
