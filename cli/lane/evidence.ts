import type { CommandResult, Evidence, RunEvidence } from "../../domain/evidence.ts";
import { listed } from "../../domain/text.ts";
import type { Session } from "../session.ts";
import { fields, hanging, indented, lines } from "../terminal/layout.ts";
import { badge, paint } from "../terminal/paint.ts";
import { age, elapsed, shortCommit, spending } from "../terminal/units.ts";
import { appEvidence } from "./app-evidence.ts";

const VERDICT_STATUS = { pass: "passed", reject: "rejected", unreadable: "unreadable" } as const;

/** Output is shown only where it explains a failure; --json has all of it. */
export function commandResult(result: CommandResult): string {
  const facts = paint("dim", `(${result.command.join(" ")}, ${elapsed(result.duration_ms)})`);
  const headline = hanging(`  ${badge(result.status)}  `, `${result.name} ${facts}`);
  if (result.status === "passed") return headline;
  return lines(headline, indented(result.detail, 2), indented(result.output_tail, 3));
}

function runFacts(run: RunEvidence): string {
  return fields(
    [
      ["Ended", `${run.detail} (${elapsed(run.duration_ms)})`],
      ["Changed", listed(run.changed_paths, 20, run.changed_count) || "nothing"],
      ["Outside its claim", paint("red", listed(run.outside_claim, 20))],
      ["Written by its app, and undone", listed(run.set_aside ?? [], 20)],
      ["New and ignored", listed(run.new_ignored_paths, 20)],
      ["Git refused", lines(...run.git_refusals)],
      ["Cost", spending(run.usage)],
      ["Confined by", run.confinement],
      ["Snapshot", shortCommit(run.snapshot)],
      ["Took", listed(run.heard ?? [])],
      ["Said", run.final_message],
      ["Result", run.result !== undefined && JSON.stringify(run.result)],
    ],
    "  ",
  );
}

function entry(item: Evidence): string {
  const heading = (name: string, status: string): string =>
    `${paint("bold", name)}  ${badge(status)}  ${paint("dim", `${age(item.at)} ago`)}`;
  switch (item.kind) {
    case "run":
      return lines(heading(item.resumed ? "Run, resumed" : "Run", item.outcome), runFacts(item));
    case "checks":
      return lines(heading("Checks", item.overall), lines(...item.checks.map(commandResult)) || indented(item.detail));
    case "checker":
      return lines(
        heading(`Checker (${item.agent})`, VERDICT_STATUS[item.verdict]),
        fields(
          [
            ["Reasons", item.reasons],
            ["Cost", spending(item.usage)],
            ["Snapshot", shortCommit(item.snapshot)],
          ],
          "  ",
        ),
      );
    case "setup":
      return lines(
        heading("Set-up", item.status),
        lines(...item.steps.map(commandResult)) || indented(item.detail),
        item.database && indented(`Database ${item.database}`),
        ...item.notes.map((note) => indented(note)),
      );
  }
}

export async function evidence(session: Session, lane_id: string): Promise<void> {
  session.answer(await session.client.call("lane_evidence", { lane_id }), (found) => [
    ...(found.evidence.length > 0 ? found.evidence.map(entry) : [`Lane ${lane_id} has not finished a run yet.`]),
    appEvidence(found.app),
  ]);
}
