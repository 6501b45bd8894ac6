import { Refused } from "../../domain/errors.ts";
import type { OutputOf } from "../../domain/operations/index.ts";
import { counted, listed } from "../../domain/text.ts";
import { loadHubConfig } from "../../runtime/config/hub.ts";
import { listenUrl } from "../../runtime/config/listen.ts";
import { down, up } from "../../runtime/supervisor/index.ts";
import type { Session } from "../session.ts";
import { fields, hanging, lines, next } from "../terminal/layout.ts";
import { paint } from "../terminal/paint.ts";

export async function start(session: Session, flags: { detach?: boolean }): Promise<void> {
  const detach = flags.detach ?? false;
  const { stopped, ...running } = await up({ envFile: session.envFile, detach, progress: session.progress });
  for (const warning of running.warnings) session.progress(`Warning: ${warning}`);
  const { listen } = loadHubConfig(session.envFile);
  const kind = (embedded: boolean): string => (embedded ? "embedded" : "external");
  session.answer(running, ({ hub_url, temporal, postgres, home, pid }) => [
    lines(
      paint("bold", "Laneward is ready."),
      fields(
        [
          ["Hub", hub_url],
          ["Other machines", listen && listenUrl(listen)],
          ["Temporal", `${temporal.address} (${kind(temporal.embedded)}, namespace ${temporal.namespace})`],
          ["Temporal UI", temporal.ui_url],
          ["Postgres", `${postgres.where} (${kind(postgres.embedded)})`],
          ["Home", home],
        ],
        "  ",
      ),
    ),
    detach ? `It runs as process ${pid}; \`laneward down\` stops it.` : "Ctrl-C stops it.",
    next("lane create <id> <brief-file> <path>...", "open"),
  ]);
  if (!detach) await stopped;
}

async function stopAgents(session: Session): Promise<OutputOf<"stop_agents">> {
  try {
    return await session.client.call("stop_agents", {});
  } catch (error) {
    if (!(error instanceof Refused) || error.refusal.code !== "hub_unreachable") throw error;
    throw new Refused({
      code: "hub_unreachable",
      error: `${error.message} Only a running hub can stop agents, so any that it left are still running.`,
      hint: "Run `laneward down`, `laneward up --detach`, then `laneward down --stop-agents`.",
    });
  }
}

export async function stop(session: Session, flags: { stopAgents?: boolean }): Promise<void> {
  const { lane_ids: stopped_lanes = [], unreached = [] } = flags.stopAgents ? await stopAgents(session) : {};
  const elsewhere = unreached.length > 0 && listed(unreached.map(({ lane_id, host }) => `${lane_id} on ${host}`));
  const { was_running } = await down({ envFile: session.envFile });
  session.answer({ was_running, stopped_lanes, unreached }, () => [
    lines(
      stopped_lanes.length > 0 &&
        hanging("", `Stopped ${counted(stopped_lanes.length, "agent")} and kept the work: ${listed(stopped_lanes)}.`),
      elsewhere &&
        hanging(
          "",
          `These may still be at work, since their host does not answer: ${elsewhere}. They are stopped once it reaches a running hub.`,
        ),
      was_running ? "Laneward has stopped." : "Laneward was not running.",
      was_running && !flags.stopAgents && "Any agent at work goes on, and the next start counts its result.",
    ),
  ]);
  if (elsewhere) process.exitCode = 1;
}
