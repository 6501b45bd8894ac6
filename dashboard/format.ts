import type { QuestionKind } from "../domain/lane.ts";
import { dollars } from "../domain/text.ts";
import type { Usage } from "../domain/usage.ts";
import type { Channel } from "../domain/vocabulary.ts";

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (seconds < 60) return `${seconds}s`;
  if (minutes < 60) return `${minutes}m ${seconds % 60}s`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

export function preciseDuration(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)}ms` : duration(ms);
}

export function ago(ms: number): string {
  return ms < 60_000 ? "just now" : `${duration(ms).split(" ")[0]} ago`;
}

export function cost({ cost_usd }: Pick<Usage, "cost_usd">, budget: number | null = null): string {
  if (budget === null) return cost_usd === null ? "–" : dollars(cost_usd);
  return cost_usd === null ? `– (budget ${dollars(budget)})` : `${dollars(cost_usd)} of ${dollars(budget)}`;
}

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export function tokens(usage: Usage): string {
  return `${compact.format(usage.input_tokens)} in, ${compact.format(usage.output_tokens)} out`;
}

export const folderName = (path: string): string => path.split("/").findLast(Boolean) ?? path;

/** `no_findings` as "No findings". */
export const label = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

export const THROUGH: Record<Channel, string> = {
  cli: "on the command line",
  mcp: "through MCP",
  http: "through the HTTP API",
  dashboard: "in the dashboard",
};

export const QUESTION_NAMES: Record<QuestionKind, string> = {
  approval: "Question",
  host_verification: "Verify on the host",
  no_changes: "Nothing changed",
  checks: "Checks did not pass",
  setup: "Set-up failed",
  nested_repository: "Nested repository",
  dependency_conflict: "Dependencies conflict",
  plan: "Proposed approach",
  checker: "The checker objects",
  collision: "Claims collide",
  budget: "Over budget",
  account: "Account problem",
  fault: "Fault",
};
