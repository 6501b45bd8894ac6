import { existsSync, lstatSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { glob } from "tinyglobby";
import * as z from "zod";
import type { Variables } from "../../domain/settings.ts";
import { findProgram } from "../process/index.ts";
import { digest, ifPresent } from "../records.ts";
import { pathInside, readInside } from "./files.ts";
import { type Package, parseJson, parsePackage, type Tool } from "./toolchain.ts";

/** An install whose result depends on nothing but what `key` covers. */
export interface KeyedInstall {
  key: string;
  /** The node_modules folders that it may fill. */
  folders: string[];
}

export const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall"];
const OWN_SCRIPTS = [...INSTALL_SCRIPTS, "prepublish", "preprepare", "prepare", "postprepare", "dependencies"];

/** Set-up runs with HUSKY=0, which makes this common script do nothing. */
const HUSKY = /^husky( install)?( \|\| (true|exit 0))?$/;

/** Their install scripts only fetch or choose a binary for their own folder, or print a message. */
export const SELF_CONTAINED = new Set([
  "@parcel/watcher",
  "@swc/core",
  "@tailwindcss/oxide",
  "bufferutil",
  "core-js",
  "core-js-pure",
  "es5-ext",
  "esbuild",
  "fsevents",
  "msgpackr-extract",
  "protobufjs",
  "sharp",
  "unrs-resolver",
  "utf-8-validate",
  "workerd",
]);

/** These can make a package manager run, patch or read any file of the project. */
const OPAQUE_SETTINGS = [".yarnrc", ".yarnrc.yml", ".corepack.env"];
const VERSION_FILES = [".nvmrc", ".node-version", ".tool-versions", "mise.toml", ".mise.toml"];
const USER_SETTINGS = [".npmrc", ".yarnrc"];
const PLAIN_NPM_SETTING =
  /^\s*($|[#;]|(\/\/\S+:(_authToken|_auth|_password|username|email|always-auth)|(@[\w.-]+:)?registry|always-auth|audit|engine-strict|fund|ignore-scripts|legacy-peer-deps|lockfile-version|loglevel|min-release-age|package-lock|prefer-offline|progress|save-exact|save-prefix|strict-peer-deps|update-notifier)\s*=)/;
const LOCAL_SOURCE = /(file|link|portal|patch):|@\.{0,2}\/|git[+:]|github:/;

const npmLockSchema = z.object({
  packages: z.record(
    z.string(),
    z.object({
      resolved: z.string().optional(),
      integrity: z.string().optional(),
      link: z.boolean().optional(),
      inBundle: z.boolean().optional(),
      hasInstallScript: z.boolean().optional(),
    }),
  ),
});

/** The project's own folders and archives that the lock file installs; null if it runs or fetches what is not pinned. */
function localSources(tool: Tool, lock: Buffer): { members: string[]; archives: string[] } | null {
  if (tool.name !== "npm") return LOCAL_SOURCE.test(lock.toString()) ? null : { members: [], archives: [] };
  const packages = parseJson(npmLockSchema, lock)?.packages;
  if (!packages) return null;
  const members: string[] = [];
  const archives: string[] = [];
  for (const [path, entry] of Object.entries(packages)) {
    const name = /.*(?:^|\/)node_modules\/(.+)$/.exec(path)?.[1];
    if (!name) members.push(path || ".");
    else if (entry.hasInstallScript && !SELF_CONTAINED.has(name)) return null;
    else if (entry.resolved?.startsWith("file:")) archives.push(entry.resolved.slice("file:".length));
    else if (!entry.link && !entry.inBundle && (!entry.integrity || entry.resolved?.startsWith("git"))) return null;
  }
  return { members, archives };
}

/** A member's programs are linked only if they exist, and are made executable in place, which no copy would repeat. */
function programStates(root: string, member: string, { bin }: Package): boolean[] | null {
  const modes = (typeof bin === "string" ? [bin] : Object.values(bin ?? {})).map((program) => {
    const path = pathInside(root, posix.join(member, program));
    return path ? lstatSync(path, { throwIfNoEntry: false })?.mode : 0;
  });
  return modes.every((mode) => mode === undefined || mode & 0o100) ? modes.map(Boolean) : null;
}

const runsOwnCode = ({ scripts }: Package): boolean =>
  OWN_SCRIPTS.some((name) => scripts[name] && !HUSKY.test(String(scripts[name])));

function machine(tool: Tool, variables: Variables): unknown[] {
  const programs = ["node", tool.name].map((name) => {
    const path = findProgram(name, variables.PATH ?? "");
    return path && [realpathSync(path), statSync(path).size, statSync(path).mtimeMs];
  });
  const settings = USER_SETTINGS.map((name) =>
    ifPresent(() => readFileSync(join(variables.HOME ?? "/", name), "utf8")),
  );
  const inherited = Object.entries(variables).filter(([name]) =>
    /^(npm_config_|yarn_|node_env$|node_options$)/i.test(name),
  );
  return [process.platform, process.arch, process.version, programs, settings, inherited.sort()];
}

/**
 * Null unless we can tell that the install runs none of the project's code and reads only files that the key covers.
 * That is what stops one lane's content from reaching the entry that another lane uses.
 */
export async function keyInstall(root: string, tool: Tool, variables: Variables): Promise<KeyedInstall | null> {
  // pnpm writes the project's own path into its shims, bun reads its env files, and modern yarn runs its plug-ins.
  if (tool.name === "pnpm" || tool.name === "bun" || tool.command.includes("--immutable")) return null;
  if (OPAQUE_SETTINGS.some((name) => existsSync(join(root, name)))) return null;
  const npmrc = readInside(root, ".npmrc")?.toString() ?? "";
  if (!npmrc.split(/[\r\n]/).every((line) => PLAIN_NPM_SETTING.test(line))) return null;
  const lock = readInside(root, tool.lockFile);
  const project = parsePackage(readInside(root, "package.json"));
  const local = lock && localSources(tool, lock);
  if (!project || !local || project.workspaces.some((pattern) => /^\/|\.\./.test(pattern))) return null;

  const patterns = project.workspaces.filter((it) => !it.startsWith("!")).map((it) => posix.join(it, "package.json"));
  const declared = patterns.length ? await glob(patterns, { cwd: root, ignore: ["**/node_modules/**"] }) : [];
  const members = [...new Set([".", ...local.members, ...declared.map(posix.dirname)])].sort();
  const inputs: unknown[] = [tool.command, lock, ...machine(tool, variables)];
  for (const member of members) {
    const content = readInside(root, `${member}/package.json`);
    const own = parsePackage(content);
    const programs = own && (member === "." ? [] : programStates(root, member, own));
    if (!own || !programs || runsOwnCode(own)) return null;
    if (existsSync(join(root, member, "binding.gyp")) || (member !== "." && own.directories)) return null;
    // An install script finds programs and modules in every node_modules above it.
    for (let above = posix.dirname(member); above !== "."; above = posix.dirname(above)) {
      if (!members.includes(above) && existsSync(join(root, above, "node_modules"))) return null;
    }
    inputs.push(member, content, programs);
  }
  const settings = [".npmrc", ...VERSION_FILES].filter((name) => existsSync(join(root, name)));
  for (const path of [...settings, ...local.archives]) {
    const content = readInside(root, path);
    if (!content) return null;
    inputs.push(path, content);
  }
  return { key: digest(...inputs), folders: members.map((member) => posix.join(member, "node_modules")) };
}
