import { counted } from "../../domain/text.ts";
import type { Session } from "../session.ts";
import { hanging, lines, next, table } from "../terminal/layout.ts";
import { badge, paint } from "../terminal/paint.ts";

export async function list(session: Session): Promise<void> {
  session.answer(await session.client.call("host_list", {}), (hosts) => [
    table(
      ["HOST", "STATUS", "RUNNING", "QUEUED", "AGENTS"],
      hosts.map(({ name, status, running, capacity, queued, agent, agents }) => [
        name,
        badge(status),
        `${running} of ${capacity}`,
        String(queued),
        agents.map((each) => (each === agent && agents.length > 1 ? `${each} (default)` : each)).join(", ") || "none",
      ]),
    ),
    lines(...hosts.map(({ status, reason }) => status !== "healthy" && hanging("", reason))),
    hosts.length === 1 && next("host add <name>"),
  ]);
}

export async function add(session: Session, name: string, flags: { replace?: boolean }): Promise<void> {
  const issued = await session.client.call("host_add", { name, replace: flags.replace });
  session.answer(issued, ({ token, hub_url }) => [
    hanging("", `Host ${name} has a token, which is shown only now. On that machine, with an agent logged in, run:`),
    lines(
      `  export HUB_URL=${hub_url ?? session.config.hubUrl}`,
      `  export LANEWARD_TOKEN='${token}'`,
      `  ${paint("cyan", `LANEWARD_AGENT=claude laneward worker --host ${name}`)}`,
    ),
    !hub_url &&
      hanging(
        "",
        "The hub listens on loopback only, so no other machine can join. For that, restart it with " +
          `LANEWARD_LISTEN=0.0.0.0:8788 and run \`laneward host add ${name} --replace\`.`,
      ),
  ]);
}

export async function revoke(session: Session, name: string): Promise<void> {
  session.answer(await session.client.call("host_revoke", { name }), ({ reason, running, queued }) => [
    lines(reason, running + queued > 0 && `It holds up ${counted(running + queued, "lane")}.`),
    running + queued > 0 && next("lane move <id> any"),
  ]);
}

export async function move(session: Session, lane_id: string, host: string): Promise<void> {
  session.answer(await session.client.call("lane_move", { lane_id, host }), (lane) => [
    hanging("", `Lane ${lane.lane_id} is ${badge(lane.status)}, for host ${lane.host}. ${lane.reason}`),
    next(`lane wait ${lane.lane_id}`),
  ]);
}
