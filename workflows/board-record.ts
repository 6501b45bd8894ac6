/** What the workflows of cards and loops share. */
import { CancellationScope, condition, defineUpdate, setHandler } from "@temporalio/workflow";
import { nextVersion } from "../domain/lane-state.ts";
import type { OpenReply } from "../domain/requests.ts";
import { OPENED_UPDATE } from "./messages.ts";

export function stamped<State extends { version: number }>(state: State): State {
  return { ...state, version: nextVersion(state.version, Date.now()) };
}

/** Tells whoever starts the workflow whose request made it, once `saved` gives the state that its row has. */
export function answerOnceSaved(saved: () => { key: string; fingerprint: string } | null): void {
  setHandler(defineUpdate<OpenReply>(OPENED_UPDATE), async () => {
    for (;;) {
      const state = saved();
      if (state) return { refusal: null, key: state.key, fingerprint: state.fingerprint };
      await CancellationScope.nonCancellable(() => condition(() => saved() !== null));
    }
  });
}
