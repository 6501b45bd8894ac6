import type { HostSettings, Variables } from "../../domain/settings.ts";
import type { Agents, Logs } from "../agent/types.ts";
import type { Apps } from "../browser/types.ts";
import type { Checks } from "../checks/types.ts";
import type { Environments } from "../environment/types.ts";
import type { Git } from "../git/git.ts";
import type { Repositories } from "../git/repository.ts";
import type { Snapshots } from "../git/snapshots.ts";
import type { Spares } from "../git/spares.ts";
import type { Worktrees } from "../git/worktrees.ts";
import type { Jobs, Secrets } from "../process/types.ts";

/** What a machine that holds worktrees is made of. None of it needs Postgres. */
export interface HostParts {
  settings: HostSettings;
  git: Git;
  repositories: Repositories;
  worktrees: Worktrees;
  snapshots: Snapshots;
  spares: Spares;
  jobs: Jobs;
  secrets: Secrets;
  environments: Environments;
  checks: Checks;
  agents: Agents;
  apps: Apps;
  logs: Logs;
  /** The variables by which a lane's agent reaches the hub as that lane. */
  laneAccess(laneId: string): Variables;
  reportDoing(laneId: string, text: string | null): void;
}
