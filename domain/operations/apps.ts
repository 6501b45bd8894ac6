import * as z from "zod";
import {
  appEvidenceSchema,
  flowResultSchema,
  imageId,
  lookInput,
  lookSchema,
  recordingSchema,
  runInput,
  screenshotInput,
  screenshotSchema,
} from "../app/calls.ts";
import { id } from "../fields.ts";
import { operation } from "./operation.ts";

const lane = { lane_id: id };

export const appOperations = {
  app_look: operation({
    method: "POST",
    path: "/lanes/:lane_id/look",
    safety: "read",
    openTo: "own_lane",
    description:
      "Read the screen of the lane's app, which starts on first use: title and URL, a line for each element " +
      "(role, ref, #id, name, state), and new console errors. It does not reload: after an edit, run launchApp.",
    input: lookInput.extend(lane),
    output: lookSchema,
  }),
  app_run: operation({
    method: "POST",
    path: "/lanes/:lane_id/run",
    safety: "write",
    openTo: "own_lane",
    description:
      "Run a flow in Maestro's YAML on the lane's app, and get what changed on screen. Commands: launchApp (which " +
      "picks up edits), openLink, tapOn, doubleTapOn, longPressOn, inputText, eraseText, pressKey, back, scroll, " +
      "scrollUntilVisible, assertVisible, assertNotVisible, extendedWaitUntil, waitForAnimationToEnd, takeScreenshot, " +
      "runFlow, repeat. A selector is a whole text or a regular expression, a ref from look, or {id, text, index, point}.",
    input: runInput.extend(lane),
    output: flowResultSchema,
  }),
  app_screenshot: operation({
    method: "POST",
    path: "/lanes/:lane_id/screenshot",
    safety: "read",
    openTo: "own_lane",
    description:
      "Take a PNG of the screen of the lane's app. It is kept as evidence for the person who reviews the lane.",
    input: screenshotInput.extend(lane),
    output: screenshotSchema,
  }),
  app_recording: operation({
    method: "GET",
    path: "/lanes/:lane_id/recording",
    safety: "read",
    openTo: "own_lane",
    description: "Read the steps that have passed in the lane's app, as one flow.",
    input: z.strictObject(lane),
    output: recordingSchema,
  }),
  app_recording_clear: operation({
    method: "DELETE",
    path: "/lanes/:lane_id/recording",
    safety: "write",
    openTo: "own_lane",
    description: "Start the recording afresh. The reply is what it held.",
    input: z.strictObject(lane),
    output: recordingSchema,
  }),
  app_evidence: operation({
    method: "GET",
    path: "/lanes/:lane_id/app-evidence",
    safety: "read",
    openTo: "own_lane",
    description: "List a lane's latest screenshots and flow results, newest first.",
    input: z.strictObject(lane),
    output: z.array(appEvidenceSchema),
  }),
  app_image: operation({
    method: "GET",
    path: "/lanes/:lane_id/images/:image_id",
    safety: "read",
    openTo: "own_lane",
    description: "Read a screenshot that the lane's evidence names.",
    input: z.strictObject({ ...lane, image_id: imageId }),
    output: z.object({ png: z.string().describe("In base64") }),
  }),
};
