import { join } from "node:path";
import { conflict, Refused } from "../../domain/errors.ts";
import { embeddedPorts } from "../config/temporal.ts";
import type { HubConfig } from "../config/types.ts";
import { portProblem } from "../ports.ts";
import { ensurePrivateFolder } from "../private-folder.ts";
import { stopProcess } from "../processes.ts";
import { members, tryLock } from "../roster.ts";

/** Postgres opens sooner after a clean stop. The others lose nothing by a kill, and would use all the time given. */
const graceMsFor = (role: string): number => (role === "postgres" ? 1000 : 100);

/** Lists the supervisor, which holds its lock, and the supervisor's children. */
export function rosterOf(home: string): string {
  return join(home, "processes");
}

/** Stops the children of a supervisor that was killed. The caller holds the lock. True if there were any. */
export async function stopLeftovers(home: string): Promise<boolean> {
  const leftovers = members(rosterOf(home)).filter(({ role }) => role !== "lock");
  await Promise.all(leftovers.map((leftover) => stopProcess(leftover, graceMsFor(leftover.role))));
  return leftovers.length > 0;
}

/** Gives the function that releases the home. */
export async function claimHome(home: string): Promise<() => void> {
  ensurePrivateFolder(home);
  const lock = await tryLock(rosterOf(home));
  if ("release" in lock) return lock.release;
  const hint = "Use that one, stop it with `laneward down`, or give this one its own LANEWARD_HOME and ports.";
  throw new Refused(conflict(`Laneward is already running on ${home}, as process ${lock.holder.pid}.`, hint));
}

export async function requireFreePorts({ port, temporal, host }: HubConfig): Promise<void> {
  const { grpc, ui } = embeddedPorts(host.variables);
  const move = "set LANEWARD_TEMPORAL_PORT to a free port (the web UI takes that port plus 1000)";
  const needs = [
    { port, user: "the hub", field: "PORT", fix: "set PORT to a free port" },
    { port: grpc, user: "Temporal", field: "LANEWARD_TEMPORAL_PORT", fix: `${move}, or use it by TEMPORAL_ADDRESS` },
    { port: ui, user: "Temporal's web UI", field: "LANEWARD_TEMPORAL_PORT", fix: move },
  ];
  for (const { port, user, field, fix } of temporal.embedded ? needs : needs.slice(0, 1)) {
    const problem = await portProblem(port);
    if (!problem) continue;
    const [what, hint] =
      problem === "EADDRINUSE"
        ? ["is in use", `Stop what listens there, or ${fix}.`]
        : [`cannot be listened on (${problem})`, `Set ${field} to a free port above 1023.`];
    throw new Refused({ ...conflict(`Port ${port}, which ${user} needs, ${what}.`, hint), field });
  }
}
