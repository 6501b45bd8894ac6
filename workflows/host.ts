import { upsertSearchAttributes } from "@temporalio/workflow";
import type { HostInput } from "../domain/host.ts";
import type { Holding } from "../domain/requests.ts";
import { SEARCH_ATTRIBUTES } from "./messages.ts";
import { liaison } from "./remote.ts";

/** Owns a host's row. Each change is a short run under the same id, and the one of the highest version counts. */
export async function hostRecord(input: HostInput | undefined): Promise<Holding> {
  if (input?.kind !== "host") return { kind: "refused" };
  await liaison.saveHost(input.state);
  upsertSearchAttributes([{ key: SEARCH_ATTRIBUTES.version, value: input.state.version }]);
  return input;
}
