import { once } from "node:events";
import * as z from "zod";
import { invalid } from "../../domain/errors.ts";
import { parseInput } from "../../domain/fields.ts";
import { hostName, offerSchema } from "../../domain/host.ts";
import { counted } from "../../domain/text.ts";
import { loadWorkerConfig } from "../../runtime/config/worker.ts";
import { parseHostToken } from "../../runtime/hosts/keys.ts";
import { startWorker } from "../../runtime/worker/index.ts";
import { reportFailure } from "../failure.ts";
import type { Session } from "../session.ts";
import { fields, lines } from "../terminal/layout.ts";
import { paint } from "../terminal/paint.ts";

const flagsSchema = z.object({ host: hostName, capacity: offerSchema.shape.capacity.optional() });

async function work(session: Session, flags: { host?: string; capacity?: number }): Promise<void> {
  const named = flags.host ?? parseHostToken(session.config.token() ?? "")?.name;
  if (!named)
    throw invalid("host", "The worker needs a name.", "Give --host <name>, or a token from `laneward host add`.");
  const { host: name, capacity } = parseInput(flagsSchema, { ...flags, host: named });
  const config = loadWorkerConfig({ name, capacity, envFile: session.envFile });
  for (const warning of config.warnings) session.progress(`Warning: ${warning}`);
  const { offer, temporal, failure, stop } = await startWorker(config, session.progress);
  if (offer.agents.length === 0) session.progress("Warning: no agent is installed here. Install one, then restart.");
  const joined = { name, hub_url: config.hubUrl.origin, temporal, ...offer, pid: process.pid };
  session.answer(joined, ({ hub_url, agents, root }) => [
    lines(
      paint("bold", `Host ${name} is ready.`),
      fields(
        [
          ["Hub", hub_url],
          ["Temporal", temporal],
          ["Capacity", `${counted(offer.capacity, "lane")} at once`],
          ["Agents", agents.join(", ") || "none"],
          ["Worktrees", root],
        ],
        "  ",
      ),
    ),
    "Ctrl-C stops it. Agents go on, and the next start adopts them.",
  ]);
  await Promise.race([failure, ...["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => once(process, signal))]).finally(
    stop,
  );
}

/** It exits by itself, since agents that it follows would keep the process alive. */
export async function worker(session: Session, flags: { host?: string; capacity?: number }): Promise<void> {
  await work(session, flags).catch((error) => reportFailure(error, session.json));
  process.exit();
}
