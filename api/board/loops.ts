import pLimit from "p-limit";
import { type Column, LOOP_DEFAULTS } from "../../domain/board-words.ts";
import { invalid, Refused } from "../../domain/errors.ts";
import { everyMs, type Loop, type LoopSpec, type LoopSummary } from "../../domain/loop.ts";
import {
  beginRound,
  type Ending,
  isIdle,
  type LoopSettings,
  type LoopState,
  loopView,
  NO_TOTALS,
  stopped,
  workingItems,
} from "../../domain/loop-state.ts";
import type { HubEvent } from "../../domain/overview.ts";
import { taskRefusal } from "../../domain/plan-graph.ts";
import { type Channel, isUnfinished } from "../../domain/vocabulary.ts";
import { findLaneView } from "../../store/lanes.ts";
import { findLoop, findLoopSummary, listLoops } from "../../store/loops.ts";
import type { ApiDependencies, Handlers } from "../dependencies.ts";
import { agentName, granted, notFound, within } from "../handlers/common.ts";
import { commandLane } from "../handlers/lane-changes.ts";
import { fingerprintOf, randomSuffix, takenByOther } from "./identity.ts";
import { watch } from "./watch.ts";

type Identity = Pick<LoopState, "key" | "fingerprint">;

async function requireLoop({ database }: ApiDependencies, loopId: string): Promise<LoopState> {
  const loop = await findLoop(database, loopId);
  if (!loop) throw notFound(`loop ${loopId}`, "List the loops to see their ids.");
  return loop;
}

export function presentLoop<View extends LoopSummary>({ feed }: ApiDependencies, loop: View): View {
  return { ...loop, history_url: feed.historyUrl(loop.workflow_id) };
}

export async function showLoop(api: ApiDependencies, loopId: string): Promise<Loop> {
  return presentLoop(api, loopView(await requireLoop(api, loopId)));
}

/** Ends a loop whose workflow is not running, by a last run that writes its report and removes its schedule. */
export async function windUp(
  { database, workflows }: Pick<ApiDependencies, "database" | "workflows">,
  loopId: string,
  ending: Ending,
): Promise<void> {
  const state = await findLoop(database, loopId);
  if (state && !state.finished_at) await workflows.board.openLoop({ ...state, ending: state.ending ?? ending });
}

function columnsOf({ column, label, lane_type }: LoopSpec): Column[] {
  if (column) return [column];
  if (lane_type === "read_review") return ["review"];
  return label ? ["backlog", "planning", "implementation"] : ["backlog"];
}

function settingsOf(spec: LoopSpec, channel: Channel, now: number): LoopSettings {
  const { loop_id: _, column: __, repo, label, lane_type, parallel, max_items, timeout_ms, budget_usd, ...rest } = spec;
  const { every, max_rounds, lifetime_ms, pull_request, lane_timeout_ms, lane_budget_usd, ...passedOn } = rest;
  const once = every === undefined;
  const needless = once && (["max_rounds", "lifetime_ms"] as const).find((field) => spec[field] !== undefined);
  if (needless)
    throw invalid(needless, `${needless} is for a loop that repeats.`, `Give every, or remove ${needless}.`);
  return {
    ...{ repo, columns: columnsOf(spec), label: label ?? null, lane_type, pull_request, channel },
    ...{ parallel, max_items, timeout_ms, budget_usd: budget_usd ?? null },
    options: { ...passedOn, timeout_ms: lane_timeout_ms, budget_usd: lane_budget_usd },
    every_ms: once ? null : everyMs(every),
    max_rounds: once ? 1 : (max_rounds ?? LOOP_DEFAULTS.max_rounds),
    created_at: new Date(now).toISOString(),
    expires_at: new Date(now + (once ? timeout_ms : (lifetime_ms ?? LOOP_DEFAULTS.lifetime_ms))).toISOString(),
  };
}

export function loopHandlers(api: ApiDependencies): Handlers<`loop_${"start" | "list" | "show" | "wait" | "stop"}`> {
  const { database, workflows, machine, feed } = api;
  const inTurn = pLimit(1);

  /** What would refuse every lane refuses the loop. Gives the root of its repository. */
  async function checked({ repo, options, lane_type, budget_usd, pull_request }: LoopSettings): Promise<string> {
    const anyTask = { lane_id: "<card>", brief: "", owned_paths: [], depends_on: [], lane_type, ...options };
    const task = { ...anyTask, model: options.model ?? "balanced", open_claim: lane_type === "write" };
    granted({ refusal: taskRefusal(task) });
    const [{ origin }] = await Promise.all([
      machine.inspect(repo, options.base, []),
      agentName(machine, task, budget_usd),
    ]);
    if (pull_request && lane_type !== "write") {
      throw invalid("pull_request", "A review has nothing to push.", "Remove pull_request, or lane_type.");
    }
    if (pull_request) await api.github.assertReady(origin.repo, options.base);
    return origin.repo;
  }

  async function open(
    spec: LoopSpec,
    names: Pick<LoopState, "loop_id" | keyof Identity>,
    channel: Channel,
  ): Promise<Identity> {
    const now = Date.now();
    const asked = settingsOf(spec, channel, now);
    const settings = { ...asked, repo: await checked(asked) };
    const state: LoopState = {
      ...{ ...names, version: 0, settings, scheduled: false, round: null, rounds: 0, items: [] },
      ...{ earlier: NO_TOTALS, ending: null, finished_at: null, updated_at: settings.created_at },
    };
    // A repeat that came at the same time may have begun and ended already, and Temporal would run it again.
    return inTurn(
      async () =>
        (await findLoop(database, names.loop_id)) ?? granted(await workflows.board.openLoop(beginRound(state, now))),
    );
  }

  function idle(loopId: string, signal: AbortSignal): Promise<true | undefined> {
    const matters = (event: HubEvent): boolean =>
      event.type === "loop" && event.loop.loop_id === loopId && isIdle(event.loop);
    const look = async (): Promise<true | undefined> => {
      const loop = await findLoopSummary(database, loopId);
      return !loop || isIdle(loop) || undefined;
    };
    return watch(feed, matters, look, signal);
  }

  return {
    async loop_start(spec, call) {
      if (spec.pull_request && call.channel !== "cli") {
        const error = "Only a person at the command line can have a loop push and open pull requests.";
        throw new Refused({ code: "forbidden", field: "pull_request", error, hint: "Run `laneward loop start --pr`." });
      }
      const loop_id = spec.loop_id ?? `drain-${randomSuffix(4)}`;
      const fingerprint = fingerprintOf(spec);
      const key = `${loop_id}-${randomSuffix(6)}`;
      const opened =
        (await findLoop(database, loop_id)) ?? (await open(spec, { loop_id, key, fingerprint }, call.channel));
      if (opened.fingerprint !== fingerprint) throw takenByOther("Loop", loop_id);
      if (opened.key === key) call.created();
      return showLoop(api, loop_id);
    },

    async loop_list(filter, call) {
      if (filter.after) await requireLoop(api, filter.after);
      const loops = await listLoops(database, { ...filter, limit: filter.limit + 1 });
      const page = loops.slice(0, filter.limit).map((loop) => presentLoop(api, loop));
      if (loops.length > page.length) call.continueAfter(page.at(-1)?.loop_id ?? "");
      return page;
    },

    loop_show: ({ loop_id }) => showLoop(api, loop_id),

    async loop_wait({ loop_id, timeout_ms }, call) {
      await within(call, timeout_ms, (signal) => idle(loop_id, signal));
      return showLoop(api, loop_id);
    },

    async loop_stop({ loop_id, cancel_lanes }, call) {
      await requireLoop(api, loop_id);
      const ending = { ...stopped(`It was stopped (by ${call.channel})`), cancel_lanes, by_person: true };
      if (!(await workflows.board.askLoop(loop_id, { type: "stop", ending }))) {
        await windUp(api, loop_id, ending);
        await idle(loop_id, call.signal);
      }
      // Those that it had left at work when it ended by itself.
      for (const { lane_id } of cancel_lanes ? workingItems(await requireLoop(api, loop_id)) : []) {
        const lane = await findLaneView(database, lane_id);
        if (lane && isUnfinished(lane.status)) await commandLane(api, lane_id, { type: "cancel" });
      }
      return showLoop(api, loop_id);
    },
  };
}
