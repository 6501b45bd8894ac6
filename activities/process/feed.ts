import { appendFileSync, closeSync, constants, openSync, symlinkSync, writeSync } from "node:fs";
import type { JobFolder } from "./job-folder.ts";
import type { Feed } from "./types.ts";

/** Wakes the keeper's feeder. */
function ring(folder: JobFolder): void {
  let bell: number | undefined;
  try {
    bell = openSync(folder.file("bell"), constants.O_WRONLY | constants.O_NONBLOCK);
    writeSync(bell, "\n");
  } catch {
    // The feeder is gone, has rings waiting, or has yet to start and will then read all the input.
  } finally {
    if (bell !== undefined) closeSync(bell);
  }
}

export function feedOf(folder: JobFolder): Feed {
  return {
    hasStarted: () => folder.claim() !== null,
    isOpen: () => folder.claim() !== null && !folder.stat("closed") && !folder.stat("exit") && !folder.stop(),
    text: () => folder.read("input"),
    add(text) {
      appendFileSync(folder.file("input"), text);
      ring(folder);
    },
    close() {
      // A link needs no free disk block.
      if (!folder.stat("closed")) symlinkSync("closed", folder.file("closed"));
      ring(folder);
    },
  };
}
