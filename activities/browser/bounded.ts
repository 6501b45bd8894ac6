import { createContext, Script } from "node:vm";
import { Mishap } from "./driver.ts";

const MATCH_MS = 5000;

const holder = createContext({ work: (): unknown => null });
const script = new Script("work()");

/** A regular expression can take for ever, and nothing but a script's time limit interrupts one. */
export function bounded<T>(work: () => T): T {
  holder.work = work;
  try {
    return script.runInContext(holder, { timeout: MATCH_MS });
  } catch (error) {
    if ((error as { code?: string }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new Mishap("limit", `the selector took over ${MATCH_MS / 1000} s to match, so simplify it`);
  }
}
