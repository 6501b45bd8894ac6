/** A lane's browser process, as its host sees it. */
import { type ChildProcess, fork } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { conflict, Refused } from "../../domain/errors.ts";
import type { HostSettings } from "../../domain/settings.ts";
import { harmlessVariables } from "../process/variables.ts";
import type { Memento, Reply, Requests } from "./protocol.ts";

const ANSWER_MS = 180_000;
const CLOSE_MS = 5000;
/** Chromium keeps a socket in its temporary folder, and a socket's path must be short. */
const LONGEST_TMPDIR = 40;

export function makeBrowserFolder({ variables: { TMPDIR } }: HostSettings): string {
  return mkdtempSync(join(TMPDIR && TMPDIR.length <= LONGEST_TMPDIR ? TMPDIR : "/tmp", "laneward-"));
}

export const removeBrowserFolder = (folder: string): Promise<void> =>
  rm(folder, { recursive: true, force: true, maxRetries: 3 });

export class BrowserProcess {
  /** It must be closed, and another started. */
  isSpent = false;
  private isBusy = false;
  private readonly child: ChildProcess;
  private readonly ended: Promise<unknown>;

  constructor(
    settings: HostSettings,
    readonly folder: string,
  ) {
    const inherited = Object.entries(harmlessVariables(settings.variables)).filter(
      ([name]) => !/^XDG_|_PROXY$/i.test(name),
    );
    this.child = fork(fileURLToPath(new URL("./browser.js", import.meta.url)), [folder], {
      cwd: folder,
      env: { ...Object.fromEntries(inherited), HOME: folder, TMPDIR: folder },
      execArgv: ["--max-old-space-size=1024"],
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    this.ended = new Promise((resolve) => this.child.on("exit", resolve).on("error", resolve)).then(() => {
      this.isSpent = true;
    });
  }

  /** One at a time. `extraMs` is how long the work itself may rightly take. */
  async ask<Name extends keyof Requests>(
    name: Name,
    input: Requests[Name]["input"],
    signal: AbortSignal,
    extraMs = 0,
  ): Promise<Requests[Name]["output"]> {
    signal.throwIfAborted();
    const { child } = this;
    let release = (): void => {};
    this.isBusy = true;
    const reply = await new Promise<Reply | null>((resolve) => {
      const giveUp = (): void => resolve(null);
      const timer = setTimeout(giveUp, ANSWER_MS + extraMs);
      release = () => {
        clearTimeout(timer);
        signal.removeEventListener("abort", giveUp);
        child.off("message", resolve).off("exit", giveUp);
      };
      signal.addEventListener("abort", giveUp);
      child.once("message", resolve).once("exit", giveUp);
      child.send({ name, input }, (error) => error && giveUp());
    }).finally(() => release());
    this.isSpent ||= reply?.spent ?? true;
    if (!reply) {
      signal.throwIfAborted();
      throw new Refused(conflict("The lane's browser died or stopped answering.", "Try again: it starts afresh."));
    }
    this.isBusy = false;
    if ("refusal" in reply) throw new Refused(reply.refusal);
    return reply.output as Requests[Name]["output"];
  }

  /** Gives what it can still tell of its cookies and its page. */
  async close(): Promise<Memento | null> {
    const { child } = this;
    const memento = this.isBusy ? null : await this.ask("close", null, AbortSignal.timeout(CLOSE_MS)).catch(() => null);
    if (child.connected) child.disconnect();
    const timer = setTimeout(() => child.kill("SIGKILL"), CLOSE_MS);
    await this.ended;
    clearTimeout(timer);
    await removeBrowserFolder(this.folder);
    return memento;
  }
}
