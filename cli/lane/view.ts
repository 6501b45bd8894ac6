import type { Lane } from "../../domain/lane.ts";
import { dollars, firstLine, listed } from "../../domain/text.ts";
import { type Block, indented, lines, next, table } from "../terminal/layout.ts";
import { badge, paint } from "../terminal/paint.ts";
import { age } from "../terminal/units.ts";

export function laneBadge(lane: Pick<Lane, "status" | "stranded" | "blocked"> & Partial<Lane>): string {
  const marks = [lane.stale && "stale", lane.landed && "landed", lane.archived && "archived"];
  const status = lane.stranded ? "stranded" : lane.blocked ? "blocked" : lane.status;
  return [status, ...marks].flatMap((word) => (word ? badge(word) : [])).join(", ");
}

export function laneClaim({ lane_type, open_claim, owned_paths }: Lane): string {
  if (lane_type === "read_review") return "nothing: it only reads";
  return listed(owned_paths, 30) || (open_claim ? "whatever it changes, once that is scored" : "");
}

/** The commands that make sense for a lane as it stands, the likeliest first. */
export function laneSteps(lane: Lane): string[] {
  return [...stepsForStatus(lane), ...(lane.told > 0 ? [`lane messages ${lane.lane_id}`] : [])];
}

function stepsForStatus(lane: Lane): string[] {
  const id = lane.lane_id;
  if (lane.stranded) return [`reset-stranded ${id} --apply`];
  if (lane.torn_down) return [];
  if (lane.blocked) return [`lane gate ${id}`];
  if (lane.stale && lane.status === "completed") return [`lane retry ${id}`];
  if (lane.landed) return [`lane teardown ${id}`];
  const steps = {
    pending: [`lane wait ${id}`],
    running: [`lane log ${id} -f`, `lane wait ${id}`],
    waiting_approval: [`lane answer ${id} "<decision>"`],
    completed:
      lane.lane_type === "read_review"
        ? [`lane teardown ${id}`]
        : [`lane diff ${id}`, lane.plan_id ? `plan show ${lane.plan_id}` : `land ${id}`],
    failed: [`lane evidence ${id}`, `lane retry ${id}`],
    cancelled: [`lane retry ${id}`, `lane teardown ${id}`],
  };
  return steps[lane.status];
}

export function laneHeadline(lane: Lane): string {
  const isRepeated = lane.question?.question.startsWith(lane.reason);
  return lines(
    `${paint("bold", lane.lane_id)}  ${laneBadge(lane)}`,
    !isRepeated && indented(lane.reason),
    lane.stale && indented("A lane that it was built on has gone on since."),
  );
}

export function laneQuestion({ question }: Lane): Block {
  return (
    question &&
    lines(`${paint("yellow", "Question")} ${paint("dim", question.approval_id)}`, indented(question.question))
  );
}

export function laneFinalMessage(lane: Lane): Block {
  return (
    !lane.question && lane.final_message && lines(paint("dim", "The agent's last words"), indented(lane.final_message))
  );
}

/** Where a lane stands, and what to do about it. */
export function laneOutcome(lane: Lane): Block[] {
  return [laneHeadline(lane), laneQuestion(lane), next(...laneSteps(lane))];
}

export function laneTable(lanes: Lane[]): string {
  const priced = lanes.some((lane) => lane.usage.cost_usd !== null);
  const cost = ({ usage }: Lane): string[] => (priced ? [usage.cost_usd === null ? "" : dollars(usage.cost_usd)] : []);
  const now = (lane: Lane): string =>
    lane.question ? firstLine(lane.question.question, 300) : (lane.status === "running" && lane.doing) || lane.reason;
  return table(
    ["LANE", "STATUS", "AGE", ...(priced ? ["COST"] : []), "DETAIL"],
    lanes.map((lane) => [lane.lane_id, laneBadge(lane), age(lane.created_at), ...cost(lane), now(lane)]),
  );
}
