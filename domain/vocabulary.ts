export const LANE_STATUSES = ["pending", "running", "waiting_approval", "completed", "failed", "cancelled"] as const;
export type LaneStatus = (typeof LANE_STATUSES)[number];

export function isUnfinished(status: LaneStatus): boolean {
  return status === "pending" || status === "running" || status === "waiting_approval";
}

export const LANE_TYPES = ["write", "read_review"] as const;
export type LaneType = (typeof LANE_TYPES)[number];

export const MODEL_TIERS = ["fast", "balanced", "deep"] as const;
export type ModelTier = (typeof MODEL_TIERS)[number];

export const EFFORTS = ["low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORTS)[number];

export const AGENT_NAMES = ["claude", "codex", "gemini", "opencode"] as const;
export type AgentName = (typeof AGENT_NAMES)[number];

/** How a request reached the hub. */
export const CHANNELS = ["http", "cli", "mcp", "dashboard"] as const;
export type Channel = (typeof CHANNELS)[number];

/** What kept a command inside its worktree: our sandbox, the agent's own, a list of allowed tools, or nothing. */
export const CONFINEMENTS = ["bubblewrap", "agent_sandbox", "allow_list", "none"] as const;
export type Confinement = (typeof CONFINEMENTS)[number];

export const NOTIFICATION_CLASSES = [
  "approval_required",
  "lane_failed",
  "plan_ready_for_review",
  "findings_to_adjudicate",
] as const;
export type NotificationClass = (typeof NOTIFICATION_CLASSES)[number];

export const QUESTION_MARKERS = ["APPROVAL REQUIRED:", "HOST VERIFICATION REQUIRED:"] as const;
export const ASKING_EXIT_CODE = 10;
