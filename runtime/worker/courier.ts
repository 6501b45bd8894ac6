/** Carries one lane's objects and files between this host and the hub. */

import { closeSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { transcriptFolder, transcriptGrew } from "../../activities/agent/transcript.ts";
import { albumFolder } from "../../activities/browser/album.ts";
import { ifPresent, namesIn } from "../../activities/records.ts";
import type { Source } from "../../activities/remote/mirrors.ts";
import type { Packs } from "../../activities/remote/packs.ts";
import { Refused } from "../../domain/errors.ts";
import {
  EVIDENCE_NAME,
  FILE_CHUNK_BYTES,
  LOG_NAME,
  type Tenancy,
  UNFIT_FIELD,
  WORKER_PATH,
} from "../../domain/host-protocol.ts";
import { type Link, Unreached } from "./link.ts";

/** Between two shipments of a growing log, so that a talkative agent does not cost the hub a request a line. */
const GAP_MS = 50;

function chunkOf(path: string, offset: number, size: number): Buffer {
  const chunk = Buffer.alloc(Math.min(FILE_CHUNK_BYTES, size - offset));
  const file = openSync(path, "r");
  try {
    return chunk.subarray(0, readSync(file, chunk, 0, chunk.length, offset));
  } finally {
    closeSync(file);
  }
}

export const isUnfit = (error: unknown): error is Refused =>
  error instanceof Refused && error.refusal.field === UNFIT_FIELD;

export class Courier implements Source {
  private readonly folder: string;
  private readonly album: string;
  /** How much of each file the hub has. */
  private readonly delivered = new Map<string, number>();
  private readonly inOrder = pLimit(1);
  /** Something is still to be sent. */
  isBehind = false;
  private isShipping = false;

  constructor(
    private readonly link: Link,
    private readonly packs: Packs,
    private readonly tenancy: Tenancy,
    logDir: string,
  ) {
    this.folder = transcriptFolder(logDir, tenancy.key);
    this.album = albumFolder(logDir, tenancy.key);
    transcriptGrew.on(this.folder, this.shipSoon);
  }

  private path(rest: string, more: Record<string, string> = {}): string {
    const { lane_id, key, placement } = this.tenancy;
    const query = new URLSearchParams({ key, placement: String(placement), ...more });
    return `${WORKER_PATH}/lanes/${lane_id}/${rest}?${query}`;
  }

  shallow(): Promise<string[]> {
    return this.link.call("GET", this.path("shallow"));
  }

  pack(want: string[], have: string[]): AsyncIterable<Uint8Array> {
    return this.link.download(this.path("pack"), { want, have });
  }

  /** The hub already has the commits in `known`. */
  async sendSnapshot(repo: string, commit: string, known: readonly string[]): Promise<void> {
    if (known.includes(commit)) return;
    await this.link.call("PUT", this.path(`snapshots/${commit}`), this.packs.pack(repo, [commit], known));
  }

  private async sendLog(name: string): Promise<void> {
    const file = join(this.folder, name);
    const stats = ifPresent(() => statSync(file));
    if (!stats?.isFile()) return;
    for (let offset = this.delivered.get(name) ?? 0; offset < stats.size; this.delivered.set(name, offset)) {
      const chunk = chunkOf(file, offset, stats.size);
      if (chunk.length === 0) return;
      const path = this.path(`logs/${name}`, { offset: String(offset) });
      offset = (await this.link.call<{ size: number }>("PUT", path, chunk)).size;
    }
  }

  private async sendEvidence(name: string): Promise<void> {
    const content = this.delivered.has(name) ? null : ifPresent(() => readFileSync(join(this.album, name)));
    if (!content) return;
    await this.link.call("PUT", this.path(`evidence/${name}`), content);
    this.delivered.set(name, content.length);
  }

  /** Resolves once the hub has all that the lane's log folder holds now. */
  sendFiles(): Promise<void> {
    return this.inOrder(async () => {
      for (const name of namesIn(this.folder)
        .filter((name) => LOG_NAME.test(name))
        .sort())
        await this.sendLog(name);
      // An entry is sent after its pictures, whose names sort before it.
      for (const name of namesIn(this.album)
        .filter((name) => EVIDENCE_NAME.test(name))
        .sort())
        await this.sendEvidence(name);
    });
  }

  /** What fails here goes with the next shipment, or after the next check-in. */
  readonly shipSoon = async (): Promise<void> => {
    this.isBehind = true;
    if (this.isShipping) return;
    this.isShipping = true;
    try {
      while (this.isBehind) {
        this.isBehind = false;
        await this.sendFiles();
        await sleep(GAP_MS);
      }
    } catch {
      this.isBehind = true;
    }
    this.isShipping = false;
  };

  /** Before a result. That is worth more than its log, so it is not held back if the hub cannot store the log. */
  async catchUp(): Promise<void> {
    await this.sendFiles().catch((error) => {
      if (error instanceof Unreached && !error.isHubFailure) throw error;
      this.isBehind = true;
    });
  }

  dismiss(): void {
    transcriptGrew.off(this.folder, this.shipSoon);
  }
}
