import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { CLI, type Environment } from "../support/cli.ts";
import { scratchEnvironment, type TestHub, until } from "../support/index.ts";
import { killProcessesNaming } from "../support/processes.ts";

export interface TestWorker {
  name: string;
  /** Holds all its files: its home, its repositories and its worktrees. */
  folder: string;
  /** A change applies from the next `start`. */
  env: Environment;
  readonly pid: number | undefined;
  /** All that it has printed, in every run. */
  readonly output: string;
  /** The exit code of the last run. */
  readonly exited: Promise<number | null>;
  /** Resolves once the worker is ready. */
  start(): Promise<void>;
  kill(signal?: NodeJS.Signals): Promise<void>;
  /** Leaves no process behind, agents included. */
  stop(): Promise<void>;
}

export interface WorkerOptions {
  capacity?: number;
  env?: Environment;
  /** Words to put before the command, such as `ip netns exec`. They must leave it the same process. */
  launcher?(folder: string): string[];
}

/** Adds a host to the hub. Its worker has a fresh home, the scripted agent, and has not been started. */
export async function prepareWorker(hub: TestHub, name: string, options: WorkerOptions = {}): Promise<TestWorker> {
  const { token, hub_url } = await hub.client.call("host_add", { name });
  const scratch = scratchEnvironment();
  const folder = dirname(scratch.HOME as string);
  const env: Environment = { ...scratch, HUB_URL: hub_url ?? hub.url, LANEWARD_TOKEN: token, ...options.env };
  const flags = ["--host", name, "--capacity", String(options.capacity ?? 3)];
  const [program, ...args] = [...(options.launcher?.(folder) ?? []), process.execPath, "--", CLI, "worker", ...flags];
  let child: ReturnType<typeof spawn> | undefined;
  let exited: Promise<number | null> = Promise.resolve(null);
  let output = "";

  async function kill(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    child?.kill(signal);
    await exited;
  }

  return {
    name,
    folder,
    env,
    get pid() {
      return child?.pid;
    },
    get output() {
      return output;
    },
    get exited() {
      return exited;
    },
    kill,
    async start() {
      const from = output.length;
      const started = spawn(program as string, args, { env, cwd: folder, stdio: ["ignore", "pipe", "pipe"] });
      child = started;
      for (const stream of [started.stdout, started.stderr]) stream.on("data", (text) => (output += text));
      exited = once(started, "exit").then(([code]) => code);
      await until(() => output.includes("is ready", from) || started.exitCode !== null);
      if (!output.includes("is ready", from)) throw new Error(`The worker exited:\n${output.slice(from)}`);
    },
    async stop() {
      await kill();
      await until(() => killProcessesNaming(`${folder}/`));
    },
  };
}

export async function startWorker(hub: TestHub, name: string, options: WorkerOptions = {}): Promise<TestWorker> {
  const worker = await prepareWorker(hub, name, options);
  await worker.start();
  return worker;
}
