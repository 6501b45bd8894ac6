import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { readRecord, writeRecord } from "../../activities/records.ts";
import { Refused } from "../../domain/errors.ts";
import type { Offer } from "../../domain/host.ts";
import { type Welcome, WORKER_PATH } from "../../domain/host-protocol.ts";
import type { OutputOf } from "../../domain/operations/index.ts";
import { badSetting } from "../config/values.ts";
import type { WorkerConfig } from "../config/worker.ts";
import { parseHostToken } from "../hosts/keys.ts";
import { splitPin } from "../pin.ts";
import { PATIENCE_MS, RETRY_MS } from "./check-ins.ts";
import { Link, Unreached } from "./link.ts";

type Say = (text: string) => void;

export function instanceIn(home: string): string {
  const path = join(home, "instance.json");
  if (!readRecord(path)) writeRecord(path, randomUUID(), { flush: true });
  return readRecord<string>(path) as string;
}

const keptTokenPath = (home: string): string => join(home, "token.json");

/** A token that the worker had issued for itself is not replaced unasked, or revoking it would do nothing. */
export function withTokenHint({ token, host }: WorkerConfig, error: Refused): Refused {
  if (parseHostToken(token) || !["forbidden", "unauthorized"].includes(error.refusal.code)) return error;
  const hint = `Set LANEWARD_TOKEN to a new one from \`laneward host add\`, or delete ${keptTokenPath(host.home)}.`;
  return new Refused({ ...error.refusal, hint });
}

/** A worker may be started before its hub. */
async function post<Reply>(link: Link, path: string, body: object, say: Say): Promise<Reply> {
  for (let tries = 0; ; tries++) {
    try {
      return await link.call<Reply>("POST", path, body, AbortSignal.timeout(4 * PATIENCE_MS));
    } catch (error) {
      if (!(error instanceof Unreached)) throw error;
      if (tries === 0) say(`Waiting for the hub at ${link.url.origin} (${error.message}).`);
      link.sever();
      await sleep(RETRY_MS);
    }
  }
}

/** Given the hub's own token, which can approve, a worker has a host's token issued and uses only that. */
export async function linkFor({ name, hubUrl, token, host }: WorkerConfig, say: Say): Promise<Link> {
  const given = new Link(hubUrl, splitPin(token));
  const owner = parseHostToken(token)?.name;
  if (owner === name) return given;
  if (owner) throw badSetting("LANEWARD_TOKEN", `is the token of host ${owner}`, `Start it with \`--host ${owner}\`.`);
  const path = keptTokenPath(host.home);
  if (!readRecord(path)) {
    const issued = await post<OutputOf<"host_add">>(given, "/hosts", { name }, say);
    writeRecord(path, splitPin(issued.token).bearer, { flush: true });
    given.sever();
  }
  say(`LANEWARD_TOKEN is not a host's, so the one in ${path} is used. On another machine, give only a host's.`);
  return new Link(hubUrl, { ...given.credentials, bearer: readRecord<string>(path) as string });
}

export function joinHub(link: Link, offer: Offer, say: Say): Promise<Welcome> {
  return post<Welcome>(link, `${WORKER_PATH}/join`, offer, say);
}
