import { rootCause, TemporalFailure } from "@temporalio/workflow";

/** Another machine did not do what it was asked. */
export class HostFault extends Error {}

export class HostAway extends HostFault {
  constructor(host: string) {
    super(`host ${host} does not answer`);
  }
}

/** Why an activity failed. Anything else is a bug of ours, which must fail the workflow task rather than be recorded. */
export function causeOf(error: unknown): string {
  if (error instanceof HostFault) return error.message;
  if (!(error instanceof TemporalFailure)) throw error;
  return rootCause(error) ?? error.message;
}
