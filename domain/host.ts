/** The machines that hold worktrees: the hub's own, and those that joined it. */
import * as z from "zod";
import { line } from "./fields.ts";
import { ANY_HOST, LOCAL_HOST } from "./placement.ts";

export const MOST_HOSTS = 200;
export const MOST_CAPACITY = 10_000;
export const CHECK_IN_MS = 2000;
export const SILENT_AFTER_MS = 8000;

export const hostWorkflowId = (name: string): string => `host/${name}`;

/** A host, `local` or `any`. */
export const hostChoice = z
  .string()
  .regex(/^[a-z0-9][a-z0-9._-]{0,62}$/, {
    error: 'must be 1 to 63 small letters, digits, ".", "_" or "-", and start with a letter or digit',
  })
  .describe(
    `A host's name, ${LOCAL_HOST} for the hub's machine, or ${ANY_HOST} for one with room and the lane's agent`,
  );

export const hostName = hostChoice
  .refine((name) => name !== LOCAL_HOST && name !== ANY_HOST, { error: `must not be ${LOCAL_HOST} or ${ANY_HOST}` })
  .describe("The host's name");

/** What a worker says of its machine when it joins. */
export const offerSchema = z.strictObject({
  /** Names the worker's home, which tells a restart from a second machine with the same token. */
  instance: line(64),
  version: line(64),
  platform: line(64),
  capacity: z.int().min(1).max(MOST_CAPACITY),
  /** The agent of a lane that names none. */
  agent: line(32).nullable(),
  agents: z.array(line(32)).max(16),
  /** The folder that holds its repositories and worktrees. */
  root: line(4096),
});
export type Offer = z.infer<typeof offerSchema>;

/** All that lasts of a host. Its workflow holds it, and its row is a copy. */
export interface HostState {
  name: string;
  version: number;
  /** Its token and signing key are derived from this. Null once they are revoked. */
  key_id: string | null;
  issued_at: string;
  offer: Offer | null;
}

export interface HostInput {
  kind: "host";
  state: HostState;
}

export const HOST_STATUSES = ["healthy", "silent", "not_joined", "revoked"] as const;
export type HostStatus = (typeof HOST_STATUSES)[number];

export const hostSchema = z.object({
  name: z.string().describe(`The hub's own machine is ${LOCAL_HOST}`),
  status: z.enum(HOST_STATUSES),
  reason: z.string().describe("Why the host is in that status"),
  capacity: z.number().describe("The most lanes that run on it at once"),
  running: z.number(),
  queued: z.number().describe("Lanes that wait for this host, and no other"),
  agent: z.string().nullable().describe("The agent of a lane that names none"),
  agents: z.array(z.string()),
  platform: z.string().nullable(),
  version: z.string().nullable(),
  last_seen_at: z.string().nullable().describe("Null if it has not been heard since the hub started"),
});
export type Host = z.infer<typeof hostSchema>;
