/** Which machine a lane's worktree is on. */

export const LOCAL_HOST = "local";
export const ANY_HOST = "any";

/** A lane that names no host, and was never moved, has none. */
export interface Placement {
  /** `any` until the gate has chosen. */
  host: string;
  /** New with each move, so that what an earlier host did for the lane can be told from what this one does. */
  id: number;
  /** Where that host keeps the worktree. Null until the gate has let the lane through, and on the hub's machine. */
  path: string | null;
}
