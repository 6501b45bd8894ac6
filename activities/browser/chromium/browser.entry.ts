/**
 * One lane's browser. It is a process of its own, so that no page or pattern can hold up the hub or another lane, and
 * Chromium is driven over a pipe, so that there is no port for a job to find. It ends when its host does.
 */
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type Browser, chromium } from "playwright-core";
import { messageOf, type Refusal, Refused } from "../../../domain/errors.ts";
import { clip } from "../../../domain/text.ts";
import { Mishap } from "../driver.ts";
import type { Launch, Reply, Request } from "../protocol.ts";
import { Viewer } from "../viewer.ts";
import { ChromiumDriver } from "./chromium-driver.ts";
import { startProxy } from "./proxy.ts";

const LAUNCH_MS = 60_000;
const CLOSE_MS = 1000;

/** This takes the place of Playwright's own list. The first row spares two renderers that no page would use. */
const UNWANTED_FEATURES = [
  ...[
    "WebUIOmniboxPopup",
    "WebUIOmniboxAimPopup",
    "InitialWebUI",
    "PreloadTopChromeWebUI",
    "SpareRendererForSitePerProcess",
  ],
  ...[
    "MediaRouter",
    "OptimizationHints",
    "NetworkTimeServiceQuerying",
    "PreconnectToSearch",
    "AimEnabled",
    "Translate",
  ],
  ...["HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "PaintHolding", "DestroyProfileOnBrowserClose"],
  ...["AvoidUnnecessaryBeforeUnloadCheckSync", "ThirdPartyStoragePartitioning", "LensOverlay"],
];

const FLAGS = [
  // Without the first, Chromium goes straight to loopback. The rest close the ways that a SOCKS proxy does not carry.
  "--proxy-bypass-list=<-loopback>",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  "--webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
  "--disable-quic",
  `--disable-features=${UNWANTED_FEATURES.join(",")}`,
  "--disable-gpu",
  "--disable-smooth-scrolling",
];

const [folder = ""] = process.argv.slice(2);
let open: { browser: Browser; driver: ChromiumDriver; viewer: Viewer } | null = null;

async function launch({ program, needsSandbox, reach, memento }: Launch): Promise<null> {
  const args = [`--proxy-server=socks5://127.0.0.1:${await startProxy(reach)}`, ...FLAGS];
  const start = (chromiumSandbox: boolean): Promise<Browser> =>
    chromium.launch({ executablePath: program, args, chromiumSandbox, timeout: LAUNCH_MS });
  // Chromium's sandbox does not work for root, nor where the system forbids it namespaces.
  const browser = await start(process.getuid?.() !== 0)
    .catch((error: unknown) =>
      needsSandbox || !/sandbox/i.test(messageOf(error)) ? Promise.reject(error) : start(false),
    )
    .catch((error: unknown) => {
      const cause = clip(
        messageOf(error)
          .replace(/<launching>.*/, "")
          .replace(/\s+/g, " "),
        500,
      );
      const hint = "Check that it runs, or set LANEWARD_BROWSER to another Chromium or Chrome.";
      throw new Refused({ code: "invalid_config", error: `The browser ${program} did not start: ${cause}.`, hint });
    });
  const driver = await ChromiumDriver.open(browser, reach, memento);
  open = { browser, driver, viewer: new Viewer(driver, reach, memento?.path ?? null) };
  return null;
}

async function serve(request: Request): Promise<unknown> {
  if (request.name === "launch") return launch(request.input);
  if (!open) return null;
  const { driver, viewer } = open;
  switch (request.name) {
    case "look":
      return viewer.look(request.input);
    case "screenshot":
      return viewer.screenshot(request.input);
    case "run":
      return viewer.run(request.input);
    case "close":
      return driver.save(viewer.isSpent);
  }
}

function refusalOf(error: unknown): Refusal {
  if (error instanceof Refused) return error.refusal;
  const isFatal = !(error instanceof Mishap) || error.isFatal;
  if (open) open.viewer.isSpent ||= isFatal;
  const said = open?.driver.takeErrors().join("; ");
  return {
    code: "conflict",
    error: `The app cannot be shown: ${messageOf(error)}.${said ? ` Console: ${clip(said, 1500)}` : ""}`,
    hint: `${isFatal ? "The browser starts afresh on the next call. " : ""}Mend the cause, then run launchApp.`,
  };
}

process.on("message", async (request: Request) => {
  const outcome = await serve(request).then(
    (output) => ({ output }),
    (error: unknown) => ({ refusal: refusalOf(error) }),
  );
  const reply: Reply = { ...outcome, spent: !open || open.viewer.isSpent };
  if (process.connected) process.send?.(reply);
});

async function leave(): Promise<void> {
  await Promise.race([open?.browser.close().catch(() => {}), sleep(CLOSE_MS)]);
  // Playwright kills what is left of the browser on exit, and its listener was added before this one.
  process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  process.exit();
}

if (process.connected) process.on("disconnect", leave);
else await leave();
