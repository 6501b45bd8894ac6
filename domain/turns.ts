import * as z from "zod";
import { checksReportSchema, type Evidence, RUN_OUTCOMES, usageSchema } from "./evidence.ts";

export const turnResultSchema = z.object({
  turn_id: z.string(),
  lane_id: z.string(),
  started_at: z.string(),
  duration_ms: z.number(),
  outcome: z.enum(RUN_OUTCOMES),
  detail: z.string().describe("How it ended, as a phrase"),
  message_ids: z.array(z.string()).describe("The messages that it took"),
  final_message: z.string().nullable(),
  result: z.unknown().describe("The value that fits the lane's result_schema, or null"),
  snapshot: z.string(),
  changed_count: z.number(),
  changed_paths: z.array(z.string()).describe("All that the lane had changed by the end of this turn"),
  checks: checksReportSchema.nullable().describe("Null unless they have run on this turn's work"),
  checker: z.object({ verdict: z.string(), reasons: z.string() }).nullable(),
  usage: usageSchema.describe("Of the agent, in this turn alone"),
});
export type TurnResult = z.infer<typeof turnResultSchema>;

/** Each run with the checks and the grade that followed it, oldest first. */
export function turnsIn(lane_id: string, evidence: readonly Evidence[]): TurnResult[] {
  const turns: TurnResult[] = [];
  for (const item of evidence) {
    const last = turns.at(-1);
    if (item.kind === "run") {
      const { started_at, duration_ms, outcome, detail, final_message, snapshot, changed_count, changed_paths } = item;
      turns.push({
        ...{ turn_id: item.run_id, lane_id, started_at, duration_ms, outcome, detail },
        ...{ message_ids: item.heard ?? [], final_message, result: outcome === "done" ? (item.result ?? null) : null },
        ...{ snapshot, changed_count, changed_paths, checks: null, checker: null, usage: item.usage },
      });
    } else if (last && item.kind === "checks") {
      last.checks = { overall: item.overall, detail: item.detail, checks: item.checks };
    } else if (last && item.kind === "checker") last.checker = { verdict: item.verdict, reasons: item.reasons };
  }
  return turns;
}
