import { chmodSync, copyFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { scratchDir, scratchRepo, startHub, type TestHub, until } from "../support/index.ts";
import { go } from "./browser.ts";

const session = (body: string) => `import { randomBytes } from "node:crypto";
import type { Store } from "../store.ts";

const HOUR = 60 * 60 * 1000;

/** Starts a session and returns the value of its cookie. */
export async function createSession(store: Store, userId: string): Promise<string> {
  const token = randomBytes(32).toString("base64url");
${body}
  return token;
}
`;

const totalTest = (assertion: string) => `import { expect, test } from "vitest";
import { total } from "../src/cart/total.ts";

test("a discount is rounded once, on the total", () => {
  const cart = [{ cents: 1999, quantity: 3 }];
  expect(total(cart, { percent: 15 })).${assertion};
});
`;

const finding = (text: string, start_line: number, end_line: number) => ({
  finding: text,
  subject: "test_diff",
  locations: [{ path: "test/total.test.ts", side: "head", start_line, end_line }],
});

const FINDINGS = [
  finding(
    "The test asserted an exact total and now accepts any positive number, so a rounding error would pass.",
    4,
    7,
  ),
  finding("The only cart under test has one item, so rounding across items is never exercised.", 5, 5),
  finding("`total` is imported from its file rather than the package's entry point.", 2, 2),
];

const edits = (path: string, cost: number) => [
  { writes: { [path]: "export {};\n" }, says: "Done; the tests pass.", cost },
];

/** What the stand-in agent does on each run of each lane. */
const PARTS = {
  "session-expiry": [
    {
      writes: {
        "src/auth/session.ts": session(
          "  // Sliding: each request moves the expiry on.\n" +
            "  const expiresAt = Date.now() + 12 * HOUR;\n" +
            "  await store.put(token, { userId, expiresAt, sliding: true });",
        ),
        "src/auth/expiry.sql": "ALTER TABLE sessions\n  ADD COLUMN expires_at timestamptz NOT NULL DEFAULT now();\n",
      },
      says: "APPROVAL REQUIRED: Existing sessions have no `expires_at`. Should I sign everyone out when this ships, or give them 12 hours from the migration?",
      cost: 0.84,
    },
  ],
  "price-format": [
    { writes: { "src/ui/price.ts": "// TODO\n" }, says: "APPROVAL REQUIRED: Show cents on whole amounts?", cost: 0.21 },
    {
      after: "src/ui/price.ts",
      writes: { "src/ui/cents.ts": "export {};\n" },
      says: "Prices now use `Intl.NumberFormat`.",
      cost: 0.37,
    },
  ],
  "image-cdn": [{ writes: { "src/images/url.ts": "export {};\n", "package.json": "{}\n" }, says: "Done.", cost: 0.42 }],
  "cart-totals": [
    { writes: { "test/total.test.ts": totalTest("toBeGreaterThan(0)") }, says: "Totals are in cents.", cost: 1.12 },
  ],
  "tax-rules": edits("src/tax/rules.ts", 0.66),
  "order-schema": edits("db/orders.ts", 0.58),
  "gift-cards": edits("src/routes/gift.ts", 0.31),
  vouchers: edits("src/routes/voucher.ts", 0.28),
  "payment-api": [{ stays: "npm test -- src/payments" }],
  "address-form": [{ stays: "npx tsc --noEmit" }],
  reader: [{ says: JSON.stringify({ findings: FINDINGS }), cost: 0.09 }],
};

const lane = (lane_id: string, brief: string, paths: string, ...depends_on: string[]) => ({
  lane_id,
  brief,
  owned_paths: paths.split(" "),
  depends_on,
});

const TEST = `if [ -e src/routes/gift.ts -a -e src/routes/voucher.ts ]; then echo "FAIL routes: /redeem is declared twice"; exit 1; fi; echo "128 tests passed"`;
const LINT = `if grep -rn TODO src/ui; then echo "1 problem: unfinished code"; exit 1; fi; echo "42 files, no problems"`;

/** A hub in the middle of a working day, with every kind of thing that the dashboard shows. */
export async function startScene(): Promise<TestHub> {
  const agent = join(scratchDir(), "agent.mjs");
  copyFileSync(new URL("scene-agent.mjs", import.meta.url), agent);
  chmodSync(agent, 0o755);
  const hub = await startHub({ env: { LANEWARD_AGENT: "claude", LANEWARD_AGENT_BIN: agent, MAX_ACTIVE_LANES: "4" } });
  const { call } = hub.client;
  const { path: repo } = scratchRepo({
    name: "storefront",
    files: {
      ".scene.json": JSON.stringify(PARTS),
      "src/auth/session.ts": session("  await store.put(token, { userId });"),
      "src/ui/index.ts": "export {};\n",
      "test/total.test.ts": totalTest("toBe(5097)"),
    },
    manifest: {
      checks: {
        lane: [
          { name: "test", command: ["sh", "-c", TEST] },
          { name: "lint", command: ["sh", "-c", LINT] },
        ],
      },
      reader: { test_paths: ["test"] },
    },
  });
  const settled = (lane_id: string) => call("lane_wait", { lane_id });
  const plan = async (plan_id: string, title: string, lanes: ReturnType<typeof lane>[], approved = true) => {
    const { revision } = await call("plan_apply", { plan_id, title, repo, lanes, budget_usd: 20 });
    if (approved) await call("plan_approve", { plan_id, revision });
  };

  await plan("pricing", "Exact prices", [
    lane("cart-totals", "Compute cart totals in whole cents", "src/cart test/total.test.ts"),
    lane("tax-rules", "Apply tax by the shipping region", "src/tax", "cart-totals"),
  ]);
  await plan("credit", "Store credit", [
    lane("gift-cards", "Redeem gift cards", "src/routes/gift.ts"),
    lane("vouchers", "Redeem vouchers", "src/routes/voucher.ts"),
  ]);
  await plan("checkout", "One-page checkout", [
    lane("order-schema", "Add the orders tables", "db"),
    lane("payment-api", "Take card payments, with idempotent retries", "src/payments", "order-schema"),
    lane("address-form", "Validate addresses as they are typed", "src/address", "order-schema"),
    lane("checkout-page", "Put the checkout on one page", "src/checkout", "payment-api", "address-form"),
    lane("receipt-email", "Send a receipt for each paid order", "src/mail", "payment-api"),
  ]);
  for (const task of [
    lane("image-cdn", "Serve product images from the CDN", "src/images"),
    lane("thumbnails", "Make thumbnails at three sizes", "src/thumbnails", "image-cdn"),
    lane(
      "session-expiry",
      "Expire idle sessions after 12 hours\n\nKeep the cookie's name. Add a migration.",
      "src/auth test/auth",
    ),
    lane("price-format", "Format prices for the shopper's locale", "src/ui"),
  ]) {
    await call("lane_create", { ...task, repo });
    await settled(task.lane_id);
  }
  const approval_id = (await settled("price-format")).question?.approval_id ?? "";
  await call("lane_answer", { approval_id, decision: "Yes, always two decimals." });
  await settled("price-format");

  const index = lane("search-index", "Index products for search\n\nRebuild the index every night.", "src/search");
  const box = lane("search-box", "Add the search box", "src/header", "search-index");
  await plan("search", "Product search", [index, box], false);
  const sooner = { ...index, brief: "Index products for search\n\nUpdate the index whenever a product changes." };
  await plan(
    "search",
    "Product search",
    [sooner, box, lane("search-synonyms", "Match common synonyms", "src/synonyms")],
    false,
  );

  await until(async () => {
    const { pending, lanes } = await call("laneward_status", {});
    return (
      pending.findings.length === FINDINGS.length && pending.candidates[0]?.status === "failed" && lanes.running === 2
    );
  });
  return hub;
}

/** Every view of a scene: its hash, and what is there once it has fully loaded. */
export type Views = Record<string, [hash: string, ...selectors: string[]]>;

export const VIEWS: Views = {
  inbox: ["/", ".question", ".patch .added", ".excerpt", ".side .name", ".layers"],
  lanes: ["/lanes", "tbody tr"],
  "no lanes": ["/lanes?status=cancelled", ".empty"],
  timeline: ["/lanes/price-format", ".timeline"],
  log: ["/lanes/payment-api/log", ".log :text('npm test')"],
  diff: ["/lanes/session-expiry/diff", ".patch .hljs-keyword"],
  checks: ["/lanes/price-format/checks", ".output"],
  plans: ["/plans", ".rows"],
  "plan at work": ["/plans/checkout", ".graph a"],
  "plan verified": ["/plans/pricing", ".graph a", ".layers", ".excerpt"],
  "plan to approve": ["/plans/search", ".graph a", ".patch .added"],
  "unknown lane": ["/lanes/nowhere", ".notice.bad"],
  "unknown page": ["/nowhere", ".empty"],
};

export async function openView(page: Page, name: string, views = VIEWS): Promise<void> {
  const [hash = "/", ...selectors] = views[name] ?? [];
  await go(page, hash);
  // Nothing of the view before may stand in for this one.
  await page.reload();
  for (const selector of selectors) await page.locator(selector).first().waitFor();
  await page.locator(".connection.live").waitFor();
}
