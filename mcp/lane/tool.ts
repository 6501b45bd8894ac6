import type * as z from "zod";
import type { HubClient } from "../../api/client.ts";
import type { Answer } from "../toolbox.ts";

/** The lane that a server was started in. */
export interface LaneContext {
  laneId: string;
  client: HubClient;
  /** Leaves a question for the end of the run that is under way, with no help from the hub. */
  ask(question: { kind: "approval" | "host_verification"; text: string }): void;
}

export interface LaneTool<Input extends z.ZodObject = z.ZodObject> {
  description: string;
  safety: "read" | "write";
  input: Input;
  /** Throws `Refused` for a tool error. */
  call(lane: LaneContext, input: z.output<Input>, signal: AbortSignal): Promise<Answer>;
}

export const laneTool = <Input extends z.ZodObject>(tool: LaneTool<Input>): LaneTool<Input> => tool;
