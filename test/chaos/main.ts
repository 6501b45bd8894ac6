import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { Ledger } from "./ledger.ts";
import { printReport, reportOf } from "./report.ts";
import { runChaos, type Settings } from "./run.ts";
import { STORIES, USUAL_MIX } from "./stories.ts";

const atLeast = (least: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
};

const { json, out, ...given } = new Command("npm run chaos --")
  .description("Drive lanes through a hub while its processes are killed and frozen, then check the invariants.")
  .option("--seed <n>", "decides the work and the blows", atLeast(0), 1)
  .option("--lanes <n>", "at least this many lanes", atLeast(1), 100)
  .option("--kills <n>", "how many times to kill", atLeast(0), 20)
  .option("--freezes <n>", "how many times to freeze (default: a tenth of the kills)", atLeast(0))
  .option("--burst <n>", "blows during a recovery, for every three that wait for its end", atLeast(0), 2)
  .option("--minutes <n>", "after this long, finish the work in hand even if the counts are not reached", atLeast(1))
  .option("--users <n>", "clients at work at once", atLeast(1), 8)
  .option("--active-limit <n>", "the hub's MAX_ACTIVE_LANES", atLeast(1), 3)
  .option("--host-limit <n>", "the second host's capacity; with 0 there is no such host", atLeast(0), 2)
  .addOption(new Option("--postgres <kind>", "the hub's own").choices(["embedded", "real"]).default("embedded"))
  .addOption(
    new Option("--stories <name...>", "the mix of work").choices(Object.keys(STORIES)).default(USUAL_MIX, "all"),
  )
  .option("--break-adoption", "patch a copy of the build so that it never adopts a run: this must fail", false)
  .option("--out <folder>", "keep the journal, the logs and report.json here (default: kept only after a violation)")
  .option("--json", "print the report as JSON")
  .parse()
  .opts();
const settings = { ...given, freezes: given.freezes ?? Math.ceil(given.kills / 10) } as Settings;

const logs = out ? resolve(out) : mkdtempSync(join(tmpdir(), "laneward-chaos-"));
mkdirSync(logs, { recursive: true });
const ledger = new Ledger(join(logs, "journal.log"));
// The scratch folder's exit handler ends whatever was started.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));
const startedAt = Date.now();
setInterval(() => ledger.loads.push(loadavg()[0] ?? 0), 5000);
setInterval(() => console.error(`${ledger.finished} lanes finished, ${ledger.blows.length} blows struck`), 30_000);

await runChaos(settings, ledger, logs);

const report = reportOf(ledger, settings, Date.now() - startedAt);
const hasFailed = report.violations.length > 0;
writeFileSync(join(logs, "report.json"), JSON.stringify(report, null, 2));
if (json) console.log(JSON.stringify(report));
else printReport(report);
if (out || hasFailed) console.error(`The journal and the logs are in ${logs}.`);
else rmSync(logs, { recursive: true });
process.stdout.write("", () => process.exit(hasFailed ? 1 : 0));
