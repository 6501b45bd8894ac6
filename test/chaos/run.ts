import { join } from "node:path";
import { messageOf, Refused } from "../../domain/errors.ts";
import { LOCAL_HOST } from "../../domain/placement.ts";
import { isAlive } from "../../runtime/processes.ts";
import { scratchDir, until } from "../support/index.ts";
import { auditDatabases, auditProject, auditRecords, auditSecondHost, leftOnSecondHost } from "./audit.ts";
import { PatientClient } from "./client.ts";
import { startDatabaseServer } from "./database-server.ts";
import { Dice } from "./dice.ts";
import { Director } from "./director.ts";
import { type Ledger, type Project, SECOND_HOST } from "./ledger.ts";
import { Points } from "./points.ts";
import { listenForPuppets } from "./puppets.ts";
import { type Rig, startRig } from "./rig.ts";
import { planFaults, Saboteur } from "./saboteur.ts";
import type { Setting } from "./setting.ts";
import { STORIES, type StoryName, single } from "./stories.ts";
import { User } from "./user.ts";

export interface Settings {
  seed: number;
  lanes: number;
  kills: number;
  freezes: number;
  burst: number;
  minutes?: number;
  users: number;
  stories: StoryName[];
  activeLimit: number;
  hostLimit: number;
  postgres: "embedded" | "real";
  breakAdoption: boolean;
}

const STUCK_MS = 100_000;

/** Resolves if no agent starts and no lane finishes for a long time. */
function standstill({ events }: Ledger): Promise<"stuck"> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, STUCK_MS, "stuck");
    for (const event of ["agent", "finished"]) events.on(event, () => timer.refresh());
  });
}

async function describeStuck(ledger: Ledger, { hub }: Rig): Promise<void> {
  const unfinished = [...ledger.lanes.values()].filter(({ ending }) => !ending);
  const states = unfinished.map(async ({ id }) => {
    const view = await hub.client.call("lane_show", { lane_id: id }, AbortSignal.timeout(5000)).catch(messageOf);
    return `${id}: ${typeof view === "string" ? view : `${view.status}. ${view.reason}`}`;
  });
  ledger.violate("stuck", [`Nothing moved for ${STUCK_MS / 1000} s.`, ...(await Promise.all(states))].join("\n"));
}

async function tell(story: (setting: Setting) => Promise<void>, setting: Setting): Promise<void> {
  await story(setting).catch((error) => {
    const isLost = error instanceof Refused && error.refusal.code === "not_found";
    setting.user.ledger.violate(isLost ? "lost" : "unaided", `${setting.name} was given up: ${messageOf(error)}`);
  });
}

/** Leaves what it finds in the ledger. */
export async function runChaos(settings: Settings, ledger: Ledger, logs: string): Promise<void> {
  const dice = new Dice(String(settings.seed));
  const points = new Points();
  const hostFolder = scratchDir();
  const director = new Director(ledger, points, dice.fork("agents"), {
    limits: { [LOCAL_HOST]: settings.activeLimit, [SECOND_HOST]: settings.hostLimit },
    holding: (path) => (path.startsWith(hostFolder) ? SECOND_HOST : LOCAL_HOST),
  });
  const puppetPort = await listenForPuppets((role, puppet) => director.direct(role, puppet));
  points.wrapGit(puppetPort);
  const server = await startDatabaseServer(join(logs, "postgres.log"));
  if (!server && settings.postgres === "real") throw new Error("--postgres real needs Postgres to be installed.");
  if (!server) console.error("Postgres is not installed, so no lane gets a database.");
  const rig = await startRig({ ...settings, ledger, logs, puppetPort, server, hostFolder, gitFolder: points.bin });
  const client = new PatientClient(rig.hub.client, ledger);
  const user = new User(client, ledger, director);

  async function work(): Promise<void> {
    await until(() => rig.hub.client.call("health", {}), STUCK_MS);
    await rig.joinSecondHost();
    const probe = () =>
      client.call("plan_submit", { plan_id: `probe${ledger.blows.length}`, title: "Probe", content: "" }, "conflict");
    const saboteur = new Saboteur(rig, points, ledger, probe);
    const faults = planFaults(dice.fork("faults"), settings);
    const deadline = Date.now() + (settings.minutes ?? Infinity) * 60_000;
    const isTimeUp = () => Date.now() > deadline;
    let isCalm = false;
    const sabotage = saboteur.inflict(faults, Math.max(0, settings.lanes - 3 * settings.users), isTimeUp).then(() => {
      isCalm = true;
    });

    const nextStory = dice.fork("stories").deck(settings.stories.map((name) => STORIES[name]));
    const nextProject = dice.fork("projects").deck([...rig.projects, ...rig.projects.filter((p) => !p.hasDatabase)]);
    let told = 0;
    const settingFor = (project: Project): Setting => ({
      user,
      project,
      name: `s${++told}`,
      dice: dice.fork(told),
      hasSecondHost: settings.hostLimit > 0,
    });
    // The work goes on past its count until the last blow, so that none falls on an idle hub.
    const keepBusy = async (): Promise<void> => {
      while ((ledger.lanes.size < settings.lanes && !isTimeUp()) || !isCalm)
        await tell(nextStory(), settingFor(nextProject()));
    };
    await Promise.all([sabotage, ...Array.from({ length: settings.users }, keepBusy)]);
    // A database whose server was down at its lane's teardown is dropped when a lane next uses that server.
    for (const project of rig.projects.filter(({ hasDatabase }) => hasDatabase && settings.postgres === "real")) {
      await tell((setting) => single(setting, []), settingFor(project));
    }
    // A host that was away at a teardown hears of it when it checks in. The audit names what is left after that.
    await until(() => leftOnSecondHost(hostFolder).length === 0, STUCK_MS / 2).catch(() => {});
    await auditRecords(ledger, client);
  }

  if ((await Promise.race([work(), standstill(ledger)])) === "stuck") await describeStuck(ledger, rig);
  for (const { role, lane } of await director.alive()) ledger.violate("leak", `The ${role} of ${lane.id} still runs.`);
  const left = await rig.down();
  await until(() => !left.some(isAlive), 10_000).catch(() => {
    ledger.violate("leak", `Processes are left: ${left.filter(isAlive).map(({ pid }) => pid)}.`);
  });
  for (const project of rig.projects) auditProject(ledger, project);
  auditSecondHost(ledger, hostFolder);
  if (server) await auditDatabases(ledger, server);
  server?.stop();
  await rig.hub.stop();
}
