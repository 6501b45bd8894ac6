import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { PGLiteSocketServer } from "@electric-sql/pglite-socket";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { outdatedSubjects } from "../../domain/admission.ts";
import { applicantOf, viewOf } from "../../domain/lane-state.ts";
import { admitLane, deleteLane, lanesToWake, restoreLane, saveLane } from "../../store/admission.ts";
import { type Database, openDatabase } from "../../store/database.ts";
import { findLane, listLaneStamps } from "../../store/lanes.ts";
import { MIGRATIONS, migrate } from "../../store/migrate.ts";
import { laneState } from "../domain/lanes.ts";
import { realDatabase, requires, scratchDir } from "../support/index.ts";

async function embedded() {
  const folder = scratchDir();
  const db = await PGlite.create();
  const server = new PGLiteSocketServer({ db, path: join(folder, ".s.PGSQL.5432"), maxConnections: 4 });
  await server.start();
  const url = `postgres://postgres@localhost:5432/postgres?host=${folder}`;
  return { url, embedded: true, stop: () => server.stop().then(() => db.close()) };
}
const real = async () => ({ url: await realDatabase(), embedded: false, stop: async () => {} });

for (const [name, start, isAvailable] of [
  ["the embedded Postgres", embedded, true],
  ["a real server", real, requires("postgres")],
] as const) {
  describe.runIf(isAvailable)(`the store on ${name}`, () => {
    let server: Awaited<ReturnType<typeof start>>;
    let database: Database;
    beforeAll(async () => {
      server = await start();
      database = openDatabase(server);
    });
    beforeEach(async () => {
      await database.script("DROP SCHEMA IF EXISTS laneward CASCADE");
      await Promise.all([migrate(database), migrate(database)]);
    });
    afterAll(async () => {
      await database.close();
      await server.stop();
    });

    const admit = (state, activeLimit = 3) =>
      admitLane(database, applicantOf(state), state.key, { activeLimit, now: 0, paused: null });
    async function stored(...args: Parameters<typeof laneState>) {
      const state = laneState(...args);
      expect(await saveLane(database, state, true)).toMatchObject({ type: "saved" });
      return state;
    }
    const changed = (state, change) => saveLane(database, { ...state, ...change, version: state.version + 1 }, false);

    test("invariant 4: of claims that race with no lock around them, one is granted", async () => {
      const claims = Array.from({ length: 20 }, (_, n) =>
        laneState(`l${n}`, { owned_paths: [n % 2 ? "**/*.ts" : "src/deep"] }),
      );
      const outcomes = await Promise.all(claims.map((state) => saveLane(database, state, true)));
      expect(outcomes.filter(({ type }) => type === "saved")).toHaveLength(1);
      expect(await listLaneStamps(database, { limit: 100 })).toHaveLength(1);
    });

    test("invariant 4: lanes that race for slots get no more than the limit, in order of arrival", async () => {
      const lanes = [];
      for (let n = 0; n < 12; n++) lanes.push(await stored(`l${n}`));
      const admissions = await Promise.all(lanes.toReversed().map((state) => admit(state)));
      expect(admissions.toReversed().map(({ allowed }) => allowed)).toEqual(lanes.map((_, n) => n < 3));
      expect(await lanesToWake(database, 3, [])).toEqual([]);

      await changed(lanes[1], { status: "completed" });
      expect(await lanesToWake(database, 3, [])).toEqual(["l3"]);
      expect(await changed(lanes[5], { status: "running" })).toMatchObject({ type: "slot_lost" });
    });

    test("a dependant may share a path through a chain, and is woken only when its dependency's standing changes", async () => {
      const a = await stored("a", { owned_paths: ["src"] });
      const b = await stored("b", { depends_on: ["a"] });
      await stored("c", { depends_on: ["b", "later"], owned_paths: ["src/c"] });
      expect(await saveLane(database, laneState("later", { depends_on: ["c"] }), true)).toMatchObject({
        refusal: { code: "dependency_cycle" },
      });

      expect((await admit(b)).reasons).toMatchObject([{ cause: "dependency_unfinished" }]);
      expect(await lanesToWake(database, 0, outdatedSubjects("a", "running"))).toEqual([]);
      await changed(a, { status: "completed" });
      expect(await lanesToWake(database, 0, outdatedSubjects("a", "completed"))).toEqual(["b"]);
      expect(await admit(b)).toMatchObject({ allowed: true, dependencies: [{ lane_id: "a" }] });
    });

    test("an older state never replaces a newer, and a deleted lane does not come back", async () => {
      const state = await stored("a");
      await changed(state, { reason: "NUL \0, quote ' and a lone \ud800" });
      expect(await saveLane(database, state, false)).toMatchObject({ type: "outdated" });
      await restoreLane(database, state);
      expect((await findLane(database, "a"))?.view.reason).toBe("NUL \0, quote ' and a lone \ud800");

      await deleteLane(database, state.key, "a");
      await restoreLane(database, state);
      expect(await findLane(database, "a")).toBeUndefined();
      expect((await saveLane(database, state, true)).type).toBe("id_lost");
      await stored("a");
    });

    test("a lane that schema 1 stored reads as a new one does", async () => {
      const { view, state } = JSON.parse(readFileSync(join(import.meta.dirname, "lane-of-schema-1.json"), "utf8"));
      await database.script("DROP SCHEMA laneward CASCADE");
      await migrate(database, MIGRATIONS.slice(0, 1));
      await database.query(
        `INSERT INTO laneward.lanes VALUES ('old', $1, $2, 'a', '/repo', '/repo/.git', 'completed', NULL, NULL, 'custom',
           '{old}', '{}', NULL, NULL, NULL, NULL, 0, 1, false, false, false, '{}', $3, $4)`,
        [state.key, state.version, JSON.stringify(view), JSON.stringify(state)],
      );
      await migrate(database);

      const found = await findLane(database, "old");
      expect(Object.keys(found.state)).toEqual(expect.arrayContaining(Object.keys(laneState("new"))));
      expect(found.state).toMatchObject(state);
      expect(found.view).toEqual(viewOf(found.state));
    });

    test("a migration that fails leaves nothing, and a newer schema is refused", async () => {
      await stored("a");
      const added = "CREATE TABLE laneward.added (n integer);";
      await expect(migrate(database, [...MIGRATIONS, `${added} SELECT 1 / 0;`])).rejects.toThrow("division by zero");
      await migrate(database, [...MIGRATIONS, added]);
      expect(await findLane(database, "a")).toBeDefined();
      await expect(migrate(database)).rejects.toThrow(`schema version ${MIGRATIONS.length + 1}`);
    });
  });
}
