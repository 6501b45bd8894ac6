import type { VNode } from "preact";
import type { Host } from "../../domain/host.ts";
import type { Lane } from "../../domain/lane.ts";
import { cost, folderName, label, tokens } from "../format.ts";
import { QuestionCard } from "../inbox/question-card.tsx";
import { useQuestions } from "../inbox/questions.ts";
import { allHosts, useLane } from "../live/queries.ts";
import { cardLink, HOSTS_LINK, LANE_TABS, type LaneTab, laneLink, lanesLink, planLink } from "../route.ts";
import { useAction } from "../ui/action.tsx";
import { HistoryLink, Loaded } from "../ui/layout.tsx";
import { lazy } from "../ui/lazy.tsx";
import { laneState, Status } from "../ui/status.tsx";
import { Fact, Prose } from "../ui/text.tsx";
import { Elapsed } from "../ui/time.tsx";
import { LaneButtons } from "./actions.tsx";
import { LaneChecks } from "./checks.tsx";
import { LaneLog } from "./log.tsx";
import { Claim } from "./summary.tsx";
import { Timeline } from "./timeline.tsx";

const LaneChanges = lazy(async () => (await import("./changes.tsx")).LaneChanges);
const Messages = lazy(async () => (await import("./messages.tsx")).Messages);

const TABS = { timeline: Timeline, messages: Messages, log: LaneLog, diff: LaneChanges, checks: LaneChecks };

function Facts({ lane, hosts }: { lane: Lane; hosts: Host[] }): VNode {
  const host = hosts.find(({ name }) => name === lane.host);
  return (
    <dl class="facts">
      <Fact name="Repository">
        <a href={lanesLink({ repo: lane.repo })} title={lane.repo}>
          {folderName(lane.repo)}
        </a>
      </Fact>
      <Fact name="Branch">
        <span title={lane.worktree_path}>{lane.branch}</span> <span class="hint">from {lane.base}</span>
      </Fact>
      <Fact name="Agent">
        {lane.agent} <span class="hint">{lane.model}</span>
      </Fact>
      {hosts.length > 1 && (
        <Fact name="Host">
          <a href={HOSTS_LINK}>{lane.host}</a> {host && host.status !== "healthy" && <Status state={host.status} />}
        </Fact>
      )}
      <Fact name="Time">
        <Elapsed lane={lane} />
      </Fact>
      <Fact name="Cost">
        {cost(lane.usage, lane.budget_usd)}{" "}
        {lane.usage.input_tokens > 0 && <span class="hint">{tokens(lane.usage)}</span>}
      </Fact>
      {lane.plan_id && (
        <Fact name="Plan">
          <a href={planLink(lane.plan_id)}>{lane.plan_id}</a> <span class="hint">revision {lane.revision}</span>
        </Fact>
      )}
      {lane.card_id && (
        <Fact name="Card">
          <a href={cardLink(lane.card_id)}>{lane.card_id}</a>
        </Fact>
      )}
      {lane.groups.length > 0 && <Fact name="Groups">{lane.groups.join(", ")}</Fact>}
      {lane.landed && (
        <Fact name="Landed as">
          <code title={lane.landed}>{lane.landed.slice(0, 8)}</code>
        </Fact>
      )}
      {lane.depends_on.length > 0 && (
        <Fact name="Depends on">
          <span class="paths">
            {lane.depends_on.map((id) => (
              <a key={id} href={laneLink(id)}>
                {id}
              </a>
            ))}
          </span>
        </Fact>
      )}
      <Fact name="Claim">
        <Claim lane={lane} />
      </Fact>
    </dl>
  );
}

function Questions({ lane }: { lane: Lane }): VNode {
  const open = lane.question && !lane.stranded ? [{ ...lane, ...lane.question }] : [];
  const [questions, markShown] = useQuestions(open, lane.lane_id);
  for (const { asked } of questions) markShown(asked);
  return (
    <>
      {questions.map((question) => (
        <QuestionCard key={question.asked.approval_id} {...question} onLanePage />
      ))}
    </>
  );
}

function LanePage({ lane, tab }: { lane: Lane; tab: LaneTab }): VNode {
  const action = useAction();
  const Tab = TABS[tab];
  const hosts = allHosts().data.value ?? [];
  const isStanding = lane.status === "completed" && !lane.torn_down && !lane.landed;
  const landable = isStanding && lane.lane_type === "write" && !lane.plan_id && !lane.stale;
  return (
    <>
      <div class="page-head">
        <div>
          <div class="titled">
            <h1>{lane.lane_id}</h1>
            <Status state={laneState(lane)} />
            {lane.torn_down && <Status state="superseded" text="Torn down" />}
            {lane.archived && <Status state="archived" />}
            {lane.keep && <Status state="pending" text="Kept" />}
          </div>
          <p class="subtitle">{lane.title}</p>
        </div>
        <div class="actions">
          <HistoryLink url={lane.history_url} />
          <LaneButtons lane={lane} action={action} canMove={hosts.length > 1 && lane.status !== "completed"} />
        </div>
      </div>
      {action.problem}
      <Questions lane={lane} />
      <div class="panel">
        {(!lane.question || lane.stranded || lane.blocked) && (
          <div class="standing">
            <Prose text={lane.reason} />
            {lane.doing && <p class="hint one-line">{lane.doing}</p>}
            {isStanding && lane.stale && (
              <p class="hint">A lane that it was built on has gone on since. Bring it up to date before you land it.</p>
            )}
            {landable && (
              <p class="hint">
                To commit its work to your branch, run <code>laneward land {lane.lane_id}</code>; add <code>--pr</code>{" "}
                for a pull request.
              </p>
            )}
          </div>
        )}
        <Facts lane={lane} hosts={hosts} />
      </div>
      <nav class="tabs" aria-label="Lane">
        {LANE_TABS.map((name) => (
          <a key={name} href={laneLink(lane.lane_id, name)} aria-current={name === tab ? "page" : undefined}>
            {label(name)}
            {name === "messages" && lane.unread > 0 && <span class="count">{lane.unread}</span>}
          </a>
        ))}
      </nav>
      <Tab lane={lane} />
    </>
  );
}

export function LaneView({ id, tab }: { id: string; tab: LaneTab }): VNode {
  const query = useLane(id);
  return (
    <>
      {!query.data.value && <h1>{id}</h1>}
      <Loaded query={query}>{(lane) => <LanePage lane={lane} tab={tab} />}</Loaded>
    </>
  );
}
