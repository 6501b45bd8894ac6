import { join } from "node:path";
import { stringify } from "smol-toml";
import * as z from "zod";
import type { Usage } from "../../../domain/usage.ts";
import { isWithin, realPath } from "../../sandbox/paths.ts";
import { obstacleIn } from "../obstacles.ts";
import { readSettings, readUserFile, tableOf } from "../user-files.ts";
import type { EventReader, Launch, Preset, Report, Situation, User } from "./preset.ts";
import { count, omit, pathsIn, SERVER_NAME, SERVER_VARIABLES, TOOL_TIMEOUT_MS, text } from "./shared.ts";

const itemSchema = z.object({
  id: text,
  type: text,
  text,
  message: text,
  command: text,
  aggregated_output: text,
  server: text,
  tool: text,
  query: text,
  changes: z.array(z.object({ kind: text, path: text })).catch([]),
});
type Item = z.infer<typeof itemSchema>;

const eventSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("thread.started"), thread_id: text }),
  z.object({ type: z.literal(["item.started", "item.completed"]), item: itemSchema }),
  z.object({
    type: z.literal("turn.completed"),
    usage: z.object({ input_tokens: count, output_tokens: count }).optional(),
  }),
  z.object({ type: z.literal("turn.failed"), error: z.object({ message: text }) }),
  z.object({ type: z.literal("error"), message: text }),
]);

function actionOf(item: Item): string | null {
  if (item.type === "command_execution") return item.command;
  if (item.type === "file_change") return item.changes.map(({ kind, path }) => `${kind} ${path}`).join(", ");
  if (item.type === "mcp_tool_call") return `${item.server} ${item.tool}`;
  return item.type === "web_search" ? `search ${item.query}` : null;
}

function reader(report: Report, before: Usage): EventReader {
  const announced = new Set<string>();

  function readItem(item: Item, completed: boolean): void {
    const action = actionOf(item);
    if (action !== null && !announced.delete(item.id)) report.action(action);
    if (!completed) announced.add(item.id);
    else if (item.type === "agent_message") report.words(item.text);
    else if (item.type === "error") report.note(item.message);
    else report.output(item.aggregated_output);
  }

  /** Its figures are the conversation's, not the run's. */
  function readTotals(totals: Usage): void {
    const input_tokens = totals.input_tokens - before.input_tokens;
    const output_tokens = totals.output_tokens - before.output_tokens;
    const ranOn = input_tokens > 0 && output_tokens >= 0;
    report.usage(ranOn ? { input_tokens, output_tokens, cost_usd: null } : totals, totals);
  }

  return {
    read(value) {
      const event = eventSchema.safeParse(value).data;
      if (!event) return false;
      if (event.type === "thread.started") report.session(event.thread_id);
      else if (event.type === "turn.completed") {
        if (event.usage) readTotals({ ...event.usage, cost_usd: null });
        report.finished(null);
      } else if (event.type === "turn.failed") {
        report.obstacle(obstacleIn(event.error.message));
        report.finished(event.error.message);
      } else if (event.type === "error") {
        report.note(event.message);
        const obstacle = obstacleIn(event.message);
        if (obstacle?.outcome === "account_error") report.obstacle(obstacle, true);
      } else readItem(event.item, event.type === "item.completed");
      return true;
    },
  };
}

function serverSettings(server: NonNullable<Situation["server"]>): string[] {
  const settings = {
    ...server,
    env_vars: SERVER_VARIABLES,
    default_tools_approval_mode: "approve",
    tool_timeout_sec: TOOL_TIMEOUT_MS / 1000,
  };
  return Object.entries(settings).flatMap(([key, value]) => [
    "-c",
    `mcp_servers.${SERVER_NAME}.${key}=${JSON.stringify(value)}`,
  ]);
}

function launch({ guard, access, model, worktree, scratch, user, effort, server, judges }: Situation): Launch {
  // Nested in ours, its sandbox would only shut it out of the lane's caches.
  const open = guard === "bubblewrap" || (guard === "nobody" && access === "write");
  const sandboxed = !open && access === "write";
  // Its sandbox lets it write the temporary folders, and so any other lane that is kept in one.
  const amongTemporary = [user.variables.TMPDIR ?? "/tmp", "/tmp"].some((path) => isWithin(worktree, realPath(path)));
  const permits = ["network_access", ...(amongTemporary ? ["exclude_slash_tmp", "exclude_tmpdir_env_var"] : [])];
  const mode = sandboxed ? "workspace-write" : "read-only";
  const args = [
    ...["exec", "-C", worktree, "-s", open ? "danger-full-access" : mode, "--json", "--ignore-rules"],
    ...(model === null ? [] : ["-m", model]),
    ...(effort === null ? [] : ["-c", `model_reasoning_effort=${effort === "max" ? "xhigh" : effort}`]),
    ...(server ? serverSettings(server) : []),
    ...(judges ? ["-c", "project_doc_max_bytes=0", "-c", "skills.include_instructions=false"] : []),
    // A login shell resets PATH, which loses the git shim.
    ...["-c", "approval_policy=never", "-c", "allow_login_shell=false"],
    ...(sandboxed ? ["--add-dir", scratch] : []),
    ...(sandboxed ? permits.flatMap((name) => ["-c", `sandbox_workspace_write.${name}=true`]) : []),
  ];
  return {
    args: (resume) => (resume === null ? [...args, "-"] : [...args, "resume", resume, "-"]),
    env: amongTemporary && !open ? { TMPDIR: scratch } : {},
    fallback: "agent_sandbox",
  };
}

const userFolder = (user: User): string => user.variables.CODEX_HOME ?? join(user.home, ".codex");
const userConfig = (user: User): Record<string, unknown> => readSettings(join(userFolder(user), "config.toml"));

function providerVariables(user: User): unknown[] {
  const config = userConfig(user);
  const provider = tableOf(tableOf(config.model_providers)[String(config.model_provider)]);
  return [provider.env_key, ...Object.values(tableOf(provider.env_http_headers))];
}

/** With no `projects`, no repository is trusted, so none of their hooks or servers start. */
const LEFT_OUT = ["mcp_servers", "hooks", "notify", "plugins", "projects", "sandbox_workspace_write"];

export const codex: Preset = {
  name: "codex",
  npmPackage: "@openai/codex",
  models: { fast: "gpt-5.6-luna", balanced: "gpt-5.6-terra", deep: "gpt-5.6-sol" },
  reportsCost: false,
  takesEffort: true,
  folder: ".codex",
  variables(user) {
    const named = providerVariables(user);
    return (name) => /^(OPENAI_|CODEX_(API_KEY|ACCESS_TOKEN|CA_CERTIFICATE)$)/.test(name) || named.includes(name);
  },
  belongings({ user, folder }) {
    const source = userFolder(user);
    const { CODEX_API_KEY, OPENAI_API_KEY } = user.variables;
    // Its built-in provider ignores OPENAI_API_KEY.
    const onlyKey = !CODEX_API_KEY && readUserFile(join(source, "auth.json")) === null && OPENAI_API_KEY;
    return {
      env: { CODEX_HOME: folder, ...(onlyKey && { CODEX_API_KEY: onlyKey }) },
      files: {
        "config.toml": stringify(omit(userConfig(user), LEFT_OUT)),
        "AGENTS.md": readUserFile(join(source, "AGENTS.md")),
      },
      logins: pathsIn(source, ["auth.json"]),
      shared: pathsIn(source, ["skills"]),
    };
  },
  launch,
  reader,
  login: { fix: "Run `codex login`, or set CODEX_API_KEY for the hub." },
};
