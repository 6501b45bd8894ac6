/** Which lane starting a card opens. */
import type { LaneOptions } from "./card.ts";
import type { StoredCard } from "./card-state.ts";
import type { Lane, LaneSpec } from "./lane.ts";
import { isUnfinished, type LaneType } from "./vocabulary.ts";

export interface LaneOrder extends LaneOptions {
  lane_id: string;
  lane_type: LaneType;
  brief?: string;
  owned_paths?: string[];
  parent?: string;
}

const REVIEW_BRIEF =
  "The latest commits here were made for the task below. Review them against it: say what is wrong, missing or " +
  "risky, with files and lines, or that nothing is.\n\n";

/** The lane whose work a review reads. One that landed and then had a follow-up cancelled has none to add to the base. */
function reviewed({ lanes, leader }: StoredCard): Lane | undefined {
  return lanes.find(({ view }) => view.lane_id === leader && view.status !== "cancelled")?.view;
}

function stillReviews(review: Lane, work: Lane | undefined): boolean {
  // Nobody tells a lane that is torn down that it has gone stale.
  const isOvertaken = review.torn_down && work?.checked && review.updated_at < (work.finished_at ?? "");
  return review.depends_on[0] === work?.lane_id && review.status !== "cancelled" && !review.stale && !isOvertaken;
}

/** The lane that an earlier start opened, for as long as a second start would only repeat it. */
export function startedLane(card: StoredCard, type: LaneType): Lane | undefined {
  const { lanes, leader } = card;
  const ofType = lanes.map(({ view }) => view).filter(({ lane_type }) => lane_type === type);
  if (type === "read_review") return ofType.findLast((review) => stillReviews(review, reviewed(card)));
  return ofType.findLast(({ status }) => isUnfinished(status)) ?? ofType.find(({ lane_id }) => lane_id === leader);
}

/** The ids for a card's next lane, best first. Two starts at once choose the same, and Temporal lets one win. */
export function* laneIdsFor({ state, lanes }: StoredCard, type: LaneType): Generator<string, never> {
  const stem = type === "write" ? state.card_id : `${state.card_id}-review`;
  for (let number = 1; ; number++) {
    const laneId = number === 1 ? stem : `${stem}-${number}`;
    if (!lanes.some(({ view }) => view.lane_id === laneId)) yield laneId;
  }
}

/** What the order says goes before what the card says. */
export function laneSpecFor(card: StoredCard, order: LaneOrder): LaneSpec {
  const { state } = card;
  const { card_id, repo, title, body } = state;
  const task = body.trim() ? body : title;
  const common = { model: "balanced" as const, repo, card_id };
  if (order.lane_type === "write") {
    const owned_paths = order.owned_paths ?? state.owned_paths;
    const claim = { owned_paths, ...(owned_paths.length === 0 && { open_claim: true }) };
    return { ...common, brief: task, depends_on: [], ...state.options, ...order, ...claim };
  }
  const { checker: _, plan_first: __, ...forReading } = state.options;
  const work = reviewed(card);
  const subject = work ? { brief: REVIEW_BRIEF + task, depends_on: [work.lane_id] } : { brief: task, depends_on: [] };
  return { ...common, ...subject, ...forReading, ...order, owned_paths: [] };
}
