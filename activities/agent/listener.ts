import type { AgentRun } from "../../domain/agent-run.ts";
import { parseJson } from "../../domain/json.ts";
import { LIMITS } from "../../domain/limits.ts";
import { clip, clipStart, counted, dollars, firstLine } from "../../domain/text.ts";
import { NO_USAGE, type Usage } from "../../domain/usage.ts";
import type { Secrets } from "../process/types.ts";
import { readable as readableWith, wellFormed } from "./lines.ts";
import type { Obstacle } from "./obstacles.ts";
import { PRESETS } from "./presets/index.ts";
import type { Report } from "./presets/preset.ts";
import { findQuestions } from "./questions.ts";
import type { RunPlan } from "./records.ts";
import { RESULT_BYTES } from "./result.ts";
import type { Transcript } from "./transcript.ts";

/** How long an agent may live on after its result, and after a sign that it cannot go on. */
export const GRACE_MS = { result: 5000, obstacle: 2000 } as const;

const DOING_LENGTH = 160;
const TOOL_OUTPUT_LINES = 12;
const SESSION_ID = /^\w[\w.-]{0,127}$/;

/** What one process of an agent told us. All its text is masked. */
export interface Heard {
  /** False for a raw command, and for a preset's program that printed none of its events. */
  streamed: boolean;
  /** Whether the model answered at all. */
  progressed: boolean;
  sessionId: string | null;
  usage: Usage;
  totals: Usage | null;
  obstacle: Obstacle | null;
  verdict: { error: string | null } | null;
  /** The end of its lines that were not events. */
  plainTail: string;
  /** Its final message, uncut. */
  lastWords: string;
  finalMessage: string | null;
  outputTail: string;
  question(asked: boolean): AgentRun["question"];
}

export interface Listener {
  onLine(line: string, afterStop?: boolean): void;
  /** Aborts once there is no reason to wait for the process any longer. */
  enough: AbortSignal;
  end(): Heard;
}

export interface ListenerOptions {
  plan: RunPlan;
  /** The totals of the conversation that is being resumed. */
  before: Usage;
  transcript: Transcript;
  secrets: Secrets;
  onDoing: (text: string) => void;
  /** Gives the id of the message with that tag, if it was offered and this is the first sign of it. */
  onTook(tag: string): string | undefined;
  onResult(): void;
}

/** The last `length` characters of all the lines added. */
function tailOf(length: number): { add(line: string): void; text(): string } {
  let text = "";
  return {
    add(line) {
      text += `${line}\n`;
      if (text.length > 2 * length + 65_536) text = text.slice(-2 * length);
    },
    text: () => clipStart(text.trim(), length),
  };
}

export function listen({ plan, before, transcript, secrets, onDoing, onTook, onResult }: ListenerOptions): Listener {
  const readable = (text: string): string => readableWith(text, secrets);
  const prompts = [plan.fresh.prompt, plan.resume?.prompt ?? ""].map(readable);
  const inWords = findQuestions(prompts);
  const inPlainLines = findQuestions(prompts);
  const plainTail = tailOf(Math.max(plan.messageLength, LIMITS.questionLength, plan.resultSchema ? RESULT_BYTES : 0));
  const shownTail = tailOf(LIMITS.outputTailLength);
  const enough = new AbortController();
  const state: Pick<Heard, "streamed" | "progressed" | "sessionId" | "usage" | "totals" | "obstacle" | "verdict"> = {
    streamed: false,
    progressed: false,
    sessionId: null,
    usage: NO_USAGE,
    totals: null,
    obstacle: null,
    verdict: null,
  };
  let lastWords = "";
  let lastNote = "";
  let retrying = false;
  // What it prints while we stop it, such as an error about being interrupted, is no verdict on its work.
  let stopping = false;
  let countdown: NodeJS.Timeout | undefined;
  let announcement: NodeJS.Immediate | undefined;

  function show(line: string): void {
    transcript.write(line);
    shownTail.add(line);
  }

  function showPart(text: string, firstPrefix: string, prefix: string): void {
    const lines = text.trimEnd().replace(/^\n+/, "").split("\n");
    const hidden = lines.length - 2 * TOOL_OUTPUT_LINES;
    if (hidden > 1) lines.splice(TOOL_OUTPUT_LINES, hidden, `[${counted(hidden, "line")} left out]`);
    for (const [index, line] of lines.entries()) show(((index === 0 ? firstPrefix : prefix) + line).trimEnd());
  }

  function stopAfter(milliseconds: number): void {
    countdown ??= setTimeout(() => enough.abort(), milliseconds);
  }

  function withdraw(): void {
    state.obstacle = null;
    retrying = false;
    clearTimeout(countdown);
    countdown = undefined;
  }

  function progress(doing: string): void {
    state.progressed = true;
    if (!stopping && (retrying || !state.obstacle)) {
      withdraw();
      state.verdict = null;
    }
    // Only the latest of a burst matters, as when an adopted run's output is read again.
    clearImmediate(announcement);
    announcement = setImmediate(onDoing, wellFormed(firstLine(doing, DOING_LENGTH)));
  }

  const report: Report = {
    session(id) {
      if (SESSION_ID.test(id)) state.sessionId = id;
    },
    words(raw) {
      if (raw.trim() === "") return;
      lastWords = readable(raw).trim();
      progress(lastWords);
      for (const line of lastWords.split("\n")) {
        show(line);
        inWords.hear(line);
      }
      inWords.endMessage();
    },
    took(tag) {
      const id = onTook(tag);
      if (id === undefined) return;
      report.note(`It took message ${id}.`);
      if (stopping || state.obstacle) return;
      // One that came as the turn ended opens another, which must have all the time that it needs.
      withdraw();
      state.verdict = null;
    },
    action(raw) {
      const text = readable(raw);
      progress(text);
      showPart(text, "> ", "> ");
    },
    output(raw) {
      if (raw.trim() !== "") showPart(readable(raw), "    ", "    ");
    },
    note(raw) {
      if (raw !== lastNote) showPart(readable(raw), "! ", "  ");
      lastNote = raw;
    },
    usage(run, totals) {
      state.usage = run;
      state.totals = totals ?? state.totals;
      if (stopping || state.verdict || state.obstacle) return;
      if (plan.budgetUsd === null || (run.cost_usd ?? 0) < plan.budgetUsd) return;
      state.obstacle = { outcome: "over_budget", message: `it had ${dollars(plan.budgetUsd)} left` };
      stopAfter(0);
    },
    obstacle(obstacle, isRetrying = false) {
      // The first firm sign stands: it is the one that carries the time of a reset.
      if (!obstacle || stopping || (state.obstacle && !retrying)) return;
      state.obstacle = { ...obstacle, message: readable(obstacle.message) };
      retrying = isRetrying;
      stopAfter(GRACE_MS.obstacle);
    },
    finished(error) {
      onResult();
      if (stopping) return;
      state.verdict = { error: error === null ? null : readable(error) };
      if (error === null) {
        state.progressed = true;
        if (retrying || state.obstacle?.outcome === "over_budget") withdraw();
      } else report.note(error);
      stopAfter(GRACE_MS.result);
    },
  };
  const reader = plan.preset && PRESETS[plan.preset].reader(report, before);

  return {
    enough: enough.signal,
    onLine(raw, afterStop = false) {
      stopping = afterStop;
      const event = reader && raw.startsWith("{") ? parseJson(raw) : undefined;
      if (event !== undefined) {
        state.streamed = reader?.read(event) || state.streamed;
        // Events that we have no use for stay out of the transcript.
        if (state.streamed) return;
      }
      const line = readable(raw);
      show(line);
      plainTail.add(line);
      inPlainLines.hear(line);
      reader?.plain?.(line);
    },
    end() {
      reader?.end?.();
      clearTimeout(countdown);
      clearImmediate(announcement);
      const plain = plainTail.text();
      return {
        ...state,
        plainTail: plain,
        lastWords: state.streamed ? lastWords : plain,
        finalMessage:
          (state.streamed ? clip(lastWords, plan.messageLength) : clipStart(plain, plan.messageLength)) || null,
        outputTail: shownTail.text(),
        question: (asked) =>
          state.streamed ? inWords.question(asked, lastWords) : inPlainLines.question(asked, plain),
      };
    },
  };
}
