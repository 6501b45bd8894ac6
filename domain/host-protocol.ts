/** What a worker and the hub say to each other. */

import * as z from "zod";
import type { AppCall } from "./app/calls.ts";
import { ERROR_STATUS, type ErrorCode } from "./errors.ts";
import { id, line } from "./fields.ts";
import { offerSchema } from "./host.ts";
import { LIMITS } from "./limits.ts";
import type { Workspace } from "./workspace.ts";

export const WORKER_PATH = "/worker";
export const FILE_CHUNK_BYTES = 1024 * 1024;
export const MOST_PACK_BYTES = 2 * 1024 ** 3;
export const ERRAND_POLL_MS = 20_000;
export const ERRAND_REPLY_BYTES = 8 * 1024 * 1024;
export const MOST_HAVES = 256;
export const MOST_TENANCIES = 5000;

/** The reply to a join. */
export interface Welcome {
  key_id: string;
  /** Signs this host's activity results, and nothing else. In base64. */
  result_key: string;
  /** The public key by which the hub's orders are known. In base64. */
  order_key: string;
  temporal: { namespace: string; task_queue: string; address: string; embedded: boolean };
}

/** One stay of one lane on a host. */
export const tenancySchema = z.object({ lane_id: id, key: line(100), placement: z.coerce.number().int() });
export type Tenancy = z.infer<typeof tenancySchema>;

export const checkInSchema = offerSchema.pick({ instance: true, version: true }).extend({
  /** Those with a step under way, and now and then all the rest. */
  tenancies: z
    .array(
      tenancySchema.extend({
        turn: line(100).nullable(),
        doing: z.string().max(1000).nullable(),
      }),
    )
    .max(MOST_TENANCIES),
});
export type CheckIn = z.infer<typeof checkInSchema>;

/** The reply to a check-in. Lanes are named by their keys. */
export interface Directions {
  /** They no longer run, though the host was never told. */
  stop: string[];
  /** They were moved or torn down. */
  drop: string[];
}

/** What the hub asks of a host directly. */
export interface Errand {
  id: string;
  task:
    | { kind: "examine" }
    | { kind: "app"; call: AppCall }
    | { kind: "mask"; workspace: Workspace; text: string }
    | { kind: "rest"; workspace: Workspace }
    | { kind: "stop"; workspace: Workspace };
}

export interface ErrandList {
  errands: Errand[];
  /** Of those that the host is at: nobody waits for them any more. */
  given_up: string[];
}

/** Masking a short password makes a text longer. */
export const maskedText = z.string().max(4 * LIMITS.peerMessageLength);

export const errandPollSchema = z.strictObject({ working: z.array(z.string()) });

export const refusalSchema = z.object({
  code: z.enum(Object.keys(ERROR_STATUS) as ErrorCode[]),
  error: z.string(),
  hint: z.string(),
  field: z.string().optional(),
});

export const errandOutcomeSchema = z.union([
  z.object({ refusal: z.null(), value: z.unknown() }),
  z.object({ refusal: refusalSchema }),
]);

/** Marks the refusal of a snapshot for what it holds, which only another run can mend. */
export const UNFIT_FIELD = "snapshot";

export const commitId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, { error: "must be a commit's id" });

export const wishSchema = z.strictObject({
  want: z.array(commitId).min(1).max(8),
  have: z.array(commitId).max(MOST_HAVES),
});

export const LOG_NAME = /^\w[\w-]{0,99}\.log$/;
/** These never change once they are written. */
export const EVIDENCE_NAME = /^\w{1,20}-\w{8}(\.json|-\d{1,2}\.png)$/;
