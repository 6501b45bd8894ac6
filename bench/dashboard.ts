import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import pLimit from "p-limit";
import type { Browser, Page } from "playwright-core";
import { COLUMNS } from "../domain/board-words.ts";
import { go, launchChromium, signIn } from "../test/dashboard/browser.ts";
import { isRunning, requires, type ScratchRepo, script, type TestHub } from "../test/support/index.ts";

export interface DashboardFigure {
  name: string;
  unit: "ms" | "MB" | "KB";
  samples: number[];
  target: number;
}

interface Subject {
  hub: TestHub;
  repo: ScratchRepo;
}

const LOADS = 7;
const CARDS = 2000;
const CHANGES = 15;
const LOG_BYTES = 200_000_000;
const MEMORY_SAMPLE_MS = 200;

/** Page script: resolves with the time, in epoch milliseconds, just after the frame that first shows `selector`. */
const whenPainted = (selector: string): string => `new Promise((resolve) => {
  const observer = new MutationObserver(() => {
    if (!document.querySelector(${JSON.stringify(selector)})) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(Date.now())));
  });
  observer.observe(document, { subtree: true, childList: true, attributes: true });
})`;

/** Loads a view with an empty cache. Gives the time until `selector` is painted, and the gzipped size of its scripts. */
async function load(
  browser: Browser,
  hub: TestHub,
  hash: string,
  selector: string,
): Promise<{ ms: number; kb: number }> {
  const { page } = await signIn(browser, hub);
  await page.goto("about:blank");
  const session = await page.context().newCDPSession(page);
  await session.send("Network.clearBrowserCache");
  const scripts: Promise<Buffer>[] = [];
  page.on("response", (response) => response.url().endsWith(".js") && scripts.push(response.body()));
  await page.addInitScript(`window.painted = ${whenPainted(selector)}`);
  await page.goto(`${hub.url}/#${hash}`);
  const ms = await page.evaluate<number>("painted.then((at) => at - performance.timeOrigin)");
  await page.waitForFunction("!document.querySelector('.loading')");
  const bytes = (await Promise.all(scripts)).reduce((sum, body) => sum + gzipSync(body).length, 0);
  await page.context().close();
  return { ms, kb: bytes / 1000 };
}

/** From sending a cancel over HTTP to the frame that shows it in the list, so the hub's own work is counted. */
async function timeChanges(page: Page, { hub, repo }: Subject): Promise<number[]> {
  await go(page, "/lanes");
  const samples: number[] = [];
  for (let count = 0; count < CHANGES; count++) {
    const lane_id = `dashboard-change-${count}`;
    const task = { lane_id, brief: "Wait.", owned_paths: [lane_id], depends_on: ["dashboard-absent"] };
    await hub.client.call("lane_create", { ...task, repo: repo.path });
    const row = `tr:has(a[href="#/lanes/${lane_id}"])`;
    await page.locator(`${row} .status.held`).waitFor();
    await page.evaluate(`void (window.painted = ${whenPainted(`${row} .status.off`)})`);
    const sent = Date.now();
    await hub.client.call("lane_cancel", { lane_id });
    samples.push((await page.evaluate<number>("painted")) - sent);
  }
  return samples;
}

/**
 * What the browser's task manager calls a tab's memory footprint: the pages that are its own. Resident size adds some
 * 130 MB of Chromium's program, which all tabs share; it is used where there is no /proc.
 */
function footprintKiB(pid: number): number {
  if (process.platform !== "linux") return Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)]));
  const own = readFileSync(`/proc/${pid}/status`, "utf8").matchAll(/^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)/gm);
  return [...own].reduce((sum, [, size]) => sum + Number(size), 0);
}

/** The tab's peak memory, in MB, while an agent writes the log. */
async function followLog(browser: Browser, page: Page, { hub, repo }: Subject): Promise<number> {
  const lane_id = "dashboard-log";
  const shell = `echo ready; until [ -e go ]; do sleep 0.05; done; rm go
    seq -f '%.0f: a line of ordinary length, of the kind that a test runner or a compiler prints by the million' 9000000 | head -c ${LOG_BYTES}
    echo; echo the end; echo done > ${lane_id}`;
  const spec = { lane_id, brief: script(shell), owned_paths: [lane_id], repo: repo.path };
  const { worktree_path } = await hub.client.call("lane_create", spec);
  await go(page, `/lanes/${lane_id}/log`);
  await page.getByRole("log").getByText("ready").waitFor();

  const { processInfo } = await (await browser.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
  const renderers = processInfo.filter(({ type }) => type === "renderer").map(({ id }) => id);
  let peakKiB = 0;
  const sample = (): void => {
    peakKiB = Math.max(peakKiB, ...renderers.filter(isRunning).map(footprintKiB));
  };
  const sampler = setInterval(sample, MEMORY_SAMPLE_MS);
  try {
    await page.evaluate(`void (window.ended = new Promise((resolve) => setInterval(() => {
      if (document.querySelector(".log p:last-child").textContent.includes("the end")) resolve();
    }, 250)))`);
    writeFileSync(join(worktree_path, "go"), "");
    await Promise.race([
      page.evaluate("ended"),
      page
        .locator(".titled .status.bad")
        .waitFor({ timeout: 600_000 })
        .then(() => Promise.reject(new Error("The lane that writes the log failed."))),
    ]);
    sample();
  } finally {
    clearInterval(sampler);
  }
  return (peakKiB * 1024) / 1e6;
}

/** Adds some lanes of its own to the hub, and needs one free slot. */
export async function measureDashboard(subject: Subject): Promise<DashboardFigure[]> {
  const { hub } = subject;
  const chromiumPath = requires("chromium");
  if (!chromiumPath) throw new Error("The dashboard's bench needs chromium on PATH.");
  const browser = await launchChromium(chromiumPath);
  try {
    const watching = await signIn(browser, hub);
    const changes = await timeChanges(watching.page, subject);
    await watching.page.context().close();

    const usable: number[] = [];
    const sizes: number[] = [];
    for (let count = 0; count < LOADS; count++) {
      const inbox = await load(browser, hub, "/", "main :is(.card, .empty)");
      const list = await load(browser, hub, "/lanes", "tbody tr");
      usable.push(Math.max(inbox.ms, list.ms));
      sizes.push(inbox.kb);
    }

    await pLimit(8).map(Array(CARDS).keys(), (n) => {
      const card = { title: `Card ${n}`, body: "A line of a brief.\n".repeat(50), column: COLUMNS[n % COLUMNS.length] };
      return hub.client.call("card_create", { ...card, repo: subject.repo.path });
    });
    const boards: number[] = [];
    for (let count = 0; count < LOADS; count++) boards.push((await load(browser, hub, "/board", ".tile")).ms);

    const memory = await followLog(browser, (await signIn(browser, hub)).page, subject);
    return [
      {
        name: "Dashboard usable (the slower of Needs you and Lanes, empty cache)",
        unit: "ms",
        samples: usable,
        target: 500,
      },
      { name: `Dashboard: a board of ${CARDS} cards usable, empty cache`, unit: "ms", samples: boards, target: 500 },
      { name: "Dashboard: cancel sent → on screen", unit: "ms", samples: changes, target: 100 },
      { name: "Dashboard tab following a 200 MB log, peak footprint", unit: "MB", samples: [memory], target: 200 },
      { name: "Dashboard script for the first view, gzipped", unit: "KB", samples: sizes, target: 150 },
    ];
  } finally {
    await browser.close();
  }
}
