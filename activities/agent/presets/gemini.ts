import { dirname, join } from "node:path";
import { stringify } from "smol-toml";
import * as z from "zod";
import { type Obstacle, obstacleIn } from "../obstacles.ts";
import { readSettings, readUserFile, tableOf } from "../user-files.ts";
import type { EventReader, Launch, Preset, Report, Situation, User } from "./preset.ts";
import {
  allowedCommands,
  count,
  describeTool,
  omit,
  pathsIn,
  SERVER_NAME,
  SERVER_VARIABLES,
  TOOL_TIMEOUT_MS,
  text,
  toolInput,
} from "./shared.ts";

const failure = z.object({ type: text, message: text }).nullish();

const eventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("init"), session_id: text }),
  z.object({ type: z.literal("message"), role: text, content: text }),
  z.object({ type: z.literal("tool_use"), tool_name: text, parameters: toolInput }),
  z.object({ type: z.literal("tool_result"), output: text, error: failure }),
  z.object({ type: z.literal("error"), message: text }),
  z.object({
    type: z.literal("result"),
    status: text,
    error: failure,
    stats: z.object({ input_tokens: count, output_tokens: count }).optional(),
  }),
]);

const LONGEST_MESSAGE = 1_000_000;

/** Google's message for a quota that will reset also speaks of billing. */
const obstacleOf = (message: string): Obstacle | null =>
  /quota/i.test(message) ? { outcome: "usage_limit", message } : obstacleIn(message);

function reader(report: Report): EventReader {
  // A message arrives in pieces, and only the next event shows that it is whole.
  let pieces = "";
  function endMessage(): void {
    report.words(pieces);
    pieces = "";
  }

  return {
    read(value) {
      const event = eventSchema.safeParse(value).data;
      if (!event) return false;
      if (event.type === "message") {
        if (event.role === "assistant") pieces += event.content;
        if (pieces.length > LONGEST_MESSAGE) endMessage();
        return true;
      }
      endMessage();
      if (event.type === "init") report.session(event.session_id);
      else if (event.type === "tool_use") report.action(describeTool(event.tool_name, event.parameters));
      else if (event.type === "tool_result") report.output(event.error?.message || event.output);
      else if (event.type === "error") report.note(event.message);
      else {
        if (event.stats) report.usage({ ...event.stats, cost_usd: null });
        const error = event.status === "success" ? null : event.error?.message || "it reported an error";
        if (error !== null) report.obstacle(obstacleOf(error));
        report.finished(error);
      }
      return true;
    },
    end: endMessage,
  };
}

const READING = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"];
const EDITING = ["write_file", "replace"];

/** Rules of the highest tier, which neither the user's nor the repository's can widen. */
function policy({ guard, access, checks, server }: Situation): string {
  const allow = { decision: "allow", priority: 900 };
  const shell = { ...allow, toolName: "run_shell_command" };
  const commands = allowedCommands(checks);
  const listed = commands.length > 0 ? [{ ...shell, commandPrefix: commands }] : [];
  const writing = [{ ...allow, toolName: EDITING }, ...(guard === "agent" ? listed : [shell])];
  return stringify({
    rule: [
      { ...allow, toolName: READING },
      ...(access === "write" ? writing : []),
      ...(server ? [{ ...allow, mcpName: SERVER_NAME, toolName: "*" }] : []),
      { toolName: "*", decision: "deny", priority: 800 },
    ],
  });
}

const userFolder = (user: User): string => join(user.variables.GEMINI_CLI_HOME ?? user.home, ".gemini");

function settingsFile(user: User, { server, judges }: Partial<Situation> = {}): string {
  const settings = omit(readSettings(join(userFolder(user), "settings.json")), ["mcpServers", "mcp", "hooks"]);
  // A key with another base URL is not recognised as a login unless the settings say so.
  const auth = user.variables.GEMINI_API_KEY ? { selectedType: "gemini-api-key" } : {};
  const env = Object.fromEntries(SERVER_VARIABLES.map((name) => [name, `$${name}`]));
  return JSON.stringify({
    ...settings,
    security: { auth, ...tableOf(settings.security) },
    ...(judges && { context: {}, skills: { enabled: false }, advanced: { ignoreLocalEnv: true } }),
    ...(server && { mcpServers: { [SERVER_NAME]: { ...server, env, timeout: TOOL_TIMEOUT_MS } } }),
  });
}

function launch(situation: Situation): Launch {
  const { guard, access, model, folder, user, server } = situation;
  const writing = guard === "agent" ? "auto_edit" : "yolo";
  const args = [
    ...["-o", "stream-json", "--approval-mode", access === "write" ? writing : "default"],
    // Unlike GEMINI_CLI_TRUST_WORKSPACE, this leaves the repository's settings, and the programs they name, unread.
    "--skip-trust",
    ...["--admin-policy", join(folder, "lane-policy.toml")],
    ...["--allowed-mcp-server-names", server ? SERVER_NAME : "none", "-e", "none"],
    ...(model === null ? [] : ["-m", model]),
  ];
  return {
    args: (resume) => (resume === null ? args : [...args, "--resume", resume]),
    env: {},
    files: { "lane-policy.toml": policy(situation), "settings.json": settingsFile(user, situation) },
    fallback: "allow_list",
  };
}

export const gemini: Preset = {
  name: "gemini",
  npmPackage: "@google/gemini-cli",
  models: { fast: "flash-lite", balanced: "flash", deep: "pro" },
  reportsCost: false,
  takesEffort: false,
  folder: ".gemini",
  obeys: ["GEMINI.md", ".gemini/.env"],
  variables:
    ({ variables }) =>
    (name) =>
      /^(GEMINI_API_KEY|GOOGLE_(API_KEY$|GENAI_|GEMINI_|VERTEX_|CLOUD_(PROJECT|LOCATION)))/.test(name) ||
      (Boolean(variables.GOOGLE_GENAI_USE_VERTEXAI) && name === "GOOGLE_APPLICATION_CREDENTIALS"),
  belongings({ user, folder }) {
    const source = userFolder(user);
    const copied = Object.entries(pathsIn(source, ["GEMINI.md", ".env", "google_accounts.json"]));
    return {
      env: { GEMINI_CLI_HOME: dirname(folder) },
      files: {
        ...Object.fromEntries(copied.map(([name, path]) => [name, readUserFile(path)])),
        "settings.json": settingsFile(user),
      },
      logins: pathsIn(source, ["oauth_creds.json"]),
      shared: {},
    };
  },
  launch,
  reader,
  login: { fix: "Run `gemini` and sign in, or set GEMINI_API_KEY for the hub." },
};
