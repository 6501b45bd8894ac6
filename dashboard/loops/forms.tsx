import { LOOP_DEFAULTS } from "../../domain/board-words.ts";
import { parseDuration, writeDuration } from "../../domain/duration.ts";
import { invalid } from "../../domain/errors.ts";
import { COLUMN_CHOICES, columnOf, presetRepo, RepoField } from "../board/forms.tsx";
import { LaneOptionFields, optionsOf } from "../board/lane-options.tsx";
import { hub } from "../live/hub.ts";
import { type BoardFilter, loopLink } from "../route.ts";
import { Check, Field, numberOf, showForm, textOf } from "../ui/form.tsx";

function limitOf(typed = ""): number {
  const ms = parseDuration(typed.trim());
  if (!ms) throw invalid("timeout_ms", "The time limit cannot be read.", "Write it as 90m or 12h.");
  return ms;
}

export function showStartLoop(filter: BoardFilter = {}): void {
  const { parallel, max_items, timeout_ms } = LOOP_DEFAULTS;
  // Sending the form again after a lost reply starts no second loop.
  const loop_id = `loop-${crypto.randomUUID().slice(0, 8)}`;
  showForm({
    title: "Start a loop",
    accept: "Start the loop",
    initial: {
      repo: presetRepo(filter),
      label: filter.label ?? "",
      column: "backlog",
      parallel: String(parallel),
      max_items: String(max_items),
      timeout_ms: writeDuration(timeout_ms),
    },
    fields: (
      <>
        <p>
          It opens a lane for each card that has not been started, from the top. It runs unattended, and every lane
          costs money.
        </p>
        <RepoField />
        <Field name="column" title="Column" choices={COLUMN_CHOICES} half />
        <Field name="label" title="Only with the label" half />
        <Field name="parallel" title="Cards at once" kind="count" half />
        <Field name="max_items" title="Most cards a round" kind="count" half />
        <Field name="timeout_ms" title="Longest round" required half />
        <Field name="budget_usd" title="Budget in dollars" kind="amount" placeholder="None" half />
        <Field name="every" title="Again every" placeholder="Once only; or such as 30m" />
        <LaneOptionFields />
      </>
    ),
    async submit(values) {
      await hub.call("loop_start", {
        ...optionsOf(values),
        loop_id,
        repo: values.repo ?? "",
        column: columnOf(values.column),
        label: textOf(values.label),
        parallel: numberOf(values.parallel),
        max_items: numberOf(values.max_items),
        timeout_ms: limitOf(values.timeout_ms),
        budget_usd: numberOf(values.budget_usd),
        every: textOf(values.every),
      });
      location.hash = loopLink(loop_id);
      return `Started ${loop_id}.`;
    },
  });
}

export function showStopLoop(loop_id: string): void {
  showForm({
    title: `Stop ${loop_id}?`,
    accept: "Stop the loop",
    danger: true,
    fields: (
      <>
        <p>It takes no more cards, now or on its schedule. Lanes that are at work go on.</p>
        <Check name="cancel_lanes">Cancel those lanes too; their work is kept</Check>
      </>
    ),
    async submit({ cancel_lanes }) {
      await hub.call("loop_stop", { loop_id, cancel_lanes: Boolean(cancel_lanes) });
      return `Stopped ${loop_id}.`;
    },
  });
}
