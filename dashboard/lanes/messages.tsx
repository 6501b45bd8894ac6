import type { VNode } from "preact";
import { useId, useRef } from "preact/hooks";
import { invalid } from "../../domain/errors.ts";
import type { Lane } from "../../domain/lane.ts";
import type { Delivery, Message } from "../../domain/messages.ts";
import { counted, dollars } from "../../domain/text.ts";
import type { TurnResult } from "../../domain/turns.ts";
import { isUnfinished } from "../../domain/vocabulary.ts";
import { preciseDuration, THROUGH } from "../format.ts";
import { hub } from "../live/hub.ts";
import { useQuery } from "../live/query.ts";
import { laneLink } from "../route.ts";
import { ActionButton, type Deed, useAction } from "../ui/action.tsx";
import { Disclosure, Loaded, Scroller } from "../ui/layout.tsx";
import { Status } from "../ui/status.tsx";
import { storedSignal } from "../ui/stored.ts";
import { Paths, Prose } from "../ui/text.tsx";
import { Ago } from "../ui/time.tsx";
import { VERDICT_NAMES } from "./checks.tsx";

const RECEIPTS: Record<Delivery, string> = {
  in_turn: "Handed to the agent within its turn",
  next_turn: "Queued for the agent's next turn",
  interrupted: "Interrupted the running turn",
  resumed: "Resumed the lane",
};

const drafts = storedSignal<Record<string, string>>("sessionStorage", "messages", {});

function Received({ message, turn }: { message: Message; turn: string | undefined }): VNode {
  const { from, channel, sent_at, text, delivery, heard_in } = message;
  return (
    <li class={from ? "said peer" : "said own"}>
      <div class="spread">
        {from ? (
          <p>
            <strong>
              Peer <a href={laneLink(from)}>{from}</a>
            </strong>{" "}
            <span class="hint">another lane's agent, with no authority</span>
          </p>
        ) : (
          <p>
            <strong>{channel === "mcp" || channel === "http" ? "Your client" : "You"}</strong>{" "}
            <span class="hint">{THROUGH[channel]}</span>
          </p>
        )}
        <Ago at={sent_at} />
      </div>
      <Prose text={text} />
      <p class="hint">
        {RECEIPTS[delivery]}.{" "}
        {heard_in ? `Taken in ${turn ?? "an earlier turn"}.` : "No finished turn has taken it yet."}
      </p>
    </li>
  );
}

function Turn({ turn, name }: { turn: TurnResult; name: string }): VNode {
  const { checks, checker, usage, result, changed_count } = turn;
  const verdict = checker?.verdict as keyof typeof VERDICT_NAMES | undefined;
  return (
    <li class="said">
      <div class="spread">
        <p>
          <strong title={turn.turn_id}>Agent, {name}</strong>{" "}
          <span class="hint">
            {preciseDuration(turn.duration_ms)}
            {usage.cost_usd !== null && ` · ${dollars(usage.cost_usd)}`}
          </span>
        </p>
        <Ago at={turn.started_at} />
      </div>
      <Prose text={turn.final_message ?? turn.detail} />
      {result !== null && result !== undefined && (
        <Disclosure summary="Result">
          <Scroller title={`Result of ${name}`} kind="output">
            <p>{JSON.stringify(result, null, 2)}</p>
          </Scroller>
        </Disclosure>
      )}
      <p class="tags">
        <Status state={turn.outcome} />
        {checks && checks.overall !== "not_configured" && (
          <Status state={checks.overall} text={`Checks ${checks.overall}`} />
        )}
        {verdict && <Status state={verdict} text={`Checker: ${VERDICT_NAMES[verdict].toLowerCase()}`} />}
        <span class="hint">{counted(changed_count, "file")} changed</span>
        <Paths paths={turn.changed_paths} total={changed_count} most={3} />
      </p>
    </li>
  );
}

function whatSendingDoes(lane: Lane): string {
  if (lane.question) return "The lane is asking. A message does not answer that; the agent gets it once you have.";
  if (!isUnfinished(lane.status)) return "The lane will claim its paths again and resume.";
  return lane.status === "running"
    ? "Interrupting stops this turn and keeps its work."
    : "The agent gets it when it starts.";
}

function Composer({ lane }: { lane: Lane }): VNode {
  const { lane_id } = lane;
  const id = useId();
  const action = useAction();
  // The same words keep their id until they have a receipt, so sending again after a lost reply delivers them once.
  const attempt = useRef({ text: "", message_id: "" });
  const setDraft = (text: string): void => {
    const { [lane_id]: _earlier, ...others } = drafts.value;
    drafts.value = text ? { ...others, [lane_id]: text } : others;
  };
  const draft = (): string => (Object.hasOwn(drafts.value, lane_id) ? String(drafts.value[lane_id]) : "");
  const send =
    (interrupt: boolean): Deed =>
    async () => {
      const text = draft().trim();
      if (!text) throw invalid("text", "The message is empty.", "Type what the agent should know.");
      if (attempt.current.text !== text) attempt.current = { text, message_id: crypto.randomUUID() };
      const { delivery } = await hub.call("lane_send", { lane_id, interrupt, ...attempt.current });
      attempt.current = { text: "", message_id: "" };
      setDraft("");
      return `${RECEIPTS[delivery]}.`;
    };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) action.run(send(false));
  };
  return (
    <div class="card">
      <div class="field">
        <label for={id}>Message</label>
        <textarea
          id={id}
          rows={2}
          readOnly={action.busy}
          value={draft()}
          onInput={(event) => setDraft(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
      </div>
      {action.problem}
      <div class="actions">
        <ActionButton action={action} deed={send(false)} primary>
          Send
        </ActionButton>
        {lane.status === "running" && (
          <ActionButton action={action} deed={send(true)}>
            Interrupt and send
          </ActionButton>
        )}
        <span class="hint">{whatSendingDoes(lane)}</span>
      </div>
    </div>
  );
}

export function Messages({ lane }: { lane: Lane }): VNode {
  const { lane_id } = lane;
  const query = useQuery(() => {
    let seen = "";
    return {
      read: (signal) =>
        Promise.all([hub.call("lane_messages", { lane_id }, signal), hub.call("lane_turns", { lane_id }, signal)]),
      // A word to its parent changes nothing in a lane but the time of its last change.
      outdatedBy(event) {
        if (event.type !== "lane" || event.lane.lane_id !== lane_id || event.lane.updated_at === seen) return false;
        seen = event.lane.updated_at;
        return true;
      },
    };
  }, [lane_id]);
  return (
    <div class="section talk">
      <Loaded query={query}>
        {([{ received, to_parent }, turns]) => {
          const names = new Map(turns.map(({ turn_id }, index) => [turn_id, `turn ${turns.length - index}`]));
          const entries: [at: number, entry: VNode][] = [
            ...received.map((message): [number, VNode] => [
              Date.parse(message.sent_at),
              <Received key={message.message_id} message={message} turn={names.get(message.heard_in ?? "")} />,
            ]),
            ...to_parent.map(({ message_id, sent_at, text }): [number, VNode] => [
              Date.parse(sent_at),
              <li key={message_id} class="said">
                <div class="spread">
                  <strong>Agent, to its parent</strong>
                  <Ago at={sent_at} />
                </div>
                <Prose text={text} />
              </li>,
            ]),
            ...turns.map((turn): [number, VNode] => [
              Date.parse(turn.started_at) + turn.duration_ms,
              <Turn key={turn.turn_id} turn={turn} name={names.get(turn.turn_id) ?? ""} />,
            ]),
          ];
          if (entries.length === 0) return <p class="hint">No turn has ended, and nothing has been sent.</p>;
          return <ol aria-label="Messages and turns">{entries.sort(([a], [b]) => a - b).map(([, entry]) => entry)}</ol>;
        }}
      </Loaded>
      {!lane.torn_down && <Composer lane={lane} />}
    </div>
  );
}
