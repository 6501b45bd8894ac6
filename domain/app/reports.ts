/** The results of the tools, as an agent or a person reads them: one sentence, then the rest. */
import { counted } from "../text.ts";
import type { FailureKind, FlowFailure, FlowReport, Look, StepResult } from "./calls.ts";

const section = (heading: string, rows: readonly string[]): string =>
  rows.length > 0 ? [heading, ...rows].join("\n") : "";

const paragraphs = (...blocks: string[]): string => blocks.filter(Boolean).join("\n\n");

export const placeOf = ({ title, url }: Pick<Look, "title" | "url">): string => `${JSON.stringify(title)} at ${url}`;

export function describeLook(look: Look): string {
  const count = look.elements.length + look.omitted;
  const rest =
    look.omitted > 0 ? [`… ${look.omitted} more: narrow it with within, depth or interactiveOnly, or scroll.`] : [];
  return paragraphs(
    `${placeOf(look)} shows ${counted(count, "element")}${look.png ? ", so little that a screenshot comes with it" : ""}.`,
    [...look.elements, ...rest].join("\n"),
    section("Console:", look.console),
  );
}

/** For a flow whose steps all passed, and yet left the app in a state that belies them. */
export function failureAtEnd(steps: readonly StepResult[], kind: FailureKind, message: string): FlowFailure {
  const { number = "", step = "" } = steps.at(-1) ?? {};
  return { number, step, kind, reached_page: true, message, near: [] };
}

export function verdictOf({ failure, step_count }: Pick<FlowReport, "failure" | "step_count">): string {
  if (!failure) return `${counted(step_count, "step")} passed`;
  return `step ${failure.number} (${failure.step}) failed: ${failure.message}`;
}

export function describeFlow(report: Omit<FlowReport, "changes"> & { changes?: string[] }): string {
  const { failure, steps, changes = [], screen } = report;
  const verdict = verdictOf(report);
  const warned = steps.filter(({ status }) => status === "warned").map(({ number, step }) => `${number} ${step}`);
  const isStill = changes.length + screen.length === 0;
  return paragraphs(
    `${verdict.charAt(0).toUpperCase()}${verdict.slice(1)}.`,
    failure ? `Kind: ${failure.kind}. The step ${failure.reached_page ? "reached" : "did not reach"} the page.` : "",
    section("Selectors to try:", failure?.near ?? []),
    section("Optional steps that failed:", warned),
    section(`Changes to ${placeOf(report)}:`, changes),
    section(`The screen now, ${placeOf(report)}:`, screen),
    isStill && report.url ? `Nothing ${failure ? "can be read" : "changed"} on ${placeOf(report)}.` : "",
    section("Console:", report.console),
    section(
      "Screenshots kept as evidence:",
      report.screenshots.map(({ name }) => name),
    ),
  );
}
