import { dirname } from "node:path";
import type { AgentRun, AgentSession } from "../../domain/agent-run.ts";
import { Refused } from "../../domain/errors.ts";
import { addUsage, NO_USAGE } from "../../domain/usage.ts";
import type { Workspace } from "../../domain/workspace.ts";
import { findProgram, isSecretName } from "../process/index.ts";
import type { JobResult, Jobs, Secrets } from "../process/types.ts";
import { askingNote, forgetQuestions, questionsPath, withToolQuestions } from "./asking.ts";
import { gitShimPath, readGitRefusals, writeGitShim } from "./git-shim.ts";
import { wellFormed } from "./lines.ts";
import { type Heard, listen } from "./listener.ts";
import { followLogins } from "./logins.ts";
import { inputLine, receipts, runMoved } from "./offers.ts";
import { judge, type Outcome } from "./outcome.ts";
import { writeOwnCommand } from "./own-command.ts";
import { type Dependencies, planRun } from "./plan.ts";
import { jobName, nextRunId, type RunPlan, runRecords, WAYS } from "./records.ts";
import { readResult } from "./result.ts";
import { openTranscript, type Transcript, transcriptFolder } from "./transcript.ts";
import type { AgentRequest } from "./types.ts";

interface Running extends Dependencies {
  request: AgentRequest;
  plan: RunPlan;
  transcript: Transcript;
}

interface Ended {
  job: JobResult;
  heard: Heard;
  outcome: Outcome;
  resumed: AgentSession | null;
  /** The messages that it took during its turn. */
  taken: string[];
  tookPrompt: boolean;
  result?: unknown;
}

async function runProcess(running: Running, resume: RunPlan["resume"]): Promise<Ended> {
  const { settings, jobs, secrets, request, plan, transcript } = running;
  const { argv, prompt } = resume ?? plan.fresh;
  const resumed = resume?.session ?? null;
  const { workspace, onDoing } = request;
  const name = jobName(plan.run_id, resume ? "resume" : "fresh");
  const feed = jobs.feed(workspace, name);
  const { taken, tookPrompt, onTook } = receipts(plan, feed);
  const onResult = (): void => (plan.isFed ? feed.close() : undefined);
  const listener = listen({ plan, before: resumed?.usage ?? NO_USAGE, transcript, secrets, onDoing, onTook, onResult });
  const folders = jobs.folders(workspace, plan.judges);
  const shim = gitShimPath(folders);
  const job = await jobs
    .run({
      workspace,
      name,
      argv,
      env: { ...request.env, ...plan.env },
      pathPrefix: [dirname(shim)],
      mustResolve: { git: shim },
      mounts: plan.mounts,
      stdin: plan.isFed ? inputLine(plan, { message_id: "", text: prompt }) : prompt,
      isFed: plan.isFed,
      access: plan.access,
      apart: plan.judges,
      timeoutMs: plan.timeoutMs,
      idleMs: plan.preset ? settings.agent.idleMs : undefined,
      signal: AbortSignal.any([request.signal, listener.enough]),
      onStart(adopted) {
        // The last hub may have died between adding a message and waking the feeder.
        if (adopted && plan.isFed && feed.isOpen()) feed.add("");
        runMoved.emit(workspace.key);
      },
      onLine: listener.onLine,
    })
    .catch((error: unknown) => {
      listener.end();
      throw error;
    });
  const heard = listener.end();
  // A run that failed before it reached its model leaves an earlier run's question for the next.
  const mayAsk = plan.inPrompt && (!plan.preset || heard.progressed || job.exitCode === 0);
  const outcome = judge(plan, job, heard, (spoken) =>
    mayAsk ? withToolQuestions(spoken, questionsPath(folders), secrets) : spoken,
  );
  return { job, heard, outcome, resumed, taken, tookPrompt: tookPrompt() };
}

async function converse(running: Running): Promise<Ended> {
  const { plan, transcript } = running;
  if (plan.resume) {
    const ended = await runProcess(running, plan.resume);
    if (ended.heard.progressed || ended.job.end !== "exited" || ended.outcome.outcome !== "failed") return ended;
    transcript.write("! The conversation could not be resumed, so it starts afresh with the whole story.");
  }
  return runProcess(running, null);
}

function sessionAfter(plan: RunPlan, { job, heard, resumed, tookPrompt }: Ended): AgentSession | null {
  // Unless the model was at least called, the conversation may not hold this run's prompt.
  const wasCalling = heard.obstacle || (tookPrompt && heard.sessionId && job.end === "stopped");
  const holdsPrompt = heard.progressed || (resumed && wasCalling);
  const id = heard.sessionId ?? resumed?.id;
  if (!plan.preset || !id || !holdsPrompt) return null;
  return { agent: plan.preset, id, usage: heard.totals ?? resumed?.usage ?? NO_USAGE };
}

/** A prompt that never reached the model leaves its messages for the next run. */
function messagesHeard(plan: RunPlan, ended: Ended): string[] {
  const { job, heard, outcome, taken } = ended;
  const isOver = outcome.outcome === "done" || outcome.outcome === "asked";
  const wasRead = plan.preset
    ? sessionAfter(plan, ended) !== null || heard.progressed
    : job.end === "exited" || job.durationMs > 0;
  return isOver || wasRead ? [...(plan.inPrompt ?? []), ...taken] : [];
}

/** A run that owes a result is not done without one that fits. */
async function withResult({ resultSchema }: RunPlan, ended: Ended): Promise<Ended> {
  if (!resultSchema || ended.outcome.outcome !== "done") return ended;
  const read = await readResult(resultSchema, wellFormed(ended.heard.lastWords));
  if ("result" in read) return { ...ended, ...read };
  return { ...ended, outcome: { ...ended.outcome, outcome: "failed", detail: read.problem } };
}

function resultOf({ jobs, secrets, request, plan }: Running, ended: Ended): AgentRun {
  const { job, heard } = ended;
  return {
    run_id: plan.run_id,
    ...ended.outcome,
    exit_code: job.exitCode,
    started_at: job.startedAt,
    duration_ms: job.durationMs,
    confinement: job.confinement === "none" ? plan.fallback : job.confinement,
    resumed: ended.resumed !== null,
    session: sessionAfter(plan, ended),
    usage: addUsage(NO_USAGE, heard.usage),
    final_message: heard.finalMessage,
    output_tail: heard.outputTail,
    git_refusals: readGitRefusals(jobs.folders(request.workspace, plan.judges), plan.run_id, secrets),
    heard: messagesHeard(plan, ended),
    result: ended.result,
  };
}

const storable = (run: AgentRun): AgentRun =>
  JSON.parse(JSON.stringify(run, (_, value) => (typeof value === "string" ? wellFormed(value) : value)));

async function discardOutput(jobs: Jobs, workspace: Workspace, runId: string): Promise<void> {
  await Promise.all(WAYS.map((way) => jobs.discardOutput(workspace, jobName(runId, way))));
}

function learnSecrets(plan: RunPlan, secrets: Secrets): void {
  secrets.learn(Object.entries(plan.env).flatMap(([name, value]) => (isSecretName(name) ? [value] : [])));
  secrets.learn(plan.secrets);
}

export function recallSecrets({ jobs, secrets }: Dependencies, workspace: Workspace): void {
  const records = runRecords(jobs.folders(workspace));
  const newest = records.newest();
  const record = newest === null ? null : records.read(newest);
  if (!record || !("plan" in record)) return;
  learnSecrets(record.plan, secrets);
  followLogins(record.plan.logins, secrets)();
}

/** Starts the planned run, or picks it up wherever an earlier call was cut short. */
async function follow(
  dependencies: Dependencies,
  request: AgentRequest,
  plan: RunPlan,
  adopted: boolean,
): Promise<AgentRun> {
  const { settings, jobs, secrets } = dependencies;
  const { workspace } = request;
  const records = runRecords(jobs.folders(workspace));
  learnSecrets(plan, secrets);
  const transcript = await openTranscript(transcriptFolder(settings.logDir, workspace.key), plan.run_id, adopted);
  const running = { ...dependencies, request, plan, transcript };
  const stopFollowingLogins = followLogins(plan.logins, secrets);
  let ended: Ended;
  try {
    transcript.write(secrets.mask(plan.header));
    ended = await withResult(plan, await converse(running));
    const { outcome, detail } = ended.outcome;
    if (outcome !== "done" && outcome !== "asked" && ended.job.end !== "unstartable")
      transcript.write(`! The agent ${detail}.`);
  } finally {
    stopFollowingLogins();
    transcript.close();
  }
  if (ended.job.end === "unstartable") {
    records.remove(plan.run_id);
    askingNote.forget(workspace);
    await discardOutput(jobs, workspace, plan.run_id);
    throw cannotStart(ended.job.detail);
  }
  const result = storable(resultOf(running, ended));
  records.write(plan.run_id, { result, turn: request.talk?.turn });
  runMoved.emit(workspace.key);
  askingNote.forget(workspace);
  await discardOutput(jobs, workspace, plan.run_id);
  return result;
}

function cannotStart(cause: string): Refused {
  return new Refused({
    code: "no_agent",
    error: `The agent could not be started: ${cause}.`,
    hint: "Run `laneward doctor`, which says what to install or set.",
  });
}

function neverStarted(runId: string): AgentRun {
  return {
    run_id: runId,
    outcome: "stopped",
    detail: "was stopped before it started",
    question: null,
    resets_at: null,
    exit_code: null,
    started_at: new Date().toISOString(),
    duration_ms: 0,
    confinement: "none",
    resumed: false,
    session: null,
    usage: NO_USAGE,
    final_message: null,
    output_tail: "",
    git_refusals: [],
  };
}

/** The plan is on disk before its process exists, so a run that no record names cannot be alive (invariant 5). */
export async function runAgent(dependencies: Dependencies, request: AgentRequest): Promise<AgentRun> {
  const { settings, jobs } = dependencies;
  const { workspace, lastCounted } = request;
  const folders = jobs.folders(workspace);
  const records = runRecords(folders);
  const newest = records.newest();
  if (newest !== null && newest > (lastCounted ?? "")) {
    const record = records.read(newest);
    if (record && "plan" in record) return follow(dependencies, request, record.plan, true);
    if (!record) await jobs.stopAll(workspace);
    await discardOutput(jobs, workspace, newest);
    if (record) return record.result;
  }

  const runId = nextRunId(Date.now(), [newest, lastCounted]);
  if (request.signal.aborted) return neverStarted(runId);
  const realGit = findProgram("git", settings.variables.PATH ?? "");
  if (realGit === null) throw cannotStart("git was not found on PATH");
  const last = newest === null ? null : records.read(newest);
  if (last && "result" in last && last.turn && last.result.outcome === "asked") forgetQuestions(folders);
  const plan = await planRun(dependencies, request, runId);
  writeGitShim(jobs.folders(workspace, plan.judges), runId, realGit);
  if (request.talk) {
    writeOwnCommand(folders);
    askingNote.write(workspace, questionsPath(folders));
  }
  records.write(runId, { plan });
  return follow(dependencies, request, plan, false);
}
