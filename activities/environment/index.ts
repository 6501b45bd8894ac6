import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../domain/errors.ts";
import type { SetupReport } from "../../domain/evidence.ts";
import type { HostSettings, Variables } from "../../domain/settings.ts";
import { counted } from "../../domain/text.ts";
import type { Workspace } from "../../domain/workspace.ts";
import type { Checks } from "../checks/types.ts";
import type { Git } from "../git/git.ts";
import { createKeyedLock } from "../locks.ts";
import type { Exec, Jobs, Secrets } from "../process/types.ts";
import { digest, readRecord, writeRecord } from "../records.ts";
import { toVariables } from "./connection.ts";
import { chooseCopies, copyPlainFiles, readEnvFiles, sourceFiles, writeEnvFiles } from "./copies.ts";
import { createDatabases } from "./databases.ts";
import { createDependencies } from "./dependencies.ts";
import { databaseValues, type EnvFile, isEnvFile, localDatabase, namesDatabaseServer, secretsIn } from "./env-file.ts";
import { cachedFolders } from "./install-cache.ts";
import { createPorts, LANE_PORTS, type PortRange } from "./ports.ts";
import { type Setup, StepFailed } from "./step.ts";
import { migrateScript } from "./toolchain.ts";
import type { Environments, PrepareRequest } from "./types.ts";

const STEP_TIMEOUT_MS = 30 * 60_000;

interface Parts {
  settings: HostSettings;
  jobs: Jobs;
  checks: Checks;
  exec: Exec;
  secrets: Secrets;
  git: Git;
  portRange?: PortRange;
}

/** What we remember of a workspace. Each fact is written before the act that it describes. */
interface State {
  /** Some job has been given this workspace, so it may hold anything. */
  touched: boolean;
  turn: string;
  /** The commands that this turn has started. */
  started: string[];
  /** This turn's, once it has passed. */
  report: SetupReport | null;
  envSources: string[];
  allow: string[];
  copied: string[];
  /** The port that its env files name. */
  port: number | null;
}

const NEW_STATE: State = {
  touched: false,
  turn: "",
  started: [],
  report: null,
  envSources: [],
  allow: [],
  copied: [],
  port: null,
};

export function createEnvironments({
  settings,
  jobs,
  checks,
  exec,
  secrets,
  git,
  portRange = LANE_PORTS,
}: Parts): Environments {
  const ports = createPorts(join(settings.home, "ports"), jobs, portRange);
  const dependencies = createDependencies({ settings, exec });
  const databases = createDatabases({ settings, exec });

  const inWorkspace = createKeyedLock();

  const stateFile = (workspace: Workspace): string => join(settings.home, "environments", `${workspace.key}.json`);
  const stateOf = (workspace: Workspace): State => readRecord(stateFile(workspace)) ?? NEW_STATE;
  const remember = (workspace: Workspace, change: Partial<State>): void => {
    const state = { ...stateOf(workspace), ...change };
    writeRecord(stateFile(workspace), state, { flush: Boolean(change.copied?.length) });
  };
  const isIdle = async (workspace: Workspace): Promise<boolean> => (await jobs.live(workspace)).length === 0;

  function learnEnvFiles(workspace: Workspace, paths: readonly string[]): ReturnType<typeof readEnvFiles> {
    const read = readEnvFiles(workspace.repo, paths);
    secrets.learn(read.files.flatMap(secretsIn));
    return read;
  }

  function recallSecrets(workspace: Workspace): ReturnType<typeof readEnvFiles> {
    const database = databases.of(workspace);
    if (database?.hasRole) secrets.learn([database.own.password]);
    return learnEnvFiles(workspace, stateOf(workspace).envSources);
  }

  async function variables(workspace: Workspace): Promise<Variables> {
    const port = await ports.lease(workspace);
    const state = stateOf(workspace);
    const database = databases.of(workspace);
    const { files } = recallSecrets(workspace);
    if (state.port !== port && files.length > 0 && (await isIdle(workspace))) {
      await writeEnvFiles(workspace, state.copied, files, { port, database, allow: state.allow });
      remember(workspace, { port });
    }
    if (!state.touched) remember(workspace, { touched: true });
    if (!database) return { PORT: String(port) };
    // A tracked file still names the user's database, and a variable wins over a file.
    const tracked = files.find(({ path }) => path === ".env" && !state.copied.includes(path));
    return { PORT: String(port), ...toVariables(database.own), ...(tracked && databaseValues(tracked, database)) };
  }

  async function writeCopies(setup: Setup, sources: string[], files: EnvFile[], port: number): Promise<void> {
    const { workspace } = setup;
    const { allow } = setup.manifest.env;
    const wanted = sources.filter((path) => !isEnvFile(path) || files.some((file) => file.path === path));
    const { paths, notes } = await chooseCopies(git, workspace, wanted, stateOf(workspace).copied);
    remember(workspace, { copied: paths, envSources: files.map(({ path }) => path), allow, port });
    await copyPlainFiles(workspace, paths);
    const withheld = await writeEnvFiles(workspace, paths, files, { port, database: databases.of(workspace), allow });
    for (const note of [...notes, ...withheld]) setup.note(note);
  }

  /** A migration may run any file, so only the whole tree, with all that we added to it, is a sound key. */
  async function migrationInputs(
    { workspace, manifest, pristine, borrow }: Setup,
    sources: string[],
  ): Promise<string | null> {
    if (!pristine) return null;
    const content = await (borrow?.() ?? git.text({ workspace }, ["rev-parse", "HEAD^{tree}"]));
    const added = sources.map((path) => [path, statSync(join(workspace.repo, path)).ctimeMs]);
    return digest(workspace.repo, content, added, manifest.setup, manifest.env.allow);
  }

  async function setUp(setup: Setup, port: number, idle: boolean): Promise<void> {
    const { workspace, manifest } = setup;
    const sources = await sourceFiles(git, workspace.repo);
    const { files, notes } = learnEnvFiles(workspace, sources);
    for (const note of notes) setup.note(note);
    const source = localDatabase(files);
    if (!source) await databases.release(workspace);
    const database = source && (await databases.reserve(setup, source));
    // A job that is still running could swap a folder for a link between our look and our write.
    if (idle && sources.length + stateOf(workspace).copied.length > 0) await writeCopies(setup, sources, files, port);

    await dependencies.install(setup);

    const declared = manifest.migrate?.length ? manifest.migrate : null;
    if (database) {
      const command = manifest.migrate ? declared : migrateScript(workspace.path);
      await databases.create(setup, database, { command, inputs: command && (await migrationInputs(setup, sources)) });
    } else if (files.some(namesDatabaseServer)) {
      setup.note("The lane has no database and no migration ran: its env files name no Postgres on this machine.");
    } else if (declared) await setup.run("migrate", declared);
  }

  async function prepare({ workspace, manifest, turn, signal, borrow }: PrepareRequest): Promise<SetupReport> {
    const before = stateOf(workspace);
    const idle = !before.touched || (await isIdle(workspace));
    if (before.report && (before.turn === turn || !idle)) return before.report;
    const started = before.turn === turn ? [...before.started] : [];
    if (before.report) remember(workspace, { report: null });

    const report: SetupReport = { status: "passed", detail: "", steps: [], notes: [], port: null, database: null };
    const setup: Setup = {
      workspace,
      manifest,
      signal,
      borrow,
      pristine: !before.touched,
      hasStarted: (name) => started.includes(name),
      note: (text) => void report.notes.push(text),
      async run(name, command) {
        await borrow?.();
        // Husky would install git hooks, in settings that the worktree shares with the user's checkout.
        const env = { ...(await variables(workspace)), HUSKY: "0" };
        if (!started.includes(name)) started.push(name);
        remember(workspace, { turn, started });
        const result = await checks.runCommand(
          { name, command, timeoutMs: STEP_TIMEOUT_MS },
          { workspace, turn, env, signal },
        );
        report.steps.push(result);
        if (result.status !== "passed") throw new StepFailed(result);
      },
    };
    try {
      report.port = await ports.lease(workspace);
      await setUp(setup, report.port, idle);
    } catch (error) {
      if (signal.aborted && !(error instanceof StepFailed)) throw error;
      return { ...report, status: "failed", detail: secrets.mask(messageOf(error)) };
    }
    report.port = stateOf(workspace).port ?? report.port;
    report.database = databases.of(workspace)?.name ?? null;
    report.detail = report.steps.length
      ? `Ready after ${counted(report.steps.length, "command")}.`
      : "Ready, with no command to run.";
    remember(workspace, { turn, started, report });
    return report;
  }

  return {
    prepare: (request) => inWorkspace(request.workspace.key, () => prepare(request)),
    variables,
    recallSecrets,
    warm: dependencies.warm,
    freePorts: ports.free,
    copiedFiles: async (workspace) => [
      ...stateOf(workspace).copied,
      ...cachedFolders(workspace.path).map((folder) => `${folder}/`),
    ],
    release: (workspace) =>
      inWorkspace(workspace.key, async () => {
        await databases.release(workspace);
        ports.free(workspace);
        rmSync(stateFile(workspace), { force: true });
      }),
  };
}
