import type { VNode } from "preact";
import type { Lane } from "../../domain/lane.ts";
import { counted, dollars } from "../../domain/text.ts";
import { folderName } from "../format.ts";
import { laneLink, planLink } from "../route.ts";
import { Paths } from "../ui/text.tsx";

type Described = Omit<Lane, "question">;

export function LaneHeading({ lane }: { lane: Described }): VNode {
  return (
    <h3>
      <a href={laneLink(lane.lane_id)}>{lane.lane_id}</a>
    </h3>
  );
}

export function Claim({ lane, most }: { lane: Described; most?: number }): VNode {
  if (lane.lane_type === "read_review") return <span>Read only</span>;
  if (!lane.open_claim) return <Paths paths={lane.owned_paths} most={most} />;
  return (
    <span class="paths" title="It may change what no other lane claims, and claims that when it is scored">
      {lane.owned_paths.length > 0 ? "Open, now" : "Open"} <Paths paths={lane.owned_paths} most={most} />
    </span>
  );
}

export function LaneContext({ lane }: { lane: Described }): VNode {
  return (
    <div class="context">
      <p>{lane.title}</p>
      <p class="meta">
        <span>{folderName(lane.repo)}</span>
        {lane.plan_id && <a href={planLink(lane.plan_id)}>{lane.plan_id}</a>}
        {lane.run_count > 0 && <span>{counted(lane.run_count, "run")}</span>}
        {lane.usage.cost_usd !== null && <span>{dollars(lane.usage.cost_usd)}</span>}
        <Claim lane={lane} most={3} />
      </p>
    </div>
  );
}
