import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { processVariables } from "../../runtime/config/environment.ts";
import { splitPin } from "../../runtime/pin.ts";
import type { Session } from "../session.ts";

const FAILS_WITHIN_MS = 1500;

function opener(): string {
  const { BROWSER, WSL_DISTRO_NAME } = processVariables();
  if (BROWSER) return BROWSER;
  if (process.platform === "darwin") return "open";
  return WSL_DISTRO_NAME ? "wslview" : "xdg-open";
}

/** Some openers last as long as the browser does, so one that has not failed soon has worked. */
async function browse(url: string): Promise<boolean> {
  const child = spawn(opener(), [url], { stdio: "ignore", detached: true });
  const ended = new Promise<boolean>((resolve) => {
    child.on("error", () => resolve(false)).on("exit", (code) => resolve(code === 0));
  });
  const opened = await Promise.race([ended, sleep(FAILS_WITHIN_MS, true, { ref: false })]);
  child.unref();
  return opened;
}

export async function open(session: Session, flags: { print?: boolean }): Promise<void> {
  // A hub that is down, or a wrong token, is better explained here than by a browser.
  await session.client.call("lane_list", { limit: 1 });
  const { hubUrl, token } = session.config;
  const signIn = `${hubUrl}/?${new URLSearchParams({ token: splitPin(token() ?? "").bearer })}`;
  const opened = !flags.print && (await browse(signIn));
  if (!opened && !flags.print) session.progress("No browser could be opened. Visit this address, and keep it private:");
  session.answer({ opened, url: opened ? hubUrl : signIn }, ({ url }) => [
    opened ? `Opened ${url} in your browser.` : url,
  ]);
}
