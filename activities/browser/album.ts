/** A lane's screenshots, flow results and recording. They lie with its logs, and are kept as long. */
import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { AppEvidence, Image } from "../../domain/app/calls.ts";
import { APP_LIMITS } from "../../domain/app/limits.ts";
import { BLANK_TAPE, type Tape } from "../../domain/app/recording.ts";
import { Refused } from "../../domain/errors.ts";
import { transcriptFolder } from "../agent/transcript.ts";
import { ifPresent, namesIn, readRecord, writeRecord } from "../records.ts";
import type { Picture } from "./protocol.ts";

export const albumFolder = (logDir: string, workspaceKey: string): string =>
  join(transcriptFolder(logDir, workspaceKey), "app");

export class Album {
  private readonly folder: string;

  constructor(logDir: string, workspaceKey: string) {
    this.folder = albumFolder(logDir, workspaceKey);
  }

  /** Oldest first. */
  private entries(): string[] {
    return namesIn(this.folder)
      .filter((name) => /-\w+\.json$/.test(name))
      .sort();
  }

  /** Keeps the pictures, and the entry that is made of them. */
  add(pictures: readonly Picture[], entryOf: (images: Image[], at: string) => AppEvidence): Image[] {
    const now = new Date();
    const id = `${now.getTime().toString(36)}-${randomBytes(4).toString("hex")}`;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const images = pictures.map(({ png, ...facts }, position) => {
      writeFileSync(join(this.folder, `${id}-${position}.png`), png, { encoding: "base64", mode: 0o600 });
      return { image_id: `${id}-${position}`, ...facts };
    });
    writeRecord(join(this.folder, `${id}.json`), entryOf(images, now.toISOString()));
    this.trim();
    return images;
  }

  trim(): void {
    for (const old of this.entries().slice(0, -APP_LIMITS.evidenceItems)) {
      const files = namesIn(this.folder).filter((name) => name.startsWith(old.replace(".json", "")));
      for (const name of files) rmSync(join(this.folder, name), { force: true });
    }
  }

  evidence(): AppEvidence[] {
    return this.entries()
      .reverse()
      .flatMap((name) => readRecord<AppEvidence>(join(this.folder, name)) ?? []);
  }

  image(imageId: string): string {
    const png = ifPresent(() => readFileSync(join(this.folder, `${imageId}.png`), "base64"));
    if (png) return png;
    const hint = `Only those of a lane's last ${APP_LIMITS.evidenceItems} screenshots and flows are kept.`;
    throw new Refused({ code: "not_found", error: `There is no image ${imageId}.`, hint });
  }

  tape(): Tape {
    return readRecord<Tape>(join(this.folder, "recording.json")) ?? BLANK_TAPE;
  }

  keepTape(tape: Tape): void {
    writeRecord(join(this.folder, "recording.json"), tape);
  }
}
