/** Messages for an agent that is at work. The job's input is the only record of them, so none is added twice. */
import { EventEmitter, once } from "node:events";
import type { Workspace } from "../../domain/workspace.ts";
import type { Feed, Jobs } from "../process/types.ts";
import { digest } from "../records.ts";
import { PRESETS } from "./presets/index.ts";
import { jobName, type RunPlan, runRecords, WAYS } from "./records.ts";
import type { Offer } from "./types.ts";

/** How long an offer waits for a run that is about to start. The lane waits longer than this for the answer. */
const START_PATIENCE_MS = 4000;

/** Emits a workspace's key when a run there has started its process, or has ended. */
export const runMoved = new EventEmitter().setMaxListeners(0);

/** A UUID that is the same for whoever works it out. */
function tagOf(plan: RunPlan, messageId: string): string {
  return digest(plan.run_id, messageId).replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
}

/** One line of a fed agent's input. Its prompt is the first, under an empty id. */
export function inputLine(plan: RunPlan, { message_id, text }: Offer): string {
  const framed = plan.preset && PRESETS[plan.preset].frame?.(tagOf(plan, message_id), text);
  return `${JSON.stringify({ laneward_id: message_id, ...framed })}\n`;
}

function offeredIn(feed: Feed): string[] {
  return [...feed.text().matchAll(/^\{"laneward_id":("(?:[^"\\]|\\.)+")/gm)].map(([, id = ""]) => JSON.parse(id));
}

/** Collects the offered messages that the agent says it has taken. */
export function receipts(
  plan: RunPlan,
  feed: Feed,
): { taken: string[]; tookPrompt(): boolean; onTook(tag: string): string | undefined } {
  const taken: string[] = [];
  const seen = new Set<string>();
  return {
    taken,
    tookPrompt: () => seen.has(tagOf(plan, "")),
    onTook(tag) {
      if (seen.has(tag)) return undefined;
      seen.add(tag);
      const id = offeredIn(feed).find((each) => tagOf(plan, each) === tag);
      if (id !== undefined) taken.push(id);
      return id;
    },
  };
}

/** Undefined while the turn's run has yet to start. */
function tryOffer(jobs: Jobs, workspace: Workspace, turn: string, offers: readonly Offer[]): boolean | undefined {
  const records = runRecords(jobs.folders(workspace));
  const newest = records.newest();
  const record = newest === null ? null : records.read(newest);
  if (!record) return undefined;
  if ("result" in record) return record.turn === turn ? false : undefined;
  const { plan } = record;
  if (!plan.isFed) return false;
  const feeds = WAYS.map((way) => jobs.feed(workspace, jobName(plan.run_id, way)));
  const feed = feeds.find((each) => each.isOpen());
  if (!feed) return feeds.some((each) => each.hasStarted()) ? false : undefined;
  const known = new Set([...(plan.inPrompt ?? []), ...offeredIn(feed)]);
  const news = offers.filter(({ message_id }) => !known.has(message_id));
  feed.add(news.map((each) => inputLine(plan, each)).join(""));
  return true;
}

export async function offer(
  jobs: Jobs,
  workspace: Workspace,
  turn: string,
  offers: readonly Offer[],
): Promise<boolean> {
  const signal = AbortSignal.timeout(START_PATIENCE_MS);
  for (;;) {
    const isTaken = tryOffer(jobs, workspace, turn, offers);
    if (isTaken !== undefined || signal.aborted) return isTaken ?? false;
    await once(runMoved, workspace.key, { signal }).catch(() => undefined);
  }
}
