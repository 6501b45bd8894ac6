import type { Browser, BrowserContext, BrowserContextOptions, CDPSession, Page, Request } from "playwright-core";
import { BLOCKED, mayOpen, type Reach } from "../../../domain/app/reach.ts";
import { shorten } from "../../../domain/app/screen.ts";
import { clip } from "../../../domain/text.ts";

export const SCREEN = { width: 1280, height: 720 };

const MOST_TABS = 5;
const MOST_ERRORS = 12;
const ERROR_LENGTH = 400;
/** A request that takes longer is a long poll, and does not keep the page from settling. */
const LONG_REQUEST_MS = 5000;

export interface Tab {
  page: Page;
  session: CDPSession;
  frameId: string;
}

/** A lane's browser context: its pages, of which the newest is the screen, and what they load and report. */
export class Tabs {
  private readonly known = new WeakMap<Page, Tab>();
  private readonly loading = new Map<Request, number>();
  private loadedAt = 0;
  private errors = new Set<string>();
  private dropped = 0;

  static async open(browser: Browser, reach: Reach, storage?: unknown): Promise<Tabs> {
    const storageState = storage as BrowserContextOptions["storageState"];
    const context = await browser.newContext({ viewport: SCREEN, acceptDownloads: false, storageState });
    return new Tabs(context, reach);
  }

  private constructor(
    readonly context: BrowserContext,
    private readonly reach: Reach,
  ) {
    const ended = (request: Request): void => {
      if (this.loading.delete(request)) this.loadedAt = performance.now();
    };
    context.on("request", (request) => {
      if (!/eventsource|media/.test(request.resourceType())) this.loading.set(request, performance.now());
    });
    context.on("requestfinished", ended);
    context.on("requestfailed", (request) => {
      ended(request);
      const { errorText = "" } = request.failure() ?? {};
      if (errorText.includes("SOCKS")) this.note(this.whyUnreachable(request.url()));
    });
    context.on("console", (message) => {
      if (message.type() !== "error") return;
      const [text, { url }] = [message.text(), message.location()];
      if (!text.startsWith("Failed to load resource")) this.note(text);
      else if (!text.includes("SOCKS") && !url.endsWith("/favicon.ico")) this.note(`${text}: ${url}`);
    });
    context.on("weberror", (report) => {
      const { stack, message } = report.error();
      this.note(`Uncaught ${(stack || message).split("\n", 2).join(" ")}`);
    });
    context.on("dialog", (dialog) => {
      if (dialog.type() !== "beforeunload") this.note(`Accepted the ${dialog.type()} dialog: ${dialog.message()}`);
      dialog.accept(dialog.defaultValue()).catch(() => {});
    });
    context.on("page", (page) => {
      page.on("download", (download) => this.note(`Dropped the download of ${download.suggestedFilename()}`));
      page.on("filechooser", () => this.note("A file chooser opened, and was given no file"));
      if (context.pages().length > MOST_TABS) page.close().catch(() => {});
    });
  }

  whyUnreachable(url: string): string {
    const isAllowed = URL.canParse(url) && mayOpen(this.reach, new URL(url));
    return `${clip(url, 200)} ${isAllowed ? "does not answer" : BLOCKED}`;
  }

  private note(text: string): void {
    const line = shorten(text.slice(0, 10 * ERROR_LENGTH).replace(/\s+/g, " "), ERROR_LENGTH);
    if (this.errors.size < MOST_ERRORS) this.errors.add(line);
    else if (!this.errors.has(line)) this.dropped++;
  }

  takeErrors(): string[] {
    const taken = [...this.errors, ...(this.dropped > 0 ? [`… ${this.dropped} more`] : [])];
    this.errors = new Set();
    this.dropped = 0;
    return taken;
  }

  get isNavigating(): boolean {
    return [...this.loading.keys()].some((request) => request.isNavigationRequest());
  }

  /** How long it is since the network was last busy. */
  quietFor(): number {
    const now = performance.now();
    return [...this.loading.values()].some((began) => now - began < LONG_REQUEST_MS) ? 0 : now - this.loadedAt;
  }

  async current(): Promise<Tab> {
    const page = this.context.pages().slice(0, MOST_TABS).at(-1) ?? (await this.context.newPage());
    const known = this.known.get(page);
    if (known) return known;
    const session = await this.context.newCDPSession(page);
    const { frameTree } = await session.send("Page.getFrameTree");
    const tab = { page, session, frameId: frameTree.frame.id };
    this.known.set(page, tab);
    return tab;
  }

  async closePopups(): Promise<void> {
    await Promise.all(
      this.context
        .pages()
        .slice(1)
        .map((page) => page.close()),
    );
    this.loading.clear();
  }
}
