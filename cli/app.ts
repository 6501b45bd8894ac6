import { existsSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import type { LookInput, RunInput, ScreenshotInput } from "../domain/app/calls.ts";
import { APP_LIMITS } from "../domain/app/limits.ts";
import { describeFlow, describeLook, placeOf } from "../domain/app/reports.ts";
import { codeOf, conflict, invalid, messageOf, Refused } from "../domain/errors.ts";
import { counted } from "../domain/text.ts";
import { readText } from "./input.ts";
import { laneAround } from "./lane/around.ts";
import type { Session } from "./session.ts";

interface Where {
  worktree?: string;
}

function findLane({ worktree }: Where): { lane_id: string; worktree: string } {
  const folder = resolve(worktree ?? ".");
  const lane = laneAround(folder);
  if (lane) return lane;
  const hint = "Run this in a lane's worktree, or name one with --worktree; `laneward lane show <id>` gives its path.";
  throw invalid("worktree", `${folder} is not in a lane's worktree.`, hint);
}

function writeFile(file: string, content: string | Buffer, replace: boolean): string {
  const path = resolve(file);
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { flag: replace ? "w" : "wx" });
    return path;
  } catch (error) {
    if (codeOf(error) !== "EEXIST" || !existsSync(path)) {
      throw invalid("file", `${path} cannot be written (${messageOf(error)}).`, "Choose another path.");
    }
    throw new Refused(conflict(`${path} already exists.`, "Choose another name, or replace it with --force."));
  }
}

function writePicture(png: string, file?: string): string {
  return writeFile(
    file ?? join(mkdtempSync(join(tmpdir(), "laneward-")), "screen.png"),
    Buffer.from(png, "base64"),
    true,
  );
}

/** A terminal cannot show a picture, so it is written to a file. */
function withFile<Result extends { png: string | null }>({ png, ...result }: Result) {
  return { ...result, png: null, file: png && writePicture(png) };
}

const pictureNote = (file: string | null): string | null => file && `The screenshot is in ${file}.`;

export async function look(session: Session, { worktree, ...input }: LookInput & Where): Promise<void> {
  const seen = await session.client.call("app_look", { ...input, lane_id: findLane({ worktree }).lane_id });
  session.answer(withFile(seen), (shown) => [describeLook(shown), pictureNote(shown.file)]);
}

/** The hub reads a file of the worktree, and so can follow its runFlow. Any other is sent as text. */
async function sourceOf(file: string, worktree: string): Promise<Pick<RunInput, "yaml" | "file">> {
  if (file === "-") return { yaml: await readText(file, "flow", APP_LIMITS.flowBytes) };
  if (!existsSync(file) && existsSync(resolve(worktree, file))) return { file };
  const path = existsSync(file) ? relative(worktree, realpathSync(file)) : "..";
  return /^\.\.(\/|$)/.test(path) ? { yaml: await readText(file, "flow", APP_LIMITS.flowBytes) } : { file: path };
}

export async function run(
  session: Session,
  file: string | undefined,
  { worktree, ...input }: RunInput & Where,
): Promise<void> {
  const lane = findLane({ worktree });
  if ((file === undefined) === (input.yaml === undefined)) {
    throw invalid(
      "file",
      "Give either a flow's file or --yaml.",
      "For example: laneward run --yaml '- tapOn: Sign in'",
    );
  }
  const source = file === undefined ? {} : await sourceOf(file, lane.worktree);
  const result = await session.client.call("app_run", { ...input, ...source, lane_id: lane.lane_id });
  session.answer(withFile(result), (shown) => [describeFlow(shown), pictureNote(shown.file)]);
  if (!result.passed) process.exitCode = 1;
}

function cropOf(typed: string | undefined): ScreenshotInput["crop"] {
  if (!typed || !/^\d+(, ?\d+){3}$/.test(typed)) return typed;
  const [x = 0, y = 0, width = 0, height = 0] = typed.split(",").map(Number);
  return { x, y, width, height };
}

export async function screenshot(
  session: Session,
  file: string | undefined,
  { worktree, crop, ...input }: ScreenshotInput & Where & { crop?: string },
): Promise<void> {
  const { lane_id } = findLane({ worktree });
  const { png, ...facts } = await session.client.call("app_screenshot", { ...input, crop: cropOf(crop), lane_id });
  session.answer({ ...facts, file: writePicture(png, file) }, (shown) => [
    `${placeOf(shown)}, in ${shown.width}x${shown.height} pixels: ${shown.file}`,
  ]);
}

export async function save(session: Session, file: string, flags: Where & { force?: boolean }): Promise<void> {
  const { lane_id } = findLane(flags);
  const recording = await session.client.call("app_recording", { lane_id });
  if (recording.step_count === 0) {
    throw new Refused(
      conflict(`No step has passed in lane ${lane_id} yet.`, "Run some with `laneward run`, then save them."),
    );
  }
  if (recording.full) session.progress("The recording was full, so its later steps are missing.");
  if (file === "-") return session.answer(recording, ({ yaml }) => [yaml.trimEnd()]);
  session.answer({ ...recording, file: writeFile(file, recording.yaml, flags.force ?? false) }, (shown) => [
    `Saved ${counted(shown.step_count, "step")} to ${shown.file}.`,
    shown.variables.length > 0 && `To run it, give a value for ${shown.variables.join(", ")}.`,
  ]);
}

export async function clear(session: Session, flags: Where): Promise<void> {
  const forgotten = await session.client.call("app_recording_clear", { lane_id: findLane(flags).lane_id });
  session.answer(forgotten, ({ step_count }) => [`Forgot ${counted(step_count, "step")}.`]);
}
