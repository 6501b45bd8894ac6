/** The system under test: a copy of the build, its repositories, and a service manager that restarts `up`. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, openSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { identify, type ProcessIdentity } from "../../runtime/processes.ts";
import { CLI, freePort, prepareHub, processesNaming, scratchDir, scratchRepo, type TestHub } from "../support/index.ts";
import type { DatabaseServer } from "./database-server.ts";
import type { Ledger, Project } from "./ledger.ts";
import { puppetCommand } from "./puppets.ts";
import { joinSecondHost, type SecondHost } from "./second-host.ts";

export const BASE_FILES = { "README.md": "A project\n", ".gitignore": ".env\n" };

/** `all` is every process of the hub's. `machine` is those, and every agent, check and git too. */
type LocalTarget = "supervisor" | "hub" | "spawner" | "temporal" | "postgres" | "all" | "machine";
/** `host` is the second host's worker with its agents, checks and git. */
export type Target = LocalTarget | "worker" | "host";

const ADOPTION = 'newest > (lastCounted ?? "")';

export interface RigOptions {
  ledger: Ledger;
  logs: string;
  puppetPort: number;
  gitFolder: string;
  hostFolder: string;
  activeLimit: number;
  hostLimit: number;
  server: DatabaseServer | null;
  postgres: "embedded" | "real";
  breakAdoption: boolean;
}

export interface Rig {
  hub: TestHub;
  projects: Project[];
  joinSecondHost(): Promise<void>;
  processes(target: Target): ProcessIdentity[];
  /** Stops it as a user would, and gives the processes that are left. */
  down(): Promise<ProcessIdentity[]>;
}

function copyBuild(root: string, copy: string): string {
  for (const name of ["dist", "package.json"]) cpSync(join(root, name), join(copy, name), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
  return join(copy, "dist");
}

/** Makes the copy start a new agent where it would have adopted the last one. */
function breakAdoption(dist: string): void {
  const files = globSync("*.js", { cwd: dist, absolute: true });
  const holders = files.filter((file) => readFileSync(file, "utf8").includes(ADOPTION));
  if (holders.length === 0) throw new Error(`The build no longer has \`${ADOPTION}\`. Update ADOPTION in rig.ts.`);
  for (const file of holders) writeFileSync(file, readFileSync(file, "utf8").replace(ADOPTION, "false"));
}

function makeProjects({ puppetPort, server }: RigOptions): Project[] {
  const checks = { lane: [{ name: "check", command: puppetCommand(puppetPort, "check") }] };
  const setup = puppetCommand(puppetPort, "setup");
  const make = (name: string, manifest?: object, hasDatabase = false): Project => ({
    ...scratchRepo({ name, files: BASE_FILES, manifest }),
    hasChecks: manifest !== undefined,
    hasDatabase,
  });
  const projects = [make("plain"), make("checked", { checks }), make("set-up", { checks, setup })];
  if (!server) return projects;
  const shop = make("shop", { checks, setup, migrate: ["true"] }, true);
  shop.write({ ".env": `DATABASE_URL=${server.url("shop")}\n` });
  return [...projects, shop];
}

export async function startRig(options: RigOptions): Promise<Rig> {
  const { ledger, logs } = options;
  const ownServer = options.postgres === "real" ? options.server : null;
  const dist = copyBuild(join(CLI, "../.."), scratchDir());
  if (options.breakAdoption) breakAdoption(dist);
  const projects = makeProjects(options);
  const hub = await prepareHub({
    env: {
      PATH: options.gitFolder + delimiter + process.env.PATH,
      MAX_ACTIVE_LANES: String(options.activeLimit),
      LANEWARD_AGENT_WRITE: JSON.stringify(puppetCommand(options.puppetPort, "agent")),
      LANEWARD_AGENT_READ: JSON.stringify(puppetCommand(options.puppetPort, "checker")),
      LANEWARD_LISTEN: options.hostLimit > 0 ? `127.0.0.1:${await freePort()}` : undefined,
      LANEWARD_LOG_DIR: logs,
      LANEWARD_NOTIFY: "",
      DATABASE_URL: ownServer?.url("hub"),
    },
  });

  const output = openSync(join(logs, "up.log"), "a");
  let supervisor: ChildProcess;
  function up(): void {
    const startedAt = Date.now();
    supervisor = spawn(process.execPath, ["--", join(dist, "cli.js"), "up"], {
      cwd: hub.env.HOME,
      env: hub.env,
      stdio: ["ignore", output, output],
    });
    supervisor.on("exit", (code) => {
      ledger.note(`up ended with ${code ?? "a signal"}`);
      // A first start is not retried, so one that a blow fell in may fail.
      const wasStarting = ledger.blows.every(({ at, acceptedAt }) => at < startedAt || !acceptedAt);
      if (code !== null && !wasStarting) ledger.violate("unaided", `The supervisor gave up, with code ${code}.`);
      up();
    });
  }
  up();

  const folders = [dirname(hub.home), dist, options.gitFolder, ...projects.map(({ path }) => path)];
  let second: SecondHost | undefined;
  function everything(): ProcessIdentity[] {
    const found = folders.flatMap(processesNaming);
    // Both hosts use the wrapper around git.
    const remote = new Set(processes("host").map(({ pid }) => pid));
    return found.filter(({ pid }) => !remote.has(pid));
  }
  function processes(target: Target): ProcessIdentity[] {
    if (target === "worker") return second?.worker() ?? [];
    if (target === "host") return second?.everything() ?? [];
    if (target === "machine") return [...processes("all"), ...everything()];
    if (target === "all") return (["supervisor", "hub", "spawner", "temporal", "postgres"] as const).flatMap(processes);
    if (target === "postgres" && ownServer) return ownServer.processes();
    // It comes first, before the jobs that it has started.
    if (target === "spawner") return processesNaming(join(dist, "spawner.js")).slice(0, 1);
    const pid = target === "supervisor" ? supervisor.pid : hub.pids()[target];
    return [pid && identify(pid)].filter((found) => !!found);
  }

  return {
    hub,
    projects,
    processes,
    async joinSecondHost() {
      if (options.hostLimit > 0)
        second = await joinSecondHost(hub, copyBuild(dirname(dist), options.hostFolder), options);
    },
    async down() {
      await second?.down();
      supervisor.removeAllListeners("exit").kill("SIGTERM");
      await once(supervisor, "exit");
      // Temporal's command line names no folder of ours.
      return [...processes("temporal"), ...everything(), ...processes("host")];
    },
  };
}
