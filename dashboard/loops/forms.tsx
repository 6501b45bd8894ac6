import { LOOP_DEFAULTS } from "../../domain/board-words.ts";
import { writeDuration } from "../../domain/duration.ts";
import { COLUMN_CHOICES, columnOf, presetRepo, RepoField } from "../board/forms.tsx";
import { LaneOptionFields, optionsOf } from "../board/lane-options.tsx";
import { hub } from "../live/hub.ts";
import { type BoardFilter, loopLink } from "../route.ts";
import { Check, durationOf, Field, numberOf, showForm, textOf } from "../ui/form.tsx";

export function showStartLoop(filter: BoardFilter = {}): void {
  const { parallel, max_items, timeout_ms, max_rounds, lifetime_ms } = LOOP_DEFAULTS;
  // Sending the form again after a lost reply starts no second loop.
  const loop_id = `loop-${crypto.randomUUID().slice(0, 8)}`;
  showForm({
    title: "Start a loop",
    accept: "Start the loop",
    initial: {
      repo: presetRepo(filter),
      label: filter.label ?? "",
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
        <Field
          name="column"
          title="Column"
          choices={[["", "Backlog, or Review for a review"], ...COLUMN_CHOICES]}
          half
        />
        <Field name="label" title="Only with the label" half />
        <Field name="parallel" title="Cards at once" kind="count" half />
        <Field name="max_items" title="Most cards a round" kind="count" half />
        <Field name="timeout_ms" title="Longest round" required half />
        <Field name="budget_usd" title="Budget in dollars" kind="amount" placeholder="None" half />
        <Field name="every" title="Again every" placeholder="Once only; or such as 30m" />
        <Field name="max_rounds" title="Most rounds" kind="count" placeholder={String(max_rounds)} half />
        <Field name="lifetime_ms" title="Repeat for" placeholder={writeDuration(lifetime_ms)} half />
        <Check name="review">Review each card's work, and change nothing</Check>
        <LaneOptionFields />
      </>
    ),
    async submit(values) {
      const { timeout_ms: lane_timeout_ms, budget_usd: lane_budget_usd, ...options } = optionsOf(values);
      await hub.call("loop_start", {
        ...{ ...options, lane_timeout_ms, lane_budget_usd },
        loop_id,
        repo: values.repo ?? "",
        column: columnOf(values.column) ?? (values.review ? "review" : "backlog"),
        label: textOf(values.label),
        parallel: numberOf(values.parallel),
        max_items: numberOf(values.max_items),
        timeout_ms: durationOf(values, "timeout_ms"),
        budget_usd: numberOf(values.budget_usd),
        every: textOf(values.every),
        max_rounds: numberOf(values.max_rounds),
        lifetime_ms: durationOf(values, "lifetime_ms"),
        lane_type: values.review ? "read_review" : "write",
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
