import type { Area, FailureKind } from "../../domain/app/calls.ts";
import type { Direction, Point } from "../../domain/app/commands.ts";
import type { Glance, Screen } from "../../domain/app/screen.ts";

export interface Gesture {
  /** 2 for a double tap. */
  count: number;
  gapMs: number;
  holdMs: number;
}

/** One screen that can be read and acted on. Flows and tools know no more of it. Each method may throw `Mishap`. */
export interface Driver {
  open(url: string): Promise<void>;
  /** Forgets cookies and storage, and leaves nothing open. */
  clearState(): Promise<void>;
  back(): Promise<void>;
  glance(): Promise<Glance>;
  read(): Promise<Screen>;
  /**
   * Taps an element, in its middle or at a point within it, or else a point on the screen. It gives the ref of what
   * is in the way instead, or "" if that is unknown or the element has gone, and null once it has tapped.
   */
  tap(target: { ref?: string; point?: Point }, gesture: Gesture): Promise<string | null>;
  type(text: string): Promise<void>;
  press(key: string, times: number): Promise<void>;
  scroll(direction: Direction): Promise<void>;
  reveal(ref: string, centred: boolean): Promise<void>;
  /** Resolves once nothing loads or changes any more, or after that long. */
  settle(withinMs: number): Promise<void>;
  /** A PNG. The area is measured from the screen's corner, and may lie beyond its edges. */
  capture(area: Area | null, scale: number): Promise<Buffer>;
  /** What the app has complained of since the last time. */
  takeErrors(): string[];
}

/** Why a step could not be done. */
export class Mishap extends Error {
  constructor(
    readonly kind: FailureKind,
    message: string,
    readonly near: string[] = [],
  ) {
    super(message);
  }

  /** The driver is of no more use. */
  get isFatal(): boolean {
    return this.kind === "page_hung" || this.kind === "browser";
  }
}
