import { invalid } from "../../domain/errors.ts";
import { lineage } from "../../store/candidates.ts";
import { findLaneView } from "../../store/lanes.ts";
import type { ApiDependencies, Handlers } from "../dependencies.ts";
import { createLanePages } from "../lane-pages.ts";
import { askApp } from "./apps.ts";
import { requireLane, showLane } from "./common.ts";
import { readGate } from "./lane-gate.ts";
import { untilSettled } from "./lane-waits.ts";

type Reads = `lane_${"list" | "show" | "story" | "work" | "gate" | "log" | "diff" | "evidence"}`;

export function laneReadHandlers(api: ApiDependencies): Handlers<Reads> {
  const { database, feed, machine } = api;
  const readPage = createLanePages(database, feed);

  return {
    async lane_list(filter, call) {
      const { ids, page } = await readPage(filter);
      if (ids.length === 0 && filter.after && !(await findLaneView(database, filter.after))) {
        throw invalid("after", `after names lane ${filter.after}, which does not exist.`, "Start from the first page.");
      }
      const last = ids[filter.limit - 1];
      if (last) call.continueAfter(last);
      return page;
    },

    lane_show: ({ lane_id }) => showLane(api, lane_id),
    lane_gate: ({ lane_id }) => readGate(api, lane_id),

    async lane_story({ lane_id }) {
      const { spec, decisions } = (await requireLane(api, lane_id)).state;
      return { lane_id, brief: spec.brief, decisions };
    },

    async lane_work({ lane_id }) {
      await showLane(api, lane_id);
      return (await lineage(database, lane_id)).map(({ work, status }) => ({ ...work, status }));
    },

    async lane_evidence({ lane_id }, call) {
      const { state } = await requireLane(api, lane_id);
      const app = await askApp(api, state, "evidence", {}, call);
      return { lane_id, evidence: state.evidence.toReversed(), ...(app.length > 0 && { app }) };
    },

    async lane_log({ lane_id, lines, follow }, call) {
      const { key } = (await requireLane(api, lane_id)).state;
      if (!follow) return machine.log(key, { lines });
      const ended = new AbortController();
      const end = (): void => ended.abort();
      untilSettled(api, lane_id, call.signal).then(end, end);
      return machine.log(key, { lines, followUntil: ended.signal });
    },

    async lane_diff({ lane_id, stat, path }) {
      const { repo, start_commit, snapshot } = await showLane(api, lane_id);
      return snapshot ? machine.patch({ repo, from: start_commit, to: snapshot, stat, paths: path ? [path] : [] }) : [];
    },
  };
}
