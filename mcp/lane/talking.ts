import * as z from "zod";
import { LIMITS } from "../../domain/limits.ts";
import { fitted } from "../fit.ts";
import { laneTool } from "./tool.ts";

export const TALKING_TOOLS = {
  ask_human: laneTool({
    description:
      "Ask the person for a decision that you must not take yourself. The lane parks when your turn ends, " +
      "and you are run again with the answer.",
    safety: "write",
    input: z.strictObject({
      question: z.string().trim().min(1).max(LIMITS.questionLength).describe("With all that they need to decide"),
      kind: z
        .enum(["approval", "host_verification"])
        .default("approval")
        .describe("host_verification asks them to check something that you cannot"),
    }),
    async call(lane, { question, kind }) {
      lane.ask({ kind, text: question });
      const sentence = "The question is recorded: end your turn now, and you will be run again with the answer.";
      return fitted({ sentence, payload: { lane_id: lane.laneId, kind } });
    },
  }),
};
