// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are a flow's variables
import { posix } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { allSteps } from "../../domain/app/commands.ts";
import { loadFlow, resolvePath } from "../../domain/app/flow.ts";
import { APP_LIMITS } from "../../domain/app/limits.ts";
import { launchUrl, mayOpen } from "../../domain/app/reach.ts";
import { BLANK_TAPE, playBack, record } from "../../domain/app/recording.ts";
import { changesBetween, listScreen } from "../../domain/app/screen.ts";
import { lastingSelector, select } from "../../domain/app/select.ts";
import { substitute } from "../../domain/app/variables.ts";
import { invalid } from "../../domain/errors.ts";
import { readManifest } from "../../domain/manifest.ts";

const SEEDED = { seed: 10, numRuns: 200 };
const ORIGIN = "http://localhost:20010";

const load = (yaml: string, env = {}, files = {}) =>
  loadFlow({ yaml }, new Map(Object.entries({ APP_URL: ORIGIN, ...env })), async (path) => {
    if (path in files) return files[path];
    throw invalid("file", `No ${path}.`, "");
  });
const argsOf = async (...call: Parameters<typeof load>) =>
  allSteps((await load(...call)).steps).map(({ args }) => args);

const screenOf = (elements) => ({
  elements: elements.map((element, n) => ({
    ...{ ref: `e${n + 1}`, parent: -1, role: "text", id: "", name: "", value: "", aliases: [], states: [], seen: 1 },
    ...{ interactive: false, partOf: null, box: { x: 0, y: n * 20, width: 50, height: 20 }, ...element },
  })),
});
const word = fc.oneof(
  fc.constantFrom("a", "A", "a.", "(b", "$5", "e1", ""),
  fc.string().map((text) => text.replace(/\s+/g, " ").trim()),
);
const screens = fc
  .array(fc.record({ id: word, name: word, seen: fc.constantFrom(0, 1) }), { maxLength: 12 })
  .map(screenOf);

describe("a flow's text", () => {
  test("reads the same with a header, a BOM, CRLF or blank lines, and keeps text as it was typed", async () => {
    const body = "- launchApp\n- back:\n- inputText: 007\n- inputText: no\n- pressKey: Remote Dpad Up\n- eraseText\n";
    const expected = [{}, {}, { text: "007" }, { text: "no" }, { key: "ArrowUp" }, { charactersToErase: 50 }];
    const forms = [
      body,
      `\uFEFF${body}`,
      `---\n\n${body}\n---\n`,
      `appId: a\ntags: [b]\n---\n${body}`.replaceAll("\n", "\r\n"),
    ];
    for (const form of forms) expect(await argsOf(form)).toEqual(expected);
  });

  test.each([
    ["- swipe: {direction: LEFT}", /Step 1: The command swipe is not supported/],
    ["- repeat: {times: 1, commands: [back, runScript: a.js]}", /Step 1.2: The command runScript/],
    ["- constructor", /constructor is not supported/],
    ["- tapOn: {css: .a}", /tapOn.css is not supported/],
    ["- tapOn: {txet: a}", /tapOn.txet is not a known field/],
    ["- assertVisible: Order #12", /#12 after "Order" would be a comment/],
    ["- runFlow: {when: {platform: Browser}, commands: [back]}", /platform must be "web"/],
    ["- tapOn: {index: 1}", /must name an element/],
    ["- tapOn:\n  text: a", /not one command/],
    ["- tapOn: {point: '150%,1%'}", /over 100%/],
    ["- pressKey: Volume Up", /pressKey.key must be/],
    ["- inputText: ${1 + 1}", /is JavaScript/],
    ["- inputText: ${toString}", /toString has no value/],
    ["- repeat: {commands: [back]}", /times or while/],
    ["- runFlow: self.yaml", /includes itself/],
    ["onFlowStart: [back]\n---\n- back", /onFlowStart is not supported/],
    ["tapOn: a", /not a list of commands/],
    ["- a: b: c", /not valid YAML/],
    ["- tapOn: &a {below: *a}", /nests more than/],
    [`- ${"[".repeat(20_000)}`, /not valid YAML/],
    ["- back\n".repeat(APP_LIMITS.flowSteps + 1), /more than 1000 steps/],
  ])("is refused: %#", async (yaml, cause) => {
    await expect(load(yaml, {}, { "self.yaml": "- runFlow: ./self.yaml" })).rejects.toThrow(cause);
  });

  test("a file's constants win over its parameters, and stay inside it", async () => {
    const files = { "a/b.yaml": "env: {X: inner, Y: '${Y || \"none\"}'}\n---\n- inputText: ${X} ${Y} \\${X}" };
    const args = await argsOf("- runFlow: {file: a/b.yaml, env: {Y: given}}\n- inputText: ${X}", { X: "outer" }, files);
    expect(args.slice(1)).toEqual([{ text: "inner given ${X}" }, { text: "outer" }]);
  });

  test("a value is put in as it is, whatever it looks like", () => {
    const values = fc.oneof(fc.string(), fc.constantFrom("${B}", "$&", "${process.exit()}"));
    fc.assert(
      fc.property(values, (value) => substitute("<${A}>", new Map([["A", value]])) === `<${value}>`),
      SEEDED,
    );
  });

  test("no path leaves the root", () => {
    const paths = fc
      .array(fc.constantFrom("..", ".", "", "a", "..\\.."), { maxLength: 6 })
      .map((parts) => parts.join("/"));
    fc.assert(
      fc.property(paths, (path) => {
        const resolve = () => resolvePath("flows/main.yaml", path);
        const climbs = path.startsWith("/") || posix.normalize(`flows/${path.replaceAll("\\", "/")}`).startsWith("..");
        if (climbs) expect(resolve).toThrow("outside the worktree");
        else expect(resolve()).not.toMatch(/^\/|\.\./);
      }),
      SEEDED,
    );
  });
});

describe("a screen", () => {
  test("a selector matches a whole text, and can be placed by others", () => {
    const screen = screenOf([
      { name: "Edit" },
      { name: "Total (2)" },
      { name: "Edit" },
      { name: "Edit" },
      { name: "Edit", seen: 0 },
    ]);
    const refs = (selector) => select(screen, selector, { refs: true }).map(({ ref }) => ref);
    expect([refs({ text: "Total" }), refs({ text: "total.*" }), refs({ text: "Total (2)" })]).toEqual([
      [],
      ["e2"],
      ["e2"],
    ]);
    expect(refs({ text: "Edit", index: -1 })).toEqual(["e4"]);
    expect(refs({ text: "Edit", below: { text: "Total.*" } })).toEqual(["e3", "e4"]);
    expect(refs({ text: "Edit", above: { text: "e4" } })).toEqual(["e3", "e1"]);
  });

  test("the selector that is recorded for a ref finds just that element", () => {
    fc.assert(
      fc.property(screens, (screen) => {
        for (const element of screen.elements) {
          expect(select(screen, lastingSelector(screen, element), { anywhere: !element.seen })).toEqual([element]);
        }
      }),
      SEEDED,
    );
  });

  test("a listing has a line for each element or counts it as left out, and keeps to its length", () => {
    fc.assert(
      fc.property(screens, fc.nat(300), (screen, length) => {
        const { elements, omitted } = listScreen(screen, { length });
        expect(elements.length + omitted).toBe(screen.elements.length);
        expect(elements.join("\n").length).toBeLessThanOrEqual(length);
        expect(changesBetween(screen, screen, length)).toEqual([]);
      }),
      SEEDED,
    );
  });
});

describe("a recording", () => {
  async function recorded(tape, yaml, files = {}) {
    const flow = await load(yaml, { WHO: "Ada" }, files);
    const lessons = {
      passed: allSteps(flow.steps).map(({ number }) => number),
      selectors: { e7: { id: "go", index: 1 } },
      passwords: [],
    };
    return record(tape, flow, lessons, {
      origin: ORIGIN,
      startedAt: `${ORIGIN}/`,
      conceal: (text) => text,
      passwordNames: new Map(),
    });
  }

  test("types again whatever was typed", async () => {
    const texts = fc.string({ unit: "grapheme" }).filter((text) => !text.includes("${"));
    await fc.assert(
      fc.asyncProperty(texts, async (text) => {
        const { yaml } = playBack(await recorded(BLANK_TAPE, `- inputText: ${JSON.stringify(text)}`));
        expect(await argsOf(yaml)).toEqual([{}, { text }]);
      }),
      SEEDED,
    );
  });

  test("takes in included files, keeps constants apart, and leaves out refs and secret values", async () => {
    const first = await recorded(BLANK_TAPE, "env: {N: one, API_KEY: sesame}\n---\n- inputText: ${N}${API_KEY}");
    const files = { "a.yaml": "- tapOn: {text: '${N} ${WHO}', below: e7}" };
    const { yaml, variables } = playBack(await recorded(first, "env: {N: two}\n---\n- runFlow: a.yaml", files));
    expect([variables, yaml.includes("sesame")]).toEqual([["API_KEY", "WHO"], false]);
    expect((await argsOf(yaml, { API_KEY: "!", WHO: "Bo" })).filter(({ text }) => text)).toEqual([
      { text: "one!" },
      { text: "two Bo", below: { id: "go", index: 1 } },
    ]);
  });
});

test("a browser may reach the lane's ports and the listed hosts, and an appId leads nowhere else", () => {
  const reach = { firstPort: 20010, portCount: 10, hosts: ["*.fonts.test", "localhost:54321"] };
  const allowed = [
    ORIGIN,
    "ws://127.0.0.1:20019",
    "http://a.localhost:20010",
    "https://b.fonts.test",
    "http://localhost:54321",
  ];
  const refused = [
    "http://localhost:20020",
    "http://localhost:20009",
    "http://localhost",
    "http://localhost.test:20010",
  ];
  refused.push(
    "https://fonts.test",
    "https://xfonts.test",
    "https://b.fonts.test:8787",
    "file://localhost/a",
    "data:,a",
  );
  expect([...allowed, ...refused].filter((url) => mayOpen(reach, new URL(url)))).toEqual(allowed);
  const appIds = fc.oneof(
    fc.webUrl(),
    fc.string().map((text) => `//${text}`),
    fc.string(),
  );
  fc.assert(
    fc.property(appIds, (appId) => new URL(launchUrl(reach, appId)).origin === ORIGIN),
    SEEDED,
  );
});

test.each([
  [{ checks: { lane: [{ name: "a", flow: "a.yaml" }] } }, "app is required"],
  [{ app: { start: ["a"] }, checks: { lane: [{ name: "a", flow: "../a.yaml" }] } }, "path in the repository"],
  [{ checks: { lane: [{ name: "a" }] } }, "either a command or a flow"],
  [{ app: { start: ["a"], allow_hosts: ["https://a.test"] } }, "no scheme"],
])("a manifest is refused: %j", (manifest, cause) => {
  expect(readManifest(JSON.stringify({ version: 1, ...manifest })).problem).toContain(cause);
});
