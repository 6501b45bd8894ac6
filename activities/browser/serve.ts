/** The part of the apps that a machine loads only once a lane uses one. */
import type { AppCall, AppCallName } from "../../domain/app/calls.ts";
import { BLANK_TAPE, playBack } from "../../domain/app/recording.ts";
import { conflict, Refused } from "../../domain/errors.ts";
import { type App, MANIFEST_PATH } from "../../domain/manifest.ts";
import { isOpen } from "../git/worktrees.ts";
import type { Album } from "./album.ts";
import { fromWorktree } from "./flow-files.ts";
import { type Bench, look, run, screenshot } from "./tools.ts";
import type { AppParts } from "./types.ts";

export { Album } from "./album.ts";
export { checkFlow } from "./flow-check.ts";
export { HiddenValues } from "./hidden-values.ts";
export { Session } from "./session.ts";

export type AnyCall = { [Name in AppCallName]: AppCall<Name> }[AppCallName];
export type ToolCall = Extract<AnyCall, { name: "look" | "run" | "screenshot" }>;

export async function declaredApp({ repositories }: AppParts, { checkout, manifest_at }: ToolCall): Promise<App> {
  const { workspace } = checkout;
  if (!isOpen(workspace)) throw new Refused(conflict(`The worktree ${workspace.path} is gone.`, "Use another lane."));
  const { manifest, problem } = await repositories.manifest(workspace.repo, manifest_at);
  if (manifest.app) return manifest.app;
  const hint =
    `Have the person commit "app": {"start": ["npm", "run", "dev"]} in a valid ${MANIFEST_PATH}, with a command ` +
    "that listens on $PORT. It applies to the lanes that are made after that.";
  throw new Refused(
    conflict(problem ?? `Lane ${workspace.name} has no app: its ${MANIFEST_PATH} declares none.`, hint),
  );
}

export function useTool(bench: Bench, call: ToolCall): Promise<unknown> {
  if (call.name === "look") return look(bench, call.input);
  if (call.name === "screenshot") return screenshot(bench, call.input);
  return run(bench, call.input, { read: fromWorktree(call.checkout.workspace.path) });
}

export function readAlbum(album: Album, call: Exclude<AnyCall, ToolCall>): unknown {
  if (call.name === "evidence") return album.evidence();
  if (call.name === "image") return { png: album.image(call.input.image_id) };
  const recording = playBack(album.tape());
  if (call.input.clear && recording.step_count > 0) album.keepTape(BLANK_TAPE);
  return recording;
}
