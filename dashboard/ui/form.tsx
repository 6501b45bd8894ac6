import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useId, useLayoutEffect, useRef } from "preact/hooks";
import { parseDuration } from "../../domain/duration.ts";
import { invalid } from "../../domain/errors.ts";
import { refusalOf } from "../live/hub.ts";
import { useAction } from "./action.tsx";
import { confirmation } from "./dialog.tsx";
import { storedSignal } from "./stored.ts";

/** Each field's text by its name. A checkbox is "on" or empty. */
export type Values = Record<string, string>;

interface FormProps {
  title: string;
  accept: string;
  danger?: boolean;
  initial?: Values;
  /** What is typed is kept under this name until it is sent or given up, so Esc and a reload lose nothing. */
  draft?: string;
  /** Resolves to what it did. */
  submit(values: Values): Promise<string>;
  fields: ComponentChildren;
}

const drafts = storedSignal<Record<string, Values>>("sessionStorage", "forms", {});
const Start = createContext<Values>({});

function FormDialog({ title, accept, danger, initial, draft, submit, fields }: FormProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const values = useRef({ ...initial, ...(draft && drafts.peek()[draft]) }).current;
  const action = useAction();
  const id = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  function onInput({ target }: Event): void {
    const { name, value, type, checked } = target as HTMLInputElement;
    const typed = { [name]: type === "checkbox" && !checked ? "" : value };
    Object.assign(values, typed);
    if (draft) drafts.value = { ...drafts.value, [draft]: { ...drafts.value[draft], ...typed } };
  }
  function finish(): void {
    drafts.value = Object.fromEntries(Object.entries(drafts.value).filter(([name]) => name !== draft));
    dialog.current?.close();
  }
  function onSubmit(event: Event): void {
    event.preventDefault();
    action.run(async () => {
      const done = await submit(values).catch((error) => {
        const name = /^\w*/.exec(refusalOf(error).field ?? "")?.[0];
        dialog.current?.querySelector<HTMLElement>(`[name="${name}"]`)?.focus();
        throw error;
      });
      finish();
      return done;
    });
  }
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
      dialog.current?.querySelector("form")?.requestSubmit();
  }
  const onClose = (): void => {
    confirmation.value = null;
  };

  return (
    <dialog ref={dialog} class="form" aria-labelledby={id} onClose={onClose} onKeyDown={onKeyDown}>
      <h2 id={id}>{title}</h2>
      <form onInput={onInput} onSubmit={onSubmit}>
        <Start.Provider value={values}>{fields}</Start.Provider>
        <div class="ending">
          {action.problem}
          <div class="actions">
            <button type="button" class="button" onClick={finish}>
              Cancel
            </button>
            <button type="submit" class={`button ${danger ? "danger" : "primary"}`} aria-disabled={action.busy}>
              {accept}
            </button>
          </div>
        </div>
      </form>
    </dialog>
  );
}

export function showForm(form: FormProps): void {
  confirmation.value = <FormDialog key={form.title} {...form} />;
}

interface FieldProps {
  name: string;
  title: string;
  hint?: string;
  required?: boolean;
  placeholder?: string;
  /** It takes half the form's width. */
  half?: boolean;
  kind?: "text" | "lines" | "count" | "amount";
  /** Makes it a menu, of values and their texts. */
  choices?: [value: string, text: string][];
  suggestions?: string[];
}

export function Field({ title, hint, half, kind = "text", choices, suggestions, ...rest }: FieldProps): VNode {
  const id = useId();
  const start = useContext(Start)[rest.name] ?? "";
  const common = { ...rest, id, "aria-describedby": hint && `${id}-hint` };
  const number = { count: { min: 0, step: 1 }, amount: { min: 0, step: "any" } };
  return (
    <div class={half ? "field half" : "field"}>
      <label for={id}>{title}</label>
      {choices ? (
        <select {...common}>
          {choices.map(([value, text]) => (
            <option key={value} value={value} selected={value === start}>
              {text}
            </option>
          ))}
        </select>
      ) : kind === "lines" ? (
        <textarea {...common} rows={2} defaultValue={start} />
      ) : kind === "text" ? (
        <input {...common} defaultValue={start} autoComplete="off" list={suggestions && `${id}-list`} />
      ) : (
        <input {...common} defaultValue={start} type="number" {...number[kind]} />
      )}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
      {hint && (
        <p id={`${id}-hint`} class="hint">
          {hint}
        </p>
      )}
    </div>
  );
}

export function Check({ name, children }: { name: string; children: ComponentChildren }): VNode {
  return (
    <label class="check">
      <input type="checkbox" name={name} defaultChecked={Boolean(useContext(Start)[name])} /> <span>{children}</span>
    </label>
  );
}

export const textOf = (typed = ""): string | undefined => typed.trim() || undefined;
export const numberOf = (typed = ""): number | undefined => (typed.trim() ? Number(typed) : undefined);
export function durationOf(values: Values, name: string): number | undefined {
  const typed = textOf(values[name]);
  const ms = typed && parseDuration(typed);
  if (typed && !ms) throw invalid(name, `The time ${typed} cannot be read.`, "Write it as 90m or 12h.");
  return ms || undefined;
}
export const listOf = (typed = "", separator: RegExp): string[] =>
  typed.split(separator).flatMap((item) => item.trim() || []);
