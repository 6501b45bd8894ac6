import { signal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Refusal } from "../../domain/errors.ts";
import { refusalOf } from "../live/hub.ts";
import { Problem } from "./layout.tsx";

const ANNOUNCEMENT_MS = 4000;
const MS_PER_LETTER = 70;

/** What the last action did. It outlives the card that the action removed. */
export const announcement = signal<string | null>(null);
let clearing: number | undefined;

export function announce(text: string): void {
  announcement.value = text;
  clearTimeout(clearing);
  clearing = setTimeout(
    () => {
      announcement.value = null;
    },
    Math.max(ANNOUNCEMENT_MS, text.length * MS_PER_LETTER),
  );
}

/** Resolves to what it did, or to null if the person thought better of it. */
export type Deed = () => Promise<string | null>;

export interface Action {
  busy: boolean;
  problem: VNode | null;
  run(deed: Deed): void;
}

/** Runs one deed at a time, so that a double click sends one request. */
export function useAction(): Action {
  const running = useRef(false);
  const [state, setState] = useState<{ busy: boolean; refusal?: Refusal }>({ busy: false });
  async function run(deed: Deed): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      const done = await deed();
      if (done) announce(done);
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, refusal: refusalOf(error) });
    }
    running.current = false;
  }
  return { busy: state.busy, problem: state.refusal ? <Problem refusal={state.refusal} /> : null, run };
}

interface ActionButtonProps {
  action: Action;
  deed: Deed;
  primary?: boolean;
  children: ComponentChildren;
}

export function ActionButton({ action, deed, primary, children }: ActionButtonProps): VNode {
  // A button that is `disabled` would drop the keyboard's focus.
  return (
    <button
      type="button"
      class={primary ? "button primary" : "button"}
      aria-disabled={action.busy}
      onClick={() => action.run(deed)}
    >
      {children}
    </button>
  );
}
