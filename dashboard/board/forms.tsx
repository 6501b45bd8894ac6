import type { VNode } from "preact";
import { COLUMNS } from "../../domain/board-words.ts";
import type { Card, CardEdit, LaneOptions } from "../../domain/card.ts";
import { counted } from "../../domain/text.ts";
import { label } from "../format.ts";
import { hub } from "../live/hub.ts";
import { overview } from "../live/overview.ts";
import type { BoardFilter } from "../route.ts";
import { Field, listOf, showForm, type Values } from "../ui/form.tsx";
import { storedSignal } from "../ui/stored.ts";
import { LaneOptionFields, optionsOf, optionValues } from "./lane-options.tsx";

export const COLUMN_CHOICES = COLUMNS.map((column): [string, string] => [column, label(column)]);
export const columnOf = (typed?: string) => COLUMNS.find((column) => column === typed);

/** The hub lists the repositories that have lanes. These are the ones that this tab has seen on cards. */
const seenRepos = storedSignal<string[]>("sessionStorage", "repos", []);

export function knownRepos(cards: readonly Card[] = []): string[] {
  const seen = new Set([...seenRepos.peek(), ...cards.map(({ repo }) => repo)]);
  if (seen.size > seenRepos.peek().length) seenRepos.value = [...seen];
  return [...new Set([...(overview.data.value?.repos ?? []), ...seen])].sort();
}

/** With several to choose from, a guess could set agents to work in the wrong one. */
export function presetRepo({ repo }: BoardFilter): string {
  const known = knownRepos();
  return repo ?? (known.length === 1 ? known.join() : "");
}

export function RepoField(): VNode {
  return <Field name="repo" title="Repository" placeholder="/absolute/path" suggestions={knownRepos()} required />;
}

function CardFields({ isNew }: { isNew?: boolean }): VNode {
  return (
    <>
      <Field name="title" title="Title" required />
      <Field name="body" title="Brief" kind="lines" hint="What the agent is told. With none, it is told the title." />
      {isNew && <RepoField />}
      {isNew && <Field name="column" title="Column" choices={COLUMN_CHOICES} half />}
      <Field name="labels" title="Labels" placeholder="bug, checkout" half={isNew} />
      <Field
        name="owned_paths"
        title="Paths"
        kind="lines"
        hint="One a line. With none, it may change what no other lane claims."
        half
      />
      <Field name="links" title="Links" kind="lines" hint="One a line." half />
      <LaneOptionFields />
    </>
  );
}

function contentOf(values: Values) {
  return {
    title: values.title ?? "",
    body: values.body ?? "",
    labels: listOf(values.labels, /,/),
    links: listOf(values.links, /\s/),
    owned_paths: listOf(values.owned_paths, /\n/),
    ...optionsOf(values),
  };
}

export function showNewCard(filter: BoardFilter): void {
  showForm({
    title: "New card",
    accept: "Add card",
    draft: "new card",
    initial: { repo: presetRepo(filter), labels: filter.label ?? "" },
    fields: <CardFields isNew />,
    async submit(values) {
      const place = { repo: values.repo ?? "", column: columnOf(values.column) };
      return `Added ${(await hub.call("card_create", { ...contentOf(values), ...place })).card_id}.`;
    },
  });
}

export function showEditCard({ card_id, title, body, labels, links, owned_paths, options }: Card): void {
  const lists = { labels: labels.join(", "), links: links.join("\n"), owned_paths: owned_paths.join("\n") };
  const initial: Values = { title, body, ...lists, ...optionValues(options) };
  showForm({
    title: "Edit card",
    accept: "Save",
    draft: `card ${card_id}`,
    initial,
    fields: <CardFields />,
    async submit(values) {
      // Only what was changed here, so that what others changed meanwhile stays.
      const before: Record<string, unknown> = contentOf(initial);
      const changed = Object.entries(contentOf(values)).filter(
        ([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name]),
      );
      const clear = changed.flatMap(([name, value]) => (value === undefined ? (name as keyof LaneOptions) : []));
      await hub.call("card_edit", { ...(Object.fromEntries(changed) as CardEdit), card_id, clear });
      return `Saved ${card_id}.`;
    },
  });
}

export function showImport(filter: BoardFilter): void {
  showForm({
    title: "Import issues from GitHub",
    accept: "Import",
    initial: { repo: presetRepo(filter), label: filter.label ?? "" },
    fields: (
      <>
        <p>Each open issue with this label becomes a card, once. Cards whose pull request is merged go to done.</p>
        <Field name="label" title="Label" required half />
        <Field name="column" title="Into" choices={COLUMN_CHOICES} half />
        <RepoField />
      </>
    ),
    async submit({ repo = "", label: name = "", column }) {
      const result = await hub.call("card_import", { repo, label: name, column: columnOf(column) });
      const { created, existing, skipped, landed, more, project } = result;
      const news = [
        `Made ${counted(created.length, "card")} from ${project}.`,
        existing > 0 && `${counted(existing, "issue")} had one already.`,
        landed.length > 0 && `${counted(landed.length, "card")} went to done.`,
        ...skipped.slice(0, 3).map(({ issue, reason }) => `Issue ${issue} is left out: ${reason}`),
        ...result.warnings.slice(0, 1),
        more && "Import again for the rest.",
      ];
      return news.filter(Boolean).join(" ");
    },
  });
}
