import { firstLine, listed } from "../../domain/text.ts";
import type { Session } from "../session.ts";
import { fields, lines, next, table } from "../terminal/layout.ts";
import { badge, paint } from "../terminal/paint.ts";
import { age, elapsed, spending } from "../terminal/units.ts";
import { commandResult } from "./evidence.ts";

export async function turns(session: Session, lane_id: string, flags: { message?: string }): Promise<void> {
  session.answer(await session.client.call("lane_turns", { lane_id, message_id: flags.message }), (found) => {
    if (found.length === 0) return [`Lane ${lane_id} has not finished ${flags.message ? "that" : "a"} turn yet.`];
    const isGraded = found.some(({ checker }) => checker);
    const rows = found.map((turn) => [
      turn.turn_id,
      badge(turn.outcome),
      age(turn.started_at),
      turn.checks ? badge(turn.checks.overall) : "",
      ...(isGraded ? [turn.checker?.verdict ?? ""] : []),
      firstLine((turn.outcome === "done" || turn.outcome === "asked" ? turn.final_message : turn.detail) ?? "", 300),
    ]);
    return [
      table(["TURN", "ENDED", "AGE", "CHECKS", ...(isGraded ? ["CHECKER"] : []), "SAID"], rows),
      next(`lane result ${lane_id} [turn]`),
    ];
  });
}

export async function result(session: Session, lane_id: string, turn_id = "latest"): Promise<void> {
  session.answer(await session.client.call("lane_turn", { lane_id, turn_id }), (turn) => [
    `${paint("bold", `Turn ${turn.turn_id}`)}  ${badge(turn.outcome)}`,
    fields([
      ["Ended", `${turn.detail} (${elapsed(turn.duration_ms)})`],
      ["Took", listed(turn.message_ids)],
      ["Changed", listed(turn.changed_paths, 20, turn.changed_count) || "nothing"],
      ["Cost", spending(turn.usage)],
      ["Said", turn.final_message],
      ["Result", turn.result !== null && JSON.stringify(turn.result, null, 2)],
      ["Checker", turn.checker && `${turn.checker.verdict}: ${turn.checker.reasons}`],
    ]),
    turn.checks &&
      lines(`${paint("bold", "Checks")}  ${badge(turn.checks.overall)}`, ...turn.checks.checks.map(commandResult)),
  ]);
}
