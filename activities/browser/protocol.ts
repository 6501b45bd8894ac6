/** What a host and a lane's browser process say to each other, one request at a time. */
import type { FlowReport, Look, LookInput, Screenshot, ScreenshotInput } from "../../domain/app/calls.ts";
import type { Flow } from "../../domain/app/commands.ts";
import type { Reach } from "../../domain/app/reach.ts";
import type { Lessons } from "../../domain/app/recording.ts";
import type { Refusal } from "../../domain/errors.ts";

/** What a browser that was stopped picks up again. */
export interface Memento {
  /** Of the page that was open, from the app's root. */
  path: string | null;
  storage: unknown;
  nextRef: number;
}

export interface Launch {
  program: string;
  /** Chromium's own sandbox may not be given up. */
  needsSandbox: boolean;
  reach: Reach;
  memento: Memento | null;
}

export interface Picture {
  name: string;
  width: number;
  height: number;
  png: string;
}

export interface RunOrder {
  flow: Flow;
  quick: boolean;
  /** It may not end on an error page. */
  isCheck: boolean;
  timeoutMs: number;
}

export interface RunOutcome {
  report: Omit<FlowReport, "screenshots">;
  pictures: Picture[];
  lessons: Lessons;
  startedAt: string | null;
}

export interface Requests {
  launch: { input: Launch; output: null };
  look: { input: LookInput; output: Look };
  screenshot: { input: ScreenshotInput; output: Omit<Screenshot, "image_id"> };
  run: { input: RunOrder; output: RunOutcome };
  close: { input: null; output: Memento | null };
}

export type Request = { [Name in keyof Requests]: { name: Name; input: Requests[Name]["input"] } }[keyof Requests];

/** With `spent`, the browser must be closed and started again. */
export type Reply = ({ output: unknown } | { refusal: Refusal }) & { spent: boolean };
