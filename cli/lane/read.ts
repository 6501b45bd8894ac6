import type { Lane } from "../../domain/lane.ts";
import { clip, counted, listed } from "../../domain/text.ts";
import type { LaneStatus } from "../../domain/vocabulary.ts";
import { type PagingFlags, readPages } from "../connection/pages.ts";
import { namedRepository } from "../repository.ts";
import type { Session } from "../session.ts";
import { fields, hanging, indented, lines, next } from "../terminal/layout.ts";
import { paint } from "../terminal/paint.ts";
import { age, shortCommit, spending } from "../terminal/units.ts";
import { laneClaim, laneFinalMessage, laneHeadline, laneQuestion, laneSteps, laneTable } from "./view.ts";

export async function list(
  session: Session,
  flags: PagingFlags & { status?: LaneStatus; repo?: string; plan?: string; archived?: boolean },
): Promise<void> {
  const filter = {
    status: flags.status,
    repo: flags.repo && namedRepository(flags.repo),
    plan_id: flags.plan,
    archived: flags.archived,
  };
  const read = (page: object): Promise<Lane[]> => session.client.call("lane_list", { ...filter, ...page });
  const { items, more } = await readPages(flags, read, (lane) => lane.lane_id);
  session.answer(items, (lanes) => {
    if (lanes.length > 0) return [laneTable(lanes)];
    if (Object.keys(flags).length > 0) return ["No lane matches."];
    return ["There are no lanes yet, or only archived ones.", next("lane create <id> <brief-file> <path>...")];
  });
  if (more) session.progress(`There are more lanes than these ${items.length}: add --all to see them.`);
}

function laneFacts(lane: Lane): string {
  const failures = lane.attempt_count > 0 ? `, ${counted(lane.attempt_count, "failed attempt")}` : "";
  return fields([
    ["Task", lane.title],
    ["Doing", lane.status === "running" && lane.doing],
    ["Owns", laneClaim(lane)],
    ["Depends on", listed(lane.depends_on, 30)],
    ["Plan", lane.plan_id && `${lane.plan_id}, revision ${lane.revision}`],
    ["Card", lane.card_id],
    ["Groups", listed(lane.groups, 20)],
    ["Parent", lane.parent],
    ["Host", lane.host !== "local" && lane.host],
    ["Agent", `${lane.agent} (${lane.model}), ${counted(lane.run_count, "run")}${failures}`],
    ["Cost", spending(lane.usage, lane.budget_usd)],
    ["Unread", lane.unread > 0 && counted(lane.unread, "message")],
    ["Landed", lane.landed && `in ${shortCommit(lane.landed)}`],
    ["Keep", lane.keep && "it is not archived by itself"],
    ["Created", `${age(lane.created_at)} ago`],
    ["Repository", lane.repo],
    ["Worktree", lane.torn_down ? "torn down" : lane.worktree_path],
    ["Branch", !lane.torn_down && `${lane.branch}, from ${lane.base}`],
    ["Snapshot", lane.snapshot && shortCommit(lane.snapshot)],
    ["Port", !lane.torn_down && lane.port !== null && String(lane.port)],
    ["History", lane.history_url],
  ]);
}

export async function show(session: Session, lane_id: string, flags: { brief?: boolean }): Promise<void> {
  const [found, { brief, decisions }] = await Promise.all([
    session.client.call("lane_show", { lane_id }),
    session.client.call("lane_story", { lane_id }),
  ]);
  session.answer({ ...found, brief, decisions }, (lane) => [
    laneHeadline(lane),
    laneFacts(lane),
    flags.brief && lines(paint("dim", "Brief"), indented(lane.brief)),
    ...lane.decisions.map((settled) =>
      fields([
        ["Asked", clip(settled.question, 400)],
        ["Decided", `${settled.decision} ${paint("dim", `(${settled.resolved_by}, by ${settled.channel})`)}`],
      ]),
    ),
    laneFinalMessage(lane),
    laneQuestion(lane),
    next(...laneSteps(lane)),
  ]);
}

export async function gate(session: Session, lane_id: string): Promise<void> {
  session.answer(await session.client.call("lane_gate", { lane_id }), ({ allowed, reason, reasons }) => [
    lines(
      `The gate of ${paint("bold", lane_id)} is ${allowed ? paint("green", "open") : paint("yellow", "closed")}.`,
      ...(reasons.length > 0 ? reasons.map(({ text }) => hanging("  - ", text)) : [indented(reason)]),
    ),
  ]);
}
