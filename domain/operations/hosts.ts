import * as z from "zod";
import { id } from "../fields.ts";
import { hostChoice, hostName, hostSchema } from "../host.ts";
import { laneSchema } from "../lane.ts";
import { diagnosisSchema } from "../overview.ts";
import { operation } from "./operation.ts";

export const hostOperations = {
  host_list: operation({
    method: "GET",
    path: "/hosts",
    safety: "read",
    description: "List the machines that run lanes, the hub's own first, with their capacity and health.",
    input: z.strictObject({}),
    output: z.array(hostSchema),
  }),
  host_add: operation({
    method: "POST",
    path: "/hosts",
    safety: "write",
    creates: true,
    description: "Issue the token with which a machine joins as a host. It is shown only once.",
    input: z.strictObject({
      name: hostName,
      replace: z.boolean().default(false).describe("Withdraw the token and signing key that the host has now"),
    }),
    output: z.object({
      name: z.string(),
      token: z.string(),
      hub_url: z.string().nullable().describe("Where other machines reach the hub. Null while it is on loopback only"),
    }),
  }),
  host_revoke: operation({
    method: "POST",
    path: "/hosts/:name/revoke",
    safety: "destructive",
    description: "Withdraw a host's token and signing key. Its lanes wait until they are moved.",
    input: z.strictObject({ name: hostName }),
    output: hostSchema,
  }),
  host_doctor: operation({
    method: "GET",
    path: "/hosts/:name/doctor",
    safety: "read",
    description: "Have a host check its agents, sandbox, git and disk, and give the fix for each fault.",
    input: z.strictObject({ name: hostName }),
    output: z.object({ healthy: z.boolean(), checks: z.array(diagnosisSchema) }),
  }),
  lane_move: operation({
    method: "POST",
    path: "/lanes/:lane_id/move",
    safety: "write",
    description:
      "Move a lane to another host. It goes on from its last snapshot, and whatever a silent host later brings for " +
      "it is refused.",
    input: z.strictObject({ lane_id: id, host: hostChoice }),
    output: laneSchema,
  }),
};
