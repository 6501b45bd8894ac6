import type { ChecksReport, CommandResult } from "../../domain/evidence.ts";
import type { HostSettings } from "../../domain/settings.ts";
import { counted, listed } from "../../domain/text.ts";
import type { Jobs } from "../process/types.ts";
import { cleanRun } from "./clean-run.ts";
import { runDeclared, statusOf } from "./command.ts";
import type { Checks, CommandContext, DeclaredCommand } from "./types.ts";

function reportOf(checks: CommandResult[]): ChecksReport {
  if (checks.length === 0) return { overall: "not_configured", detail: "No checks are declared.", checks };
  const having = (status: CommandResult["status"]): string[] =>
    checks.filter((check) => check.status === status).map((check) => `${check.name} (${check.detail})`);
  const failed = having("failed");
  const unrunnable = having("unrunnable");
  const problems = [
    ...(failed.length > 0 ? [`Failed: ${listed(failed)}.`] : []),
    ...(unrunnable.length > 0 ? [`Could not run: ${listed(unrunnable)}.`] : []),
  ];
  if (problems.length === 0) return { overall: "passed", detail: `${counted(checks.length, "check")} passed.`, checks };
  return { overall: unrunnable.length > 0 ? "unrunnable" : "failed", detail: problems.join(" "), checks };
}

export function createChecks({ settings, jobs }: { settings: HostSettings; jobs: Jobs }): Checks {
  async function run(kind: string, declared: DeclaredCommand, context: CommandContext): Promise<CommandResult> {
    const { name, command, timeoutMs = settings.checkTimeoutMs } = declared;
    const result = await runDeclared(
      jobs,
      { name: `${kind} ${name}`, argv: command, env: context.env, timeoutMs },
      context,
    );
    await jobs.discardOutput(context.workspace, result.name);
    return {
      name,
      command: [...command],
      status: statusOf(result),
      detail: result.detail,
      exit_code: result.exitCode,
      duration_ms: result.durationMs,
      output_tail: result.outputTail,
      confinement: result.confinement,
    };
  }

  const runChecks: Checks["runChecks"] = async ({ manifest, problem }, context, runFlow) => {
    if (problem) return { overall: "unrunnable", detail: problem, checks: [] };
    const results: CommandResult[] = [];
    for (const check of manifest.checks.lane) {
      results.push(await (check.flow && manifest.app ? runFlow(check, manifest.app) : run("check", check, context)));
    }
    return reportOf(results);
  };

  return {
    runCommand: (command, context) => run("command", command, context),
    runChecks,
    cleanRun: (declared, context) => cleanRun({ settings, jobs }, declared, context),
  };
}
