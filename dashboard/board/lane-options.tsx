import type { VNode } from "preact";
import type { LaneOptions } from "../../domain/card.ts";
import { writeDuration } from "../../domain/duration.ts";
import { dollars } from "../../domain/text.ts";
import { AGENT_NAMES, EFFORTS, MODEL_TIERS } from "../../domain/vocabulary.ts";
import { duration, label } from "../format.ts";
import { Check, durationOf, Field, numberOf, textOf, type Values } from "../ui/form.tsx";

const menu = (names: readonly string[], none = "Default"): [string, string][] => [
  ["", none],
  ...names.map((name): [string, string] => [name, label(name)]),
];
const among = <Name,>(names: readonly Name[], typed?: string): Name | undefined => names.find((name) => name === typed);

/** What a card or a loop may ask of its lanes. A loop has a time limit and a budget of its own, hence the prefix. */
export function LaneOptionFields(): VNode {
  return (
    <details class="plain">
      <summary>Lane options</summary>
      <div class="fields">
        <Field name="agent" title="Agent" choices={menu(AGENT_NAMES)} half />
        <Field name="model" title="Model" choices={menu(MODEL_TIERS)} half />
        <Field name="effort" title="Effort" choices={menu(EFFORTS)} half />
        <Field name="host" title="Host" placeholder="local" half />
        <Field name="lane_timeout_ms" title="Longest run" placeholder="Such as 30m" half />
        <Field name="lane_budget_usd" title="Dollars for a lane" kind="amount" placeholder="No cap" half />
        <Field name="fix_rounds" title="Fix rounds" kind="count" half />
        <Field name="fix_timeout_ms" title="Time for fixing" placeholder="4h" half />
        <Field name="base" title="Base branch" placeholder="The current one" />
        <Check name="plan_first">Plan first: ask before writing</Check>
        <Check name="checker">Checker: a second agent grades the diff</Check>
        <Field name="checker_agent" title="Who grades" choices={menu(AGENT_NAMES, "The same agent")} half />
        <Field name="checker_model" title="At which tier" choices={menu(MODEL_TIERS, "The same tier")} half />
      </div>
    </details>
  );
}

export function optionsOf(values: Values) {
  const grader = { agent: among(AGENT_NAMES, values.checker_agent), model: among(MODEL_TIERS, values.checker_model) };
  return {
    agent: among(AGENT_NAMES, values.agent),
    model: among(MODEL_TIERS, values.model),
    effort: among(EFFORTS, values.effort),
    host: textOf(values.host),
    timeout_ms: durationOf(values, "lane_timeout_ms"),
    budget_usd: numberOf(values.lane_budget_usd),
    fix_rounds: numberOf(values.fix_rounds),
    fix_timeout_ms: durationOf(values, "fix_timeout_ms"),
    base: textOf(values.base),
    plan_first: values.plan_first ? true : undefined,
    checker: values.checker ? (grader.agent || grader.model ? grader : true) : undefined,
  } satisfies LaneOptions;
}

export function optionValues({ timeout_ms, budget_usd, fix_timeout_ms, checker, ...plain }: LaneOptions): Values {
  const grader = typeof checker === "object" ? checker : {};
  const values = {
    ...plain,
    plan_first: plain.plan_first && "on",
    lane_timeout_ms: timeout_ms && writeDuration(timeout_ms),
    lane_budget_usd: budget_usd,
    fix_timeout_ms: fix_timeout_ms && writeDuration(fix_timeout_ms),
    checker: checker && "on",
    checker_agent: grader.agent,
    checker_model: grader.model,
  };
  return Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, value === false ? "" : String(value ?? "")]),
  );
}

export function describeOptions(options: LaneOptions): string {
  const { agent, model, fix_rounds, host, base, plan_first, checker, budget_usd, timeout_ms } = options;
  const words = [
    agent,
    model,
    plan_first && "plan first",
    checker && "checker",
    fix_rounds && `up to ${fix_rounds} fix ${fix_rounds === 1 ? "round" : "rounds"}`,
    host && `on ${host}`,
    base && `from ${base}`,
    budget_usd && `${dollars(budget_usd)} at most`,
    timeout_ms && `${duration(timeout_ms)} a run`,
  ];
  return words.filter(Boolean).join(" · ");
}
