import { join } from "node:path";
import * as z from "zod";
import { addUsage, NO_USAGE, type Usage } from "../../../domain/usage.ts";
import { obstacleIn } from "../obstacles.ts";
import { readSettings, readUserFile, tableOf } from "../user-files.ts";
import type { EventReader, Launch, Preset, Report, Situation } from "./preset.ts";
import {
  allowedCommands,
  count,
  describeTool,
  NO_BELONGINGS,
  omit,
  pathsIn,
  pick,
  SERVER_NAME,
  TOOL_TIMEOUT_MS,
  text,
  toolInput,
} from "./shared.ts";

const tokensSchema = z
  .object({
    input_tokens: count,
    cache_read_input_tokens: count,
    cache_creation_input_tokens: count,
    output_tokens: count,
  })
  .transform(
    (tokens): Usage => ({
      input_tokens: tokens.input_tokens + tokens.cache_read_input_tokens + tokens.cache_creation_input_tokens,
      output_tokens: tokens.output_tokens,
      cost_usd: null,
    }),
  );

const blockSchema = z.object({
  type: text,
  text,
  name: text,
  input: toolInput,
  content: z
    .union([z.string(), z.array(z.object({ text })).transform((parts) => parts.map((part) => part.text).join("\n"))])
    .catch(""),
});
const messageSchema = z.object({ id: text, content: z.array(blockSchema).catch([]), usage: tokensSchema.nullish() });
const status = z.number().nullable().catch(null);

const eventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("system"), subtype: text, session_id: text, error: text, error_status: status }),
  z.object({ type: z.literal("assistant"), message: messageSchema, parent_tool_use_id: text, error: text }),
  z.object({ type: z.literal("user"), message: messageSchema, uuid: text, isReplay: z.boolean().catch(false) }),
  z.object({ type: z.literal("command_lifecycle"), command_uuid: text, state: text }),
  z.object({
    type: z.literal("rate_limit_event"),
    rate_limit_info: z.object({ status: text, resetsAt: count, rateLimitType: text, overageStatus: text }),
  }),
  z.object({
    type: z.literal("result"),
    subtype: text,
    session_id: text,
    is_error: z.boolean().catch(false),
    result: text,
    errors: z.array(z.string()).catch([]),
    api_error_status: status,
    total_cost_usd: z.number().nonnegative().nullable().catch(null),
    usage: tokensSchema.nullish(),
    model_usage_since_last_result: z.record(z.string(), z.object({ costUSD: count })).nullish(),
  }),
]);
type Event<Type> = Extract<z.infer<typeof eventSchema>, { type: Type }>;

/** `total_cost_usd` runs on across resumes, but starts again if the process before was killed without saving it. */
function costOfTurn(result: Event<"result">, totalBefore: number): number | null {
  const total = result.total_cost_usd;
  if (total === null) return null;
  const turn = result.model_usage_since_last_result;
  if (!turn) return total > totalBefore ? total - totalBefore : total;
  return Math.max(
    total - totalBefore,
    Object.values(turn).reduce((sum, model) => sum + model.costUSD, 0),
  );
}

function reader(report: Report, before: Usage): EventReader {
  let totalCost = before.cost_usd ?? 0;
  let settled = NO_USAGE;
  // Each block of a message repeats the message's usage. These stand in until a result has the true figures.
  let earlierMessages = NO_USAGE;
  let current = { id: "", usage: NO_USAGE };
  let lastWords = "";

  function assistant({ message, parent_tool_use_id, error }: Event<"assistant">): void {
    if (message.usage) {
      if (message.id !== current.id) earlierMessages = addUsage(earlierMessages, current.usage);
      current = { id: message.id, usage: message.usage };
      report.usage(addUsage(settled, addUsage(earlierMessages, current.usage)));
    }
    for (const block of message.content) {
      if (block.type === "tool_use") report.action(describeTool(block.name, block.input));
      if (block.type !== "text") continue;
      if (error) report.obstacle(obstacleIn(`${block.text} (${error})`));
      else if (parent_tool_use_id) report.output(block.text);
      else {
        lastWords = block.text;
        report.words(block.text);
      }
    }
  }

  function result(event: Event<"result">): void {
    // A result for a turn that was cut short leaves out its last message.
    const seen = addUsage(earlierMessages, current.usage);
    const tokens = {
      input_tokens: Math.max(event.usage?.input_tokens ?? 0, seen.input_tokens),
      output_tokens: Math.max(event.usage?.output_tokens ?? 0, seen.output_tokens),
    };
    settled = addUsage(settled, { ...tokens, cost_usd: costOfTurn(event, totalCost) });
    totalCost = event.total_cost_usd ?? totalCost;
    earlierMessages = NO_USAGE;
    current = { id: "", usage: NO_USAGE };
    report.usage(settled, { ...addUsage(before, settled), cost_usd: totalCost });
    // An API failure has the subtype "success".
    if (!event.is_error && !event.subtype.startsWith("error")) {
      if (event.result.trim() !== lastWords.trim()) report.words(event.result);
      report.finished(null);
      return;
    }
    const message = event.result || event.errors.join("; ") || event.subtype;
    const overBudget = event.subtype === "error_max_budget_usd";
    report.obstacle(overBudget ? { outcome: "over_budget", message } : obstacleIn(message, event.api_error_status));
    report.finished(message);
  }

  function retry({ error, error_status }: Event<"system">): void {
    const message = `the model's API answered ${error_status ?? "nothing"} (${error})`;
    report.note(`Retrying: ${message}`);
    const obstacle = obstacleIn(message, error_status);
    if (obstacle?.outcome === "account_error") report.obstacle(obstacle, true);
  }

  function rateLimit(limit: Event<"rate_limit_event">["rate_limit_info"]): void {
    if (limit.status !== "rejected" || limit.overageStatus.startsWith("allowed")) return;
    const message = `the ${limit.rateLimitType.replaceAll("_", " ") || "usage"} limit is used up`;
    report.obstacle({ outcome: "usage_limit", message, resetsAt: limit.resetsAt * 1000 || undefined });
  }

  return {
    read(value) {
      const event = eventSchema.safeParse(value).data;
      if (!event) return false;
      if ("session_id" in event) report.session(event.session_id);
      if (event.type === "assistant") assistant(event);
      else if (event.type === "result") result(event);
      else if (event.type === "rate_limit_event") rateLimit(event.rate_limit_info);
      // A message that opens a turn is replayed only once the model answers, but is in the conversation before that.
      else if (event.type === "command_lifecycle") event.state === "started" && report.took(event.command_uuid);
      else if (event.type === "user" && event.isReplay) report.took(event.uuid);
      else if (event.type === "user") for (const block of event.message.content) report.output(block.content);
      else if (event.subtype === "api_retry") retry(event);
      return true;
    },
  };
}

function ownSandbox({ scratch, privatePaths }: Situation): object {
  return {
    sandbox: {
      enabled: true,
      failIfUnavailable: true,
      autoAllowBashIfSandboxed: true,
      allowUnsandboxedCommands: false,
      filesystem: { allowWrite: [scratch], denyRead: privatePaths },
      network: { allowLocalBinding: true },
    },
  };
}

const userFolder = ({ user }: Pick<Situation, "user">): string =>
  user.variables.CLAUDE_CONFIG_DIR ?? join(user.home, ".claude");

/** The user's settings, less whatever would run a program of theirs or widen what the agent may do. */
function userSettings(situation: Pick<Situation, "user">): Record<string, unknown> {
  const settings = readSettings(join(userFolder(situation), "settings.json"));
  return {
    ...omit(settings, ["hooks", "statusLine", "sandbox", "enabledPlugins", "extraKnownMarketplaces"]),
    permissions: pick(tableOf(settings.permissions), ["deny"]),
  };
}

function launch(situation: Situation): Launch {
  const { guard, access, model, budgetUsd, checks, folder, effort, server, isFed, judges } = situation;
  // On Linux its own sandbox is bubblewrap, which is what we lack.
  const sandboxed = guard === "agent" && situation.platform === "darwin" && access === "write";
  const listed = sandboxed ? [] : allowedCommands(checks).map((command) => `Bash(${command})`);
  const shell = guard === "agent" ? listed : ["Bash"];
  const allowed = [...(access === "write" ? shell : []), ...(server ? [`mcp__${SERVER_NAME}`] : [])];
  const mcpServers = { [SERVER_NAME]: { ...server, timeout: TOOL_TIMEOUT_MS } };
  const writing = ["--permission-mode", "acceptEdits", "--tools", "Bash,Read,Edit,Write,Glob,Grep"];
  const settings = {
    ...(guard === "agent" && userSettings(situation)),
    ...(sandboxed && ownSandbox(situation)),
    disableAllHooks: true,
  };
  const args = [
    ...["-p", "--output-format", "stream-json", "--verbose", "--strict-mcp-config"],
    ...(isFed ? ["--input-format", "stream-json", "--replay-user-messages"] : []),
    ...(server ? ["--mcp-config", JSON.stringify({ mcpServers })] : []),
    ...(effort === null ? [] : ["--effort", effort]),
    ...["--settings", join(folder, "lane-settings.json")],
    ...(model === null ? [] : ["--model", model]),
    ...(budgetUsd === null ? [] : ["--max-budget-usd", String(budgetUsd)]),
    ...(access === "write" ? writing : ["--permission-mode", "dontAsk", "--tools", "Read,Grep,Glob"]),
    ...(allowed.length > 0 ? ["--allowedTools", ...allowed] : []),
    // The repository's settings could allow any command, or name one to run. Leaving them out drops CLAUDE.md too.
    ...(guard === "agent" ? ["--setting-sources="] : judges ? ["--setting-sources=user"] : []),
    ...(guard === "agent" && !judges
      ? ["--append-system-prompt", "Read the repository's CLAUDE.md first, if it has one."]
      : []),
  ];
  return {
    args: (resume) => (resume === null ? args : [...args, "--resume", resume]),
    env: {
      DISABLE_AUTOUPDATER: "1",
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
      ...(judges && { CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1" }),
    },
    files: { "lane-settings.json": JSON.stringify(settings) },
    fallback: sandboxed ? "agent_sandbox" : "allow_list",
  };
}

export const claude: Preset = {
  name: "claude",
  npmPackage: "@anthropic-ai/claude-code",
  models: { fast: "haiku", balanced: "sonnet", deep: "opus" },
  reportsCost: true,
  takesEffort: true,
  folder: ".claude",
  variables:
    ({ variables }) =>
    (name) =>
      /^(ANTHROPIC_|CLAUDE_CONFIG_DIR$|DISABLE_(TELEMETRY|ERROR_REPORTING)$)/.test(name) ||
      /^CLAUDE_CODE_(OAUTH_|USE_|SKIP_|DISABLE_|MAX_|CLIENT_)/.test(name) ||
      (Boolean(variables.CLAUDE_CODE_USE_BEDROCK) && name.startsWith("AWS_")) ||
      (Boolean(variables.CLAUDE_CODE_USE_VERTEX) && /^(GOOGLE_|CLOUD_ML_REGION$|VERTEX_REGION_)/.test(name)),
  belongings(situation) {
    // macOS keeps the login in the keychain, under the name of the user's own folder.
    if (situation.guard !== "bubblewrap") return NO_BELONGINGS;
    const { user, folder } = situation;
    const source = userFolder(situation);
    const account = readSettings(join(user.variables.CLAUDE_CONFIG_DIR ?? user.home, ".claude.json"));
    return {
      env: { CLAUDE_CONFIG_DIR: folder },
      files: {
        ".claude.json": JSON.stringify(pick(account, ["primaryApiKey", "oauthAccount", "hasCompletedOnboarding"])),
        "settings.json": JSON.stringify(userSettings(situation)),
        "CLAUDE.md": readUserFile(join(source, "CLAUDE.md")),
      },
      logins: pathsIn(source, [".credentials.json"]),
      shared: pathsIn(source, ["rules"]),
    };
  },
  launch,
  frame: (uuid, content) => ({ type: "user", uuid, message: { role: "user", content } }),
  reader,
  login: {
    statusArgs: ["auth", "status"],
    fix: "Run `claude auth login`, or set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN for the hub.",
  },
};
