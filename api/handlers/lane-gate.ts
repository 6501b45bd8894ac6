import { conflictReason, decideGate, gateOf, pathConflict } from "../../domain/admission.ts";
import type { Gate, GateReason } from "../../domain/lane.ts";
import { applicantOf } from "../../domain/lane-state.ts";
import { readGateFacts } from "../../store/hosts.ts";
import type { ApiDependencies } from "../dependencies.ts";
import { requireLane } from "./common.ts";

export async function readGate(api: ApiDependencies, laneId: string): Promise<Gate> {
  const { state, view } = await requireLane(api, laneId);
  if (view.status === "running" && !view.stranded) return gateOf([], "It is running.");
  const applicant = applicantOf(state);
  const context = api.gateContext();
  const facts = await readGateFacts(api.database, applicant, context);
  if (view.status === "pending" && !view.stranded) {
    const { allowed, reason, reasons } = decideGate(applicant, facts, context);
    return { allowed, reason, reasons };
  }
  const text = `It is ${view.status}. ${view.reason}`;
  const own: GateReason = { cause: "not_pending", text, needs_person: view.status !== "completed" };
  const clash = view.status === "completed" ? null : pathConflict(applicant, facts.rivals, facts.graph);
  return gateOf(clash ? [own, conflictReason(clash)] : [own], "");
}
