import { scratchRepo, type TestHub, until } from "../support/index.ts";
import { playing } from "./playing.ts";

/** Takes cards, a drain and a scheduled drain through their lives, for the recorded histories. */
export async function recordBoard(hub: TestHub) {
  const { call, card, heldCard, atWork, drain, idle } = playing(() => hub);
  const repo = scratchRepo();
  await card(repo, "card-done");
  await card(repo, "card-asks", "exit 10");
  await call("card_edit", { card_id: "card-done", labels: ["a"] });
  await call("card_move", { card_id: "card-asks", column: "backlog", before: "card-done" });
  await drain(repo, "once", { parallel: 2 });
  await idle("once");
  await call("card_delete", { card_id: "card-done" });

  await drain(repo, "often", { every: "1s" });
  await until(async () => !(await idle("often")).draining);
  await heldCard(repo, "card-held");
  await atWork("card-held");
  await call("loop_stop", { loop_id: "often", cancel_lanes: true });
}
