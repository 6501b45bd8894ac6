import axe from "axe-core";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { DESKTOP, PHONE } from "./browser.ts";

/** Light at desktop width and dark at phone width get every rule; the other two differ only in their colours. */
export async function expectAccessible(page: Page, name: string): Promise<void> {
  await page.evaluate(axe.source);
  for (const viewport of [DESKTOP, PHONE]) {
    await page.setViewportSize(viewport);
    for (const colorScheme of ["light", "dark"] as const) {
      await page.emulateMedia({ colorScheme });
      if (viewport === PHONE && colorScheme === "light") continue;
      const options =
        viewport === DESKTOP && colorScheme === "dark" ? { runOnly: ["color-contrast", "link-in-text-block"] } : {};
      const { violations, passes } = await page.evaluate<axe.AxeResults>(
        `axe.run(${JSON.stringify({ ...options, preload: false, resultTypes: ["violations"] })})`,
      );
      const found = violations.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
      );
      expect.soft(found, `${name}, ${colorScheme}, ${viewport.width} wide`).toEqual([]);
      expect(passes.map(({ id }) => id)).toContain("color-contrast");
    }
  }
  const overflow = await page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth");
  expect.soft(overflow, `${name} scrolls sideways on a phone`).toBeLessThanOrEqual(0);
  await page.setViewportSize(DESKTOP);
}
