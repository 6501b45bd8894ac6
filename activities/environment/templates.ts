import { randomBytes } from "node:crypto";
import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { namesIn, readRecord, touch, writeRecord } from "../records.ts";
import type { Connection } from "./connection.ts";
import { type Created, ensureRole, inDatabase, onServer, quoteName } from "./postgres.ts";
import type { Retired } from "./retired.ts";

const MOST_TEMPLATES = 6;
const UNUSED_MS = 7 * 86_400_000;

interface Template extends Created {
  /** `unfit`: a clone would differ from a migrated database, so no lane should wait for one. */
  state: "building" | "ready" | "unfit";
}

/** Migrated databases to clone. Their objects belong to a role that nobody logs in as, and outlive any lane's role. */
export interface Templates {
  knows(key: string): boolean;
  /** Creates `target` as a clone, if there is a template and it can be used. */
  clone(key: string, target: Created): Promise<boolean>;
  /** Keeps a copy of a database that has just been migrated; `fit` is false to record that none should be kept. */
  save(key: string, migrated: Created, fit: boolean): Promise<void>;
}

const at = (source: Connection, database: string): Connection => ({ ...source, database });

export function createTemplates(folder: string, retired: Retired): Templates {
  const file = (key: string): string => join(folder, key);
  const building = new Set<string>();

  function retire(key: string): void {
    const template = readRecord<Template>(file(key));
    if (template) retired.add(template);
    rmSync(file(key), { force: true });
  }

  function evict(): void {
    const keys = namesIn(folder)
      .filter((key) => !key.includes(".") && !building.has(key))
      .map((key) => ({ key, usedAt: statSync(file(key)).mtimeMs }))
      .sort((a, b) => b.usedAt - a.usedAt);
    for (const [rank, { key, usedAt }] of keys.entries()) {
      const isAbandoned = readRecord<Template>(file(key))?.state === "building";
      if (isAbandoned || rank >= MOST_TEMPLATES || Date.now() - usedAt > UNUSED_MS) retire(key);
    }
  }

  async function build(template: Created, migrated: Created): Promise<boolean> {
    const { source } = migrated;
    const [name, lane] = [quoteName(template.name), quoteName(migrated.name)];
    const isCopyable = await onServer(source, async (session) => {
      // Settings of a database or a role are not cloned.
      const settings = await session.query(
        `select from pg_db_role_setting where setdatabase in (select oid from pg_database where datname = $1)
           or setrole in (select oid from pg_roles where rolname = $1)`,
        [migrated.name],
      );
      if (settings.rowCount) return false;
      if (template.hasRole) await ensureRole(session, template.name, null);
      await session.query(`create database ${name} template ${lane}`);
      await session.query(`revoke all on database ${name} from public`);
      return true;
    });
    if (!isCopyable || !template.hasRole) return isCopyable;
    return inDatabase(at(source, template.name), async (session) => {
      // REASSIGN takes the lane's own database along, so that is handed back in the same transaction.
      await session.query(
        `grant create on database ${name} to ${name}; reassign owned by ${lane} to ${name}; alter database ${lane} owner to ${lane}`,
      );
      // Grants, default privileges and policies that name the lane's role would not follow a clone to its own.
      const leftovers = await session.query(
        `select from pg_catalog.pg_shdepend d, pg_catalog.pg_database b, pg_catalog.pg_roles r
          where d.dbid = b.oid and b.datname = $1 and d.refobjid = r.oid and r.rolname = $2`,
        [template.name, migrated.name],
      );
      return leftovers.rowCount === 0;
    });
  }

  return {
    knows(key) {
      evict();
      return readRecord(file(key)) !== null;
    },

    async clone(key, target) {
      const template = readRecord<Template>(file(key));
      touch(file(key));
      if (template?.state !== "ready") return false;
      const [from, name] = [quoteName(template.name), quoteName(target.name)];
      try {
        await onServer(target.source, (session) =>
          session.query(`create database ${name} template ${from}${target.hasRole ? ` owner ${name}` : ""}`),
        );
        if (target.hasRole) {
          await inDatabase(at(target.source, target.name), (session) =>
            session.query(`reassign owned by ${from} to ${name}`),
          );
        }
        return true;
      } catch {
        // Somebody dropped it, say. Migrating still works, or reports what is wrong with the server.
        retire(key);
        return false;
      }
    },

    async save(key, migrated, fit) {
      const template = { ...migrated, name: `laneward_template_${randomBytes(8).toString("hex")}` };
      building.add(key);
      try {
        writeRecord(file(key), { ...template, state: "building" } satisfies Template, { flush: true });
        const isReady = fit && (await build(template, migrated).catch(() => false));
        if (!isReady) retired.add(template);
        writeRecord(file(key), { ...template, state: isReady ? "ready" : "unfit" } satisfies Template, { flush: true });
      } finally {
        building.delete(key);
      }
      evict();
      await retired.sweep(migrated.source);
    },
  };
}
