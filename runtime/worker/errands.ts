import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, type Refusal, Refused } from "../../domain/errors.ts";
import { ERRAND_POLL_MS, type Errand, type ErrandList, WORKER_PATH } from "../../domain/host-protocol.ts";
import { PATIENCE_MS, RETRY_MS } from "./check-ins.ts";
import type { Link } from "./link.ts";

type Do = (task: Errand["task"], signal: AbortSignal) => Promise<unknown>;

/** Takes what the hub asks of this host directly, for as long as the process lives. */
export async function runErrands(link: Link, carryOut: Do, mask: (text: string) => string): Promise<never> {
  const working = new Map<string, AbortController>();

  function refusalOf(error: unknown): Refusal {
    if (error instanceof Refused) return error.refusal;
    return {
      code: "internal",
      error: mask(`The host failed: ${messageOf(error)}.`),
      hint: "Run `laneward doctor --host`.",
    };
  }

  async function run({ id, task }: Errand): Promise<void> {
    const controller = new AbortController();
    working.set(id, controller);
    const outcome = await carryOut(task, controller.signal).then(
      (value) => ({ refusal: null, value }),
      (error) => ({ refusal: refusalOf(error) }),
    );
    // If this is lost, the hub sees so from the next list.
    await link.call("POST", `${WORKER_PATH}/errands/${id}`, outcome).catch(() => {});
    working.delete(id);
  }

  for (;;) {
    try {
      const limit = AbortSignal.timeout(ERRAND_POLL_MS + PATIENCE_MS);
      const list = await link.call<ErrandList>(
        "POST",
        `${WORKER_PATH}/errands`,
        { working: [...working.keys()] },
        limit,
      );
      for (const id of list.given_up) working.get(id)?.abort();
      for (const errand of list.errands) void run(errand);
    } catch {
      // The check-ins say what is wrong with the link, and end the worker if it is refused.
      await sleep(RETRY_MS);
    }
  }
}
