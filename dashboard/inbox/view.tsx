import type { VNode } from "preact";
import type { HubStatus, Pending } from "../../domain/overview.ts";
import { LANE_STATUSES } from "../../domain/vocabulary.ts";
import { FirstLane } from "../lanes/first-lane.tsx";
import { needs, overview } from "../live/overview.ts";
import { useLanes } from "../live/queries.ts";
import { ApprovalCard } from "../plans/approval.tsx";
import { CandidateCard } from "../plans/candidate.tsx";
import { FindingCard } from "../plans/finding-card.tsx";
import { laneLink, lanesLink } from "../route.ts";
import { Empty, Loaded, Section, useFirst } from "../ui/layout.tsx";
import { lazy } from "../ui/lazy.tsx";
import { Status } from "../ui/status.tsx";
import { Elapsed } from "../ui/time.tsx";
import { LaneCard } from "./lane-card.tsx";
import { QuestionCard } from "./question-card.tsx";
import { useQuestions } from "./questions.ts";

const HostCard = lazy(async () => (await import("../hosts/host-card.tsx")).HostCard);

const CARDS_AT_ONCE = 20;
const RUNNING_SHOWN = 8;

interface GroupProps<Item> {
  title: string;
  items: Item[];
  count?: number;
  card(item: Item): VNode;
}

function Group<Item>({ title, items, count = items.length, card }: GroupProps<Item>): VNode | null {
  const [shown, more] = useFirst(items, CARDS_AT_ONCE);
  if (items.length === 0) return null;
  return (
    <Section title={title} count={count}>
      {shown.map(card)}
      {more}
    </Section>
  );
}

function Decisions({ pending, status }: { pending: Pending; status: HubStatus }): VNode {
  const [questions, markShown] = useQuestions(pending.waiting_approval);
  const { plans, failed, blocked, candidates, findings, hosts } = pending;
  if ([questions, plans, failed, blocked, candidates, findings, hosts].every((list) => list.length === 0)) {
    if (Object.values(status.lanes).every((count) => count === 0)) return <FirstLane />;
    return (
      <Empty title="Nothing needs you" icon="good">
        <p>Questions, plans to approve, failures and findings appear here as they arise.</p>
      </Empty>
    );
  }
  return (
    <>
      <Group
        title="Questions"
        items={questions}
        count={questions.filter(({ isOpen }) => isOpen).length}
        card={(question) => {
          markShown(question.asked);
          return <QuestionCard key={question.asked.approval_id} {...question} />;
        }}
      />
      <Group
        title="Plans to approve"
        items={plans}
        card={(plan) => <ApprovalCard key={plan.revision_id} summary={plan} />}
      />
      <Group title="Hosts that hold up lanes" items={hosts} card={(host) => <HostCard key={host.name} host={host} />} />
      <Group title="Failed" items={failed} card={(lane) => <LaneCard key={lane.lane_id} lane={lane} />} />
      <Group title="Blocked" items={blocked} card={(lane) => <LaneCard key={lane.lane_id} lane={lane} />} />
      <Group
        title="Failed candidates"
        items={candidates}
        card={(candidate) => <CandidateCard key={candidate.plan_revision_id} candidate={candidate} namesPlan />}
      />
      <Group title="Findings" items={findings} card={(finding) => <FindingCard key={finding.id} finding={finding} />} />
    </>
  );
}

function Meanwhile({ status }: { status: HubStatus }): VNode {
  const running = useLanes({ status: "running" }, RUNNING_SHOWN).data.value;
  return (
    <div class="side">
      <Section title="At work">
        <ul class="panel rows">
          {running?.items.map((lane) => (
            <li key={lane.lane_id}>
              <div class="spread">
                <a class="name" href={laneLink(lane.lane_id, "log")}>
                  {lane.lane_id}
                </a>
                <span class="hint">
                  <Elapsed lane={lane} />
                </span>
              </div>
              <p class="hint one-line">{lane.doing ?? lane.reason}</p>
            </li>
          ))}
          <li class="hint">
            {status.lanes.running} of {status.active_limit} slots in use
          </li>
        </ul>
      </Section>
      <Section title="All lanes">
        <ul class="panel tally">
          {LANE_STATUSES.map((state) => (
            <li key={state}>
              <a class="spread" href={lanesLink({ status: state })}>
                <Status state={state} /> <span>{status.lanes[state]}</span>
              </a>
            </li>
          ))}
        </ul>
      </Section>
    </div>
  );
}

export function InboxView(): VNode {
  return (
    <>
      <h1>Needs you</h1>
      <Loaded query={overview}>
        {(status) => (
          <div class="columns">
            <div class="stack">
              <Decisions pending={needs(status)} status={status} />
            </div>
            {Object.values(status.lanes).some((count) => count > 0) && <Meanwhile status={status} />}
          </div>
        )}
      </Loaded>
    </>
  );
}
