import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build, type Plugin } from "esbuild";
import { routes } from "../domain/operations/routes.ts";
import { greeting } from "../mcp/lane/greeting.ts";

/** These find files of their own at run time, or are loaded only by the hub. All else is bundled, to start fast. */
const EXTERNAL = [
  "@temporalio/*",
  "@electric-sql/*",
  "@grpc/*",
  "express",
  "pg",
  "pino",
  "playwright-core",
  "selfsigned",
  "tsx",
];

/** Without the `--`, Node itself acts on an `--env-file` anywhere among our arguments. */
const SHEBANG = "#!/usr/bin/env -S node --\n";

/** Bundled CommonJS libraries call `require` for Node's own modules. */
const REQUIRE =
  'import { createRequire as __require_of } from "node:module"; const require = __require_of(import.meta.url);';

export const routesAsValue: Plugin = {
  name: "routes-as-value",
  setup(bundler) {
    bundler.onLoad({ filter: /\/domain\/operations\/routes\.ts$/ }, () => ({
      contents: `export const routes = ${JSON.stringify(routes)};`,
    }));
  },
};

const greetingAsValue: Plugin = {
  name: "greeting-as-value",
  setup(bundler) {
    bundler.onLoad({ filter: /\/mcp\/lane\/greeting\.ts$/ }, () => ({
      contents: `export const greeting = ${JSON.stringify(greeting)};`,
    }));
  },
};

function entryPoints(root: string, sources: readonly string[]): Record<string, string> {
  const entries: Record<string, string> = { cli: join(root, "cli/main.ts"), hub: join(root, "runtime/hub/main.ts") };
  for (const file of sources.filter((source) => source.endsWith(".entry.ts"))) {
    const name = basename(file, ".entry.ts");
    if (name in entries) throw new Error(`${file} and ${entries[name]} would both be built to dist/${name}.js.`);
    entries[name] = file;
  }
  return entries;
}

/** Builds the command, the hub and each `<name>.entry.ts` side by side, so that each finds the others by name. */
export async function buildPrograms(root: string, sources: readonly string[], folder: string): Promise<void> {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: entryPoints(root, sources),
    outdir: folder,
    write: false,
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    mainFields: ["module", "main"],
    external: EXTERNAL,
    loader: { ".sql": "text" },
    banner: { js: REQUIRE },
    define: { __filename: "import.meta.filename", __dirname: "import.meta.dirname" },
    plugins: [routesAsValue, greetingAsValue],
    logLevel: "warning",
  });
  for (const { path, text } of outputFiles) {
    if (basename(path) === "cli.js") writeFileSync(path, SHEBANG + text.replace(/^#!.*\n/, ""), { mode: 0o755 });
    else writeFileSync(path, text);
  }
}
