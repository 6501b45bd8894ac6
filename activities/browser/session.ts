/** One worktree's app and browser: started when they are needed, and again if they have died. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Reach } from "../../domain/app/reach.ts";
import type { App } from "../../domain/manifest.ts";
import type { Checkout } from "../../domain/workspace.ts";
import { BLOCK_SIZE } from "../environment/ports.ts";
import { readRecord, writeRecord } from "../records.ts";
import { lastWords, newAppJob, type RunningApp, startApp } from "./app-job.ts";
import { BrowserProcess, makeBrowserFolder } from "./browser-process.ts";
import { editsDigest, type Traces, tracesFile } from "./leftovers.ts";
import { findBrowser } from "./locate.ts";
import type { Memento } from "./protocol.ts";
import type { AppParts } from "./types.ts";

const KEPT_USES = 200;
/** A file's time lags the clock, so an agent's edit just after a call could seem to lie within it. */
const CLOCK_LAG_MS = 10;

/** An app may save a moment after it has answered. With no agent at work, so may a person, and that must stay. */
const LATE_WRITE_MS = 2000;

export interface Use {
  claim: readonly string[];
  /** It does more than read the screen. */
  acts: boolean;
  /** Restarts the app first if the worktree has changed, since it may not watch its files. */
  withEdits: boolean;
  signal: AbortSignal;
}

export class Session {
  /** What the next result must mention. */
  readonly news: string[] = [];
  private server: RunningApp | null = null;
  private browser: BrowserProcess | null = null;
  private browserPort = 0;
  private edits = "";
  private readonly traces: Traces;

  /** Only one that `remembers` takes up the cookies and the page of the last, and leaves its own for the next. */
  constructor(
    private readonly parts: AppParts,
    private readonly checkout: Checkout,
    private readonly app: App,
    private readonly remembers: boolean,
  ) {
    const earlier = readRecord<Traces>(tracesFile(parts.settings.home, checkout.workspace.key));
    this.traces = { claim: [], since: Date.now(), uses: [], ...earlier, checkout, job: null, browserFolder: null };
  }

  private get mementoFile(): string {
    return join(this.parts.jobs.folders(this.checkout.workspace).state, "browser.json");
  }

  private note(change: Partial<Traces>): void {
    writeRecord(tracesFile(this.parts.settings.home, this.checkout.workspace.key), Object.assign(this.traces, change));
  }

  private noteUse(...use: Traces["uses"][number]): void {
    this.note({ uses: [...this.traces.uses.slice(1 - KEPT_USES), use] });
  }

  /** How the app ended, if it has by itself. */
  ending(): string | null {
    const result = this.server?.result();
    return result && result.end !== "stopped" ? result.detail : null;
  }

  /** The port that its app has, or will have. */
  async port(): Promise<number> {
    if (this.server && !this.server.result()) return this.server.port;
    return Number((await this.parts.environments.variables(this.checkout.workspace)).PORT);
  }

  private async startBrowser(program: string, firstPort: number, signal: AbortSignal): Promise<BrowserProcess> {
    const { settings } = this.parts;
    await this.stopBrowser();
    const browser = new BrowserProcess(settings, makeBrowserFolder(settings));
    [this.browser, this.browserPort] = [browser, firstPort];
    this.note({ browserFolder: browser.folder });
    const reach: Reach = { firstPort, portCount: BLOCK_SIZE, hosts: this.app.allow_hosts };
    const memento = this.remembers ? readRecord<Memento>(this.mementoFile) : null;
    const needsSandbox = settings.sandbox === "required";
    await browser.ask("launch", { program, needsSandbox, reach, memento }, signal).catch((error: unknown) => {
      if (!signal.aborted) rmSync(this.mementoFile, { force: true });
      throw error;
    });
    return browser;
  }

  private async ready(withEdits: boolean, signal: AbortSignal): Promise<BrowserProcess> {
    const { parts, app } = this;
    const { workspace } = this.checkout;
    const ending = this.server?.result();
    if (ending && ending.end !== "stopped")
      this.news.push(`The app ${ending.detail}, and was started again. ${lastWords(ending)}`);
    if (ending || (this.server && withEdits && this.edits !== (await editsDigest(parts, this.traces))))
      await this.stopServer();
    if (this.server && this.browser && !this.browser.isSpent) return this.browser;

    const program = findBrowser(parts.settings);
    const env = await parts.environments.variables(workspace);
    const port = this.server?.port ?? Number(env.PORT);
    const serve = async (): Promise<void> => {
      const name = newAppJob();
      this.note({ job: name });
      this.edits = await editsDigest(parts, this.traces);
      this.server = await startApp(parts, { workspace, name, app, env }, signal);
    };
    const usable = this.browserPort === port && !this.browser?.isSpent && this.browser;
    const [server, browser] = await Promise.allSettled([
      this.server ?? serve(),
      usable || this.startBrowser(program, port, signal),
    ]);
    if (browser.status === "rejected") throw browser.reason;
    if (server.status === "rejected") throw server.reason;
    return browser.value;
  }

  async use<T>({ claim, acts, withEdits, signal }: Use, work: (browser: BrowserProcess) => Promise<T>): Promise<T> {
    if (claim.length > 0) this.traces.claim = claim;
    const from = Date.now();
    try {
      return await work(await this.ready(withEdits, signal));
    } finally {
      this.noteUse(from, Date.now() - CLOCK_LAG_MS, acts && claim.length > 0 ? LATE_WRITE_MS : 0);
      if (this.browser?.isSpent) await this.stopBrowser();
    }
  }

  private async stopServer(): Promise<void> {
    const { server } = this;
    this.server = null;
    if (!server) return;
    // It may save as it stops.
    const from = Date.now();
    await server.stop();
    this.noteUse(from, Date.now(), 0);
  }

  private async stopBrowser(): Promise<void> {
    const { browser } = this;
    this.browser = null;
    const memento = await browser?.close();
    if (memento && this.remembers) writeRecord(this.mementoFile, memento);
  }

  async stop(): Promise<void> {
    await Promise.all([this.stopBrowser(), this.stopServer()].map((stopping) => stopping.catch(this.parts.onError)));
  }
}
