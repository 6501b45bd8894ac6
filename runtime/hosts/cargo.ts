/** What travels for one lane: git objects both ways, and its log and evidence to the hub. */

import { appendFileSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import express, { type Request, Router } from "express";
import writeFileAtomic from "write-file-atomic";
import * as z from "zod";
import { transcriptFolder, transcriptGrew } from "../../activities/agent/transcript.ts";
import { Album, albumFolder } from "../../activities/browser/album.ts";
import { ifPresent } from "../../activities/records.ts";
import { createPacks } from "../../activities/remote/packs.ts";
import { readSnapshot, startsOf } from "../../activities/remote/vetting.ts";
import { requireLane } from "../../api/handlers/common.ts";
import { readJson } from "../../api/routing.ts";
import { conflict, invalid, messageOf, Refused } from "../../domain/errors.ts";
import { parseInput } from "../../domain/fields.ts";
import {
  commitId,
  EVIDENCE_NAME,
  FILE_CHUNK_BYTES,
  LOG_NAME,
  type Tenancy,
  tenancySchema,
  UNFIT_FIELD,
  wishSchema,
} from "../../domain/host-protocol.ts";
import { checkoutOf } from "../../domain/lane-state.ts";
import { LIMITS } from "../../domain/limits.ts";
import type { Checkout } from "../../domain/workspace.ts";
import { findWhereabouts, type Whereabouts } from "../../store/hosts.ts";
import type { Member } from "./fleet.ts";
import type { HostingParts } from "./index.ts";

/** A transcript is a little longer than the output that it renders. */
const MOST_FILE_BYTES = 2 * LIMITS.runOutputBytes;

const chunkSchema = z.object({ name: z.string().regex(LOG_NAME), offset: z.coerce.number().int().min(0) });

export function isPlacedAs(row: Whereabouts | undefined, host: string, { key, placement }: Tenancy): boolean {
  return row?.key === key && row.host === host && row.placement === placement && !row.torn_down;
}

export function cargoRoutes({ database, parts }: HostingParts, caller: (request: Request) => Member): Router {
  const { git, snapshots, settings } = parts;
  const packs = createPacks(git, settings.variables);

  async function tenancyIn(request: Request): Promise<Tenancy> {
    const tenancy = parseInput(tenancySchema, { ...request.query, ...request.params });
    const { name } = caller(request).state;
    const [row] = await findWhereabouts(database, [tenancy.lane_id]);
    if (isPlacedAs(row, name, tenancy)) return tenancy;
    const error = `Lane ${tenancy.lane_id} is not, or is no longer, on host ${name}.`;
    throw new Refused(conflict(error, "What the host did for it stays in the host's own refs."));
  }

  async function laneIn(request: Request): Promise<{ checkout: Checkout; manifest_at: string }> {
    const { state } = await requireLane({ database }, (await tenancyIn(request)).lane_id);
    return { checkout: checkoutOf(state), manifest_at: state.origin.manifest_at };
  }

  /** Git is asked only if the lane's row does not settle it. */
  async function areStarts({ workspace, base, start }: Checkout, commits: string[]): Promise<boolean> {
    const others = commits.filter((commit) => commit !== base.commit && commit !== start.commit);
    const made = others.length > 0 ? await startsOf(git, workspace) : [];
    return others.every((commit) => made.includes(commit));
  }

  return (
    Router()
      .get("/:lane_id/shallow", async (request, response) => {
        const { common_dir } = (await laneIn(request)).checkout.workspace;
        response.json(ifPresent(() => readFileSync(join(common_dir, "shallow"), "utf8").match(/\w+/g)) ?? []);
      })

      .post("/:lane_id/pack", readJson, async (request, response) => {
        const { checkout, manifest_at } = await laneIn(request);
        const { want, have } = parseInput(wishSchema, request.body);
        const starts = want.filter((commit) => commit !== manifest_at && commit !== checkout.snapshot?.commit);
        if (!(await areStarts(checkout, starts))) {
          const error = `Lane ${checkout.workspace.name} is not made of those commits.`;
          throw new Refused({ code: "forbidden", error, hint: "A host gets only what its lanes start from." });
        }
        const { repo } = checkout.workspace;
        const present = await packs.present(repo, [...want, ...have]);
        const lost = want.find((commit) => !present.includes(commit));
        if (lost) throw new Refused(conflict(`${lost} is no longer in ${repo}.`, "Bring it back, or cancel the lane."));
        const shared = have.filter((commit) => present.includes(commit));
        await pipeline(packs.pack(repo, want, shared), response.type("application/x-git-packed-objects"));
      })

      // The host names a commit, never a ref: the hub names that, under the lane's own.
      .put("/:lane_id/snapshots/:commit", async (request, response) => {
        const { checkout } = await laneIn(request);
        const { commit } = parseInput(z.object({ commit: commitId }), request.params);
        const { workspace } = checkout;
        await packs.takeChecked(workspace.repo, request.iterator({ destroyOnReturn: false })).catch((error) => {
          const why = `The hub did not take the snapshot: ${messageOf(error)}.`;
          const isUnfit = /fsck|Error on reachable objects|maximum allowed size/.test(why);
          throw isUnfit ? invalid(UNFIT_FIELD, why, "Undo that change.") : new Refused(conflict(why, "Mend that."));
        });
        const snapshot = await readSnapshot(git, workspace.repo, commit);
        if (!snapshot || !(await areStarts(checkout, [snapshot.parent]))) {
          throw invalid("commit", `${commit} is not a snapshot of lane ${workspace.name}.`, "Send only its snapshots.");
        }
        // The lane may have been moved while the pack was on its way.
        await tenancyIn(request);
        await snapshots.keep(workspace, snapshot);
        response.json({ commit });
      })

      .put(
        "/:lane_id/evidence/:name",
        express.raw({ limit: LIMITS.bodyBytes, type: () => true }),
        async (request, response) => {
          const { key } = await tenancyIn(request);
          const { name } = parseInput(z.object({ name: z.string().regex(EVIDENCE_NAME) }), request.params);
          const folder = albumFolder(settings.logDir, key);
          mkdirSync(folder, { recursive: true, mode: 0o700 });
          await writeFileAtomic(join(folder, name), request.body ?? "", { mode: 0o600, fsync: false });
          new Album(settings.logDir, key).trim();
          response.json({});
        },
      )

      // A chunk counts only at the file's end, so one that is sent twice does no harm. The reply says where that is.
      .put(
        "/:lane_id/logs/:name",
        express.raw({ limit: FILE_CHUNK_BYTES, type: () => true }),
        async (request, response) => {
          const folder = transcriptFolder(settings.logDir, (await tenancyIn(request)).key);
          const { name, offset } = parseInput(chunkSchema, { ...request.query, ...request.params });
          const chunk: Buffer = request.body ?? Buffer.alloc(0);
          const size = statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
          if (offset !== size || chunk.length === 0) return void response.json({ size });
          if (size + chunk.length > MOST_FILE_BYTES) {
            throw new Refused({ code: "too_large", error: `${name} is larger than 2 GiB.`, hint: "Make it smaller." });
          }
          mkdirSync(folder, { recursive: true, mode: 0o700 });
          appendFileSync(join(folder, name), chunk, { mode: 0o600 });
          transcriptGrew.emit(folder);
          response.json({ size: size + chunk.length });
        },
      )
  );
}
