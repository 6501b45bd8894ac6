import { rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn, readRecord, writeRecord } from "../records.ts";
import { type Connection, sameServer } from "./connection.ts";
import { type Created, dropCreated, onServer } from "./postgres.ts";

/** Databases of ours that are no longer wanted. A server that is down delays their drop, and holds nobody up. */
export interface Retired {
  add(created: Created): void;
  /** Drops those on the server that `source` reaches. Never rejects. */
  sweep(source: Connection): Promise<void>;
}

export function createRetired(folder: string): Retired {
  let last = Promise.resolve();

  async function sweep(source: Connection): Promise<void> {
    for (const name of namesIn(folder).filter((name) => name.endsWith(".json"))) {
      const created = readRecord<Created>(join(folder, name));
      if (!created || !sameServer(created.source, source)) continue;
      // The same user may have a new password by now.
      await onServer(created.source.user === source.user ? source : created.source, async (session) => {
        await dropCreated(session, created).then(
          () => rmSync(join(folder, name), { force: true }),
          () => {},
        );
      });
    }
  }

  return {
    add: (created) => writeRecord(join(folder, `${created.name}.json`), created, { flush: true }),
    sweep(source) {
      last = last.then(() => sweep(source)).catch(() => {});
      return last;
    },
  };
}
