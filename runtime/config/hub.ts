import { join, resolve } from "node:path";
import type { AgentSettings, HostSettings, Variables } from "../../domain/settings.ts";
import { AGENT_NAMES, MODEL_TIERS, type ModelTier, NOTIFICATION_CLASSES } from "../../domain/vocabulary.ts";
import { clientConfigOf, hubPort } from "./client.ts";
import { databaseConfigOf } from "./database.ts";
import { baseFolder, processVariables, readSource, type Source } from "./environment.ts";
import { listenConfigOf } from "./listen.ts";
import { embeddedPorts, temporalConfigOf } from "./temporal.ts";
import type { HubConfig } from "./types.ts";
import * as kind from "./values.ts";
import { badSetting, setting } from "./values.ts";
import { warningsOn } from "./warnings.ts";

const MINUTE_MS = 60_000;

const variableNames = kind.listOf(kind.matching(/^[A-Za-z_]\w*$/, "the name of a variable, without its value"));

function agentSettingsOf(variables: Variables): AgentSettings {
  const models = MODEL_TIERS.flatMap((tier) => {
    const model = setting(variables, `LANEWARD_MODEL_${tier.toUpperCase() as Uppercase<ModelTier>}`, kind.text);
    return model ? [[tier, model]] : [];
  });
  return {
    preset: setting(variables, "LANEWARD_AGENT", kind.oneOf(AGENT_NAMES)),
    writeCommand: setting(variables, "LANEWARD_AGENT_WRITE", kind.command),
    readCommand: setting(variables, "LANEWARD_AGENT_READ", kind.command),
    bin: setting(variables, "LANEWARD_AGENT_BIN", kind.text),
    models: Object.fromEntries(models),
    timeoutMs: setting(variables, "LANEWARD_AGENT_TIMEOUT_MS", kind.milliseconds) ?? 120 * MINUTE_MS,
    idleMs: setting(variables, "LANEWARD_AGENT_IDLE_MS", kind.milliseconds) ?? 20 * MINUTE_MS,
    passedVariables: setting(variables, "LANEWARD_AGENT_ENV", { ...variableNames, secret: true }) ?? [],
  };
}

export function cacheFolder(variables: Variables): string {
  const underHome = process.platform === "darwin" ? "Library/Caches" : ".cache";
  return join(baseFolder(variables, "XDG_CACHE_HOME", underHome), "laneward");
}

export function hostSettingsOf({ home, variables }: Source, envFile: string | undefined): HostSettings {
  const privateFiles = [
    envFile && resolve(envFile),
    variables.TEMPORAL_TLS_CLIENT_KEY_PATH,
    variables.LANEWARD_TLS_KEY_PATH,
  ];
  return {
    home,
    cacheDir: cacheFolder(variables),
    logDir: setting(variables, "LANEWARD_LOG_DIR", kind.text) ?? join(home, "logs"),
    worktreeRoot: setting(variables, "LANE_WORKTREE_ROOT", kind.text),
    sandbox: setting(variables, "LANEWARD_SANDBOX", kind.oneOf(["auto", "required", "off"])) ?? "auto",
    agent: agentSettingsOf(variables),
    readerModel: setting(variables, "LANEWARD_READER_MODEL", kind.text) ?? "balanced",
    readerTimeoutMs: setting(variables, "LANEWARD_READER_TIMEOUT_MS", kind.milliseconds) ?? 10 * MINUTE_MS,
    checkTimeoutMs: setting(variables, "LANEWARD_CHECK_TIMEOUT_MS", kind.milliseconds) ?? 10 * MINUTE_MS,
    cleanRunShell: setting(variables, "LANEWARD_CLEAN_RUN_SHELL", kind.matching(/^\//, "an absolute path")),
    browser: setting(variables, "LANEWARD_BROWSER", kind.text),
    appIdleMs: setting(variables, "LANEWARD_APP_IDLE_MS", kind.milliseconds) ?? 5 * MINUTE_MS,
    privateFiles: privateFiles.filter((path): path is string => Boolean(path)),
    variables,
  };
}

export function activeLimitOf(variables: Variables): number {
  return setting(variables, "MAX_ACTIVE_LANES", kind.wholeNumber(1, 10_000)) ?? 3;
}

function notifiedClasses(variables: Variables): HubConfig["notify"] {
  if (variables.LANEWARD_NOTIFY === undefined) return ["approval_required", "lane_failed"];
  return setting(variables, "LANEWARD_NOTIFY", kind.listOf(kind.oneOf(NOTIFICATION_CLASSES))) ?? [];
}

/** Throws `Refused` for the first bad value, naming the variable and what it accepts. */
export function loadHubConfig(envFile?: string, environment = processVariables()): HubConfig {
  const source = readSource(envFile, environment);
  const { home, variables } = source;
  const port = hubPort(variables);
  const temporal = temporalConfigOf(variables);
  if (temporal.embedded && Object.values(embeddedPorts(variables)).includes(port)) {
    const hint = "Change PORT or LANEWARD_TEMPORAL_PORT.";
    throw badSetting("PORT", `is ${port}, which the embedded Temporal or its web UI uses`, hint);
  }
  return {
    client: clientConfigOf(source),
    host: hostSettingsOf(source, envFile),
    port,
    listen: listenConfigOf(variables, port),
    activeLimit: activeLimitOf(variables),
    archiveAfterMs: setting(variables, "LANEWARD_ARCHIVE_AFTER_MS", kind.milliseconds) ?? 24 * 60 * MINUTE_MS,
    temporal,
    database: databaseConfigOf(variables, home),
    notify: notifiedClasses(variables),
    webhookUrl: setting(variables, "LANEWARD_WEBHOOK_URL", kind.webUrl),
    warnings: warningsOn(source),
  };
}
