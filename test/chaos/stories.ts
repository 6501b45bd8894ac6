/** The mix of work. Each story declares its lanes at once, and ends with all of them torn down. */
import { setTimeout as sleep } from "node:timers/promises";
import { auditTree } from "./audit.ts";
import { unless } from "./client.ts";
import { drain } from "./drain.ts";
import type { LaneFacts, Step } from "./ledger.ts";
import { declare, mayBeRemote, type Setting } from "./setting.ts";
import { taskOf } from "./user.ts";

type Task = ReturnType<typeof taskOf>;

/** Two lanes, a third on top of both, and a fourth that works in the third's folder. */
function declareGraph(setting: Setting): [LaneFacts, LaneFacts, LaneFacts, LaneFacts] {
  const [left, right] = [declare(setting, "a"), declare(setting, "b")];
  const join = declare(setting, "c", { dependencies: [left, right] });
  return [left, right, join, declare(setting, "d", { dependencies: [join], area: join.area })];
}

export async function single(setting: Setting, steps?: Step[]): Promise<void> {
  const { user, dice } = setting;
  const lane = declare(setting, "", steps && { steps });
  await user.create(lane, dice.between(0, 1));
  await user.tend(lane);
  await user.tearDown(lane, "completed", dice.chance(25));
}

const failedAndRetried = (setting: Setting) => single(setting, ["fail", "fail", "fail"]);

/** In mid-run, or at whatever step it has come to. */
async function cancelled(setting: Setting): Promise<void> {
  const { user, dice } = setting;
  const holds = dice.chance(50);
  const lane = declare(setting, "", { steps: holds ? ["hold"] : [] });
  await user.create(lane);
  const tending = user.tend(lane);
  await Promise.race([tending, holds ? user.untilHolding(lane) : sleep(dice.between(0, 3000))]);
  const [wasCancelled] = await Promise.all([user.cancel(lane), tending]);
  if (wasCancelled && dice.chance(40)) return user.tearDown(lane, "cancelled");
  if (wasCancelled) await user.retry(lane);
  await user.tend(lane);
  await user.tearDown(lane);
}

/** Messages to an agent that holds, or to a lane at whatever step it has come to; then perhaps one when it is finished. */
async function talkedTo(setting: Setting): Promise<void> {
  const { user, dice } = setting;
  const holds = dice.chance(40);
  const lane = declare(setting, "", holds ? { steps: ["hold"] } : {});
  await user.create(lane, dice.between(0, 1));
  async function talk(): Promise<void> {
    if (holds) await user.untilHolding(lane);
    for (let left = dice.between(1, 3); left > 0; left--) {
      await sleep(dice.between(0, 800));
      await user.send(lane, holds ? left === 1 : dice.chance(35));
    }
  }
  await Promise.all([user.tend(lane), talk()]);
  await user.tend(lane);
  if (dice.chance(60)) {
    const delivery = await user.send(lane, dice.chance(25));
    if (delivery !== "resumed") user.ledger.violate("message", `A message to the finished ${lane.id} was ${delivery}.`);
    await user.tend(lane);
  }
  await user.tearDown(lane);
}

/** It asks twice, and goes on each time on the other host. */
async function roaming(setting: Setting): Promise<void> {
  const { user } = setting;
  const lane = declare(setting, "", { steps: ["ask", "ask"], roams: mayBeRemote(setting) });
  await user.create(lane);
  await user.tend(lane);
  await user.tearDown(lane);
}

/** Two lanes ask for one folder at the same instant. */
async function rivals(setting: Setting): Promise<void> {
  const { user, name } = setting;
  const lanes = ["a", "b"].map((suffix) => declare(setting, suffix, { area: name }));
  await Promise.all(
    lanes.map(async (lane) => {
      await user.create(lane);
      await user.tend(lane);
      await user.tearDown(lane);
    }),
  );
  const turns = lanes.flatMap(({ id, runs }) => runs.map(({ startedAt }) => ({ id, startedAt })));
  const order = turns.sort((a, b) => a.startedAt - b.startedAt).map(({ id }) => id);
  if (order.filter((id, index) => id !== order[index - 1]).length > lanes.length) {
    user.ledger.violate("claim", `Two lanes held ${name} at once, and ran in the order ${order.join(", ")}.`);
  }
}

async function dependants(setting: Setting): Promise<void> {
  const { user } = setting;
  const lanes = declareGraph(setting);
  for (const lane of lanes) await user.create(lane);
  await Promise.all(lanes.map((lane) => user.tend(lane)));
  for (const lane of lanes) await user.tearDown(lane);
}

/** `stopped` are the lanes that this revision must bring to a halt. */
async function applyAndApprove({ user, name, project }: Setting, tasks: Task[], stopped: LaneFacts[]): Promise<number> {
  const { client, ledger } = user;
  const sentAt = Date.now();
  let { revision } = await client.call("plan_apply", {
    plan_id: name,
    title: name,
    repo: project.path,
    lanes: tasks,
  });
  ledger.count("plan revisions");
  for (const lane of stopped) await user.confirmStopped(lane, "its revision is not approved", sentAt);
  // Time for an agent to start, if the gate would let it.
  await sleep(300);
  for (const { lane_id, brief } of tasks) Object.assign(ledger.lanes.get(lane_id) ?? {}, { brief, barred: null });
  while (!(await client.call("plan_approve", { plan_id: name, revision }).catch(unless("conflict")))) {
    ledger.violate("unaided", `Revision ${revision} of ${name} was acknowledged, and then replaced unasked.`);
    revision++;
  }
  return revision;
}

/** A revision falls while an agent works: it changes that lane's brief, drops one lane and adds another. */
async function plan(setting: Setting, isRevised = false): Promise<void> {
  const { user, name: plan_id, project } = setting;
  const { client, ledger } = user;
  const first = declareGraph(setting);
  const [left, right, join, last] = first;
  const added = isRevised ? [declare(setting, "e", { dependencies: [left] })] : [];
  const all = [...first, ...added];
  const kept = isRevised ? [left, right, join, ...added] : first;
  for (const lane of all) lane.barred = "its plan is not approved";
  if (isRevised) right.steps = ["hold"];

  let revision = await applyAndApprove(setting, first.map(taskOf), []);
  async function revise(): Promise<void> {
    await user.untilHolding(right);
    for (const lane of first) lane.wasStopped = true;
    const changed = { ...right, brief: `The second task of ${right.id}.` };
    revision = await applyAndApprove(setting, [left, changed, join, ...added].map(taskOf), all);
    await Promise.all(added.map((lane) => user.tend(lane)));
  }
  await Promise.all([...first.map((lane) => user.tend(lane)), isRevised && revise()]);

  const candidate = await client.call("candidate_show", { plan_id, wait_ms: 600_000 });
  if (candidate.status !== "succeeded" || candidate.stale || candidate.revision !== revision || !candidate.commit) {
    ledger.violate("unaided", `The candidate of ${plan_id} is not sound: ${JSON.stringify(candidate)}`);
  } else await auditTree(ledger, `The candidate of ${plan_id}`, project, candidate.commit, kept);
  ledger.count("plans");
  if (revision > (isRevised ? 2 : 1)) ledger.count("plans in which a repeated apply made a spare revision");
  await client.call("plan_teardown", { plan_id, discard: true });
  for (const lane of all) await user.close(lane, isRevised && lane === last ? "cancelled" : "completed");
}

const revisedPlan = (setting: Setting) => plan(setting, true);

export const STORIES = {
  single,
  failedAndRetried,
  cancelled,
  rivals,
  dependants,
  plan,
  revisedPlan,
  talkedTo,
  roaming,
  drain,
};
export type StoryName = keyof typeof STORIES;

/** Some are told more often than the rest. */
export const USUAL_MIX = [
  ...Object.keys(STORIES),
  "single",
  "single",
  "single",
  "cancelled",
  "talkedTo",
] as StoryName[];
