import { join } from "node:path";
import * as z from "zod";
import { Refused } from "../../../domain/errors.ts";
import { listed } from "../../../domain/text.ts";
import { addUsage, NO_USAGE } from "../../../domain/usage.ts";
import { entriesOf } from "../../sandbox/paths.ts";
import { obstacleIn } from "../obstacles.ts";
import { readSettings, tableOf } from "../user-files.ts";
import type { EventReader, Launch, Preset, Report, Situation, User } from "./preset.ts";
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

const inSession = z.object({ sessionID: text });

const eventSchema = z.discriminatedUnion("type", [
  inSession.extend({ type: z.literal("step_start") }),
  inSession.extend({ type: z.literal("text"), part: z.object({ text }) }),
  inSession.extend({
    type: z.literal("tool_use"),
    part: z.object({ tool: text, state: z.object({ input: toolInput, output: text, error: text }) }),
  }),
  inSession.extend({
    type: z.literal("step_finish"),
    part: z.object({
      reason: text,
      cost: count,
      tokens: z.object({
        input: count,
        output: count,
        reasoning: count,
        cache: z.object({ read: count, write: count }).catch({ read: 0, write: 0 }),
      }),
    }),
  }),
  inSession.extend({
    type: z.literal("error"),
    error: z.object({ name: text, data: z.object({ message: text, statusCode: count }).optional() }),
  }),
]);

const LOGGED_ERROR = /^timestamp=\S+ level=ERROR .*message="stream error".* small=false .*error\.error="(.*)"/;
/** It would retry for ever. This many tries take about half a minute. */
const MOST_RATE_LIMITS = 5;

function reader(report: Report): EventReader {
  let usage = NO_USAGE;
  let rateLimits = 0;
  return {
    plain(line) {
      const obstacle = obstacleIn(LOGGED_ERROR.exec(line)?.[1] ?? "");
      if (!obstacle?.passing || ++rateLimits >= MOST_RATE_LIMITS) report.obstacle(obstacle, true);
    },
    read(value) {
      const event = eventSchema.safeParse(value).data;
      if (!event) return false;
      report.session(event.sessionID);
      if (event.type === "text") report.words(event.part.text);
      else if (event.type === "tool_use") {
        const { input, output, error } = event.part.state;
        report.action(describeTool(event.part.tool, input));
        report.output(error || output);
      } else if (event.type === "step_finish") {
        const { tokens, cost, reason } = event.part;
        usage = addUsage(usage, {
          input_tokens: tokens.input + tokens.cache.read + tokens.cache.write,
          output_tokens: tokens.output + tokens.reasoning,
          cost_usd: cost,
        });
        rateLimits = 0;
        if (reason === "stop") report.finished(null);
        report.usage(usage);
      } else if (event.type === "error") {
        const { name, data } = event.error;
        const message = data?.message || name;
        report.obstacle(obstacleIn(message, name === "ProviderAuthError" ? 401 : data?.statusCode));
        report.finished(message);
      }
      return true;
    },
  };
}

const CONFIG_NAMES = ["opencode.json", "opencode.jsonc"];

function userConfig({ home, variables }: User): Record<string, unknown> {
  const folder = join(variables.XDG_CONFIG_HOME ?? join(home, ".config"), "opencode");
  const paths = Object.values(pathsIn(folder, ["config.json", ...CONFIG_NAMES]));
  return Object.assign({}, ...[...paths, variables.OPENCODE_CONFIG ?? []].flat().map(readSettings));
}

/** No flag stops it from running a repository's plugins, which an agent's edit could also have put there. */
function refuseRepositoryPlugins(worktree: string, judges: boolean): void {
  const namesPlugins = (name: string): boolean =>
    Object.values(pick(readSettings(join(worktree, name)), ["plugin", "plugins"])).flat().length > 0;
  const found = [
    ...[".opencode/plugin", ".opencode/plugins"].filter((name) => entriesOf(join(worktree, name)).length > 0),
    ...["", ".opencode"].flatMap((folder) => CONFIG_NAMES.map((name) => join(folder, name))).filter(namesPlugins),
  ];
  if (found.length === 0) return;
  throw new Refused({
    code: "no_agent",
    error: `opencode would run the plugins in ${listed(found)} ${judges ? "while it judges, and they could change its verdict" : "unconfined, since there is no bubblewrap here"}.`,
    hint: judges
      ? "Remove them from the worktree, or let another agent judge."
      : "Remove them from the worktree, use another agent, or set LANEWARD_SANDBOX=off if you trust them.",
  });
}

/** The last rule that matches wins, and an agent's rules come after the user's and the repository's. */
function permission({ guard, access, checks, server }: Situation): object {
  const checksOnly = Object.fromEntries([
    ["*", "deny"],
    ...allowedCommands(checks).map((command) => [command, "allow"]),
  ]);
  return {
    "*": "deny",
    ...{ read: "allow", glob: "allow", grep: "allow", list: "allow", todowrite: "allow" },
    ...(access === "write" && { edit: "allow", bash: guard === "agent" ? checksOnly : "allow" }),
    ...(server && { [`${SERVER_NAME}_*`]: "allow" }),
    ...(guard !== "agent" && { external_directory: "allow" }),
  };
}

function launch(situation: Situation): Launch {
  const { guard, model, user, worktree, effort, server, judges } = situation;
  if (guard === "agent" || judges) refuseRepositoryPlugins(worktree, judges);
  const usersServers = guard === "bubblewrap" ? [] : Object.keys(tableOf(userConfig(user).mcp));
  const own = server && { type: "local", command: [server.command, ...server.args], timeout: TOOL_TIMEOUT_MS };
  const config = {
    // Its snapshots need a git that writes, and we take our own.
    snapshot: false,
    autoupdate: false,
    share: "disabled",
    agent: { laneward: { mode: "primary", permission: permission(situation) } },
    mcp: {
      ...Object.fromEntries(usersServers.map((name) => [name, { enabled: false }])),
      ...(own && { [SERVER_NAME]: { ...own, enabled: true } }),
    },
    // Formatters and language servers run the repository's code.
    ...((guard === "agent" || judges) && { formatter: false, lsp: false }),
  };
  const args = [
    ...["run", "--format", "json", "--pure", "--dir", worktree, "--agent", "laneward", "--title", "Laneward lane"],
    // It retries without an event, so its log is the only sign of a limit.
    ...["--print-logs", "--log-level", "ERROR"],
    ...(model === null ? [] : ["-m", model]),
    ...(effort === null ? [] : ["--variant", effort]),
  ];
  return {
    args: (resume) => (resume === null ? args : [...args, "--session", resume]),
    env: {
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      ...((guard !== "bubblewrap" || judges) && { OPENCODE_DISABLE_PROJECT_CONFIG: "1" }),
      ...(judges && { OPENCODE_DISABLE_CLAUDE_CODE: "1", OPENCODE_DISABLE_EXTERNAL_SKILLS: "1" }),
    },
    fallback: "allow_list",
  };
}

const PROVIDER_KEYS =
  /^(ANTHROPIC|OPENAI|OPENROUTER|GEMINI|GOOGLE_GENERATIVE_AI|GROQ|MISTRAL|DEEPSEEK|XAI|OPENCODE)_API_KEY$/;

export const opencode: Preset = {
  name: "opencode",
  npmPackage: "opencode-ai",
  // Its models depend on the user's provider, so its own default stands until a tier is set.
  models: {},
  reportsCost: true,
  takesEffort: true,
  folder: ".local/share/opencode",
  obeys: ["AGENTS.md", "CONTEXT.md"],
  variables(user) {
    const providers = JSON.stringify(userConfig(user).provider ?? {});
    return (name) =>
      PROVIDER_KEYS.test(name) || /^OPENCODE_(DISABLE_|CONFIG$)/.test(name) || providers.includes(`{env:${name}}`);
  },
  belongings({ user, guard, folder }) {
    if (guard !== "bubblewrap") return NO_BELONGINGS;
    const source = join(user.variables.XDG_DATA_HOME ?? join(user.home, ".local/share"), "opencode");
    return {
      env: { OPENCODE_CONFIG: join(folder, "settings.json") },
      files: { "settings.json": JSON.stringify(omit(userConfig(user), ["mcp", "plugin"])) },
      logins: pathsIn(source, ["auth.json"]),
      shared: {},
    };
  },
  launch,
  reader,
  login: { fix: "Run `opencode auth login`, or set your provider's API key for the hub." },
};
