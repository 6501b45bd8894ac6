import { counted, listed } from "../../domain/text.ts";
import type { Session } from "../session.ts";
import { fields, hanging, lines, next } from "../terminal/layout.ts";

export async function resetStranded(
  session: Session,
  lane_id: string | undefined,
  flags: { apply?: boolean; dryRun?: boolean; failed?: boolean },
): Promise<void> {
  const dry_run = flags.dryRun || !flags.apply;
  const result = await session.client.call("reset_stranded", { dry_run, failed: flags.failed, lane_id });
  session.answer(result, ({ lanes }) => {
    if (lanes.length === 0) return [flags.failed ? "No lane is stranded or failed." : "No lane is stranded."];
    const again = ["reset-stranded", lane_id, flags.failed && "--failed", "--apply"].filter(Boolean).join(" ");
    return [
      fields(lanes.map((lane) => [lane.lane_id, lines(lane.reason, lane.refusal && `Not reset: ${lane.refusal}`)])),
      dry_run
        ? `A dry run: ${counted(lanes.length, "lane")} would be reset.`
        : `Reset ${counted(lanes.filter((lane) => lane.reset).length, "lane")}.`,
      next(dry_run ? again : "status"),
    ];
  });
  if (result.lanes.some((lane) => lane.refusal)) process.exitCode = 1;
}

export async function rebuild(session: Session): Promise<void> {
  session.progress("Reading every workflow from Temporal…");
  session.answer(await session.client.call("rebuild", {}), ({ lanes, plans, candidates, cards, loops, unreadable }) => [
    `Rebuilt ${counted(lanes, "lane")}, ${counted(plans, "plan")} and ${counted(candidates, "candidate")}.`,
    cards + loops > 0 && `Rebuilt ${counted(cards, "card")} and ${counted(loops, "loop")}.`,
    unreadable.length > 0 && hanging("Could not be read: ", listed(unreadable, 50)),
    unreadable.length > 0 && next("reset-stranded"),
  ]);
}
