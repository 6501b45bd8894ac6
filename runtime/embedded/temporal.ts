import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LOOPBACK } from "../config/client.ts";
import { embeddedPorts } from "../config/temporal.ts";
import type { HubConfig } from "../config/types.ts";
import { isListening } from "../ports.ts";
import { ensurePrivateFolder } from "../private-folder.ts";
import { cameTrue } from "../processes.ts";
import { RETENTION } from "../retention.ts";
import { runProgram } from "../run-program.ts";
import type { Start } from "../supervisor/keeper.ts";

/** Together these take a hop between lanes from 212 ms to 44 ms. docker-compose.yml has the same. */
export const TUNING = {
  "history.transferProcessorMaxPollRPS": 2000,
  "system.enableActivityEagerExecution": true,
};

/**
 * A killed server does every task since its last checkpoint again, before any new one. With the usual 30 s between
 * checkpoints, one that is killed more often never makes any, and each start is slower than the last.
 */
const CHECKPOINTS = Object.fromEntries(
  ["transfer", "timer", "visibility"].map((queue) => [`history.${queue}ProcessorUpdateAckInterval`, '"2s"']),
);

const NO_PROFILES = ["--disable-config-file", "--disable-config-env"];

export function serverArguments(database: string, ports: { grpc: number; ui: number }, namespace: string): string[] {
  return [
    ...["server", "start-dev", "--db-filename", database, "--namespace", namespace, "--log-level", "error"],
    ...["--ip", LOOPBACK, "--port", String(ports.grpc), "--ui-port", String(ports.ui)],
    ...["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL"],
    ...Object.entries({ ...TUNING, ...CHECKPOINTS }).flatMap(([key, value]) => [
      "--dynamic-config-value",
      `${key}=${value}`,
    ]),
  ];
}

export function embeddedTemporal({ host, temporal }: HubConfig, cli: () => Promise<string>): Start {
  const folder = join(host.home, "temporal");
  const unfinished = join(folder, "being-created");
  const retained = join(folder, `retention-set-for-${temporal.namespace}`);
  const ports = embeddedPorts(host.variables);
  const env = { HOME: folder };

  async function lengthenRetention(program: string): Promise<void> {
    const target = ["--address", temporal.address, "--namespace", temporal.namespace, ...NO_PROFILES];
    const args = ["operator", "namespace", "update", ...target, "--retention", RETENTION];
    await runProgram(program, args, { env, timeout: 60_000 });
    writeFileSync(retained, "");
  }

  return async (run) => {
    const program = await cli();
    // Temporal makes its tables only when the file is absent, so a first start cut short would never open again.
    if (existsSync(unfinished)) rmSync(folder, { recursive: true });
    ensurePrivateFolder(folder);
    if (!existsSync(join(folder, "temporal.db"))) {
      writeFileSync(unfinished, "");
      rmSync(retained, { force: true });
    }
    return run({
      role: "temporal",
      // The file's name is relative because Temporal puts it in a URI, where a ? or % in the home's path would count.
      argv: [program, ...serverArguments("temporal/temporal.db", ports, temporal.namespace)],
      env,
      graceMs: 3000,
      async probe(hasEnded) {
        const isServing = async (): Promise<boolean> => (await isListening(ports.grpc)) && isListening(ports.ui);
        await cameTrue(() => hasEnded() || isServing(), Number.POSITIVE_INFINITY);
        if (hasEnded()) return;
        rmSync(unfinished, { force: true });
        if (!existsSync(retained)) await lengthenRetention(program);
      },
    }).ready;
  };
}
