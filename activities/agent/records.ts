import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { AgentRun, AgentSession } from "../../domain/agent-run.ts";
import type { Variables } from "../../domain/settings.ts";
import type { AgentName, Confinement } from "../../domain/vocabulary.ts";
import type { Job, WorkspaceFolders } from "../process/types.ts";
import { namesIn, replaceFile } from "./files.ts";
import type { LoginCopy } from "./logins.ts";

/** A run is one process, or two when its conversation could not be resumed. */
export const WAYS = ["resume", "fresh"] as const;
type Way = (typeof WAYS)[number];

export const jobName = (runId: string, way: Way): string => `agent-${runId}-${way}`;

export interface Start {
  argv: string[];
  prompt: string;
}

/** All that was decided before a run started, so that adopting it depends on no later request or setting. */
export interface RunPlan {
  run_id: string;
  /** The transcript's first line. */
  header: string;
  /** Whose events it prints. Null for a raw command. */
  preset: AgentName | null;
  access: Job["access"];
  fresh: Start;
  resume: (Start & { session: AgentSession }) | null;
  env: Variables;
  /** Values to mask that no variable names, from the agent's settings. */
  secrets: string[];
  mounts: NonNullable<Job["mounts"]>;
  logins: LoginCopy[];
  /** What confines it where bubblewrap does not. */
  fallback: Confinement;
  timeoutMs: number;
  budgetUsd: number | null;
  messageLength: number;
  // Version 0.1.0 wrote none of the rest.
  /** The messages that its prompts hold. Only a lane's own agent has this, and the lane's tools. */
  inPrompt?: readonly string[];
  /** Its input stays open, and takes messages during the turn. */
  isFed?: boolean;
  resultSchema?: object;
  /** It judges another agent's work, and so shares no folder with it. */
  judges?: boolean;
}

/** A run's one file holds its plan until its result replaces it, and with it the unmasked prompt and login. */
export type RunRecord = { plan: RunPlan } | { result: AgentRun; turn?: string };

const ID = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)(\d{3})Z-[0-9a-f]+$/;

/** Later than every one of `earlier`, even if the clock has stepped back. */
export function nextRunId(now: number, earlier: readonly (string | null)[]): string {
  const times = earlier.map((id) => (id && ID.test(id) ? Date.parse(id.replace(ID, "$1-$2-$3T$4:$5:$6.$7Z")) + 1 : 0));
  const stamp = new Date(Math.max(now, ...times)).toISOString().replace(/[-:.]/g, "");
  return `${stamp}-${randomBytes(3).toString("hex")}`;
}

export interface RunRecords {
  newest(): string | null;
  /** Null if a power cut left it half written. */
  read(runId: string): RunRecord | null;
  write(runId: string, record: RunRecord): void;
  remove(runId: string): void;
}

export function runRecords(folders: WorkspaceFolders): RunRecords {
  const folder = join(folders.state, "agent-runs");
  const pathOf = (runId: string): string => join(folder, `${runId}.json`);
  return {
    newest() {
      const name = namesIn(folder, ".json").at(-1);
      return name ? basename(name, ".json") : null;
    },
    read(runId) {
      const text = readFileSync(pathOf(runId), "utf8");
      try {
        return JSON.parse(text) as RunRecord;
      } catch {
        return null;
      }
    },
    write(runId, record) {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      replaceFile(pathOf(runId), JSON.stringify(record));
    },
    remove: (runId) => rmSync(pathOf(runId), { force: true }),
  };
}
