import { upsertSearchAttributes } from "@temporalio/workflow";
import type { HostActivities } from "../activities/types.ts";
import { conflict } from "../domain/errors.ts";
import type { HostInput } from "../domain/host.ts";
import type { ErrandInput } from "../domain/host-orders.ts";
import type { Holding, Reply } from "../domain/requests.ts";
import { SEARCH_ATTRIBUTES } from "./messages.ts";
import { callHost, causeOf } from "./proxies.ts";
import { liaison } from "./remote.ts";

/** Owns a host's row. Each change is a short run under the same id, and the one of the highest version counts. */
export async function hostRecord(input: HostInput | undefined): Promise<Holding> {
  if (input?.kind !== "host") return { kind: "refused" };
  await liaison.saveHost(input.state);
  upsertSearchAttributes([{ key: SEARCH_ATTRIBUTES.version, value: input.state.version }]);
  return input;
}

/** Takes one request to a lane's host. It owns no row. */
export async function errand(input: ErrandInput | undefined): Promise<Reply<{ value: unknown }>> {
  const hint = "See `laneward host list`, then try again.";
  if (input?.kind !== "errand" || Date.now() > input.start_by) {
    return { refusal: conflict("The request came too late to be taken to its host.", hint) };
  }
  try {
    return { refusal: null, value: await callHost("Errand", input.activity as keyof HostActivities, input.args) };
  } catch (error) {
    return { refusal: conflict(`The lane's host could not do it: ${causeOf(error)}.`, hint) };
  }
}
