/** Questions from `ask_human`. They go through a file, so asking needs no hub. */
import { rmSync } from "node:fs";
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

/** One for all of a lane's runs, so that a question outlasts a run that is cut short before it can park the lane. */
export const questionsPath = (folders: WorkspaceFolders): string => join(folders.scratch, "laneward-questions");

export const forgetQuestions = (folders: WorkspaceFolders): void =>
  rmSync(questionsPath(folders), { recursive: true, force: true });

/** For the prompt of a run that follows one whose question never reached the person. */
export function openQuestionNotice(folders: WorkspaceFolders, secrets: Secrets): string {
  const open = withToolQuestions(null, questionsPath(folders), secrets);
  if (!open) return "";
  const rule = "It has not been answered, and is put to the person when this turn ends. Do nothing that depends on it.";
  return `\n## The question that you asked\n\n${open.text.replace(/^/gm, "> ")}\n\n${rule}\n`;
}

/** All that the run asked, by the tool and in its own words, as one question. */
export function withToolQuestions(spoken: AgentRun["question"], path: string, secrets: Secrets): AgentRun["question"] {
  const lines = (readUntrusted(path, MOST_BYTES) ?? "").split("\n");
  const asked = lines.flatMap((line) => questionSchema.safeParse(parseJson(line)).data ?? []);
  const [first] = asked;
  if (!first) return spoken;
  const texts = new Set([...asked, ...(spoken ? [spoken] : [])].map(({ text }) => readable(text, secrets)));
  return { kind: first.kind, text: clip([...texts].join("\n\n"), LIMITS.questionLength) };
}
