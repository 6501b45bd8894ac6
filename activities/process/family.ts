import { setTimeout as pause } from "node:timers/promises";
import type { Claim } from "./job-folder.ts";
import { sendSignal } from "./launch.ts";
import { type ProcessRow, type ProcessTable, procStatus } from "./process-table.ts";

/** How long a job that we stop has between SIGTERM and SIGKILL, and how long what an ended job left behind has. */
export const STOP_GRACE_MS = 2000;
export const STRAY_GRACE_MS = 200;
const FLUSH_GRACE_MS = 1000;
const UNKILLABLE_MS = 30_000;

/** All the processes of one job. */
export class Family {
  private known = new Set<number>();
  /** A group's id may be a stranger's by now, unless we have seen the keeper hold it. */
  private ownsGroup = false;

  constructor(
    private readonly table: ProcessTable,
    private readonly claim: Claim,
  ) {}

  /** For a keeper that this process started itself. */
  vouch(): void {
    this.ownsGroup = true;
  }

  async keeperLives(): Promise<boolean> {
    const lives = (await this.table.commandLine(this.claim.pid)).includes(this.claim.marker);
    if (lives) this.vouch();
    return lives;
  }

  /** The keeper, its group, whatever carries the marker or was a member a moment ago, and all their descendants. */
  async members(): Promise<ProcessRow[]> {
    const { pid: keeper, marker } = this.claim;
    const rows = await this.table.list(marker);
    const keeperLives = await this.keeperLives();
    const groupIsOurs = keeperLives || (this.ownsGroup && !rows.some((row) => row.pid === keeper));
    const found = new Set(
      rows.filter((row) => row.marked || this.known.has(row.pid) || (groupIsOurs && row.group === keeper)),
    );
    for (const member of found) for (const row of rows) if (row.parent === member.pid) found.add(row);
    this.known = new Set([...found].map((row) => row.pid));
    return [...found];
  }

  /** Resolves when none is left. */
  async end(graceMs: number): Promise<void> {
    const { pid: keeper, confinement } = this.claim;
    const began = performance.now();
    let killAt: number | null = null;
    let lastBusy = began;
    for (let wait = 2; ; wait = Math.min(wait * 2, 100)) {
      const members = await this.members();
      if (members.length === 0) return;
      const now = performance.now();
      if (now - began > UNKILLABLE_MS) {
        throw new Error(`Process ${members.map((row) => row.pid).join(", ")} of a job does not end, even on SIGKILL.`);
      }
      // The keeper and its own children are left to write the last output and the exit status, and end by themselves.
      const working = members.filter((row) => row.pid !== keeper && row.parent !== keeper);
      // A signal to bubblewrap would end all inside it with no warning.
      const askable = working.filter((row) => confinement === "none" || row.name !== "bwrap");
      if (working.length > 0) lastBusy = now;
      if (killAt === null && askable.length > 0) {
        for (const row of askable) sendSignal(row.pid, "SIGTERM");
        killAt = now + graceMs;
      } else if (now >= (killAt ?? began + graceMs)) {
        for (const row of working) sendSignal(row.pid, "SIGKILL");
      }
      if (now - lastBusy > FLUSH_GRACE_MS) {
        const keeperFirst = members.toSorted((a, b) => Number(b.pid === keeper) - Number(a.pid === keeper));
        for (const row of keeperFirst) sendSignal(row.pid, "SIGKILL");
      }
      await pause(wait);
    }
  }

  /** The kernel empties a pid namespace before its first process ends, which spares us a search of all processes. */
  async endWithSandbox(initPid: number): Promise<void> {
    const deadline = performance.now() + FLUSH_GRACE_MS;
    while ((await this.keeperLives()) || procStatus(initPid)?.name === "bwrap") {
      if (performance.now() > deadline) return this.end(0);
      await pause(1);
    }
  }
}
