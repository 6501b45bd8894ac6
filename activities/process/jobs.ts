import { mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../../domain/errors.ts";
import { LIMITS } from "../../domain/limits.ts";
import type { HostSettings } from "../../domain/settings.ts";
import type { Workspace } from "../../domain/workspace.ts";
import { createSandbox } from "../sandbox/index.ts";
import { endingOf } from "./ending.ts";
import { Family } from "./family.ts";
import { feedOf } from "./feed.ts";
import { follow, type Started, stopJob } from "./follow.ts";
import { JobFolder } from "./job-folder.ts";
import { type Command, keeperArguments, newMarker } from "./keeper.ts";
import { LineReader, outputTail } from "./output.ts";
import { resolvePrograms, Unstartable } from "./preflight.ts";
import { type ProcessTable, procTable, psTable } from "./process-table.ts";
import { systemProgram } from "./programs.ts";
import type { Exec, Job, JobResult, Jobs, Secrets, WorkspaceFolders } from "./types.ts";
import { harmlessVariables, jobPath } from "./variables.ts";

export interface JobsDependencies {
  settings: HostSettings;
  exec: Exec;
  secrets: Secrets;
  table?: ProcessTable;
  outputLimitBytes?: number;
}

export function createJobs({
  settings,
  exec,
  secrets,
  table = process.platform === "linux" ? procTable : psTable(exec),
  outputLimitBytes = LIMITS.runOutputBytes,
}: JobsDependencies): Jobs {
  const sandbox = createSandbox({ settings, exec });
  const base = harmlessVariables(settings.variables);
  const cat = systemProgram("cat", settings.variables.PATH);
  const runs = new Map<Promise<unknown>, string>();

  const rootOf = (workspace: Workspace): string => join(settings.home, "workspaces", workspace.key);
  const jobsOf = (workspace: Workspace): string => join(rootOf(workspace), "jobs");
  const unfinished = (workspace: Workspace): JobFolder[] =>
    JobFolder.all(jobsOf(workspace)).filter((folder) => !folder.result());

  const sideOf = (workspace: Workspace, apart = false): string => join(rootOf(workspace), apart ? "apart" : "");

  function folders(workspace: Workspace, apart?: boolean): WorkspaceFolders {
    const side = sideOf(workspace, apart);
    return { state: join(rootOf(workspace), "state"), home: join(side, "home"), scratch: join(side, "scratch") };
  }

  async function commandFor(job: Job, folder: JobFolder): Promise<Command> {
    const confinement = await sandbox.confinement();
    const own = {
      ...folders(job.workspace, job.apart),
      tmp: join(sideOf(job.workspace, job.apart), "tmp"),
      job: folder.path,
    };
    for (const path of Object.values(own)) mkdirSync(path, { recursive: true, mode: 0o700 });
    const PATH = jobPath(job, settings.variables);
    const programs = resolvePrograms(job, PATH);
    const argv = [programs.program, ...job.argv.slice(1)];
    if (confinement === "none")
      return { argv, env: { ...base, ...job.env, PATH }, cwd: job.workspace.path, confinement };
    const confined = sandbox.confine({ job, argv, interpreter: programs.interpreter, base, path: PATH, folders: own });
    return { ...confined, cwd: "/", confinement };
  }

  async function starter(job: Job, folder: JobFolder): Promise<() => Started> {
    const mkfifo = job.isFed ? systemProgram("mkfifo", settings.variables.PATH) : undefined;
    const command = { ...(await commandFor(job, folder)), mkfifo };
    folder.write("input", job.stdin ?? "");
    return () => {
      const marker = newMarker();
      const options = { cwd: folder.path, env: { ...command.env, [marker]: "1" }, detached: true };
      const args = keeperArguments(command, marker, cat, outputLimitBytes, job.timeoutMs);
      const ended = exec("/bin/sh", args, options).catch((error) => {
        if (codeOf(error) === "E2BIG") throw new Unstartable("its arguments and variables are too long for the system");
        if (codeOf(error) === "ERR_INVALID_ARG_VALUE") throw new Unstartable("an argument or variable holds a NUL");
        throw error;
      });
      return { marker, ended };
    };
  }

  async function conclude(job: Job, folder: JobFolder): Promise<JobResult> {
    const claim = folder.claim();
    const tail = await outputTail(folder, secrets);
    const ending = endingOf(job, folder, tail, outputLimitBytes);
    const startedAt = claim?.startedAt ?? Date.now();
    const endedAt = (folder.stat("exit") ?? folder.stat("stop") ?? folder.stat("output"))?.mtimeMs ?? startedAt;
    const result: JobResult = {
      ...ending,
      startedAt: new Date(startedAt).toISOString(),
      durationMs: Math.max(0, Math.round(endedAt - startedAt)),
      outputTail: tail,
      confinement: claim?.confinement ?? "none",
    };
    folder.write("result", JSON.stringify(result));
    return result;
  }

  /** Not kept: nothing ran, so the same name may run once the cause is mended. */
  async function unstartable(detail: string): Promise<JobResult> {
    const never = { exitCode: null, startedAt: new Date().toISOString(), durationMs: 0, outputTail: "" };
    return { end: "unstartable", detail: secrets.mask(detail), ...never, confinement: await sandbox.confinement() };
  }

  async function run(job: Job): Promise<JobResult> {
    const folder = JobFolder.named(jobsOf(job.workspace), job.name);
    const lines = new LineReader(folder, job.onLine);
    try {
      folder.create(job.name);
      if (folder.result()) {
        if (folder.claim()) job.onStart?.(true);
      } else {
        const mayStart = !folder.stat("claim") && !folder.stop() && !job.signal?.aborted;
        await follow({ job, folder, table, lines, outputLimitBytes }, mayStart ? await starter(job, folder) : null);
      }
      await lines.finish();
      return folder.result() ?? (await conclude(job, folder));
    } catch (error) {
      if (error instanceof Unstartable) return unstartable(error.message);
      throw error;
    } finally {
      await lines.close();
    }
  }

  async function isAlive(folder: JobFolder): Promise<boolean> {
    const claim = folder.claim();
    if (!claim) return false;
    const family = new Family(table, claim);
    return (await family.keeperLives()) || (await family.members()).length > 0;
  }

  async function stopAll(workspace: Workspace): Promise<void> {
    await Promise.all(unfinished(workspace).map((folder) => stopJob(folder, table, "stopped")));
  }

  async function erase(folder: string): Promise<void> {
    const attempt = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 2 });
    await attempt().catch(async () => {
      // Some tools, such as Go, make their caches read-only.
      await exec(systemProgram("chmod", settings.variables.PATH), ["-R", "u+rwX", folder], { env: {} });
      await attempt();
    });
  }

  async function remove(workspace: Workspace): Promise<void> {
    await stopAll(workspace);
    await Promise.allSettled([...runs].filter(([, key]) => key === workspace.key).map(([running]) => running));
    await erase(rootOf(workspace));
  }

  return {
    run(job) {
      const running = run(job).finally(() => runs.delete(running));
      runs.set(running, job.workspace.key);
      return running;
    },
    feed: (workspace, name) => feedOf(JobFolder.named(jobsOf(workspace), name)),
    async discardOutput(workspace, name) {
      const folder = JobFolder.named(jobsOf(workspace), name);
      if (!folder.result() && (await isAlive(folder))) return;
      await Promise.all([folder.file("output"), folder.file("input")].map((file) => rm(file, { force: true })));
    },
    async live(workspace) {
      const names: string[] = [];
      for (const folder of unfinished(workspace)) if (await isAlive(folder)) names.push(folder.read("name"));
      return names;
    },
    stopAll,
    remove,
    folders,
    clearApart: (workspace) => erase(sideOf(workspace, true)),
    confinement: sandbox.confinement,
  };
}
