import { Refused } from "../../domain/errors.ts";
import type { HostSettings } from "../../domain/settings.ts";
import { findProgram } from "../process/programs.ts";

const BROWSERS = [
  ...["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"],
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "/opt/google/chrome/chrome",
];

export function findBrowser({ browser, variables }: Pick<HostSettings, "browser" | "variables">): string {
  const found = (browser ? [browser] : BROWSERS).map((name) => findProgram(name, variables.PATH)).find(Boolean);
  if (found) return found;
  throw new Refused({
    code: "invalid_config",
    field: "LANEWARD_BROWSER",
    error: browser ? `LANEWARD_BROWSER names ${browser}, which is not a program.` : "No Chromium or Chrome was found.",
    hint:
      "Install one on the lane's machine, as by `sudo apt install chromium` or `brew install --cask google-chrome`. " +
      "If it is not on the PATH of the hub or worker there, set LANEWARD_BROWSER to it.",
  });
}
