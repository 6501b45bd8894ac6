import type { VNode } from "preact";
import type { Card } from "../../domain/card.ts";
import { folderName, label } from "../format.ts";
import { hub } from "../live/hub.ts";
import { useQuery } from "../live/query.ts";
import { boardLink, laneLink } from "../route.ts";
import { ActionButton, useAction } from "../ui/action.tsx";
import { confirm } from "../ui/dialog.tsx";
import { Field, showForm } from "../ui/form.tsx";
import { Loaded, Section } from "../ui/layout.tsx";
import { laneState, Status } from "../ui/status.tsx";
import { Fact, Paths, Prose, Sentence } from "../ui/text.tsx";
import { Ago } from "../ui/time.tsx";
import { COLUMN_CHOICES, columnOf, showEditCard } from "./forms.tsx";
import { describeOptions } from "./lane-options.tsx";
import { isStartable, Labels, startCard } from "./tile.tsx";

async function remove({ card_id }: Card): Promise<string | null> {
  const consequences = <p>This deletes the card. Its lanes and their work stay.</p>;
  if (!(await confirm({ title: `Delete ${card_id}?`, consequences, accept: "Delete the card" }))) return null;
  await hub.call("card_delete", { card_id });
  location.hash = boardLink();
  return `Deleted ${card_id}.`;
}

function showMove({ card_id, column: now }: Card): void {
  showForm({
    title: "Move card",
    accept: "Move",
    initial: { column: now },
    fields: <Field name="column" title="Column" choices={COLUMN_CHOICES} hint="This starts and stops no lane." />,
    async submit(values) {
      const { column } = await hub.call("card_move", { card_id, column: columnOf(values.column) ?? now });
      return `Moved ${card_id} to ${label(column)}.`;
    },
  });
}

function Facts({ card }: { card: Card }): VNode {
  const options = describeOptions(card.options);
  return (
    <dl class="facts">
      <Fact name="Repository">
        <a href={boardLink({ repo: card.repo })} title={card.repo}>
          {folderName(card.repo)}
        </a>
      </Fact>
      <Fact name="Added">
        <Ago at={card.created_at} />
      </Fact>
      <Fact name="Claim">{card.owned_paths.length > 0 ? <Paths paths={card.owned_paths} /> : "Open"}</Fact>
      {card.labels.length > 0 && (
        <Fact name="Labels">
          <span class="tags">
            <Labels labels={card.labels} />
          </span>
        </Fact>
      )}
      {options && <Fact name="Lane options">{options}</Fact>}
      {card.links.length > 0 && (
        <Fact name="Links">
          {card.links.map((link) => (
            <a key={link} class="row-link" href={link} target="_blank" rel="noreferrer">
              {link.replace(/^https:\/\//, "")}
            </a>
          ))}
        </Fact>
      )}
    </dl>
  );
}

function CardPage({ card }: { card: Card }): VNode {
  const action = useAction();
  const writers = card.lanes.filter(({ lane_type }) => lane_type === "write");
  const canReview = writers.at(-1)?.status === "completed" && writers.length === card.lanes.length;
  return (
    <>
      <div class="page-head">
        <div>
          <div class="titled">
            <h1>{card.title}</h1>
            <span class="status idle">{label(card.column)}</span>
          </div>
          <p class="subtitle">{card.card_id}</p>
        </div>
        <div class="actions">
          <ActionButton action={action} deed={() => remove(card)}>
            Delete
          </ActionButton>
          <button type="button" class="button" onClick={() => showMove(card)}>
            Move
          </button>
          <button type="button" class="button" onClick={() => showEditCard(card)}>
            Edit
          </button>
          {canReview && (
            <ActionButton action={action} deed={() => startCard(card, "read_review")}>
              Start a review
            </ActionButton>
          )}
          {isStartable(card) && (
            <ActionButton action={action} deed={() => startCard(card)} primary>
              {writers.length > 0 ? "Start again" : "Start"}
            </ActionButton>
          )}
        </div>
      </div>
      {action.problem}
      <div class="panel">
        {card.body.trim() && (
          <div class="standing">
            <Prose text={card.body} />
          </div>
        )}
        <Facts card={card} />
      </div>
      {card.lanes.length > 0 && (
        <Section title="Lanes" count={card.lanes.length}>
          <ul class="panel rows">
            {card.lanes.map((lane) => (
              <li key={lane.lane_id} class="spread" tabIndex={-1} data-stop>
                <div>
                  <a class="name" href={laneLink(lane.lane_id)}>
                    {lane.lane_id}
                  </a>
                  <p class="hint two-lines">
                    <Sentence text={lane.reason} />
                  </p>
                </div>
                <Status state={laneState(lane)} />
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

export function CardView({ id: card_id }: { id: string }): VNode {
  const query = useQuery<Card>(
    () => ({
      read: (signal) => hub.call("card_show", { card_id }, signal),
      outdatedBy: (event) => event.type === "card" && event.card_id === card_id,
    }),
    [card_id],
  );
  return (
    <>
      {!query.data.value && <h1>{card_id}</h1>}
      <Loaded query={query}>{(card) => <CardPage card={card} />}</Loaded>
    </>
  );
}
