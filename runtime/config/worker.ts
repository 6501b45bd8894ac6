import { join } from "node:path";
import type { HostSettings } from "../../domain/settings.ts";
import { clientConfigOf } from "./client.ts";
import { processVariables, readSource } from "./environment.ts";
import { activeLimitOf, hostSettingsOf } from "./hub.ts";
import { temporalConfigOf } from "./temporal.ts";
import type { TemporalConfig } from "./types.ts";
import { badSetting } from "./values.ts";
import { warningsOn } from "./warnings.ts";

export interface WorkerConfig {
  name: string;
  hubUrl: URL;
  token: string;
  capacity: number;
  /** Holds its repositories and worktrees. */
  root: string;
  host: HostSettings;
  /** `embedded` when TEMPORAL_ADDRESS is not set. */
  temporal: TemporalConfig;
  warnings: string[];
}

const LOOPBACK_NAME = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Each host has folders of its own, so that a machine can be several, and the hub as well. */
export function loadWorkerConfig(
  { name, capacity, envFile }: { name: string; capacity?: number; envFile?: string },
  environment = processVariables(),
): WorkerConfig {
  const source = readSource(envFile, environment);
  const client = clientConfigOf(source);
  const hubUrl = new URL(client.hubUrl);
  const token = client.token();
  if (!token) {
    throw badSetting("LANEWARD_TOKEN", "is not set", `Run \`laneward host add ${name}\` on the hub, which prints it.`);
  }
  if (hubUrl.protocol !== "https:" && !LOOPBACK_NAME.test(hubUrl.hostname)) {
    const hint = "Start the hub with LANEWARD_LISTEN, and use the address that `laneward host add` prints.";
    throw badSetting("HUB_URL", "must start with https:// unless the hub is on this machine", hint);
  }
  const machine = hostSettingsOf(source, envFile);
  const home = join(source.home, "hosts", name);
  const roots = machine.worktreeRoot
    ? join(machine.worktreeRoot, ".hosts")
    : `${source.home.replace(/\/+$/, "")}-hosts`;
  return {
    name,
    hubUrl,
    token,
    capacity: capacity ?? activeLimitOf(source.variables),
    root: join(roots, name),
    host: {
      ...machine,
      home,
      logDir: join(home, "logs"),
      worktreeRoot: roots,
      privateFiles: [...machine.privateFiles, source.home, machine.logDir],
    },
    temporal: temporalConfigOf(source.variables),
    warnings: warningsOn(source),
  };
}
