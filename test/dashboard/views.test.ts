import { describe, expect, test } from "vitest";
import { expectAccessible } from "./accessible.ts";
import { button, card, go, gone, shows } from "./browser.ts";
import { chromiumPath, useDashboard } from "./fixture.ts";
import { openView, startScene, VIEWS } from "./scene.ts";

describe.runIf(chromiumPath)("the dashboard of a busy hub", () => {
  const it = useDashboard(startScene);

  test("every view passes axe in both themes, and fits a phone", async () => {
    for (const name of Object.keys(VIEWS)) {
      await openView(it.page, name);
      await expectAccessible(it.page, name);
    }
  }, 300_000);

  test("so do the dialogs, and the signed-out page", async () => {
    await button(card(it.page, "Failed lane image-cdn"), "Tear down").click();
    await expectAccessible(it.page, "a confirmation");
    await button(it.page, "Go back").click();
    await button(it.page, "Keyboard").click();
    await expectAccessible(it.page, "the keys");
    await it.page.context().clearCookies();
    await it.page.reload();
    await shows(it.page, "laneward open");
    await expectAccessible(it.page, "signed out");
  });

  test("the chosen theme overrides the system's, and is remembered", async () => {
    const background = () => it.page.evaluate("getComputedStyle(document.documentElement).backgroundColor");
    const light = await background();
    await button(it.page, "Theme: system").click();
    await it.page.reload();
    await button(it.page, "Theme: dark").waitFor();
    expect(await background()).not.toBe(light);
  });

  test("lanes show what they do, why they wait, their cost and claim; a plan its total; a check its output", async () => {
    await openView(it.page, "lanes");
    const row = (name: string) => it.page.getByRole("row").filter({ has: it.page.getByRole("link", { name }) });
    await shows(row("payment-api"), "npm test -- src/payments");
    await shows(row("receipt-email"), "It waits for lane payment-api.");
    await shows(row("session-expiry"), "$0.84");
    await shows(row("session-expiry"), "src/auth");
    await go(it.page, "/plans/pricing");
    await shows(it.page, "$1.87 of $20.00");
    await go(it.page, "/lanes/price-format/checks");
    await shows(it.page.getByRole("group", { name: "Output of lint" }), "1 problem: unfinished code");
  });

  test("a failed candidate names the lanes that fail together, with the check's output", async () => {
    const failed = card(it.page, "Candidate of credit");
    await shows(failed.locator(".paths"), "gift-cards");
    await shows(failed.getByRole("group", { name: "Output of test" }), /^FAIL routes/);
  });

  test("findings show their code, and are accepted, rejected with a note, and deferred", async () => {
    const at = (lines: string) => card(it.page, `Finding in test/total.test.ts:${lines}`);
    await shows(at("4–7"), "toBeGreaterThan");
    await at("2").getByLabel("Note").fill("That is our convention.");
    await button(at("4–7"), "Accept").click();
    await gone(at("4–7"));
    await button(at("2"), "Reject").click();
    await gone(at("2"));
    await button(at("5"), "Defer").click();
    await shows(it.page, "Deferred the finding.");

    expect(await it.hub.client.call("findings_list", { plan_revision_id: "pricing.r1" })).toMatchObject([
      { state: "accepted", channel: "dashboard" },
      { state: "deferred" },
      { state: "rejected", note: "That is our convention." },
    ]);
    await go(it.page, "/plans/pricing");
    await shows(at("2"), "Rejected in the dashboard: That is our convention.");
  });
});
