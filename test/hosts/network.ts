import { execFileSync, spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { requires } from "../support/index.ts";
import { scratchRoot } from "../support/scratch.ts";

const ip = (words: string) => execFileSync("ip", words.split(" "), { stdio: "pipe" });

/** For `describe.runIf`. Under CI=true, not being able to is a failure. */
export function canMakeNamespaces(): boolean {
  if (!requires("ip")) return false;
  if (process.getuid?.() === 0 && spawnSync("unshare", ["--net", "--mount", "true"]).status === 0) return true;
  if (process.env.CI === "true") throw new Error("Network namespaces cannot be made, and CI skips no test.");
  console.warn("Skipping the tests that need network namespaces, which only root can make.");
  return false;
}

export interface Machine {
  /** Runs a command there, on a disk of its own that hides every other scratch folder. */
  launcher(folder: string): string[];
  /** Packets vanish, and nobody is told. */
  cut(): void;
  heal(): void;
}

/** Machines that have a cable to this one each, and no other network. The addresses are those kept for tests. */
export function createNetwork() {
  const id = randomInt(2 ** 9);
  const prefix = `198.${18 + (id >> 8)}.${id % 256}`;
  const names: string[] = [];
  const hubAddress = `${prefix}.1`;

  function addMachine(): Machine {
    const name = `lw${process.pid}x${names.length}`;
    const [near, far] = [1, 2].map((last) => `${prefix}.${4 * names.length + last}`);
    ip(`netns add ${name}`);
    names.push(name);
    ip(`link add ${name} type veth peer name cable netns ${name}`);
    ip(`address add ${near}/30 dev ${name}`);
    ip(`link set ${name} up`);
    ip(`-n ${name} address add ${far}/30 dev cable`);
    ip(`-n ${name} link set lo up`);
    const heal = () => {
      ip(`-n ${name} link set cable up`);
      ip(`-n ${name} route replace default via ${near}`);
    };
    heal();
    const ownDisk = 'mount -t tmpfs tmpfs "$0" && mkdir -p "$HOME" "$TMPDIR" && cd "$HOME" && exec "$@"';
    return {
      launcher: () => ["ip", "netns", "exec", name, "sh", "-c", ownDisk, scratchRoot()],
      cut: () => void ip(`-n ${name} link set cable down`),
      heal,
    };
  }

  return {
    hubAddress,
    addMachine,
    remove() {
      for (const name of names) ip(`netns delete ${name}`);
    },
  };
}
