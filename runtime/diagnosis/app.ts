import { findBrowser } from "../../activities/browser/locate.ts";
import { Refused } from "../../domain/errors.ts";
import type { Diagnosis } from "../../domain/overview.ts";
import type { HostSettings } from "../../domain/settings.ts";
import { fault, ok, warning } from "./verdicts.ts";

/** Without a browser, lanes only lose their tools, unless a check needs it. */
export function diagnoseBrowser(settings: HostSettings, isNeededByChecks: boolean): Diagnosis {
  try {
    return ok("browser", `Lanes see their apps with ${findBrowser(settings)}.`);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    return (isNeededByChecks ? fault : warning)("browser", error.message, error.refusal.hint);
  }
}
