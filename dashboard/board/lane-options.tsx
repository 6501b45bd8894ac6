import type { VNode } from "preact";
import type { LaneOptions } from "../../domain/card.ts";
import { dollars } from "../../domain/text.ts";
import { MODEL_TIERS } from "../../domain/vocabulary.ts";
import { duration, label } from "../format.ts";
import { Check, Field, numberOf, textOf, type Values } from "../ui/form.tsx";

/** What a card or a loop may ask of its lanes. */
export function LaneOptionFields(): VNode {
  const tiers = MODEL_TIERS.map((tier): [string, string] => [tier, label(tier)]);
  return (
    <details class="plain">
      <summary>Lane options</summary>
      <div class="fields">
        <Field name="model" title="Model" choices={[["", "Default"], ...tiers]} half />
        <Field name="fix_rounds" title="Fix rounds" kind="count" half />
        <Field name="host" title="Host" placeholder="local" half />
        <Field name="base" title="Base branch" placeholder="The current one" half />
        <Check name="plan_first">Plan first: ask before writing</Check>
        <Check name="checker">Checker: a second agent grades the diff</Check>
      </div>
    </details>
  );
}

export function optionsOf(values: Values) {
  return {
    model: MODEL_TIERS.find((tier) => tier === values.model),
    fix_rounds: numberOf(values.fix_rounds),
    host: textOf(values.host),
    base: textOf(values.base),
    plan_first: values.plan_first ? true : undefined,
    checker: values.checker ? true : undefined,
  } satisfies LaneOptions;
}

export function optionValues({ model, fix_rounds, host, base, plan_first, checker }: LaneOptions): Values {
  const text = (value: unknown): string => String(value ?? "");
  const check = (value: unknown): string => (value ? "on" : "");
  return {
    model: text(model),
    fix_rounds: text(fix_rounds),
    host: text(host),
    base: text(base),
    plan_first: check(plan_first),
    checker: check(checker),
  };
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
