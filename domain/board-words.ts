/** The board's words and limits, apart from its schemas, so that workflows and the command line load none. */
const DAY_MS = 86_400_000;

export const COLUMNS = ["backlog", "planning", "implementation", "review", "done", "misc"] as const;
export type Column = (typeof COLUMNS)[number];

export const LOOP_STATUSES = ["running", "completed", "stopped"] as const;
export type LoopStatus = (typeof LOOP_STATUSES)[number];

export const OUTCOMES = ["advanced", "needs_person", "failed", "working"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export const BOARD_LIMITS = {
  /** Leaves room for what a further lane adds to it. */
  cardIdLength: 48,
  titleLength: 300,
  labels: 100,
  links: 100,
  lanesPerCard: 100,
  listedBodyLength: 500,
  items: 1000,
  unopened: 100,
  parallel: 50,
  rounds: 100_000,
  shortestEveryMs: 1000,
  longestMs: 366 * DAY_MS,
} as const;

export const LOOP_DEFAULTS = {
  parallel: 1,
  max_items: 50,
  timeout_ms: DAY_MS / 2,
  max_rounds: 100,
  lifetime_ms: 30 * DAY_MS,
} as const;

export const cardWorkflowId = (cardId: string): string => `card/${cardId}`;
export const loopWorkflowId = (loopId: string): string => `loop/${loopId}`;
