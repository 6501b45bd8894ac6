import type { LoopSummary } from "../../domain/loop.ts";
import type { LoopState } from "../../domain/loop-state.ts";
import { clip } from "../../domain/text.ts";
import { nextLaneId, saveCard, startableCards } from "../../store/cards.ts";
import { lanesThatWentOn, saveLoop } from "../../store/loops.ts";
import type { BoardBookkeeping } from "../types.ts";
import type { BoardParts } from "./parts.ts";

const REPORTED_TITLE_LENGTH = 100;

export function createBoardBooks({ database, publish, notify, isRestoring }: BoardParts): BoardBookkeeping {
  /** A lane tells of its own trouble. This tells of what no lane will: a card that has none, or a loop cut short. */
  function tell({ key, items, ending, round }: LoopState, { loop_id, status, reason }: LoopSummary): void {
    if (status === "stopped" && !ending?.by_person) {
      void notify({ id: `${key} stopped`, class: "lane_failed", title: `Loop ${loop_id} stopped`, text: reason });
    }
    for (const item of round ? [] : items) {
      if (item.as_of !== null) continue;
      const title = `Loop ${loop_id} could not start card ${item.card_id}`;
      void notify({
        id: `${key} ${item.card_id} ${item.card_version}`,
        class: "lane_failed",
        title,
        text: item.reason,
      });
    }
  }

  return {
    async saveCard(state) {
      await saveCard(database, state);
      publish({ type: "card", card_id: state.card_id });
    },

    async saveLoop(state) {
      const loop = await saveLoop(database, state);
      publish({ type: "loop", loop });
      tell(state, loop);
    },

    async chooseCards(settings, except, count) {
      if (isRestoring()) return null;
      const cards = await startableCards(database, settings, except, count);
      const choices = [];
      for (const card of cards) {
        const { card_id, version, title } = card.state;
        const lane_id = await nextLaneId(database, card, settings.lane_type);
        choices.push({ card_id, card_version: version, title: clip(title, REPORTED_TITLE_LENGTH), lane_id });
      }
      return choices;
    },

    lanesThatWentOn: (lanes) => lanesThatWentOn(database, lanes),
  };
}
