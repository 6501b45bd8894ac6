import { lookInput, runInput, screenshotInput } from "../../domain/app/calls.ts";
import { describeFlow, describeLook, placeOf } from "../../domain/app/reports.ts";
import { LIMITS } from "../../domain/limits.ts";
import { appOperations } from "../../domain/operations/apps.ts";
import { clip } from "../../domain/text.ts";
import type { Answer } from "../toolbox.ts";
import { laneTool } from "./tool.ts";

const { app_look, app_run, app_screenshot } = appOperations;

function answer(text: string, png: string | null, isError = false): Answer {
  const image = png ? [{ type: "image" as const, data: png, mimeType: "image/png" }] : [];
  return { isError, content: [{ type: "text", text: clip(text, LIMITS.toolResultLength - 1) }, ...image] };
}

export const SEEING_TOOLS = {
  look: laneTool({
    description: app_look.description,
    safety: "read",
    input: lookInput,
    async call({ client, laneId }, input, signal) {
      const look = await client.call("app_look", { ...input, lane_id: laneId }, signal);
      return answer(describeLook(look), look.png);
    },
  }),
  run: laneTool({
    description: app_run.description,
    safety: "write",
    input: runInput,
    async call({ client, laneId }, input, signal) {
      const result = await client.call("app_run", { ...input, lane_id: laneId }, signal);
      return answer(describeFlow(result), result.png, !result.passed);
    },
  }),
  screenshot: laneTool({
    description: app_screenshot.description,
    safety: "read",
    input: screenshotInput,
    async call({ client, laneId }, input, signal) {
      const { png, width, height, ...place } = await client.call(
        "app_screenshot",
        { ...input, lane_id: laneId },
        signal,
      );
      return answer(`${placeOf(place)}, in ${width}x${height} pixels.`, png);
    },
  }),
};
