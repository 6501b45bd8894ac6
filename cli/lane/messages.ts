import { DELIVERY_WORDS } from "../../domain/deliveries.ts";
import { LIMITS } from "../../domain/limits.ts";
import type { Message } from "../../domain/messages.ts";
import type { OutputOf } from "../../domain/operations/index.ts";
import { type PagingFlags, readPages } from "../connection/pages.ts";
import { readText } from "../input.ts";
import type { Session } from "../session.ts";
import { indented, lines, next } from "../terminal/layout.ts";
import { paint } from "../terminal/paint.ts";
import { age } from "../terminal/units.ts";

export async function send(
  session: Session,
  lane_id: string,
  words: string[],
  flags: { interrupt?: boolean; id?: string },
): Promise<void> {
  const typed = words.join(" ");
  const text = typed === "-" ? await readText("-", "message", LIMITS.messagesBytes) : typed;
  const request = { lane_id, text, interrupt: flags.interrupt, message_id: flags.id };
  session.answer(await session.client.call("lane_send", request), ({ message_id, delivery, status }) => {
    const isParked = status === "waiting_approval";
    return [
      lines(
        `Sent ${message_id} to ${paint("bold", lane_id)}: ${DELIVERY_WORDS[delivery]}.`,
        isParked && "That comes once its question is answered, which a message does not do.",
      ),
      next(isParked ? `lane answer ${lane_id} "<decision>"` : `lane wait ${lane_id}`),
    ];
  });
}

function letter(
  who: string,
  { message_id, sent_at, text }: Pick<Message, "message_id" | "sent_at" | "text">,
  fate = "",
): string {
  return lines(`${paint("bold", who)}  ${paint("dim", `${message_id}, ${age(sent_at)} ago${fate}`)}`, indented(text));
}

function received(message: Message): string {
  const who = message.from === null ? `From you, by ${message.channel}` : `From its peer ${message.from}`;
  return letter(who, message, message.heard_in ? `, taken in turn ${message.heard_in}` : ", in no finished turn yet");
}

export async function messages(session: Session, lane_id: string): Promise<void> {
  session.answer(await session.client.call("lane_messages", { lane_id }), (found) => {
    const all = [
      ...found.received.map((message) => ({ at: message.sent_at, text: received(message) })),
      ...found.to_parent.map((report) => ({ at: report.sent_at, text: letter("To its parent", report) })),
    ];
    if (all.length === 0) return [`Lane ${lane_id} has no messages.`, next(`lane send ${lane_id} "<text>"`)];
    return all.sort((a, b) => a.at.localeCompare(b.at)).map(({ text }) => text);
  });
}

export async function inbox(session: Session, flags: PagingFlags & { parent?: string; since?: string }): Promise<void> {
  const read = (page: object): Promise<OutputOf<"parent_inbox">> =>
    session.client.call("parent_inbox", { parent: flags.parent, since: flags.since, ...page });
  const { items, more } = await readPages(flags, read, (report) => report.message_id);
  session.answer(items, (reports) =>
    reports.length > 0 ? reports.map((report) => letter(`From ${report.lane_id}`, report)) : ["There are no messages."],
  );
  if (more) session.progress(`There are more messages than these ${items.length}: add --all to see them.`);
}
