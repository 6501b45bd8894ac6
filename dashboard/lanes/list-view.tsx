import type { VNode } from "preact";
import { LANE_STATUSES } from "../../domain/vocabulary.ts";
import { overview } from "../live/overview.ts";
import { allPlans, useLanes } from "../live/queries.ts";
import { type LaneFilter, lanesLink } from "../route.ts";
import { Filter, repoOptions } from "../ui/filter.tsx";
import { Empty, Loaded, More } from "../ui/layout.tsx";
import { stateLabel } from "../ui/status.tsx";
import { FirstLane } from "./first-lane.tsx";
import { LaneTable } from "./table.tsx";

const PAGE_SIZE = 50;

function Filters({ filter }: { filter: LaneFilter }): VNode {
  const repos = overview.data.value?.repos ?? [];
  const plans = allPlans().data.value ?? [];
  const by = (field: keyof LaneFilter) => ({
    chosen: filter[field]?.toString(),
    link: (value: string) => lanesLink({ ...filter, [field]: value }),
  });
  return (
    <div class="filters">
      <Filter title="Status" {...by("status")} options={LANE_STATUSES.map((status) => [status, stateLabel(status)])} />
      <Filter title="Repository" {...by("repo")} options={repoOptions(repos)} />
      <Filter title="Plan" {...by("plan_id")} options={plans.map(({ plan_id }) => [plan_id, plan_id])} />
      <Filter title="Show" {...by("archived")} none="Current" options={[["true", "Archived"]]} />
    </div>
  );
}

export function LanesView({ filter }: { filter: LaneFilter }): VNode {
  const lanes = useLanes(filter, PAGE_SIZE);
  const nothing = Object.values(filter).some(Boolean) ? (
    <Empty title="No lane matches">
      <a href={lanesLink()}>Show all lanes</a>
    </Empty>
  ) : (
    <FirstLane />
  );
  return (
    <>
      <div class="page-head">
        <h1>Lanes</h1>
        <Filters filter={filter} />
      </div>
      <Loaded query={lanes}>
        {({ items, hasMore }) => (
          <>
            {items.length > 0 ? <LaneTable lanes={items} /> : nothing}
            {hasMore && <More onClick={lanes.showMore}>Show older lanes</More>}
          </>
        )}
      </Loaded>
    </>
  );
}
