import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { codeOf, messageOf } from "../../domain/errors.ts";
import type { HostSettings } from "../../domain/settings.ts";
import type { Workspace } from "../../domain/workspace.ts";
import type { Exec } from "../process/types.ts";
import { digest, readRecord, writeRecord } from "../records.ts";
import { type Connection, isSocket, sameServer } from "./connection.ts";
import { createFlights } from "./flights.ts";
import { type Created, describeServer, dropDatabase, ensureRole, inDatabase, onServer, quoteName } from "./postgres.ts";
import { createRetired } from "./retired.ts";
import { type Setup, StepFailed } from "./step.ts";
import { createTemplates } from "./templates.ts";

export interface LaneDatabase extends Created {
  /** How the lane reaches it. */
  own: Connection;
  extensions: string[];
}

export interface Migration {
  command: readonly string[] | null;
  /** Covers all that the command can read. Null where that is not known, and so no template may be used or kept. */
  inputs: string | null;
}

export interface Databases {
  of(workspace: Workspace): LaneDatabase | null;
  /** Chooses the lane's database and records it. Nothing is created yet. Null if the server is not ours to touch. */
  reserve(setup: Setup, source: Connection): Promise<LaneDatabase | null>;
  /** Makes it afresh, migrated. */
  create(setup: Setup, database: LaneDatabase, migration: Migration): Promise<void>;
  release(workspace: Workspace): Promise<void>;
}

const LOGIN_VARIABLES = ["DATABASE_URL", "DATABASE_PASSWORD"];
const SHARE_LOGIN = "name DATABASE_URL in the manifest's env.allow to let lanes log in as that role";

/** Names the server in any fault of `work`, unless it is a command's. */
async function explained<T>(source: Connection, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof StepFailed) throw error;
    const cause = messageOf(error) || codeOf(error);
    const hint = /^E[A-Z]+$/.test(codeOf(error) ?? "")
      ? " Start that server, or correct the env file that names it."
      : "";
    throw new Error(
      `The lane's database could not be made on the Postgres at ${source.host}:${source.port}: ${cause}.${hint}`,
    );
  }
}

export function createDatabases({ settings, exec }: { settings: HostSettings; exec: Exec }): Databases {
  const folder = join(settings.home, "databases");
  const retired = createRetired(join(folder, "retired"));
  const templates = createTemplates(join(folder, "templates"), retired);
  const flights = createFlights();
  const file = (workspace: Workspace): string => join(folder, "lanes", `${workspace.key}.json`);
  const of = (workspace: Workspace): LaneDatabase | null => readRecord(file(workspace));

  async function release(workspace: Workspace): Promise<void> {
    const database = of(workspace);
    if (!database) return;
    retired.add(database);
    rmSync(file(workspace), { force: true });
    await retired.sweep(database.source);
  }

  async function reserve({ workspace, manifest, note }: Setup, source: Connection): Promise<LaneDatabase | null> {
    const server = await onServer(source, describeServer);
    if (server.hosted) {
      note(`The lane has no database: port ${source.port} leads to a hosted Postgres, which is never touched.`);
      await release(workspace);
      return null;
    }
    if (!server.canCreateDatabases)
      throw new Error(`the role ${source.user} may not create databases. Give it CREATEDB`);
    const mayShareLogin = LOGIN_VARIABLES.some((name) => manifest.env.allow.includes(name));
    const hasRole = server.canCreateRoles && !mayShareLogin;
    if (!hasRole && !mayShareLogin && source.password) {
      throw new Error(
        `the role ${source.user} may not create a role for the lane. Give it CREATEROLE, or ${SHARE_LOGIN}`,
      );
    }
    if (!hasRole) note(`The lane logs in to Postgres as ${source.user}, so it can reach that role's other databases.`);

    const earlier = of(workspace);
    const isSame =
      earlier &&
      sameServer(earlier.source, source) &&
      earlier.source.user === source.user &&
      earlier.hasRole === hasRole;
    if (!isSame) await release(workspace);
    // The random part is what makes it certain that a database of this name is ours.
    const label = workspace.name
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "_")
      .slice(0, 36);
    const name = isSame ? earlier.name : `laneward_${label}_${randomBytes(8).toString("hex")}`;
    const login = {
      user: name,
      password: isSame ? earlier.own.password : randomBytes(18).toString("hex"),
      // A socket most often admits only the role that is named after the system user.
      host: isSocket(source) && server.listensOnLoopback ? "127.0.0.1" : source.host,
    };
    const database = {
      source,
      name,
      hasRole,
      extensions: server.extensions,
      own: { ...source, ...(hasRole && login), database: name },
    };
    writeRecord(file(workspace), database, { flush: true });
    return database;
  }

  /** True if it was cloned, and so needs no migration. */
  async function make(database: LaneDatabase, templateKey: string | null): Promise<boolean> {
    const { source, own, hasRole, extensions } = database;
    const name = quoteName(database.name);
    const isClone = await onServer(source, async (session) => {
      await dropDatabase(session, database.name);
      if (hasRole) await ensureRole(session, database.name, own.password);
      const cloned = templateKey !== null && (await templates.clone(templateKey, database));
      if (!cloned) {
        await dropDatabase(session, database.name);
        await session.query(`create database ${name}${hasRole ? ` owner ${name}` : ""}`);
      }
      await session.query(`revoke all on database ${name} from public`);
      return cloned;
    });
    if (isClone || !hasRole) return isClone;
    if (extensions.length > 0) {
      const statements = extensions.map(
        (extension) => `create extension if not exists ${quoteName(extension)} cascade`,
      );
      await inDatabase({ ...source, database: database.name }, (session) => session.query(statements.join(";")));
    }
    await inDatabase(own, async () => {}).catch((error) => {
      const remedy = `Admit other roles than ${source.user} in pg_hba.conf, or ${SHARE_LOGIN}`;
      throw new Error(`the lane's own role cannot log in (${messageOf(error)}). ${remedy}`);
    });
    return false;
  }

  /** A clone would lack whatever a migration writes in the worktree, such as a generated client. */
  async function wroteFiles(workspace: Workspace, since: string): Promise<boolean> {
    const skipped = ["(", "-name", "__pycache__", "-o", "-name", ".cache", "-o", "-name", "*.log", ")", "-prune", "-o"];
    const search = [
      workspace.path,
      "-mindepth",
      "1",
      ...skipped,
      "!",
      "-type",
      "d",
      "-cnewer",
      since,
      "-print",
      "-quit",
    ];
    const found = await exec("find", search, { env: { PATH: settings.variables.PATH ?? "" } });
    return found.code !== 0 || found.stdout.length > 0;
  }

  async function create(setup: Setup, database: LaneDatabase, { command, inputs }: Migration): Promise<void> {
    const { source, hasRole, extensions } = database;
    if (command && setup.hasStarted("migrate")) return setup.run("migrate", command);
    void retired.sweep(source);
    const key =
      command && inputs && digest(inputs, command, source.port, source.user, source.query, hasRole, extensions);
    if (command && key && !flights.isLed(key) && !templates.knows(key)) {
      return flights.lead(key, async () => {
        await make(database, null);
        // The record is written again only for its time, which marks the start of the migration.
        writeRecord(file(setup.workspace), database, { flush: true });
        await setup.run("migrate", command);
        await templates.save(key, database, !(await wroteFiles(setup.workspace, file(setup.workspace))));
      });
    }
    if (key) await flights.follow(key, setup.signal);
    if (await make(database, key)) setup.note("The database was cloned from a migrated template.");
    else if (command) await setup.run("migrate", command);
  }

  return {
    of,
    release,
    reserve: (setup, source) => explained(source, () => reserve(setup, source)),
    create: (setup, database, migration) => explained(database.source, () => create(setup, database, migration)),
  };
}
