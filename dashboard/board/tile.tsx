import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Card } from "../../domain/card.ts";
import { isUnfinished } from "../../domain/vocabulary.ts";
import { folderName } from "../format.ts";
import { hub } from "../live/hub.ts";
import { cardLink, laneLink } from "../route.ts";
import type { Action } from "../ui/action.tsx";
import { Icon } from "../ui/icon.tsx";
import { laneState, Status, stateLabel } from "../ui/status.tsx";

const LANES_SHOWN = 2;
const LABELS_SHOWN = 3;

/** A card that was put back by hand can be done again, once its earlier lanes have finished. */
export const isStartable = ({ lane_id, column, lanes }: Card): boolean =>
  lane_id === null && column !== "review" && column !== "done" && !lanes.some(({ status }) => isUnfinished(status));

export async function startCard({ card_id }: Pick<Card, "card_id">, lane_type?: "read_review"): Promise<string> {
  return `Started lane ${(await hub.call("card_start", { card_id, lane_type })).started}.`;
}

export function Labels({ labels, most = labels.length }: { labels: string[]; most?: number }): VNode {
  return (
    <>
      {labels.slice(0, most).map((name) => (
        <span key={name} class="tag one-line">
          {name}
        </span>
      ))}
      {labels.length > most && <span class="hint">+{labels.length - most}</span>}
    </>
  );
}

interface TileProps {
  card: Card;
  namesRepo: boolean;
  /** A card that is being dragged would land above this one. */
  isTarget: boolean;
  run: Action["run"];
}

export function Tile({ card, namesRepo, isTarget, run }: TileProps): VNode {
  const { card_id, title, labels, lanes, links } = card;
  const pull = links.findLast((link) => /\/pull\/\d+$/.test(link));
  const canStart = isStartable(card);
  // Each read gives new objects; only the tiles that differ are drawn again.
  return useMemo(
    () => (
      <li class={isTarget ? "tile target" : "tile"} draggable tabIndex={-1} data-stop data-card={card_id}>
        <a class="name" href={cardLink(card_id)} draggable={false}>
          {title}
        </a>
        {(namesRepo || labels.length > 0) && (
          <p class="tags">
            {namesRepo && <span class="hint one-line">{folderName(card.repo)}</span>}
            <Labels labels={labels} most={LABELS_SHOWN} />
          </p>
        )}
        <p class="tags">
          {lanes.slice(-LANES_SHOWN).map((lane) => (
            <a
              key={lane.lane_id}
              href={laneLink(lane.lane_id)}
              title={`${lane.lane_id}: ${lane.reason}`}
              draggable={false}
            >
              <Status
                state={laneState(lane)}
                text={
                  lane.lane_type === "read_review" ? `Review ${stateLabel(laneState(lane)).toLowerCase()}` : undefined
                }
              />
            </a>
          ))}
          {pull && (
            <a class="outward" href={pull} target="_blank" rel="noreferrer" draggable={false}>
              PR {pull.split("/").at(-1)} <Icon name="outward" />
            </a>
          )}
          {canStart && (
            <button type="button" class="link" aria-label={`Start ${title}`} onClick={() => run(() => startCard(card))}>
              Start
            </button>
          )}
        </p>
      </li>
    ),
    [JSON.stringify([title, labels, lanes, pull, canStart]), namesRepo, isTarget],
  );
}
