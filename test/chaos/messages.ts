/** What a prompt must say of its lane's messages. */
import type { LaneFacts, Ledger, Run } from "./ledger.ts";

const MESSAGE = /Message \d+ for \w+\./g;

export const nextMessage = ({ id, messages }: LaneFacts): string => `Message ${messages.length + 1} for ${id}.`;

/** A prompt has the messages so far, in order. Each is under "New messages" in one run, and comes before it in the rest. */
export function checkMessages(ledger: Ledger, lane: LaneFacts, run: Run, prompt: string): void {
  const given = prompt.match(MESSAGE) ?? [];
  if (given.length < lane.heard || given.some((text, index) => text !== lane.messages[index]?.text)) {
    ledger.violate(
      "message",
      `An agent of ${lane.id} was given [${given}], and an earlier one ${lane.heard} messages.`,
    );
  }
  run.hasNews = given.length > lane.heard;
  lane.heard = given.length;

  const news = prompt.split("## New messages")[1] ?? "";
  const wasCutShortSince = (time: number) => lane.interruptedUntil >= time || ledger.lostJobsSince(time, lane);
  for (const sent of lane.messages.slice(0, given.length)) {
    const { text, at, newIn } = sent;
    if (news.includes(text)) {
      if (newIn && !wasCutShortSince(newIn.startedAt)) ledger.violate("message", `"${text}" was delivered twice.`);
      else if (newIn) ledger.count("messages put again, to follow a run that was cut short");
      sent.newIn = run;
    } else if (!newIn && !wasCutShortSince(at)) {
      ledger.violate("message", `"${text}" counts as heard, but no run was given it.`);
    } else if (!newIn) ledger.note(`"${text}" went to a run that was cut short before it reported`);
  }
}
