import type { Dice } from "./dice.ts";
import { type LaneFacts, type Project, SECOND_HOST, type Step } from "./ledger.ts";
import type { User } from "./user.ts";

/** What one story is told with. */
export interface Setting {
  user: User;
  name: string;
  project: Project;
  dice: Dice;
  hasSecondHost: boolean;
}

/** A lane's database comes from the user's own `.env`, which stays on the hub's machine. */
export const mayBeRemote = ({ project, hasSecondHost }: Setting): boolean => hasSecondHost && !project.hasDatabase;

/** A lane with some setbacks ahead of it. One in five has a checker, and some are for the second host, or for any. */
export function declare(setting: Setting, suffix: string, more: Partial<LaneFacts> = {}): LaneFacts {
  const { user, name, project, dice } = setting;
  const hasChecker = dice.chance(20);
  const setbacks: Step[] = ["ask", "fail"];
  if (project.hasChecks) setbacks.push("flawed");
  if (hasChecker) setbacks.push("poor", "poor");
  const steps = Array.from({ length: dice.pick([0, 0, 0, 1, 1, 2]) }, () => dice.pick(setbacks));
  const isRemote = dice.chance(40) && mayBeRemote(setting);
  const asksFor = isRemote ? dice.pick([SECOND_HOST, SECOND_HOST, "any"] as const) : undefined;
  return user.declare(name + suffix, project, steps, { hasChecker, asksFor, ...more });
}
