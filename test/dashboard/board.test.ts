import { describe, expect, test } from "vitest";
import { scratchRepo, until } from "../support/index.ts";
import { expectAccessible } from "./accessible.ts";
import { BOARD_VIEWS, type BoardScene, FORMS, openForm, startBoardScene } from "./board-scene.ts";
import { button, card, go, gone, shows } from "./browser.ts";
import { chromiumPath, reaches, useDashboard } from "./fixture.ts";
import { openView } from "./scene.ts";

describe.runIf(chromiumPath)("the dashboard of a hub with a board", () => {
  const it = useDashboard(startBoardScene);
  const scene = () => it.hub as BoardScene;
  const column = (name: string) => it.page.getByRole("region", { name, exact: true });
  const tile = (id: string) => it.page.locator(`[data-card="${id}"]`);
  const field = (name: string) => it.page.getByRole("dialog").getByLabel(name, { exact: true });
  const stored = (card_id: string) => it.hub.client.call("card_show", { card_id });
  const order = async (column: "backlog" | "misc", repo = scene().repo.path) =>
    (await it.hub.client.call("card_list", { column, repo })).map(({ card_id }) => card_id).join(" ");

  test("every view and form passes axe in both themes, and fits a phone", async () => {
    for (const name of Object.keys(BOARD_VIEWS)) {
      await openView(it.page, name, BOARD_VIEWS);
      await expectAccessible(it.page, name);
    }
    for (const name of Object.keys(FORMS)) {
      await openForm(it.page, name);
      await expectAccessible(it.page, name);
    }
  }, 300_000);

  test("cards move by drag and by key, and the focus goes with them", async () => {
    await it.page.keyboard.type("gb");
    await shows(column("Planning"), "Asking");
    await tile("receipts").dragTo(tile("search"), { sourcePosition: { x: 4, y: 20 }, targetPosition: { x: 20, y: 3 } });
    await until(async () => (await order("backlog")) === "receipts search synonyms");
    await tile("search").dragTo(column("Misc"), { sourcePosition: { x: 4, y: 20 } });
    await until(async () => (await order("misc")) === "ideas search");

    await tile("receipts").focus();
    for (const key of ["ArrowDown", ...Array(5).fill("Shift+ArrowRight"), "Shift+ArrowDown"])
      await it.page.keyboard.press(key);
    await shows(it.page.getByRole("status"), "place 2 in Misc");
    await until(async () => (await order("misc")) === "ideas synonyms search");
    await it.page.keyboard.press("Enter");
    await button(it.page, "Move").click();
    await field("Column").selectOption("done");
    await button(it.page.getByRole("dialog"), "Move").click();
    await until(async () => (await stored("synonyms")).column === "done");
  });

  test("a move that fails is taken back, with the reason", async () => {
    await go(it.page, "/board");
    await it.page.route("**/move", (route) => route.abort());
    await tile("receipts").press("Shift+ArrowRight");
    await shows(it.page.getByRole("alert"), "does not answer");
    await shows(column("Backlog"), "Send a receipt");
  });

  test("a card is made, edited and started, and follows its lane live", async () => {
    const title = "<img src=x onerror=alert(1)> gift notes";
    await go(it.page, "/board");
    await button(it.page, "New card").click();
    await field("Title").fill(title);
    await field("Links").fill("javascript:alert(1)");
    await it.page.keyboard.press("Escape");
    await it.page.reload();
    await button(it.page, "New card").click();
    await field("Repository").fill(scene().repo.path);
    await button(it.page, "Add card").click();
    await shows(it.page.getByRole("alert"), "http or https");
    await field("Links").fill("");
    await it.page.getByRole("dialog").getByText("Lane options").click();
    await field("Fix rounds").fill("2");
    await it.page.keyboard.press("Control+Enter");
    await column("Backlog").getByRole("link", { name: title }).click();

    const card_id = it.page.url().split("/").at(-1) as string;
    await shows(it.page, "up to 2 fix rounds");
    await button(it.page, "Edit").click();
    await it.hub.client.call("card_edit", { card_id, labels: ["meanwhile"] });
    await field("Brief").fill("Print the note on the slip.");
    await it.page.getByRole("dialog").getByText("Lane options").click();
    await field("Fix rounds").fill("");
    await field("Longest run").fill("30m");
    await button(it.page, "Save").click();
    await gone(it.page.getByRole("dialog"));
    const { body, labels, options } = await stored(card_id);
    expect([body, labels, options]).toEqual(["Print the note on the slip.", ["meanwhile"], { timeout_ms: 1_800_000 }]);

    await go(it.page, "/board?label=meanwhile");
    await button(it.page, `Start ${title}`).dblclick();
    await shows(column("Review"), "Completed");
    expect((await stored(card_id)).lane_ids).toHaveLength(1);
    await it.hub.client.call("card_move", { card_id, column: "backlog" });
    await button(it.page, `Start ${title}`).click();
    await until(async () => (await stored(card_id)).lane_ids.length === 2);
  });

  test("issues are imported, a loop drains them and reports, and a scheduled one is stopped", async () => {
    scene().project.issue("Show the delivery date", ["ready"]);
    await go(it.page, `/board?repo=${encodeURIComponent(scene().repo.path)}`);
    await button(it.page, "Import").click();
    await field("Label").fill("ready");
    await it.page.keyboard.press("Enter");
    await shows(column("Backlog"), "Show the delivery date");
    await button(it.page, "Start a loop").click();
    await field("Only with the label").fill("ready");
    await button(it.page, "Start the loop").click();
    await shows(column("Report"), "Advanced");

    await go(it.page, "/loops");
    await it.page.getByRole("link", { name: "labelled pricing, every 1d" }).click();
    await shows(column("Report"), "Needs you");
    await button(it.page, "Stop").click();
    await button(it.page, "Stop the loop").click();
    await shows(it.page.locator(".titled"), "Stopped");
  });

  test("a long column is read from its top, and further on request", async () => {
    const { path: repo } = scratchRepo();
    await Promise.all(
      Array.from({ length: 22 }, (_, n) => it.hub.client.call("card_create", { repo, title: `Task ${n}` })),
    );
    await go(it.page, `/board?repo=${encodeURIComponent(repo)}`);
    await button(it.page, "2 more").waitFor();
    expect(await it.page.locator(".tile").count()).toBe(20);
    await button(it.page, "2 more").click();
    await it.page.locator(".tile").nth(21).waitFor();
  });

  test("a lane shows its verdicts and fix rounds, and its approach is answered", async () => {
    await go(it.page, "/lanes/cart-totals");
    const titles = it.page.locator(".timeline strong");
    await shows(titles, "Fix round 1");
    expect((await titles.allTextContents()).filter((title) => /^(Checker|Fix)/.test(title)).slice(0, 3)).toEqual([
      "Checker: rejected",
      "Fix round 1: done",
      "Checker: passed",
    ]);
    await shows(it.page, "Open, now");
    await go(it.page, "/");
    await button(card(it.page, "Question from wish-lists"), "Go ahead as proposed").click();
    await reaches(it.hub, "wish-lists", "completed");
  });

  test("a message gets its receipt, an interruption starts a turn, and a peer's is marked", async () => {
    await go(it.page, "/lanes/address-form/messages");
    await it.page.getByLabel("Message", { exact: true }).fill("Use the postal service's list.");
    await it.page.keyboard.press("Control+Enter");
    await shows(it.page.locator(".said.own"), "Queued for the agent's next turn. No finished turn");
    await it.page.getByLabel("Message", { exact: true }).fill("Stop, and finish now.");
    await button(it.page, "Interrupt and send").click();
    await shows(it.page.locator(".said.own"), "Interrupted the running turn. Taken in turn 2.");

    await go(it.page, "/lanes/tax-rules/messages");
    await shows(it.page.locator(".said.peer"), /^Peer invoices$/);
    await it.hub.client.call("peer_send", { lane_id: "tax-rules", to: "parent", text: "One rate is found." });
    await shows(it.page, "One rate is found.");
  });

  test("a stale lane is brought up to date, kept, archived and found again", async () => {
    await go(it.page, "/lanes/invoices");
    await button(it.page, "Bring up to date").click();
    await shows(it.page.locator(".titled"), "Completed");
    await button(it.page, "Keep").click();
    await shows(it.page.locator(".titled"), "Kept");
    await button(it.page, "Archive").click();
    await shows(it.page.locator(".titled"), "Archived");
    await go(it.page, "/lanes");
    await shows(it.page, "tax-rules");
    expect(await it.page.getByRole("link", { name: "invoices" }).count()).toBe(0);
    await it.page.getByLabel("Show").selectOption("Archived");
    await it.page.getByRole("link", { name: "invoices" }).waitFor();
  });

  test("a flow's failure and the screenshots stand beside the diff, and new ones come live", async () => {
    await go(it.page, "/lanes/cart-totals/diff");
    await shows(column("Seen in its app"), "Step 3");
    const pictures = it.page.locator(".shot img");
    await pictures.nth(1).waitFor();
    await it.hub.client.call("app_screenshot", { lane_id: "cart-totals" });
    await pictures.nth(2).click();
    await until(() =>
      it.page
        .getByRole("dialog")
        .getByRole("img")
        .evaluate((image) => Reflect.get(image, "naturalWidth") > 0),
    );
  });

  test("a host is checked and revoked, and its lane moved off it", async () => {
    await go(it.page, "/hosts");
    const studio = card(it.page, "Host studio");
    await shows(studio, "1 of 3 in use");
    await button(studio, "Check").click();
    await shows(studio.locator(".layers"), "git");
    await button(studio, "Revoke").click();
    await button(it.page, "Revoke the host").click();
    await shows(studio, "Revoked");
    await go(it.page, "/");
    await button(studio, "Move").click();
    await button(it.page, "Move the lane").click();
    await gone(studio);
    await go(it.page, "/lanes/exports");
    await it.page.getByRole("link", { name: "local", exact: true }).waitFor();
  });
});
