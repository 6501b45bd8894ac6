import { cpus, totalmem } from "node:os";
import { apps } from "./apps.ts";
import { drains } from "./drains.ts";
import { github } from "./github.ts";
import { hosts } from "./hosts.ts";
import { confinement, idle, scale } from "./hub.ts";
import { database, heavy, large, real, tiny } from "./lanes.ts";
import { messages } from "./messages.ts";
import { plans } from "./plans.ts";
import { printHeading } from "./report.ts";
import { verdicts } from "./verdicts.ts";

const SECTIONS = {
  tiny,
  real,
  heavy,
  large,
  database,
  plans,
  verdicts,
  messages,
  github,
  drains,
  apps,
  hosts,
  confinement,
  idle,
  scale,
};

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !(name in SECTIONS));
if (unknown || process.platform !== "linux") {
  console.error(
    unknown
      ? `There is no section ${unknown}. Choose from: ${Object.keys(SECTIONS).join(", ")}.`
      : "The benchmark needs Linux.",
  );
  process.exit(1);
}

console.log(
  `${cpus().length} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
printHeading();
for (const [name, measure] of Object.entries(SECTIONS)) if (asked.length === 0 || asked.includes(name)) await measure();
process.exit(0);
