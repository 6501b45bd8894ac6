import type { HubStatus, Pending } from "../../domain/overview.ts";
import { clip, counted } from "../../domain/text.ts";
import { LANE_STATUSES } from "../../domain/vocabulary.ts";
import { laneSteps, laneTable } from "../lane/view.ts";
import type { Session } from "../session.ts";
import { type Block, command, hanging, indented, lines, next } from "../terminal/layout.ts";
import { badge, paint } from "../terminal/paint.ts";

const MOST_SHOWN = 20;
const GIST_LENGTH = 400;

interface Need {
  subject: string;
  text: string;
  step: Block;
}

/** The first paragraph, if it is short. */
export function gist(text: string): string {
  const [first = "", ...more] = text.trim().split("\n\n");
  return clip(more.length > 0 ? `${first} …` : first, GIST_LENGTH);
}

/** All that waits for a person, most urgent first, each with the command that settles it. */
export function needs(pending: Pending): Need[] {
  return [
    ...pending.waiting_approval.map(({ lane_id, question }) => ({
      subject: `Lane ${lane_id} asks`,
      text: question,
      // Nobody should answer a question of which they have seen only a part.
      step: gist(question) === question.trim() ? `lane answer ${lane_id} "<decision>"` : `lane show ${lane_id}`,
    })),
    ...pending.hosts.map(({ name, reason, running, queued }) => ({
      subject: `Host ${name} holds up ${counted(running + queued, "lane")}`,
      text: reason,
      step: "lane move <id> any",
    })),
    ...pending.plans.map((plan) => ({
      subject: `Plan ${plan.plan_id} awaits approval of revision ${plan.revision}`,
      text: plan.title,
      step: `plan approve ${plan.plan_id} ${plan.revision}`,
    })),
    ...[...pending.failed, ...pending.blocked].map((lane) => ({
      subject: `Lane ${lane.lane_id} ${lane.status === "failed" ? "failed" : lane.stranded ? "is stranded" : "is blocked"}`,
      text: lane.reason,
      step: laneSteps(lane)[0],
    })),
    ...pending.candidates.map((candidate) => ({
      subject: `The candidate of plan ${candidate.plan_id} has a failed layer`,
      text: Object.values(candidate.layers).find((layer) => layer.status === "failed")?.detail ?? "",
      step: `plan candidate ${candidate.plan_id}`,
    })),
    ...pending.findings.map((finding) => ({
      subject: `A finding in ${finding.plan_revision_id}`,
      text: finding.finding,
      step: `plan findings ${finding.plan_revision_id}`,
    })),
  ];
}

export function laneCounts(hub: HubStatus, show: (status: string) => string = String): string {
  const counts = LANE_STATUSES.filter((name) => hub.lanes[name]).map((name) => `${hub.lanes[name]} ${show(name)}`);
  return counts.join(", ") || "none yet";
}

export async function status(session: Session): Promise<void> {
  const { client } = session;
  const [overview, atWork] = await Promise.all([
    client.call("laneward_status", {}),
    session.json ? [] : client.call("lane_list", { status: "running", limit: MOST_SHOWN }),
  ]);
  if (session.json) return session.answer(overview, () => []);
  session.answer({ hub: overview, running: atWork }, ({ hub, running }) => {
    const waiting = needs(hub.pending);
    const agent = hub.agent ? `agent ${hub.agent}` : "no agent (set LANEWARD_AGENT and restart)";
    return [
      lines(
        hanging(
          "",
          `Laneward ${hub.version} at ${session.config.hubUrl} · ${agent} · ${counted(hub.active_limit, "lane")} at once`,
        ),
        hanging("Lanes: ", laneCounts(hub, badge)),
      ),
      running.length > 0 && laneTable(running),
      waiting.length > 0 ? paint("bold", `Needs you (${waiting.length})`) : "Nothing waits for you.",
      ...waiting
        .slice(0, MOST_SHOWN)
        .map(({ subject, text, step }) =>
          lines(indented(paint("yellow", subject)), indented(gist(text), 2), step && `    ${command(step)}`),
        ),
      waiting.length > MOST_SHOWN && `…and ${waiting.length - MOST_SHOWN} more. See them all with ${command("open")}`,
      hub.repos.length === 0 && waiting.length === 0 && next("lane create <id> <brief-file> <path>..."),
    ];
  });
}
