/** How an activity on another machine is addressed, asked and answered. */

export const hostQueue = (hubQueue: string, host: string): string => `${hubQueue}@${host}`;

/** The codec sees an activity's id but not its queue, so the id says whose key may answer it. */
export const hostActivityId = (host: string, nonce: string): string => `host/${host}/${nonce}`;

export function hostOfActivity(activityId: string | undefined): string | null {
  return /^host\/([^/]+)\//.exec(activityId ?? "")?.[1] ?? null;
}

/** It names its activity, so that a copy cannot be given to another. */
export interface HostOrder {
  activity: string;
  args: unknown[];
}

export interface HostAnswer<Value = unknown> {
  key_id: string;
  value: Value;
}

/** A lane's steps. They wait for their host however long it is away; every other activity gives up. */
export const LASTING_ACTIVITIES: readonly string[] = ["prepareWorktree", "runAgent", "runChecks", "runChecker"];
