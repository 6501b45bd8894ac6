import {
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  setHandler,
  upsertSearchAttributes,
} from "@temporalio/workflow";
import { type CardInput, type CardRequest, type CardState, changeCard } from "../domain/card-state.ts";
import type { Holding } from "../domain/requests.ts";
import { ACCEPTED, type Reply } from "../domain/requests.ts";
import { answerOnceSaved, stamped } from "./board-record.ts";
import { Mailbox } from "./mailbox.ts";
import { CARD_UPDATES, HOLDING_QUERY, NUDGE_SIGNAL, SEARCH_ATTRIBUTES } from "./messages.ts";
import { books } from "./proxies.ts";
import { isTimeToRenew } from "./renewal.ts";

/** A card, until it is deleted. It runs only when somebody changes the card: its lanes never have to tell it anything. */
export async function card(input: CardInput | undefined): Promise<Holding> {
  if (input?.kind !== "card") return { kind: "refused" };
  let { state } = input;
  let isSaved = false;
  const mailbox = new Mailbox<CardRequest>(input.seen);
  mailbox.acceptUpdates(CARD_UPDATES);
  answerOnceSaved(() => (isSaved ? state : null));
  setHandler(defineQuery<Holding>(HOLDING_QUERY), () => ({ kind: "card", state }));
  setHandler(defineSignal(NUDGE_SIGNAL), () => {
    isSaved = false;
  });

  async function save(next: CardState): Promise<void> {
    state = stamped(next);
    await books.saveCard(state);
    isSaved = true;
    upsertSearchAttributes([{ key: SEARCH_ATTRIBUTES.version, value: state.version }]);
  }

  async function answer(request: CardRequest): Promise<Reply> {
    const changed = changeCard(state, request, new Date().toISOString());
    if (changed.refusal) return changed;
    await save(changed.state);
    return ACCEPTED;
  }

  return CancellationScope.nonCancellable(async (): Promise<Holding> => {
    while (!isSaved || !(state.deleted || isTimeToRenew())) {
      if (!isSaved) await save(state);
      else if (mailbox.next) await mailbox.answerNext(answer);
      else await condition(() => !isSaved || mailbox.next !== undefined || isTimeToRenew());
    }
    const seen = await mailbox.drain(answer);
    return state.deleted ? { kind: "card", state } : continueAsNew<typeof card>({ kind: "card", state, seen });
  });
}
