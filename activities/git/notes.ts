import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Workspace } from "../../domain/workspace.ts";
import { readRecord, writeRecord } from "../records.ts";
import { adminDir } from "./git.ts";

export interface Note<T> {
  read(workspace: Workspace): T;
  write(workspace: Workspace, value: T): void;
  forget(workspace: Workspace): void;
}

/** A fact about a worktree, kept in its git folder: out of an agent's reach, and gone when the worktree goes. */
export function note<T>(name: string, absent: T): Note<T> {
  const file = (workspace: Workspace): string => join(adminDir(workspace), `laneward-${name}.json`);
  return {
    read: (workspace) => readRecord<T>(file(workspace)) ?? absent,
    write: (workspace, value) => writeRecord(file(workspace), value),
    forget: (workspace) => rmSync(file(workspace), { force: true }),
  };
}
