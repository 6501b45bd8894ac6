import type { Page } from "playwright-core";
import { type MockProject, startMockGitHub } from "../github/mock-github.ts";
import { startWorker, type TestWorker } from "../hosts/worker.ts";
import { type ScratchRepo, scratchRepo, startHub, type TestHub, until } from "../support/index.ts";
import { button, go } from "./browser.ts";
import type { Views } from "./scene.ts";

/** What the stand-in agent does, by the name of its worktree. */
const PARTS = `lane=$(basename "$PWD")
work() { mkdir -p "src/$lane"; echo "export const $1 = true;" >> "src/$lane/index.ts"; }
case "$lane $prompt" in
  *'"verdict"'*) if grep -q rounded src/*/index.ts; then echo '{"verdict": "pass", "reasons": "Totals are rounded once."}'
    else echo '{"verdict": "reject", "reasons": "The discount is still rounded for each item."}'; fi ;;
  cart-totals*) if [ -d src/cart-totals ]; then work rounded; echo "The total is now rounded once, at the end."
    else work inCents; echo "Totals are kept in whole cents."; fi ;;
  wish-lists*Decision*) work lists ;;
  wish-lists*) echo "I would add a wish_lists table with one row for each item, and a page that reads it." ;;
  image-cdn*) echo "{}" > package.json ;;
  address-form*Stop*) work validated ;;
  address-form*|exports*) work started; exec sleep 3600 ;;
  *) work done; echo "Done; the tests pass." ;;
esac
`;
const AGENT = JSON.stringify(["sh", "-c", "prompt=$(cat); . ./parts.sh"]);

const PAGE = `<!doctype html><title>Your cart</title><body style="font: 28px sans-serif; padding: 40px">
<h1>Your cart</h1><p>3 × Enamel mug</p><p>Total: $50.97</p><button style="font: inherit">Check out</button>`;
const SERVER = `require("node:http").createServer((_, reply) => reply.setHeader("content-type", "text/html; charset=utf-8").end(${JSON.stringify(PAGE)})).listen(process.env.PORT, "127.0.0.1");`;

export interface BoardScene extends TestHub {
  repo: ScratchRepo;
  project: MockProject;
  worker: TestWorker;
}

/** A hub whose work comes from its board, with a second host. */
export async function startBoardScene(): Promise<BoardScene> {
  const github = await startMockGitHub();
  const agents = { LANEWARD_AGENT_WRITE: AGENT, LANEWARD_AGENT_READ: AGENT };
  const hub = await startHub({ env: { ...agents, ...github.env, MAX_ACTIVE_LANES: "8" } });
  const { call } = hub.client;
  const repo = scratchRepo({
    name: "storefront",
    files: { "parts.sh": PARTS, "server.cjs": SERVER },
    manifest: { app: { start: [process.execPath, "server.cjs"] } },
  });
  const project = github.host(repo);
  const settled = (lane_id: string) => call("lane_wait", { lane_id });
  const add = (card_id: string, title: string, labels: string[], more: object = {}) =>
    call("card_create", { card_id, title, labels, repo: repo.path, ...more });

  async function drain(): Promise<void> {
    await add("cart-totals", "Compute cart totals in whole cents", ["pricing", "bug"], {
      body: "Compute cart totals in whole cents\n\nRound a discount once, on the total.",
      links: [`${project.url}/issues/12`, `${project.url}/pull/31`],
      checker: true,
    });
    await add("wish-lists", "Let shoppers keep wish lists", ["pricing"], { plan_first: true });
    await add("image-cdn", "Serve product images from the CDN", ["pricing"], { owned_paths: ["src/images"] });
    await call("loop_start", { loop_id: "pricing", repo: repo.path, label: "pricing", parallel: 3, every: "1d" });
    await until(async () => (await call("loop_wait", { loop_id: "pricing" })).report.length === 3);
    await call("lane_send", { lane_id: "cart-totals", text: "Also keep the currency with each amount." });
    await settled("cart-totals");
    const yaml = "- launchApp\n- assertVisible: Your cart\n- extendedWaitUntil: {visible: Checkout, timeout: 50}";
    await call("app_run", { lane_id: "cart-totals", yaml });
    await call("app_screenshot", { lane_id: "cart-totals" });
  }

  async function talk(): Promise<void> {
    await add("address-form", "Validate addresses as they are typed", ["checkout"]);
    await call("card_start", { card_id: "address-form" });
    const spec = { repo: repo.path, groups: ["checkout"] };
    await call("lane_create", {
      ...spec,
      lane_id: "tax-rules",
      brief: "Apply tax by region",
      owned_paths: ["src/tax-rules"],
    });
    await call("lane_create", {
      ...spec,
      lane_id: "invoices",
      brief: "Print invoices",
      owned_paths: ["src/invoices"],
      depends_on: ["tax-rules"],
    });
    await settled("invoices");
    await call("lane_send", { lane_id: "tax-rules", text: "Books are exempt." });
    await settled("tax-rules");
    await call("peer_send", {
      lane_id: "invoices",
      to: "tax-rules",
      text: "I call `taxFor(region)`; please keep that name.",
    });
    await settled("tax-rules");
    await call("peer_send", { lane_id: "tax-rules", to: "parent", text: "Two regions have no rate on record." });
  }

  async function host(): Promise<TestWorker> {
    const worker = await startWorker(hub, "studio", { env: agents });
    await call("lane_create", {
      repo: repo.path,
      lane_id: "exports",
      brief: "Export orders",
      owned_paths: ["src/exports"],
      host: "studio",
    });
    await call("host_add", { name: "spare" });
    return worker;
  }

  async function rest(): Promise<void> {
    await add("search", "Add the search box", ["search"]);
    await add("synonyms", "Match common synonyms, and forgive a typing mistake in a product's name", [
      "search",
      "later",
    ]);
    await add("receipts", "Send a receipt for each paid order", []);
    await add("logo", "Replace the logo", ["design"], { column: "done" });
    await add("ideas", "Ideas for the spring sale", [], { column: "misc" });
  }

  const [worker] = await Promise.all([host(), drain(), talk(), rest()]);
  const { stop } = hub;
  return Object.assign(hub, {
    repo,
    project,
    worker,
    async stop() {
      github.stop();
      await Promise.all([worker.stop(), stop()]);
    },
  });
}

export const BOARD_VIEWS: Views = {
  board: ["/board", ".tile .status"],
  card: ["/cards/cart-totals", ".rows"],
  loops: ["/loops", ".rows"],
  loop: ["/loops/pricing", ".rows"],
  hosts: ["/hosts", ".card"],
  approach: ["/lanes/wish-lists", ".question", ".timeline"],
  verdicts: ["/lanes/cart-totals/checks", ".padded"],
  messages: ["/lanes/tax-rules/messages", ".said.peer"],
  seen: ["/lanes/cart-totals/diff", ".patch", ".shot img"],
};

/** The view that has it, and the button that opens it. */
export const FORMS: Record<string, [hash: string, button: string]> = {
  "new card": ["/board", "New card"],
  "new loop": ["/loops", "Start a loop"],
};

export async function openForm(page: Page, name: string): Promise<void> {
  const [hash = "/", text = ""] = FORMS[name] ?? [];
  await go(page, hash);
  await page.reload();
  await button(page, text).click();
  await page.getByText("Lane options").click();
}
