import { applicantOf, checkoutOf } from "../domain/lane-state.ts";
import type { Arrivals, Bookkeeping, Shortcuts } from "./types.ts";

/** A new lane's first four activities as one, since handing each to the workflow and back cost more than most of them. */
export function createArrivals(books: Bookkeeping, host: Shortcuts): Arrivals {
  return {
    async arrive(state, turn) {
      const claim = await books.claimLane(state);
      const checkout = checkoutOf(state);
      if (claim.loss || claim.existed || !(await host.openAtOnce(checkout))) return { ...claim, entry: null };
      const admission = await books.admitLane(applicantOf(state), state.key);
      const step = { checkout, manifest_at: state.origin.manifest_at, turn };
      const preparation = admission.allowed ? await host.prepareAtOnce(step, admission.dependencies) : null;
      return { ...claim, entry: { admission, turn, preparation } };
    },
  };
}
