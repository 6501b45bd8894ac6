import { sleep } from "@temporalio/workflow";

/** A timer, since the rebuild queries each workflow, and a query waits for any local activity. */
export const pauseForRebuild = (): Promise<void> => sleep("1 second", { summary: "Postgres is being rebuilt" });
