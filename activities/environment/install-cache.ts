import { randomUUID } from "node:crypto";
import { lstatSync, mkdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import type { HostSettings } from "../../domain/settings.ts";
import type { Exec } from "../process/types.ts";
import { namesIn, readRecord, touch, writeRecord } from "../records.ts";
import { pathInside, readInside } from "./files.ts";
import type { KeyedInstall } from "./install-key.ts";
import { isRelocatable } from "./install-proof.ts";
import { parseJson } from "./toolchain.ts";

const MOST_ENTRIES = 12;
const MOST_KIB = 10 * 1024 * 1024;
const UNUSED_MS = 14 * 86_400_000;
const STAMP = "node_modules/.laneward-install";

/** `folders` is null for an install that proved not to be relocatable, so that no lane waits for it again. */
interface Entry {
  folders: string[] | null;
  kib: number;
  /** Its files are known to be on disk. Until then a power cut could empty them, so only this process trusts it. */
  durable: boolean;
}

const stampSchema = z.object({
  key: z.string(),
  identity: z.string(),
  folders: z.array(z.string().regex(/(^|\/)node_modules$/)),
});

// A stamp that arrives in a commit cannot know this, and a rename keeps it.
function identity(root: string): string {
  const stats = lstatSync(join(root, "node_modules"));
  return `${stats.ino} ${stats.birthtimeMs}`;
}

function readStamp(root: string): z.infer<typeof stampSchema> | null {
  const found = parseJson(stampSchema, readInside(root, STAMP));
  return found && found.identity === identity(root) ? found : null;
}

/** The folders in `root` that hold a cached install. */
export const cachedFolders = (root: string): string[] => readStamp(root)?.folders ?? [];

export interface InstallCache {
  knows(install: KeyedInstall): boolean;
  /** Whether we put this very install in `root`. */
  isInPlace(root: string, install: KeyedInstall): boolean;
  /** Removes what an earlier `restore` put in `root`. */
  clear(root: string): Promise<void>;
  restore(root: string, install: KeyedInstall): Promise<boolean>;
  fill(root: string, install: KeyedInstall): Promise<void>;
}

export async function removeFolders(root: string, folders: readonly string[]): Promise<void> {
  for (const path of folders.map((folder) => pathInside(root, folder))) {
    if (path) await rm(path, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Kept in our home, which no job can read or write, rather than in the user's cache folder. */
export function createInstallCache({ settings, exec }: { settings: HostSettings; exec: Exec }): InstallCache {
  const cache = join(settings.home, "installs");
  const env = { PATH: settings.variables.PATH ?? "", LC_ALL: "C" };
  const entryFile = (name: string): string => join(cache, name, "entry.json");
  const inUse: string[] = [];
  const unflushed = new Set<string>();

  function readEntry(key: string): Entry | null {
    const entry = readRecord<Entry>(entryFile(key));
    return entry?.durable || unflushed.has(key) ? entry : null;
  }

  async function flush(key: string, entry: Entry): Promise<void> {
    const synced = await exec("sync", process.platform === "linux" ? ["-f", cache] : [], { env });
    if (synced.code !== 0) return;
    writeRecord(entryFile(key), { ...entry, durable: true });
    unflushed.delete(key);
  }

  async function using<T>(name: string, work: () => Promise<T>): Promise<T> {
    inUse.push(name);
    try {
      return await work();
    } finally {
      inUse.splice(inUse.indexOf(name), 1);
    }
  }

  async function copy(from: string, to: string): Promise<boolean> {
    const ways = process.platform === "darwin" ? [["-Rpc"], ["-Rp"]] : [["-a", "--reflink=auto"], ["-a"]];
    for (const flags of ways) {
      await rm(to, { recursive: true, force: true, maxRetries: 3 });
      if ((await exec("cp", [...flags, from, to], { env })).code === 0) return true;
    }
    return false;
  }

  function stamp(root: string, { key }: KeyedInstall, folders: readonly string[]): void {
    if (!folders.includes("node_modules")) return;
    writeFileSync(join(root, STAMP), JSON.stringify({ key, identity: identity(root), folders }), { flag: "wx" });
  }

  /** Also removes what a crash left half made. */
  async function evict(): Promise<void> {
    const entries = namesIn(cache)
      .map((name) => ({
        name,
        usedAt: statSync(join(cache, name)).mtimeMs,
        entry: name.includes(".") ? null : readEntry(name),
      }))
      .sort((a, b) => b.usedAt - a.usedAt);
    const doomed: string[] = [];
    let [count, kib] = [0, 0];
    for (const { name, usedAt, entry } of entries) {
      count += entry ? 1 : 0;
      kib += entry?.kib ?? 0;
      const isKept =
        entry && count <= MOST_ENTRIES && (kib <= MOST_KIB || count === 1) && Date.now() - usedAt < UNUSED_MS;
      if (isKept || inUse.includes(name)) continue;
      const trash = `${randomUUID()}.old`;
      renameSync(join(cache, name), join(cache, trash));
      doomed.push(trash);
    }
    await Promise.all(doomed.map((name) => using(name, () => rm(join(cache, name), { recursive: true, force: true }))));
  }

  // The cache only saves time, so a fault in its upkeep fails no lane.
  const tidy = (): Promise<void> => evict().catch(() => {});
  void tidy();
  setInterval(tidy, 86_400_000).unref();

  async function store(root: string, install: KeyedInstall, staging: string): Promise<void> {
    const stats = (folder: string) => lstatSync(join(root, folder), { throwIfNoEntry: false });
    const folders = install.folders.filter(stats);
    const entry: Entry = { folders: null, kib: 0, durable: false };
    mkdirSync(staging, { recursive: true, mode: 0o700 });
    if (folders.every((folder) => stats(folder)?.isDirectory()) && (await isRelocatable(exec, env, root, folders))) {
      for (const [index, folder] of folders.entries()) {
        if (!(await copy(join(root, folder), join(staging, String(index))))) return;
      }
      entry.folders = folders;
      entry.kib = Number.parseInt((await exec("du", ["-sk", staging], { env })).stdout.toString(), 10) || 0;
      stamp(root, install, folders);
    }
    writeRecord(join(staging, "entry.json"), entry);
    renameSync(staging, join(cache, install.key));
    unflushed.add(install.key);
    using(install.key, () => flush(install.key, entry)).catch(() => {});
  }

  return {
    knows: ({ key }) => readEntry(key) !== null,

    isInPlace(root, { key }) {
      if (readStamp(root)?.key !== key) return false;
      touch(join(cache, key));
      return true;
    },

    async clear(root) {
      await removeFolders(root, cachedFolders(root));
    },

    restore: (root, install) =>
      using(install.key, async () => {
        const folders = readEntry(install.key)?.folders;
        touch(join(cache, install.key));
        if (!folders) return false;
        await removeFolders(root, install.folders);
        for (const [index, folder] of folders.entries()) {
          const target = pathInside(root, folder);
          if (!target || !(await copy(join(cache, install.key, String(index)), target))) {
            await removeFolders(root, folders);
            return false;
          }
        }
        stamp(root, install, folders);
        return true;
      }),

    async fill(root, install) {
      const staging = `${randomUUID()}.new`;
      await using(staging, () => store(root, install, join(cache, staging))).catch(() => {});
      await tidy();
    },
  };
}
