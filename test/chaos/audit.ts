/** Compares what the hub says, and what is left in git and on the machine, with what the agents did. */
import { execFile, spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDeepStrictEqual, promisify } from "node:util";
import { globSync } from "tinyglobby";
import type { Evidence } from "../../domain/evidence.ts";
import type { Lane } from "../../domain/lane.ts";
import { LIMITS } from "../../domain/limits.ts";
import type { PatientClient } from "./client.ts";
import type { DatabaseServer } from "./database-server.ts";
import { ancestorsOf, fileOf, type LaneFacts, type Ledger, type Project, type Run, SECOND_HOST } from "./ledger.ts";
import { BASE_FILES } from "./rig.ts";

const OUTCOMES = { done: "done", flawed: "done", poor: "done", fail: "failed", ask: "asked", hold: "stopped" };
const MOST_TEMPLATES = 6;

async function filesIn({ path }: Project, commit: string): Promise<Record<string, string>> {
  const { stdout } = await promisify(execFile)("git", ["-C", path, "grep", "-z", "", commit, "--", ":!.laneward"]);
  const files: Record<string, string> = {};
  for (const [, file = "", line] of stdout.matchAll(/^\w+:(.*)\0(.*\n)/gm)) files[file] = (files[file] ?? "") + line;
  return files;
}

/** The commit must hold the base and these lanes' files, and nothing else. */
export async function auditTree(ledger: Ledger, what: string, project: Project, commit: string, lanes: LaneFacts[]) {
  const found = await filesIn(project, commit);
  const expected: Record<string, string> = { ...BASE_FILES };
  for (const lane of lanes) {
    const text = found[fileOf(lane)] === lane.text + lane.unconfirmed ? lane.text + lane.unconfirmed : lane.text;
    if (text) expected[fileOf(lane)] = text;
  }
  if (isDeepStrictEqual(found, expected)) return;
  ledger.violate("work", `${what} holds ${JSON.stringify(found)}, not ${JSON.stringify(expected)}.`);
}

function auditRuns(ledger: Ledger, lane: LaneFacts, evidence: Evidence[]): void {
  const counted = evidence.filter((entry) => entry.kind === "run").reverse();
  const outcomes = counted.map(({ outcome }) => outcome);
  const steps = lane.runs.map(({ step, exitedAt }) => (exitedAt ? step : `${step} (killed)`));
  const story = `The agents of ${lane.id} did [${steps.join(", ")}], and the hub counted [${outcomes.join(", ")}].`;
  const mayVanish = ledger.lostJobsSince(lane.declaredAt, lane);
  const isCutShort = (outcome: string) => outcome === "stopped" || outcome === "interrupted";

  // Each run that reported is one of the hub's, in order. One that was cut short may not have lived to report.
  const matches = (runs: Run[], entry = 0): boolean => {
    const [traced, ...later] = runs;
    const outcome = outcomes[entry];
    if (!outcome) return !traced;
    if (isCutShort(outcome)) return matches(runs, entry + 1) || (!!traced && matches(later, entry + 1));
    return !!traced?.exitedAt && OUTCOMES[traced.step] === outcome && matches(later, entry + 1);
  };
  const sentBack = lane.runs.filter(({ step }) => step === "flawed" || step === "poor").length;
  const mostDone = 1 + sentBack + lane.runs.filter(({ hasNews }) => hasNews).length + lane.collisions;
  const isAllButOneCounted = lane.runs.some((lost) => matches(lane.runs.filter((run) => run !== lost)));
  if (
    !(matches(lane.runs) || isAllButOneCounted) ||
    outcomes.filter((outcome) => outcome === "done").length > mostDone
  ) {
    ledger.violate("twice", story);
  } else if (!matches(lane.runs)) {
    ledger.violateUnlessGivenUp(lane, "twice", story);
  } else if ((outcomes.includes("stopped") && !lane.wasStopped) || (outcomes.includes("interrupted") && !mayVanish)) {
    ledger.violate("twice", `A run was cut short for no reason. ${story}`);
  }

  const verdicts = evidence.filter(({ kind }) => kind === "checker").length;
  if (verdicts > lane.gradings || (verdicts < lane.gradings && !lane.wasStopped && !mayVanish)) {
    ledger.violate("twice", `${lane.gradings} checkers graded ${lane.id}, and the hub counted ${verdicts}.`);
  }

  for (const { at, started_at, duration_ms } of counted) {
    const [startedAt, countedAt] = [Date.parse(started_at), Date.parse(at)];
    const blow = ledger.blows.findLast((each) => each.at > startedAt && each.at < countedAt);
    if (blow) ledger.countingDelays.push(Math.max(0, countedAt - Math.max(blow.at, startedAt + duration_ms)));
  }
}

export async function auditLane(ledger: Ledger, lane: LaneFacts, view: Lane, evidence: Evidence[]): Promise<void> {
  const { id, project, text } = lane;
  auditRuns(ledger, lane, evidence);
  // What an agent wrote after the hub gave it up is in a ref of the host's, and in no snapshot of the lane's.
  if (lane.mayBeGivenUp && view.status === "cancelled")
    return ledger.count("snapshots not compared, of lanes cancelled on a silent host");
  if (view.snapshot)
    await auditTree(ledger, `The snapshot of ${id}`, project, view.snapshot, [...ancestorsOf(lane), lane]);
  else if (text) ledger.violate("work", `${id} has no snapshot of its work.`);
  if (view.status !== "completed") return;
  if (!text.endsWith("done\n")) ledger.violate("work", `${id} completed before its agent had finished.`);
  if (project.hasChecks && lane.checked !== text) ledger.violate("work", `${id} completed with unchecked work.`);
  if (lane.hasChecker && lane.graded !== text) ledger.violate("work", `${id} completed with ungraded work.`);
  if (lane.heard < lane.messages.length) ledger.violate("message", `${id} completed with a message unheard.`);
}

/** The hub must still know every lane as it was left, and no other. */
export async function auditRecords(ledger: Ledger, client: PatientClient): Promise<void> {
  const listed = new Map<string, Lane>();
  for (let after: string | undefined, isFull = true; isFull; ) {
    const page = await client.call("lane_list", { limit: LIMITS.pageSize, after });
    for (const view of page) listed.set(view.lane_id, view);
    after = page.at(-1)?.lane_id;
    isFull = page.length === LIMITS.pageSize;
  }
  for (const { id, ending } of ledger.lanes.values()) {
    const view = listed.get(id);
    listed.delete(id);
    if (!ending) continue;
    const isSame = view?.torn_down && view.status === ending.status && view.snapshot === ending.snapshot;
    if (ending.deleted ? view : !isSame) {
      ledger.violate("lost", `${id} was left as ${JSON.stringify(ending)}, and is now ${JSON.stringify(view)}.`);
    }
  }
  for (const id of listed.keys()) ledger.violate("leak", `Nobody asked for lane ${id}.`);
}

function auditGitFolder(ledger: Ledger, folder: string): void {
  // A lock on a snapshot's ref stops nothing, since no such name is used twice.
  for (const lock of globSync("**/*.lock", { cwd: folder, ignore: "refs/laneward/**" })) {
    ledger.violate("leak", `The lock ${lock} is left in ${folder}.`);
  }
  const fsck = spawnSync("git", ["--git-dir", folder, "fsck", "--full", "--strict", "--no-dangling"], {
    encoding: "utf8",
  });
  // A host's copy has no branch of its own.
  const findings = (fsck.stdout + fsck.stderr).replace(/^notice: HEAD points to an unborn branch.*\n/m, "");
  if (fsck.status !== 0 || findings) ledger.violate("fsck", `${folder}: ${findings}`);
}

/** The worktrees, and git's records of them, that the second host still has. */
export const leftOnSecondHost = (folder: string): string[] =>
  globSync(["**/worktrees/*", "**/worktrees/.laneward/*", "**/refs/heads/lane/*"], {
    cwd: join(folder, "home-hosts"),
    ignore: "**/worktrees/.laneward",
    onlyFiles: false,
    expandDirectories: false,
    dot: true,
  });

export function auditSecondHost(ledger: Ledger, folder: string): void {
  for (const what of leftOnSecondHost(folder)) ledger.violate("leak", `${what} is left on the second host.`);
  const stores = globSync("**/objects", {
    cwd: join(folder, "home-hosts"),
    onlyDirectories: true,
    expandDirectories: false,
    dot: true,
    absolute: true,
  });
  if (stores.length === 0 && ledger.mostAtOnce[SECOND_HOST])
    ledger.violate("fsck", "The second host has no repository.");
  for (const objects of stores) auditGitFolder(ledger, dirname(objects));
}

export function auditProject(ledger: Ledger, project: Project): void {
  const { path, git } = project;
  const lines = (...args: string[]) =>
    git(...args)
      .split("\n")
      .filter(Boolean);
  const inside = (folder: string) => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : []);
  const leaked = [
    ...lines("for-each-ref", "--format=%(refname)", "refs/heads").filter((ref) => ref !== "refs/heads/main"),
    ...inside(join(path, ".git/worktrees")),
    ...inside(`${path}-worktrees`).flatMap((entry) => (entry.endsWith("/.laneward") ? inside(entry) : entry)),
  ];
  for (const what of leaked) ledger.violate("leak", `${what} is left.`);
  auditGitFolder(ledger, join(path, ".git"));
  if (git("status", "--porcelain") || lines("rev-list", "HEAD").length !== 1) {
    ledger.violate("fsck", `The checkout ${path} was changed.`);
  }
  const kept = new Set(lines("rev-list", "--all"));
  for (const { id, ending, project: own } of ledger.lanes.values()) {
    if (own === project && ending?.snapshot && !kept.has(ending.snapshot)) {
      ledger.violate("work", `No ref holds the snapshot of ${id}.`);
    }
  }
}

export async function auditDatabases(ledger: Ledger, server: DatabaseServer): Promise<void> {
  const names = await server.list("SELECT datname FROM pg_database UNION SELECT rolname FROM pg_roles");
  const ours = names.filter((name) => name.startsWith("laneward_"));
  const templates = ours.filter((name) => name.startsWith("laneward_template_")).slice(0, MOST_TEMPLATES);
  for (const name of ours)
    if (!templates.includes(name)) ledger.violate("leak", `The database or role ${name} is left.`);
}
