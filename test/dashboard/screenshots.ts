/**
 * `npx tsx test/dashboard/screenshots.ts FOLDER [scene]` pictures every view in both themes, at desktop and phone width.
 * The scene is `plans` or `board`; by default both.
 */
import { join } from "node:path";
import type { Page } from "playwright-core";
import { requires } from "../support/index.ts";
import { BOARD_VIEWS, FORMS, openForm, startBoardScene } from "./board-scene.ts";
import { DESKTOP, launchChromium, PHONE, signIn } from "./browser.ts";
import { openView, startScene, VIEWS } from "./scene.ts";

const SCENES = {
  plans: { start: startScene, views: VIEWS, forms: {} },
  board: { start: startBoardScene, views: BOARD_VIEWS, forms: FORMS },
};

const [folder = "", only] = process.argv.slice(2);
const chromiumPath = requires("chromium");
if (!folder || !chromiumPath) throw new Error("Give a folder for the pictures, and have chromium on PATH.");

async function picture(page: Page, name: string, fullPage: boolean): Promise<void> {
  for (const colorScheme of ["light", "dark"] as const) {
    await page.emulateMedia({ colorScheme });
    const path = join(folder, `${name} ${colorScheme}.png`.replaceAll(" ", "-"));
    await page.screenshot({ path, fullPage, caret: "initial" });
  }
}

for (const [scene, { start, views, forms }] of Object.entries(SCENES)) {
  if (only && only !== scene) continue;
  const hub = await start();
  const browser = await launchChromium(chromiumPath);
  try {
    for (const [size, viewport] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
      const { page } = await signIn(browser, hub, { viewport });
      for (const name of Object.keys(views)) {
        await openView(page, name, views);
        await picture(page, `${name} ${size}`, true);
      }
      for (const name of Object.keys(forms)) {
        await openForm(page, name);
        await picture(page, `${name} ${size}`, false);
      }
    }
  } finally {
    await browser.close();
    await hub.stop();
  }
}
