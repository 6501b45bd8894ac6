/** The story of a drain: cards that name no paths, of which one may write in a folder that another lane holds. */
import type { LaneFacts, Step } from "./ledger.ts";
import { declare, type Setting } from "./setting.ts";
import { taskOf } from "./user.ts";

/** A failed run is made again unasked. Any other setback waits for a person. */
const outcomeOf = (steps: Step[], collides: boolean) =>
  collides || steps.some((step) => step !== "fail") ? "needs_person" : "advanced";

/** A lane that holds its folder, and no slot, until it is answered. */
async function parkHolder(setting: Setting): Promise<LaneFacts> {
  const holder = declare(setting, "h", { steps: ["ask"] });
  await setting.user.create(holder);
  await setting.user.tend(holder, "approval");
  return holder;
}

export async function drain(setting: Setting): Promise<void> {
  const { user, name, project, dice } = setting;
  const { client, ledger } = user;
  const holder = dice.chance(40) ? await parkHolder(setting) : null;
  const parallel = dice.between(1, 2);
  const shared = { drain: { parallel }, barred: "its drain has not begun" };
  const intruder = holder && declare(setting, "x", { ...shared, area: holder.area, steps: [], collisions: 1 });
  const lanes = [...["a", "b", "c"].map((suffix) => declare(setting, suffix, shared)), ...(intruder ? [intruder] : [])];
  const expected = lanes.map((lane) => `${lane.id} ${lane.id} ${outcomeOf(lane.steps, lane === intruder)}`);
  for (const lane of lanes) {
    const { lane_id: card_id, brief: body, checker, host } = taskOf(lane);
    await client.call("card_create", {
      card_id,
      title: card_id,
      body,
      repo: project.path,
      labels: [name],
      checker,
      host,
    });
  }

  for (const lane of lanes) lane.barred = null;
  const startedAt = Date.now();
  let loop = await client.call("loop_start", {
    loop_id: name,
    repo: project.path,
    label: name,
    parallel,
    fix_rounds: 0,
  });
  while (loop.status === "running") loop = await client.call("loop_wait", { loop_id: name, timeout_ms: 30_000 });
  for (const lane of lanes) lane.drain = undefined;
  const reported = loop.report.map(({ card_id, lane_id, outcome }) => `${card_id} ${lane_id} ${outcome}`);
  const isExcused = (line: string, index: number): boolean =>
    line === expected[index]?.replace("advanced", "needs_person") && ledger.lostDatabaseSince(startedAt, project);
  const isTrue = reported.every((line, index) => line === expected[index] || isExcused(line, index));
  if (loop.status !== "completed" || reported.length !== lanes.length || !isTrue) {
    ledger.violate("drain", `${name} should have ended with [${expected}], but is ${JSON.stringify(loop)}.`);
  }
  ledger.count("drains");

  if (holder) {
    await user.tend(holder);
    await user.tearDown(holder);
    ledger.count("open claims that collided");
  }
  await Promise.all(lanes.map((lane) => user.tend(lane)));
  for (const lane of lanes) {
    const { column, lane_ids } = await client.call("card_show", { card_id: lane.id });
    if (column !== "review" || lane_ids.join() !== lane.id) {
      ledger.violate("drain", `${lane.id} has completed, and its card is in ${column} with the lanes [${lane_ids}].`);
    }
    await user.tearDown(lane);
    ledger.count("cards");
  }
}
