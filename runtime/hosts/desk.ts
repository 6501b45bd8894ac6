/** The routes that workers call. A host's token opens these, for its own lanes, and no others. */

import { json, type Request, Router } from "express";
import { bearerOf, laneToken } from "../../api/auth.ts";
import { closingOf, readJson } from "../../api/routing.ts";
import { messageOf, Refused } from "../../domain/errors.ts";
import { parseInput } from "../../domain/fields.ts";
import { offerSchema } from "../../domain/host.ts";
import { hostQueue } from "../../domain/host-orders.ts";
import {
  type CheckIn,
  checkInSchema,
  type Directions,
  ERRAND_REPLY_BYTES,
  errandOutcomeSchema,
  errandPollSchema,
  type Welcome,
  WORKER_PATH,
} from "../../domain/host-protocol.ts";
import { type Diagnosis, diagnosisSchema } from "../../domain/overview.ts";
import { deletedKeys, findWhereabouts } from "../../store/hosts.ts";
import { fault, ok } from "../diagnosis/verdicts.ts";
import { VERSION } from "../version.ts";
import { cargoRoutes, isPlacedAs } from "./cargo.ts";
import { Errands } from "./errands.ts";
import { type Fleet, type Member, reasonOf } from "./fleet.ts";
import type { HostingParts } from "./index.ts";
import {
  hostedLaneToken,
  hostToken,
  isSame,
  parseHostedLaneToken,
  parseHostToken,
  publicOrderKey,
  resultKey,
} from "./keys.ts";

const EXAMINATION_MS = 40_000;

export interface Desk {
  router: Router;
  errands: Errands;
  /** The host whose token this is. Throws `Refused` for any other. */
  admit(token: string | undefined): Member;
  examine(member: Member): Promise<Diagnosis[]>;
}

const unauthorised = (error: string, hint: string): Refused => new Refused({ code: "unauthorized", error, hint });
const forbidden = (error: string, hint: string): Refused => new Refused({ code: "forbidden", error, hint });

function requireSameVersion({ version }: { version: string }): void {
  if (version === VERSION) return;
  const error = `This worker is Laneward ${version}, and the hub is ${VERSION}.`;
  throw new Refused({ code: "invalid_config", error, hint: `Install ${VERSION} on the host, then start it again.` });
}

export function createDesk(fleet: Fleet, hub: HostingParts): Desk {
  const { config, database, signingKey, feed } = hub;
  const errands = new Errands(fleet);
  /** The lanes of each host whose agent was last said to be doing something. */
  const busy = new Map<string, string[]>();

  const admit: Desk["admit"] = (token = "") => {
    const { name = "", keyId = "" } = parseHostToken(token) ?? {};
    const member = fleet.find(name);
    if (!member || !isSame(token, hostToken(signingKey, name, keyId))) {
      throw unauthorised("The token is not that of a host of this hub.", "Get one with `laneward host add <name>`.");
    }
    if (member.state.key_id === keyId) return member;
    const again = `Get a new one with \`laneward host add ${name}\`.`;
    if (member.state.key_id === null) throw forbidden(reasonOf(member), again);
    throw unauthorised(`The token of host ${name} has been replaced.`, "Start the worker with the new one.");
  };
  const caller = (request: Request): Member => admit(bearerOf(request));

  async function directionsFor(host: string, tenancies: CheckIn["tenancies"]): Promise<Directions> {
    // While rows are being restored, one that is missing or behind proves nothing.
    if (tenancies.length === 0 || hub.isRestoring()) return { stop: [], drop: [] };
    const ids = tenancies.map(({ lane_id }) => lane_id);
    const rows = new Map((await findWhereabouts(database, ids)).map((row) => [row.key, row]));
    const unknown = tenancies.flatMap(({ key }) => (rows.has(key) ? [] : key));
    const drop = unknown.length > 0 ? await deletedKeys(database, unknown) : [];
    const [stop, doing]: [string[], string[]] = [[], []];
    for (const tenancy of tenancies) {
      const row = rows.get(tenancy.key);
      if (!row) continue;
      if (!isPlacedAs(row, host, tenancy)) drop.push(row.key);
      else if (tenancy.turn && !row.is_running) stop.push(row.key);
      else if (tenancy.doing) {
        feed.reportDoing(row.lane_id, tenancy.doing);
        doing.push(row.lane_id);
      }
    }
    for (const laneId of busy.get(host) ?? []) if (!doing.includes(laneId)) feed.reportDoing(laneId, null);
    busy.set(host, doing);
    return { stop, drop };
  }

  const router = Router();

  router.use(WORKER_PATH, (request, _response, next) => {
    caller(request);
    next();
  });

  router.post(`${WORKER_PATH}/join`, readJson, async (request, response) => {
    const offer = parseInput(offerSchema, request.body);
    requireSameVersion(offer);
    await fleet.join(caller(request), offer);
    const { name, key_id } = caller(request).state as { name: string; key_id: string };
    const { namespace, address, embedded } = config.temporal;
    const welcome: Welcome = {
      key_id,
      result_key: resultKey(signingKey, name, key_id).toString("base64"),
      order_key: publicOrderKey(signingKey).toString("base64"),
      temporal: { namespace, address, embedded, task_queue: hostQueue(hub.taskQueue, name) },
    };
    response.json(welcome);
  });

  router.post(`${WORKER_PATH}/check-in`, readJson, async (request, response) => {
    const { instance, tenancies, ...worker } = parseInput(checkInSchema, request.body);
    requireSameVersion(worker);
    const member = caller(request);
    const { name, offer } = member.state;
    if (offer?.instance !== instance) {
      throw forbidden(
        `Another machine has joined as host ${name}.`,
        "Give each machine a name and a token of its own.",
      );
    }
    // Before its lanes are woken, which would hide that one of them was stopped while the host was away.
    const directions = await directionsFor(name, tenancies).catch(() => ({ stop: [], drop: [] }));
    fleet.hear(caller(request));
    response.json(directions);
  });

  router.post(`${WORKER_PATH}/errands`, readJson, async (request, response) => {
    const { working } = parseInput(errandPollSchema, request.body);
    response.json(await errands.poll(caller(request), working, closingOf(response).signal));
  });

  router.post(
    `${WORKER_PATH}/errands/:id`,
    json({ limit: ERRAND_REPLY_BYTES, type: () => true }),
    (request, response) => {
      errands.answer(caller(request), String(request.params.id), parseInput(errandOutcomeSchema, request.body));
      response.json({});
    },
  );

  router.use(`${WORKER_PATH}/lanes`, cargoRoutes(hub, caller));

  // Any other route. A lane's token from a host becomes the one that the hub would have given that lane.
  router.use(async (request, _response, next) => {
    const token = bearerOf(request) ?? "";
    const lane = parseHostedLaneToken(token);
    if (!lane) {
      const { name } = admit(token).state;
      throw forbidden(`The token of host ${name} is good only for its worker.`, "Use the hub's own token for this.");
    }
    const keyId = fleet.find(lane.name)?.state.key_id;
    if (!keyId) throw unauthorised(`Host ${lane.name} has no token.`, "Stop working on this lane.");
    if (!isSame(token, hostedLaneToken(hostToken(signingKey, lane.name, keyId), lane.laneId))) {
      const hint =
        "Go on with your task without this. If the host's token was replaced, it works again in your next turn.";
      throw unauthorised(`This lane's token does not come from the present token of host ${lane.name}.`, hint);
    }
    const [row] = await findWhereabouts(database, [lane.laneId]);
    if (row?.host !== lane.name) {
      throw unauthorised(`Lane ${lane.laneId} is not, or is no longer, on host ${lane.name}.`, "Stop working on it.");
    }
    request.headers.authorization = `Bearer ${laneToken(hub.token, lane.laneId)}`;
    next();
  });

  return {
    router,
    admit,
    errands,

    async examine(member) {
      const { name } = member.state;
      const fix = `See that \`laneward worker --host ${name}\` runs there with a current token, and can reach the hub.`;
      try {
        const limit = AbortSignal.timeout(EXAMINATION_MS);
        const checks = await errands.ask(member, { kind: "examine" }, limit);
        return [ok("host", reasonOf(member)), ...parseInput(diagnosisSchema.array(), checks)];
      } catch (error) {
        return [fault("host", messageOf(error), fix)];
      }
    },
  };
}
