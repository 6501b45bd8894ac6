import { cpus } from "node:os";
import { type Blow, type Ledger, RULES } from "./ledger.ts";
import { POINTS } from "./points.ts";

const TARGET_MS = 10_000;

function spread(times: number[]) {
  const sorted = times.toSorted((a, b) => a - b);
  const seconds = (share: number) => Math.round((sorted[Math.ceil(share * sorted.length) - 1] ?? 0) / 100) / 10;
  const over_10_s = times.filter((time) => time > TARGET_MS).length;
  return { count: times.length, median_s: seconds(0.5), p95_s: seconds(0.95), longest_s: seconds(1), over_10_s };
}

function tally(names: string[]): Record<string, number> {
  return Object.fromEntries(
    [...new Set(names)].sort().map((name) => [name, names.filter((each) => each === name).length]),
  );
}

export function reportOf(ledger: Ledger, settings: object, elapsedMs: number) {
  const { blows } = ledger;
  const until = (end: "acceptedAt" | "progressAt", some: Blow[]) =>
    spread(some.flatMap((blow) => (blow[end] ? blow[end] - blow.at : [])));
  const kills = blows.filter(({ action }) => action === "kill");
  const freezes = blows.filter(({ action }) => action === "freeze");
  // Those after which nothing else was struck until work had gone on.
  const last = kills.filter((blow) => (blows[blows.indexOf(blow) + 1]?.startedAt ?? Infinity) > (blow.progressAt ?? 0));
  const byTarget = [...new Set(last.map(({ target }) => target))].sort().map((name) => [
    `  ${name}`,
    until(
      "progressAt",
      last.filter(({ target }) => target === name),
    ),
  ]);
  return {
    settings,
    machine: `${cpus().length} cores, ${process.platform}, Node ${process.versions.node}`,
    seconds: Math.round(elapsedMs / 1000),
    lanes: ledger.finished,
    kills: kills.length,
    freezes: freezes.length,
    load: Math.round((10 * ledger.loads.reduce((sum, load) => sum + load, 0)) / (ledger.loads.length || 1)) / 10,
    work: Object.fromEntries(Object.entries(ledger.counts).sort()),
    most_at_once: ledger.mostAtOnce,
    targets: tally(blows.map(({ action, target }) => `${action} ${target}`)),
    moments: tally(blows.map(({ moment }) => moment)),
    points_not_struck: POINTS.filter((point) => !blows.some(({ moment }) => moment === point)),
    recovery: {
      "any kill to a new agent": until("progressAt", kills),
      "a last kill to an accepted write": until("acceptedAt", last),
      "a last kill to a new agent": until("progressAt", last),
      ...Object.fromEntries(byTarget),
      "a thaw to a new agent": until("progressAt", freezes),
      "a struck run's end to its verdict": spread(ledger.countingDelays),
    },
    violations: ledger.violations,
  };
}

export type Report = ReturnType<typeof reportOf>;

export function printReport(report: Report): void {
  const { lanes, kills, freezes, seconds, machine, load, violations } = report;
  console.log(`${lanes} lanes, ${kills} kills and ${freezes} freezes in ${seconds} s (${machine}, mean load ${load})`);
  for (const table of [report.work, report.most_at_once, report.targets, report.moments, report.recovery])
    console.table(table);
  for (const [rule, text] of Object.entries(RULES)) {
    const broken = violations.filter((violation) => violation.rule === rule).length;
    console.log(`${broken ? `BROKEN (${broken})` : "held"}: ${text}`);
  }
}
