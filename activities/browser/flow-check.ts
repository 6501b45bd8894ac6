import { describeFlow, verdictOf } from "../../domain/app/reports.ts";
import { Refused } from "../../domain/errors.ts";
import type { CommandResult } from "../../domain/evidence.ts";
import { LIMITS } from "../../domain/limits.ts";
import { clip, firstLine } from "../../domain/text.ts";
import { Album } from "./album.ts";
import { AppFailed } from "./app-job.ts";
import { fromCommit } from "./flow-files.ts";
import { HiddenValues } from "./hidden-values.ts";
import { Session } from "./session.ts";
import { run } from "./tools.ts";
import type { AppParts, FlowCheck } from "./types.ts";

type Ending = Pick<CommandResult, "status" | "detail" | "output_tail">;

async function attempt(parts: AppParts, session: Session, order: FlowCheck): Promise<Ending> {
  const { settings, git, secrets } = parts;
  const { check, checkout, manifest_at, signal } = order;
  const { key, repo } = checkout.workspace;
  const bench = {
    session,
    album: new Album(settings.logDir, key),
    secrets,
    hidden: new HiddenValues(null),
    claim: [],
    signal,
  };
  const occasion = {
    read: fromCommit(git, repo, manifest_at),
    check: { name: check.name, timeoutMs: settings.checkTimeoutMs },
  };
  try {
    const report = await run(bench, { file: check.flow, env: check.env }, occasion);
    if (report.passed && report.step_count === 0) {
      return { status: "unrunnable", detail: "each of its steps was skipped, or optional and failed", output_tail: "" };
    }
    const kind = report.failure?.kind;
    const status = !kind ? "passed" : kind === "browser" || kind === "limit" ? "unrunnable" : "failed";
    return { status, detail: verdictOf(report), output_tail: kind ? describeFlow(report) : "" };
  } catch (error) {
    if (signal.aborted) return { status: "unrunnable", detail: "was stopped", output_tail: "" };
    if (!(error instanceof Refused)) throw error;
    const status = error instanceof AppFailed ? "failed" : "unrunnable";
    const detail = firstLine(error.message, 300).replace(/\.( Its output ended:)?$/, "");
    return { status, detail, output_tail: `${error.message}\n${error.refusal.hint}` };
  }
}

export async function checkFlow(parts: AppParts, order: FlowCheck): Promise<CommandResult> {
  const began = performance.now();
  const session = new Session(parts, order.checkout, order.app, false);
  const { status, detail, output_tail } = await attempt(parts, session, order).finally(() => session.stop());
  return {
    name: order.check.name,
    command: order.check.command,
    status,
    detail: clip(detail, 400),
    exit_code: null,
    duration_ms: Math.round(performance.now() - began),
    output_tail: clip(output_tail, LIMITS.outputTailLength),
    confinement: await parts.jobs.confinement(),
  };
}
