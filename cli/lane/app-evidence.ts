import type { AppEvidence } from "../../domain/app/calls.ts";
import { placeOf, verdictOf } from "../../domain/app/reports.ts";
import { listed } from "../../domain/text.ts";
import { hanging, lines } from "../terminal/layout.ts";
import { badge, paint } from "../terminal/paint.ts";
import { age } from "../terminal/units.ts";

const SHOWN = 10;

function row(item: AppEvidence): string {
  const when = paint("dim", `(${age(item.at)} ago)`);
  if (item.kind === "screenshot") return hanging("  ", `Screenshot of ${placeOf(item)} ${when}`);
  const pictures =
    item.screenshots.length > 0 ? `; screenshots: ${listed(item.screenshots.map(({ name }) => name))}` : "";
  return hanging(
    `  ${badge(item.passed ? "passed" : "failed")}  `,
    `${item.name}: ${verdictOf(item)}${pictures} ${when}`,
  );
}

/** The latest few; the dashboard has the pictures, and --json all the rest. */
export function appEvidence(items: readonly AppEvidence[] = []): string {
  return lines(items.length > 0 && paint("bold", "In its app"), ...items.slice(0, SHOWN).map(row));
}
