/** Questions from `ask_human`. They go through a file, so asking needs no hub. */
import { join } from "node:path";
import * as z from "zod";
import { type AgentRun, ASKING_NOTE } from "../../domain/agent-run.ts";
import { parseJson } from "../../domain/json.ts";
import { LIMITS } from "../../domain/limits.ts";
import { clip } from "../../domain/text.ts";
import { note } from "../git/notes.ts";
import type { Secrets, WorkspaceFolders } from "../process/types.ts";
import { readUntrusted } from "./files.ts";
import { readable } from "./lines.ts";

const MOST_BYTES = 256 * 1024;

const questionSchema = z.object({ kind: z.enum(["approval", "host_verification"]), text: z.string().trim().min(1) });

export const askingNote = note<string | null>(ASKING_NOTE, null);

export const questionsPath = (folders: WorkspaceFolders, runId: string): string =>
  join(folders.scratch, `questions-${runId}`);

/** All that the run asked, by the tool and in its own words, as one question. */
export function withToolQuestions(spoken: AgentRun["question"], path: string, secrets: Secrets): AgentRun["question"] {
  const lines = (readUntrusted(path, MOST_BYTES) ?? "").split("\n");
  const asked = lines.flatMap((line) => questionSchema.safeParse(parseJson(line)).data ?? []);
  const [first] = asked;
  if (!first) return spoken;
  const texts = new Set([...asked, ...(spoken ? [spoken] : [])].map(({ text }) => readable(text, secrets)));
  return { kind: first.kind, text: clip([...texts].join("\n\n"), LIMITS.questionLength) };
}
