/** A worker with a home and a copy of the build of its own. It is started again whenever it ends. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { openSync } from "node:fs";
import { join } from "node:path";
import { identify, type ProcessIdentity } from "../../runtime/processes.ts";
import { processesNaming, type TestHub, until } from "../support/index.ts";
import { scratchEnvironment } from "../support/settings.ts";
import { type Ledger, SECOND_HOST } from "./ledger.ts";

export interface SecondHost {
  worker(): ProcessIdentity[];
  /** The worker, and every job and git that it started. */
  everything(): ProcessIdentity[];
  down(): Promise<void>;
}

interface Options {
  ledger: Ledger;
  logs: string;
  hostFolder: string;
  hostLimit: number;
}

export async function joinSecondHost(hub: TestHub, dist: string, options: Options): Promise<SecondHost> {
  const { ledger, logs, hostFolder, hostLimit } = options;
  const { token } = await hub.client.call("host_add", { name: SECOND_HOST });
  const { PATH, LANEWARD_AGENT_WRITE, LANEWARD_AGENT_READ, LANEWARD_LISTEN } = hub.env;
  const own = scratchEnvironment(hostFolder);
  const access = { HUB_URL: `https://${LANEWARD_LISTEN}`, LANEWARD_TOKEN: token, LANEWARD_LOG_DIR: logs };
  const env = { ...own, ...access, PATH, LANEWARD_AGENT_WRITE, LANEWARD_AGENT_READ };
  const args = ["--", join(dist, "cli.js"), "worker", "--host", SECOND_HOST, "--capacity", String(hostLimit)];
  const output = openSync(join(logs, "worker-output.log"), "a");

  let child: ChildProcess;
  function start(): void {
    child = spawn(process.execPath, args, { cwd: own.HOME, env, stdio: ["ignore", output, output] });
    child.on("exit", (code) => {
      ledger.note(`The worker ended with ${code ?? "a signal"}`);
      if (code !== null) ledger.violate("unaided", `The worker gave up, with code ${code}.`);
      start();
    });
  }
  start();
  const hosts = () => hub.client.call("host_list", {});
  await until(async () => (await hosts()).some(({ name, status }) => name === SECOND_HOST && status === "healthy"));

  return {
    worker: () => [child.pid && identify(child.pid)].filter((found) => !!found),
    everything: () => processesNaming(`${hostFolder}/`),
    async down() {
      child.removeAllListeners("exit").kill("SIGTERM");
      await once(child, "exit");
    },
  };
}
