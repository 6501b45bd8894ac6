import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { codeOf } from "../../domain/errors.ts";
import type { JobResult } from "./types.ts";

/** Written by the keeper that won the right to run the job. */
export interface Claim {
  pid: number;
  marker: string;
  confinement: JobResult["confinement"];
  startedAt: number;
}

export interface Stop {
  reason: Exclude<JobResult["end"], "exited" | "unstartable">;
  /** How much the job had printed by then. */
  outputBytes: number;
}

type FileName =
  | "name"
  | "input"
  | "output"
  | "claim"
  | "exit"
  | "stop"
  | "result"
  | "sandbox"
  | "signalled"
  | "broken"
  | "bell"
  | "closed";

/** All that is known of a job, kept on disk so that any later process can take it over. */
export class JobFolder {
  constructor(readonly path: string) {}

  /** The hash keeps names apart that differ only in case, in odd characters or past a file name's length. */
  static named(parent: string, name: string): JobFolder {
    const hash = createHash("sha256").update(name).digest("hex").slice(0, 12);
    return new JobFolder(join(parent, `${name.replace(/[^\w-]+/g, "_").slice(0, 80)}.${hash}`));
  }

  static all(parent: string): JobFolder[] {
    return fs.existsSync(parent) ? fs.readdirSync(parent).map((entry) => new JobFolder(join(parent, entry))) : [];
  }

  file(name: FileName): string {
    return join(this.path, name);
  }

  stat(name: FileName): fs.Stats | undefined {
    return fs.lstatSync(this.file(name), { throwIfNoEntry: false });
  }

  read(name: FileName): string {
    return this.stat(name) ? fs.readFileSync(this.file(name), "utf8") : "";
  }

  write(name: FileName, text: string): void {
    const draft = `${this.file(name)}.${process.pid}`;
    try {
      fs.writeFileSync(draft, text, { mode: 0o600 });
      fs.renameSync(draft, this.file(name));
    } catch (error) {
      fs.rmSync(draft, { force: true });
      throw error;
    }
  }

  create(name: string): void {
    fs.mkdirSync(this.path, { recursive: true, mode: 0o700 });
    if (!this.stat("name")) this.write("name", name);
  }

  // The keeper's records count only once their closing newline is there, so that half of one is never believed.
  claim(): Claim | null {
    const [, pid, marker, confinement, at] = /^([1-9]\d*) (\w+) (\w+) (\d+)\n$/.exec(this.read("claim")) ?? [];
    if (!marker) return null;
    return {
      pid: Number(pid),
      marker,
      confinement: confinement === "none" ? "none" : "bubblewrap",
      startedAt: Number(at),
    };
  }

  exitCode(): number | null {
    const text = this.read("exit");
    return /^\d+\n$/.test(text) ? Number(text) : null;
  }

  /** What bubblewrap reported. It gives an exit code only for a program that it did start. */
  sandbox(): { initPid: number | null; ranProgram: boolean } {
    const status = this.read("sandbox");
    return {
      initPid: Number(/"child-pid": *(\d+)/.exec(status)?.[1]) || null,
      ranProgram: status.includes('"exit-code"'),
    };
  }

  outputBytes(): number {
    return this.stat("output")?.size ?? 0;
  }

  stop(): Stop | null {
    if (!this.stat("stop")) return null;
    const [reason, bytes] = fs.readlinkSync(this.file("stop")).split(" ");
    return { reason: reason as Stop["reason"], outputBytes: Number(bytes) };
  }

  /** The first reason stands. A symbolic link is made whole or not at all, and needs no free disk block. */
  recordStop(reason: Stop["reason"]): void {
    try {
      fs.symlinkSync(`${reason} ${this.outputBytes()}`, this.file("stop"));
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    }
  }

  /** A power cut can leave the file empty; the result is then worked out again. */
  result(): JobResult | null {
    const text = this.read("result");
    return text.endsWith("}") ? (JSON.parse(text) as JobResult) : null;
  }
}
