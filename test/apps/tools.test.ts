// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are a flow's variables
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { afterAll, beforeAll, describe, test } from "vitest";
import { laneToken } from "../../api/auth.ts";
import { LIMITS } from "../../domain/limits.ts";
import { toolsPath } from "../agents/bench.ts";
import { type MockModel, startMockModel } from "../agents/mock-model.ts";
import { installRealAgents, mockVariables } from "../agents/real-programs.ts";
import { overStdio } from "../mcp/connect.ts";
import { requires, scratchDir, scratchRepo, startHub, type TestHub, until, writeFiles } from "../support/index.ts";
import { locate } from "../support/programs.ts";
import { APP, shop } from "./shop.ts";
import { refusalOf, using } from "./using.ts";

const HUB_SECRET = "hub-secret-value-0042";

const sizeOf = (png: string) => [16, 20].map((at) => Buffer.from(png, "base64").readUInt32BE(at));
const refOf = (lines: string[], part: string) => /\be\d+\b/.exec(lines.find((line) => line.includes(part)) ?? "")?.[0];
const bare = (lines: string[]) => lines.map((line) => line.replace(/ e\d+\b/, ""));

describe.runIf(requires("chromium")).concurrent("the tools of a lane's app", { timeout: 300_000 }, () => {
  let hub: TestHub;
  let model: MockModel;
  const { greeter, call, run, wait } = using(() => hub);
  beforeAll(async () => {
    const claude = (await installRealAgents())("claude");
    model = await startMockModel();
    const PATH = `${toolsPath({ programs: { claude } })}${delimiter}${process.env.PATH}`;
    hub = await startHub({
      env: { ...mockVariables(model.url), PATH, MAX_ACTIVE_LANES: "10", SHOP_API_KEY: HUB_SECRET },
    });
  }, 600_000);
  afterAll(async () => {
    await hub?.stop();
    model?.close();
  });

  test("a page that hangs fails its own step, holds up no other lane, and keeps its cookies", async ({ expect }) => {
    const repo = shop();
    const [stuck, other] = await Promise.all([greeter(repo, "stuck"), greeter(repo, "other")]);
    await Promise.all([stuck.pass("openLink: /sign-in?user=ada", "launchApp"), other.look()]);
    let isOver = false;
    const hanging = stuck.run("- tapOn: Hang").finally(() => (isOver = true));
    await other.pass("tapOn: Add one", 'assertVisible: "Count: 1"');
    expect(isOver).toBe(false);
    const slowPattern = await other.run('- assertVisible: "(.*.*.*.*)*!"');
    expect(slowPattern.failure).toMatchObject({ kind: "limit", message: expect.stringContaining("simplify") });
    expect((await hanging).failure).toMatchObject({ kind: "page_hung", reached_page: true });
    await stuck.pass("assertVisible: user=ada");
  });

  test("two lanes at once see only their own change and cookies, and reach nothing else", async ({ expect }) => {
    const reached: string[] = [];
    const listen = async (name: string) => {
      const server = createServer((socket) => {
        reached.push(name);
        socket.on("error", () => {}).end("HTTP/1.1 200 OK\r\n\r\nAllowed host");
      });
      await once(server.listen(0, "127.0.0.1").unref(), "listening");
      return `127.0.0.1:${server.address().port}`;
    };
    const [decoy, allowed] = [await listen("decoy"), await listen("allowed")];
    const repo = shop({ manifest: { app: { ...APP, allow_hosts: [allowed] } } });
    const [a, b] = await Promise.all([greeter(repo, "a"), greeter(repo, "b")]);
    await Promise.all([a.pass("openLink: /sign-in?user=ada", "launchApp"), b.pass("launchApp")]);
    const [seenByA, seenByB] = await Promise.all([a.look(), b.look()]);
    expect([seenByA.url, seenByB.url]).toEqual([a, b].map(({ port }) => `http://localhost:${port}/`));
    expect(seenByA.elements.join()).toMatch(/"Hello from a".*"Visitor: user=ada"/);
    expect(seenByB.elements.join()).toMatch(/"Hello from b".*"Visitor: nobody"/);

    const file = `file://${join(repo.path, "orders.json")}`;
    const temporal = `http://127.0.0.1:${hub.env.LANEWARD_TEMPORAL_PORT}`;
    for (const link of [seenByB.url, `${hub.url}/health`, temporal, file, `view-source:${file}`, "chrome://version"]) {
      const { failure } = await a.run(`- openLink: "${link}"`);
      expect(failure, link).toMatchObject({ kind: "blocked", reached_page: false });
    }
    for (const link of [seenByB.url, `${hub.url}/health`, file]) {
      const { failure } = await a.run(`- openLink: "/redirect?to=${link}"`);
      expect(failure, link).toMatchObject({ kind: "navigation", reached_page: true });
    }
    expect((await a.run("- launchApp", { appId: seenByB.url })).url).toBe(seenByA.url);

    const tried = await a.pass(`openLink: /reaching?to=http://${decoy}/`, "assertVisible: Own socket open.*");
    expect(tried.console.join()).toContain(`http://${decoy}/ is outside this lane`);
    await a.pass("tapOn: Popup");
    await until(async () => (await a.look()).url.startsWith("chrome-error:"));
    await a.pass("back", "tapOn: Download");
    expect(reached).toEqual([]);
    await a.pass(`openLink: http://${allowed}/`, "assertVisible: Allowed host");

    const asA = (path: string) =>
      fetch(hub.url + path, { method: "POST", headers: { authorization: `Bearer ${laneToken(hub.token, "a")}` } });
    expect([(await asA("/lanes/a/look")).status, (await asA("/lanes/b/look")).status]).toEqual([200, 403]);
  });

  test("look and screenshot read the screen, through MCP and the command line too", async ({ expect }) => {
    const lane = await greeter(shop(), "reads");
    const all = await lane.look({ browser: true });
    expect(all).toMatchObject({ title: "Shop", omitted: 0, console: [], png: null });
    expect(bare(all.elements).slice(0, 12)).toEqual([
      "header",
      "  navigation",
      '    link "Sign up"',
      '    link "Catalogue"',
      '    link "Sign up elsewhere"',
      "main",
      '  heading "Hello from reads"',
      '  text "Visitor: nobody"',
      '  text #count "Count: 0"',
      '  button #add "Add one"',
      '  button "Pay ($5.00)" disabled',
      "  list #fruit",
    ]);
    expect(all.elements.join()).not.toMatch(/Not drawn|Arrived|Close/);
    expect((await lane.look()).elements).toEqual(all.elements);
    expect(bare((await lane.look({ depth: 1 })).elements)).toEqual(["header", "main"]);
    const narrow = await lane.look({ within: "fruit", interactiveOnly: true, bounds: true });
    expect(narrow.elements.join("|")).toMatch(
      /^list e\d+ #fruit at [^|]+(\| +button e\d+ "Remove" at \d+,\d+ \d+x\d+){2}$/,
    );
    expect(await refusalOf(lane.look({ within: "fruits" }))).toMatchObject({
      hint: expect.stringContaining('"fruit"'),
    });

    expect((await lane.pass("tapOn: Break")).console).toEqual([
      "Out of stock",
      expect.stringContaining("missing is not defined"),
    ]);
    expect((await lane.look()).console).toEqual([]);

    expect(sizeOf((await lane.screenshot()).png)).toEqual([1280, 720]);
    expect(sizeOf((await lane.screenshot({ scale: 0.5, browser: true })).png)).toEqual([640, 360]);
    expect(sizeOf((await lane.screenshot({ crop: { x: 1200, y: 0, width: 500, height: 40 } })).png)).toEqual([80, 40]);
    const cropped = await lane.screenshot({ crop: "#fruit" });
    expect(narrow.elements[0]).toContain(sizeOf(cropped.png).join("x"));
    const [newest] = await call("app_evidence", { lane_id: "reads" });
    expect(newest).toMatchObject({ kind: "screenshot", image_id: cropped.image_id });
    expect(await call("app_image", { lane_id: "reads", image_id: cropped.image_id })).toEqual({ png: cropped.png });

    const file = join(scratchDir(), "shot.png");
    await hub.cli(["screenshot", file, "--crop", "0,0,30,20", "--worktree", join(lane.worktree_path, "pages")]);
    expect(sizeOf(readFileSync(file, "base64"))).toEqual([30, 20]);
    expect((await lane.cli("look", "--within", "count")).stdout).toMatch(
      /^"Shop" at http.* shows 1 element\.\n\ntext e/,
    );

    const { client } = await overStdio(hub.env, { cwd: lane.worktree_path });
    const tool = (name, input = {}) => client.callTool({ name, arguments: input });
    const readOnly = (await client.listTools()).tools.filter(({ annotations }) => annotations.readOnlyHint);
    expect(readOnly.map(({ name }) => name)).toEqual(expect.arrayContaining(["look", "screenshot"]));
    const image = { type: "image", mimeType: "image/png" };
    expect((await tool("screenshot")).content).toMatchObject([{ type: "text" }, image]);
    expect(await tool("run", { yaml: "- openLink: /game\n- tapOn: {point: '50%,25%'}" })).toMatchObject({
      isError: false,
    });
    expect((await tool("look")).content).toMatchObject([{ text: expect.stringMatching(/^"639,179"/) }, image]);
    expect(await tool("run", { yaml: "- openLink: about:blank" })).toMatchObject({ isError: true });
    expect(await tool("look", { lane_id: "a" })).toMatchObject({ isError: true });

    await lane.pass("openLink: /huge", "scrollUntilVisible: {element: The end}");
    const [{ text }] = (await tool("look")).content;
    expect(text.length).toBeLessThan(LIMITS.toolResultLength);
    expect(text).toMatch(/shows 10,?003 elements[\s\S]*"The end"\n… \d+ more/);
    await client.close();
  });

  test("each command does what Maestro's does", async ({ expect }) => {
    const files = {
      "flows/add.yaml": "appId: shop\nenv:\n  TIMES: ${TIMES || 1}\n---\n- runFlow: parts/tap.yaml\n",
      "flows/parts/tap.yaml": "- repeat:\n    times: ${TIMES}\n    commands:\n      - tapOn:\n          id: ad.\n",
    };
    const lane = await greeter(shop({ files }), "steps");
    const { elements } = await lane.look();
    expect(bare((await lane.pass(`tapOn: ${refOf(elements, "#add")}`)).changes)).toEqual([
      '~ text #count "Count: 1"',
      '~ button #add "Add one" focused',
    ]);
    const result = await lane.pass(
      "runFlow: {file: flows/add.yaml, env: {TIMES: 2}}",
      "tapOn: {text: add ONE, repeat: 2, delay: 0}",
      `repeat: {while: {notVisible: "Count: 7"}, commands: [tapOn: Add]}`,
      "runFlow: {when: {platform: iOS}, commands: [tapOn: Add]}",
      'assertVisible: "Count: 7"',
      "assertVisible: {text: Pay ($5.00), enabled: false}",
      "tapOn: {text: Remove, index: 1}",
      "assertNotVisible: Pear.*",
      "tapOn: {text: Remove, childOf: {text: Apple}}",
      "assertNotVisible: Remove",
      "doubleTapOn: Twice",
      "longPressOn: Hold",
      "tapOn: Shadow",
      "tapOn: Framed",
      "tapOn: Later",
      "extendedWaitUntil: {visible: Arrived, timeout: 60000}",
      "extendedWaitUntil: {visible: Never, timeout: 0, optional: true, label: A banner}",
      "waitForAnimationToEnd",
      "takeScreenshot: after",
    );
    expect(result.changes.join()).toMatch(
      /"Doubled".*"Held".*\+ text e\d+ #late "Arrived".*Shadow yes.*Framed yes.*- listitem/,
    );
    expect(result.steps.filter(({ status }) => status !== "passed")).toMatchObject([
      { number: "4", status: "skipped" },
      { step: "A banner", status: "warned" },
    ]);
    expect([result.screenshots[0].name, sizeOf(result.png)]).toEqual(["after", [1280, 720]]);

    const form = await lane.pass(
      "tapOn: Sign up elsewhere",
      "tapOn: Name",
      "inputText: 007 é提 xx",
      "eraseText: 3",
      "tapOn: Large",
      "tapOn: I agree",
      "assertVisible: {id: terms, checked: true}",
      "tapOn: {id: user}",
      "pressKey: Enter",
    );
    expect(bare(form.screen.filter((line) => line.includes("I agree")))).toEqual([
      '  checkbox #terms "I agree" checked',
    ]);
    expect(form.screen.join()).toContain('#said "007 é提 / / Large / true"');
    expect((await lane.pass("back")).title).toBe("Shop");
    await lane.pass("tapOn: Catalogue", "assertNotVisible: The end", "scroll", "assertNotVisible: Item 0");
    await lane.pass(
      "scrollUntilVisible: {element: {text: See 59}, centerElement: true}",
      "tapOn: The end",
      "assertVisible: Thanks",
    );
    await lane.pass(
      "back",
      "assertVisible: Hello.*",
      "openLink: /sign-in?user=ada",
      "launchApp: {clearState: true}",
      "assertVisible: nobody",
    );
    expect((await call("app_run", { lane_id: "steps", file: "flows/add.yaml", quick: true })).passed).toBe(true);

    const failed = await lane.run(
      "- tapOn: Add one\n- extendedWaitUntil: {visible: Add on, timeout: 0}\n- tapOn: Add one",
    );
    expect(failed.failure).toMatchObject({ number: "2", kind: "assertion", reached_page: false });
    expect(failed.failure.near[0]).toBe('{text: "Add one"}');
    expect([failed.screen.join(), failed.screenshots[0].name]).toEqual([
      expect.stringContaining("Count: 2"),
      "failure",
    ]);
    const stale = await lane.run(`- tapOn: {ref: ${refOf(elements, "#add")}}`);
    expect(stale.failure).toMatchObject({
      kind: "not_found",
      message: expect.stringContaining("not on the page any more"),
    });
    const behind = await lane.pass("tapOn: Ask", "tapOn: {text: Add one, optional: true}", "tapOn: Close");
    expect(behind.steps[1].status).toBe("warned");

    const refused = await refusalOf(lane.run("- tapOn: Add one\n- evalScript: ${1}"));
    expect(refused.error).toMatch(/Step 2: The command evalScript is not supported/);
    await lane.pass('assertVisible: "Count: 2"');

    const traps = await lane.pass(
      "openLink: /traps",
      "assertNotVisible: Lost",
      ...["Shipped", "Buy milk.*", "{text: Edit, below: Alice}", "Open", "Shipped"].map((each) => `tapOn: ${each}`),
      "tapOn: {text: Save, optional: true}",
    );
    expect([traps.screen.at(-1), traps.steps.at(-1).status]).toEqual([
      expect.stringContaining('"Tapped: button row alice list"'),
      "warned",
    ]);
    expect((await lane.run("- tapOn: Lost")).failure.message).toContain("disabled");
    for (const breaking of ["tapOn: Pay", "openLink: /error"]) {
      expect((await lane.run(`- ${breaking}\n- assertNotVisible: Failed`)).failure, breaking).toMatchObject({
        kind: "navigation",
      });
      await until(async () => (await lane.run("- launchApp")).passed);
    }
  });

  test("passing steps are saved as a flow that another lane can run, and secrets stay out", async ({ expect }) => {
    const repo = shop();
    const [first, second] = await Promise.all([greeter(repo, "first"), greeter(repo, "second")]);
    const { screen } = await first.pass(`openLink: http://localhost:${first.port}/form`);
    const typing = `- tapOn: ${refOf(screen, "#user")}\n- inputText: \${WHO}\n- tapOn: Passphrase\n- inputText: open-sesame`;
    await first.run(typing, { env: { WHO: "Lovelace" } });
    const sent = await first.run("- tapOn: Send\n- extendedWaitUntil: {visible: Never, timeout: 0}", {
      env: { WHO: "Lovelace" },
    });
    expect(sent.screen.join()).toContain("Lovelace / ${PASSWORD} / Small");
    const leaked = await first.pass("tapOn: Search", `inputText: ${HUB_SECRET}`);
    expect(leaked.changes.join()).toContain("[masked]");
    await first.screenshot({ crop: "Lovelace" });
    expect(JSON.stringify(await call("app_evidence", { lane_id: "first" }))).not.toMatch(
      /Lovelace|open-sesame|hub-secret/,
    );

    const file = join(scratchDir(), "flows/saved.yaml");
    expect((await first.cli("record", "save", file)).stdout).toContain("give a value for WHO, PASSWORD");
    expect(readFileSync(file, "utf8").split("\n")).toEqual([
      ...["url: ${APP_URL}", "---", "- openLink: ${APP_URL}/form", "- tapOn:", "    id: user", "- inputText: ${WHO}"],
      ...[
        "- tapOn: Passphrase",
        "- inputText: ${PASSWORD}",
        "- tapOn: Send",
        "- tapOn: Search",
        '- inputText: "[masked]"',
        "",
      ],
    ]);
    expect(await first.cli("record", "save", file)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--force"),
    });
    const replayed = await second.cli("run", file, "-e", "WHO=${PASSWORD}", "-e", "PASSWORD=abc");
    expect(replayed).toMatchObject({ code: 0, stdout: expect.stringContaining("${PASSWORD} / abc / Small") });
    await first.cli("record", "clear");
    await first.pass(
      "runFlow: {when: {platform: iOS}, commands: [inputText: never-typed]}",
      "tapOn: Passphrase",
      "inputText: new@pass!x",
      "inputText: ${PW || 'fallback'}",
    );
    expect((await first.cli("record", "save", "-")).stdout).toMatch(
      /form\n- tapOn: Passphrase\n- inputText: \$\{PASSWORD_2\}\n- inputText: \$\{PW\}\n$/,
    );
    expect((await first.pass("openLink: /?t=new%40pass!x")).url).toContain("?t=${PASSWORD_2}");
    await first.cli("record", "clear");
    expect((await first.cli("record", "save", "-")).stderr).toContain("No step has passed");
  });

  test("the real claude edits the app and tries it with the tools, from inside its sandbox", async ({ expect }) => {
    model.script(
      { mcp: "look", input: {} },
      { shell: "printf 'Made by claude' > claude.greeting" },
      { mcp: "run", input: { yaml: "- launchApp\n- assertVisible: Made by claude\n- tapOn: {id: add}" } },
      { mcp: "screenshot", input: { scale: 0.5 } },
      { say: "It looks right." },
    );
    const task = {
      repo: shop().path,
      brief: "Change the greeting.",
      owned_paths: ["claude.greeting"],
      agent: "claude",
    };
    await call("lane_create", { lane_id: "claude", ...task });
    expect(await wait("claude"), await call("lane_log", { lane_id: "claude" })).toMatchObject({ status: "completed" });
    expect(model.requests[1].body).toMatch(/heading e\d+ \\"Hello\\"/);
    expect(model.requests[3].body).toMatch(/3 steps passed.*Made by claude.*Count: 1/);
    expect(model.requests[4].body).toContain('"media_type":"image/png"');
    const kept = await call("lane_evidence", { lane_id: "claude" });
    expect(kept.app).toMatchObject([
      { kind: "screenshot", width: 640 },
      { kind: "flow", passed: true },
    ]);
    expect((await hub.cli(["lane", "evidence", "claude"])).stdout).toMatch(/In its app\n +Screenshot of "Shop"/);
    if (locate("bwrap")) expect(kept.evidence).toContainEqual(expect.objectContaining({ confinement: "bubblewrap" }));
  });

  test("no flow is read from outside the worktree, and each refusal says what to do", async ({ expect }) => {
    const lane = await greeter(shop(), "paths");
    const outside = scratchDir();
    writeFiles(outside, { "private.yaml": "- top-secret-text" });
    symlinkSync(outside, join(lane.worktree_path, "folder"));
    symlinkSync(join(outside, "private.yaml"), join(lane.worktree_path, "link.yaml"));
    for (const file of [
      join(outside, "private.yaml"),
      "../private.yaml",
      "folder/private.yaml",
      "link.yaml",
      "pages",
    ]) {
      for (const input of [{ file }, { yaml: `- runFlow: ${file}` }]) {
        const { error } = await refusalOf(call("app_run", { lane_id: "paths", ...input }));
        expect(error).toMatch(/outside the worktree|There is no file/);
      }
    }
    expect((await refusalOf(lane.run("- takeScreenshot: ../../shot"))).error).toContain("must be a name");

    await run(scratchRepo(), "plain", "touch plain/a");
    expect((await refusalOf(call("app_look", { lane_id: "plain" }))).hint).toContain('"app": {"start"');
    expect(await hub.cli(["look"])).toMatchObject({ code: 1, stderr: expect.stringContaining("--worktree") });
  });
});
