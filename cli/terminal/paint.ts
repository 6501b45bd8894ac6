import { styleText } from "node:util";

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

const coloured = process.stdout.isTTY && process.stderr.isTTY && process.stdout.hasColors();

export function paint(style: Style, text: string): string {
  return coloured && text ? styleText(style, text) : text;
}

const STATUS_STYLES: Record<string, Style> = {
  completed: "green",
  succeeded: "green",
  passed: "green",
  approved: "green",
  ok: "green",
  healthy: "green",
  silent: "red",
  running: "cyan",
  building: "cyan",
  waiting_approval: "yellow",
  unapproved: "yellow",
  blocked: "yellow",
  warning: "yellow",
  stale: "yellow",
  open: "yellow",
  failed: "red",
  unrunnable: "red",
  stranded: "red",
  fault: "red",
};

/** A status of any kind, in the colour that it deserves. */
export function badge(status: string): string {
  return paint(STATUS_STYLES[status] ?? "dim", status);
}
