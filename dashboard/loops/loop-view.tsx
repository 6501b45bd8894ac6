import type { VNode } from "preact";
import { writeDuration } from "../../domain/duration.ts";
import type { Loop, LoopItem } from "../../domain/loop.ts";
import { counted, dollars } from "../../domain/text.ts";
import { describeOptions } from "../board/lane-options.tsx";
import { cost } from "../format.ts";
import { hub } from "../live/hub.ts";
import { useQuery } from "../live/query.ts";
import { cardLink, laneLink } from "../route.ts";
import { HistoryLink, Loaded, Section, useFirst } from "../ui/layout.tsx";
import { Fact, Prose, Sentence } from "../ui/text.tsx";
import { Ago } from "../ui/time.tsx";
import { showStopLoop } from "./forms.tsx";
import { describeLoop, LoopStatus, OutcomeStatus, Outcomes } from "./summary.tsx";

const ITEMS_AT_ONCE = 100;
const ORDER: LoopItem["outcome"][] = ["needs_person", "failed", "working", "advanced"];

function Report({ items }: { items: LoopItem[] }): VNode {
  const sorted = items.toSorted((a, b) => ORDER.indexOf(a.outcome) - ORDER.indexOf(b.outcome));
  const [shown, more] = useFirst(sorted, ITEMS_AT_ONCE);
  return (
    <Section title="Report" count={items.length}>
      <ul class="panel rows">
        {shown.map((item) => (
          <li key={`${item.card_id} ${item.lane_id}`} class="spread" tabIndex={-1} data-stop>
            <div>
              <a class="name" href={cardLink(item.card_id)}>
                {item.title}
              </a>
              <p class="hint two-lines">
                <Sentence text={item.reason} />
              </p>
              <p class="meta">
                {item.lane_id && <a href={laneLink(item.lane_id)}>Lane {item.lane_id}</a>}
                {item.pull_request?.startsWith("http") && (
                  <a href={item.pull_request} target="_blank" rel="noreferrer">
                    Pull request
                  </a>
                )}
                {item.cost_usd !== null && <span>{dollars(item.cost_usd)}</span>}
              </p>
            </div>
            <OutcomeStatus outcome={item.outcome} />
          </li>
        ))}
      </ul>
      {more}
    </Section>
  );
}

function LoopPage({ loop }: { loop: Loop }): VNode {
  const options = [describeOptions(loop.options), loop.pull_request && "pull requests"].filter(Boolean).join(" · ");
  return (
    <>
      <div class="page-head">
        <div>
          <div class="titled">
            <h1>{loop.loop_id}</h1>
            <LoopStatus loop={loop} />
          </div>
          <p class="subtitle">{describeLoop(loop)}</p>
        </div>
        <div class="actions">
          <HistoryLink url={loop.history_url} />
          {loop.status === "running" && (
            <button type="button" class="button" onClick={() => showStopLoop(loop.loop_id)}>
              Stop
            </button>
          )}
        </div>
      </div>
      <div class="panel">
        <div class="standing">
          <Prose text={loop.reason} />
        </div>
        <dl class="facts">
          <Fact name="Cards">
            <Outcomes loop={loop} />
          </Fact>
          <Fact name="Started">
            <Ago at={loop.created_at} />
          </Fact>
          <Fact name="Cost">{cost(loop, loop.budget_usd)}</Fact>
          <Fact name="A round">
            {counted(loop.max_items, "card")} or {writeDuration(loop.timeout_ms)}{" "}
            <span class="hint">{loop.parallel} at once</span>
          </Fact>
          {loop.every_ms !== null && (
            <Fact name="Rounds">
              {loop.rounds} of {loop.max_rounds}{" "}
              <span class="hint">until {new Date(loop.expires_at).toLocaleDateString()}</span>
            </Fact>
          )}
          {options && <Fact name="Lane options">{options}</Fact>}
        </dl>
      </div>
      {loop.report.length > 0 && <Report items={loop.report} />}
    </>
  );
}

export function LoopView({ id: loop_id }: { id: string }): VNode {
  const query = useQuery<Loop>(
    () => ({
      read: (signal) => hub.call("loop_show", { loop_id }, signal),
      outdatedBy: (event) => event.type === "loop" && event.loop.loop_id === loop_id,
    }),
    [loop_id],
  );
  return (
    <>
      {!query.data.value && <h1>{loop_id}</h1>}
      <Loaded query={query}>{(loop) => <LoopPage loop={loop} />}</Loaded>
    </>
  );
}
