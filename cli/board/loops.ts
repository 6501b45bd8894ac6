import type { Column, LoopStatus, Outcome } from "../../domain/board-words.ts";
import { writeDuration } from "../../domain/duration.ts";
import { LIMITS } from "../../domain/limits.ts";
import type { Loop, LoopSummary } from "../../domain/loop.ts";
import { isIdle } from "../../domain/loop-state.ts";
import { counted, dollars } from "../../domain/text.ts";
import { type PagingFlags, readPages } from "../connection/pages.ts";
import { namedRepository, requireRepository } from "../repository.ts";
import type { Session } from "../session.ts";
import { type Block, fields, indented, lines, next, table } from "../terminal/layout.ts";
import { badge, paint, type Style } from "../terminal/paint.ts";
import { age } from "../terminal/units.ts";
import { type LaneFlags, laneOptions, optionsInWords } from "./options.ts";

interface StartFlags extends LaneFlags {
  id?: string;
  repo?: string;
  column?: Column;
  label?: string;
  parallel?: number;
  maxItems?: number;
  every?: number;
  maxRounds?: number;
  lifetime?: number;
  laneTimeout?: number;
  laneBudget?: number;
  review?: boolean;
  pr?: boolean;
  wait?: boolean;
}

const STYLES: Record<Outcome, Style> = { advanced: "green", needs_person: "yellow", failed: "red", working: "cyan" };

const takes = ({ columns, label }: LoopSummary): string => `${columns.join(", ")}${label ? `, labelled ${label}` : ""}`;

function facts(loop: Loop): string {
  const { every_ms, budget_usd, cost_usd } = loop;
  const round = `${counted(loop.max_items, "card")} or ${writeDuration(loop.timeout_ms)}`;
  const life = `at most ${counted(loop.max_rounds, "round")}, until ${loop.expires_at.slice(0, 16).replace("T", " ")} UTC`;
  const cost = [cost_usd !== null && dollars(cost_usd), budget_usd !== null && `cap ${dollars(budget_usd)}`];
  return fields([
    ["Takes", `${takes(loop)}; ${loop.parallel} at a time${loop.lane_type === "read_review" ? ", to review" : ""}`],
    ["Stops at", every_ms === null ? round : `${round} a round`],
    ["Repeats", every_ms !== null && `every ${writeDuration(every_ms)}; ${life}`],
    ["Cost", cost.filter(Boolean).join(" · ")],
    ["Lanes", optionsInWords(loop.options)],
    ["Pushes", loop.pull_request && "a pull request for each card"],
    ["Repository", loop.repo],
  ]);
}

function report({ report: items }: Loop): Block {
  const rows = items.map(({ card_id, outcome, reason, pull_request }) => [
    card_id,
    paint(STYLES[outcome], outcome),
    pull_request ?? reason,
  ]);
  return rows.length > 0 && table(["CARD", "OUTCOME", "DETAIL"], rows);
}

function steps({ loop_id, status, draining, counts, pull_request }: Loop): string {
  return next(
    draining && `loop wait ${loop_id}`,
    status === "running" && `loop stop ${loop_id}`,
    counts.needs_person + counts.failed > 0 && "status",
    counts.advanced > 0 && !pull_request && "card list --column review",
  );
}

function answer(session: Session, found: Loop): void {
  session.answer(found, (loop) => [
    lines(`${paint("bold", loop.loop_id)}  ${badge(loop.status)}`, indented(loop.reason)),
    facts(loop),
    report(loop),
    steps(loop),
  ]);
}

export async function wait(
  session: Session,
  loop_id: string,
  flags: { timeout?: number; exitStatus?: boolean },
): Promise<void> {
  const deadline = Date.now() + (flags.timeout ?? Number.POSITIVE_INFINITY);
  let loop = await session.client.call("loop_show", { loop_id });
  if (!isIdle(loop)) session.progress(`Waiting for loop ${loop_id}. Ctrl-C ends the wait, not the loop.`);
  while (!isIdle(loop) && Date.now() < deadline) {
    const timeout_ms = Math.max(0, Math.min(LIMITS.waitMs, deadline - Date.now()));
    loop = await session.client.call("loop_wait", { loop_id, timeout_ms });
  }
  answer(session, loop);
  const { needs_person, failed, working } = loop.counts;
  const isClean = isIdle(loop) && loop.status !== "stopped" && needs_person + failed + working === 0;
  if (flags.exitStatus && !isClean) process.exitCode = 1;
}

export async function start(session: Session, flags: StartFlags): Promise<void> {
  const loop = await session.client.call("loop_start", {
    ...laneOptions(flags),
    ...{ loop_id: flags.id, repo: requireRepository(session, flags.repo), column: flags.column, label: flags.label },
    ...{ parallel: flags.parallel, max_items: flags.maxItems, timeout_ms: flags.timeout, budget_usd: flags.budget },
    ...{ every: flags.every, max_rounds: flags.maxRounds, lifetime_ms: flags.lifetime },
    ...{ lane_timeout_ms: flags.laneTimeout, lane_budget_usd: flags.laneBudget },
    ...{ lane_type: flags.review ? "read_review" : "write", pull_request: flags.pr },
  });
  if (flags.wait) await wait(session, loop.loop_id, {});
  else answer(session, loop);
}

export async function list(
  session: Session,
  flags: PagingFlags & { status?: LoopStatus; repo?: string },
): Promise<void> {
  const filter = { status: flags.status, repo: flags.repo && namedRepository(flags.repo) };
  const read = (page: object): Promise<LoopSummary[]> => session.client.call("loop_list", { ...filter, ...page });
  const { items, more } = await readPages(flags, read, (loop) => loop.loop_id);
  session.answer(items, (loops) => {
    if (loops.length === 0) return [Object.keys(flags).length > 0 ? "No loop matches." : "There are no loops yet."];
    const rows = loops.map((loop) => [loop.loop_id, badge(loop.status), age(loop.created_at), loop.reason]);
    return [table(["LOOP", "STATUS", "AGE", "DETAIL"], rows)];
  });
  if (more) session.progress(`There are more loops than these ${items.length}: add --all to see them.`);
}

export async function show(session: Session, loop_id: string): Promise<void> {
  answer(session, await session.client.call("loop_show", { loop_id }));
}

export async function stop(session: Session, loop_id: string, flags: { cancelLanes?: boolean }): Promise<void> {
  answer(session, await session.client.call("loop_stop", { loop_id, cancel_lanes: flags.cancelLanes }));
}
