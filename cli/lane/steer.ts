import { conflict, invalid, Refused } from "../../domain/errors.ts";
import { laneOfApproval } from "../../domain/ids.ts";
import { LIMITS } from "../../domain/limits.ts";
import { clip } from "../../domain/text.ts";
import { unless } from "../connection/unless.ts";
import { loginName, readText } from "../input.ts";
import type { Session } from "../session.ts";
import { fields, lines, next } from "../terminal/layout.ts";
import { paint } from "../terminal/paint.ts";
import { shortCommit } from "../terminal/units.ts";
import { laneOutcome } from "./view.ts";

/** A lane's own id may look like an approval id, so a lane of that name comes first. */
async function approvalIdOf(session: Session, id: string): Promise<string> {
  const lookUp = session.client.call("lane_show", { lane_id: id });
  const lane = await (laneOfApproval(id) ? unless("invalid_request", unless("not_found", lookUp)) : lookUp);
  if (!lane) return id;
  if (lane.question) return lane.question.approval_id;
  throw new Refused(
    conflict(`Lane ${id} has no open question: it is ${lane.status}.`, `See \`laneward lane show ${id}\`.`),
  );
}

export async function answer(
  session: Session,
  id: string,
  words: string[],
  flags: { by?: string; verifiedBy?: string },
): Promise<void> {
  const approval_id = await approvalIdOf(session, id);
  const typed = words.join(" ");
  const decision = typed === "-" ? await readText("-", "decision", LIMITS.bodyBytes) : typed;
  const request = { approval_id, decision, resolved_by: flags.by ?? loginName(), verified_by: flags.verifiedBy };
  session.answer(await session.client.call("lane_answer", request), (settled) => [
    lines(
      `Answered ${paint("bold", settled.lane_id)}.`,
      fields(
        [
          ["Asked", clip(settled.question, 400)],
          ["Decided", clip(settled.decision, 400)],
        ],
        "  ",
      ),
    ),
    next(`lane wait ${settled.lane_id}`),
  ]);
}

export async function cancel(session: Session, lane_id: string): Promise<void> {
  session.answer(await session.client.call("lane_cancel", { lane_id }), laneOutcome);
}

export async function retry(session: Session, lane_id: string): Promise<void> {
  session.answer(await session.client.call("lane_retry", { lane_id }), laneOutcome);
}

async function newestRevisionOf({ client }: Session, lane_id: string): Promise<string> {
  const { plan_id } = await client.call("lane_show", { lane_id });
  if (plan_id) return (await client.call("plan_show", { plan_id })).revision_id;
  const hint = `Name the revision: \`laneward lane rebind ${lane_id} <plan>.r<number>\`.`;
  throw invalid("plan_revision_id", `Lane ${lane_id} belongs to no plan.`, hint);
}

export async function rebind(
  session: Session,
  lane_id: string,
  revisionId: string | undefined,
  flags: { brief?: string; path?: string[]; dependsOn?: string[] },
): Promise<void> {
  const lane = await session.client.call("lane_rebind", {
    lane_id,
    plan_revision_id: revisionId ?? (await newestRevisionOf(session, lane_id)),
    brief: flags.brief === undefined ? undefined : await readText(flags.brief, "brief", LIMITS.briefBytes),
    owned_paths: flags.path,
    depends_on: flags.dependsOn,
  });
  session.answer(lane, (bound) => [`Bound ${lane_id} to ${bound.plan_revision_id}.`, ...laneOutcome(bound)]);
}

export async function archive(session: Session, lane_id: string): Promise<void> {
  session.answer(await session.client.call("lane_archive", { lane_id }), ({ torn_down }) => [
    `Archived ${lane_id}.${torn_down ? "" : " Its work stays, and a message wakes it."}`,
    next("lane list --archived"),
  ]);
}

export async function keep(session: Session, lane_id: string, flags: { off?: boolean }): Promise<void> {
  session.answer(await session.client.call("lane_keep", { lane_id, keep: !flags.off }), (lane) => [
    `Lane ${lane_id} will ${lane.keep ? "not " : ""}be archived by itself once it has landed.`,
  ]);
}

export async function teardown(session: Session, lane_id: string, flags: { discard?: boolean }): Promise<void> {
  session.answer(await session.client.call("lane_teardown", { lane_id, discard: flags.discard }), ({ snapshot }) => [
    lines(`Tore down ${lane_id}.`, snapshot && `Its work stays in git as commit ${shortCommit(snapshot)}.`),
  ]);
}

export async function forget(session: Session, lane_id: string): Promise<void> {
  session.answer(await session.client.call("lane_delete", { lane_id }), () => [
    `Deleted ${lane_id}. Its id is free, and its snapshots stay in git.`,
  ]);
}
