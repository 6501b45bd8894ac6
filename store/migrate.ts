import { Refused } from "../domain/errors.ts";
import type { Database } from "./database.ts";
import initial from "./migrations/001-initial.ts";
import laneStanding from "./migrations/002-lane-standing.ts";
import board from "./migrations/003-board.ts";
import hosts from "./migrations/004-hosts.ts";

/** Forward only. A released migration is never edited. */
export const MIGRATIONS: readonly string[] = [initial, laneStanding, board, hosts];

const TAKE_TURN = "SELECT pg_advisory_xact_lock(hashtext('laneward.migrations'));";

async function appliedCount(database: Database): Promise<number> {
  const [row] = await database.query<{ count: number }>(
    "SELECT coalesce(max(number), 0) AS count FROM laneward.migrations",
  );
  return row?.count ?? 0;
}

export async function migrate(database: Database, migrations = MIGRATIONS): Promise<void> {
  await database.script(`${TAKE_TURN}
    CREATE SCHEMA IF NOT EXISTS laneward;
    CREATE TABLE IF NOT EXISTS laneward.migrations (number integer PRIMARY KEY, applied_at timestamptz DEFAULT now());`);
  const applied = await appliedCount(database);
  if (applied > migrations.length) {
    throw new Refused({
      code: "invalid_config",
      error: `The database has schema version ${applied}, and this Laneward knows only up to ${migrations.length}.`,
      hint: "It was written by a newer Laneward: upgrade this one. Nothing was changed.",
    });
  }
  for (let number = applied + 1; number <= migrations.length; number++) {
    const ledger = `INSERT INTO laneward.migrations (number) VALUES (${number});`;
    try {
      await database.script(`${TAKE_TURN} ${ledger} ${migrations[number - 1]}`);
    } catch (error) {
      // Another starter may have got there first.
      if ((await appliedCount(database)) < number) throw error;
    }
  }
}
