import { createInterface } from "node:readline/promises";
import { conflict, invalid, Refused } from "../domain/errors.ts";
import { unless } from "../domain/unless.ts";
import { processVariables } from "../runtime/config/environment.ts";
import type { Preview } from "../runtime/land.ts";
import type { Target } from "../runtime/land-cargo.ts";
import type { Session } from "./session.ts";
import { inert } from "./terminal/inert.ts";
import { command, hanging, indented, next, page } from "./terminal/layout.ts";
import { paintPatch } from "./terminal/patch.ts";
import { shortCommit } from "./terminal/units.ts";

interface LandFlags {
  yes?: boolean;
  message?: string;
  patch?: boolean;
  dryRun?: boolean;
  lane?: boolean;
  plan?: boolean;
  pr?: boolean;
  remote?: string;
  base?: string;
  branch?: string;
  draft?: boolean;
}

const PULL_REQUEST_FLAGS = ["remote", "base", "branch", "draft"] as const;

async function targetOf({ client }: Session, id: string, flags: LandFlags): Promise<Target> {
  if (flags.lane && flags.plan) throw invalid("arguments", "--lane and --plan contradict each other.", "Give one.");
  if (flags.lane) return { lane_id: id };
  if (flags.plan) return { plan_id: id };
  const [lane, plan] = await Promise.all([
    unless("not_found", client.call("lane_show", { lane_id: id })),
    unless("not_found", client.call("plan_show", { plan_id: id })),
  ]);
  if (lane && plan) throw invalid("id", `${id} is both a lane and a plan.`, "Say which with --lane or --plan.");
  if (lane) return { lane_id: id };
  if (plan) return { plan_id: id };
  throw new Refused({
    code: "not_found",
    error: `There is no lane or plan called ${id}.`,
    hint: "See `laneward lane list` and `laneward plan list`.",
  });
}

/** Ctrl-C and Ctrl-D both mean no. */
async function ask(question: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
  const reply = await Promise.race([terminal.question(question).catch(() => ""), closed]);
  terminal.close();
  return reply.trim().toLowerCase();
}

async function confirm(question: string, patch: () => Promise<string>): Promise<void> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    throw invalid("yes", "Nothing was landed: there is no terminal on which to ask.", "Run it again with --yes.");
  }
  for (;;) {
    const reply = await ask(`${inert(question)} [y]es, [N]o, [d]iff: `);
    if (reply === "y" || reply === "yes") return;
    if (reply !== "d" && reply !== "diff") throw new Refused(conflict("Nothing was landed.", "Answer y to land it."));
    process.stderr.write(`\n${paintPatch(await patch())}\n`);
  }
}

/** Shows the change and gets a yes. Null after a dry run, which has had its answer. */
async function agree(
  session: Session,
  flags: LandFlags,
  { heading, question, facts }: { heading: string; question: string; facts: object },
  preview: Preview,
): Promise<object | null> {
  const { repo, branch, message, stat, notes } = preview;
  const patch = flags.patch ? await preview.patch() : undefined;
  const change = { ...facts, repo, branch, message, stat, notes, patch };
  const shown = page([
    inert(heading),
    indented(inert(message), 2),
    paintPatch(stat.trimEnd()),
    patch && paintPatch(patch.trimEnd()),
    ...notes.map((note) => hanging("Note: ", inert(note))),
  ]);
  if (flags.dryRun) {
    session.answer({ ...change, commit: null }, () => [shown, "A dry run: nothing was landed."]);
    return null;
  }
  if (!session.json || !flags.yes) process.stderr.write(`${shown}\n\n`);
  if (!flags.yes) await confirm(question, () => preview.patch());
  return change;
}

const kindOf = (target: Target): string => ("lane_id" in target ? "lane" : "plan");
const warned = (warnings: string[]): string[] => warnings.map((warning) => hanging("Note: ", warning));

async function landOnBranch(session: Session, id: string, target: Target, flags: LandFlags): Promise<void> {
  const { prepareLanding } = await import("../runtime/land.ts");
  const kind = kindOf(target);
  const landing = await prepareLanding(session.client, target, processVariables(), flags);
  const { repo, branch } = landing;
  const words = { heading: `Landing ${kind} ${id} on ${branch} in ${repo}`, question: `Commit this to ${branch}?` };
  const change = await agree(session, flags, { ...words, facts: target }, landing);
  if (!change) return;
  session.answer({ ...change, branch, ...(await landing.commit()) }, (landed) => [
    `Landed ${kind} ${id} on ${landed.branch} as ${shortCommit(landed.commit)}. Nothing was pushed.`,
    ...warned(landed.warnings),
    next(`${kind} teardown ${id}`),
  ]);
}

async function landAsPullRequest(session: Session, id: string, target: Target, flags: LandFlags): Promise<void> {
  const [{ preparePullRequest }, { commandActor }] = await Promise.all([
    import("../runtime/github/pull-request.ts"),
    import("../runtime/github/actor.ts"),
  ]);
  const kind = kindOf(target);
  const proposal = await preparePullRequest(commandActor(session), target, flags);
  const { project, base, branch } = proposal;
  const heading = `Offering ${kind} ${id} to ${base} of ${project}, from the branch ${branch}`;
  const words = { heading, question: `Push this as a pull request to ${project}?` };
  const facts = { ...target, project, base, branch };
  const change = proposal.isNews || flags.dryRun ? await agree(session, flags, { ...words, facts }, proposal) : facts;
  if (!change) return;
  session.answer({ ...change, ...(await proposal.publish()) }, ({ outcome, url, warnings }) => [
    {
      opened: `Opened ${url}`,
      updated: `Pushed the new work to ${url}`,
      unchanged: `${url} is open, and has all of this work.`,
      merged: `${url} is merged, so ${kind} ${id} has landed.`,
    }[outcome],
    ...warned(warnings),
    outcome === "merged"
      ? `Once you have pulled it, run ${command(`${kind} teardown ${id}`)}`
      : "It counts as landed once that is merged.",
  ]);
}

export async function land(session: Session, id: string, flags: LandFlags): Promise<void> {
  const stray = flags.pr ? undefined : PULL_REQUEST_FLAGS.find((flag) => flags[flag] !== undefined);
  if (stray) throw invalid("arguments", `--${stray} is for pull requests.`, "Add --pr, or leave it out.");
  if (flags.message?.trim() === "") throw invalid("message", "The message is empty.", "Give one, or leave out -m.");
  const target = await targetOf(session, id, flags);
  await (flags.pr ? landAsPullRequest : landOnBranch)(session, id, target, flags);
}
