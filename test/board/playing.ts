import { driving, HOLD } from "../lanes/driving.ts";
import { type ScratchRepo, script, type TestHub, until } from "../support/index.ts";

export function playing(hub: () => TestHub) {
  const lanes = driving(hub);
  const { call, show, read } = lanes;
  /** By default its agent adds a line to the file that has the card's name. */
  const card = (repo: ScratchRepo, card_id: string, shell = "", more: object = {}) =>
    call("card_create", {
      card_id,
      title: `Card ${card_id}`,
      repo: repo.path,
      body: script(`echo run >> ${card_id}; ${shell}`),
      ...more,
    });

  return {
    ...lanes,
    card,
    /** Its agent waits for `release`. */
    heldCard: (repo: ScratchRepo, card_id: string, more: object = {}) => card(repo, card_id, HOLD, more),
    /** The card's first lane, once its agent has begun. */
    atWork: (card_id: string) =>
      until(async () => {
        const lane = await show(card_id);
        return read(lane, card_id) && lane;
      }),
    columnOf: async (card_id: string) => (await call("card_show", { card_id })).column,
    drain: (repo: ScratchRepo, loop_id: string, more: object = {}) =>
      call("loop_start", { loop_id, repo: repo.path, ...more }),
    idle: (loop_id: string) => call("loop_wait", { loop_id, timeout_ms: 100_000 }),
    laneIds: async (repo: ScratchRepo) =>
      (await call("lane_list", { repo: repo.path })).map(({ lane_id }) => lane_id).sort(),
  };
}

export const outcomes = (loop: { report: { card_id: string; outcome: string }[] }) =>
  Object.fromEntries(loop.report.map(({ card_id, outcome }) => [card_id, outcome]));
