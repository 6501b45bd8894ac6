import * as z from "zod";
import { hostSchema } from "./host.ts";
import { type Lane, laneSchema, questionSchema } from "./lane.ts";
import type { BoardEvent } from "./loop.ts";
import { candidateSchema, findingSchema, planSummarySchema } from "./plan.ts";
import { LANE_STATUSES, type NotificationClass } from "./vocabulary.ts";

/** Everything that waits for a person. */
export const pendingSchema = z.object({
  waiting_approval: z.array(laneSchema.extend(questionSchema.shape)),
  failed: z.array(laneSchema),
  blocked: z.array(laneSchema).describe("Lanes that cannot start until a person acts, and stranded ones"),
  hosts: z.array(hostSchema).describe("Hosts that are away while lanes wait for them"),
  findings: z.array(findingSchema),
  plans: z.array(planSummarySchema).describe("Plans whose newest revision is not approved"),
  candidates: z.array(candidateSchema).describe("Candidates with a failed layer"),
});
export type Pending = z.infer<typeof pendingSchema>;

export const statusSchema = z.object({
  version: z.string(),
  agent: z.string().nullable(),
  active_limit: z.number(),
  lanes: z.record(z.enum(LANE_STATUSES), z.number()),
  repos: z.array(z.string()),
  temporal_ui: z.string().nullable(),
  pending: pendingSchema,
});
export type HubStatus = z.infer<typeof statusSchema>;

export const diagnosisSchema = z.object({
  name: z.string(),
  status: z.enum(["ok", "warning", "fault"]),
  detail: z.string(),
  fix: z.string().nullable(),
});
export type Diagnosis = z.infer<typeof diagnosisSchema>;

/** One message on `/events`. `resync` means that some were missed: read again what you show. */
export type HubEvent =
  | { type: "lane"; lane: Lane }
  | { type: "lane_deleted"; lane_id: string }
  | { type: "plan"; plan_id: string }
  | { type: "app_evidence"; lane_id: string }
  | BoardEvent
  | { type: "host"; name: string }
  | { type: "resync" };

export interface Notification {
  /** The same for every delivery of one event. */
  id: string;
  class: NotificationClass;
  title: string;
  text: string;
  lane_id?: string;
  approval_id?: string;
  plan_id?: string;
}
