import { createGit } from "../../activities/git/git.ts";
import { createRepositories } from "../../activities/git/repository.ts";
import { findProgram } from "../../activities/process/programs.ts";
import type { Exec } from "../../activities/process/types.ts";
import { MANIFEST_PATH, type ManifestReading } from "../../domain/manifest.ts";
import type { Diagnosis } from "../../domain/overview.ts";
import type { HostSettings } from "../../domain/settings.ts";
import { counted, listed } from "../../domain/text.ts";
import { diagnoseBrowser } from "./app.ts";
import { writableAncestor } from "./machine.ts";
import { examining, fault, ok, warning } from "./verdicts.ts";

function diagnoseManifest({ manifest, problem }: ManifestReading, path: string | undefined): Diagnosis {
  if (problem) return fault("manifest", problem, "Correct it and commit it: until then no lane's checks can run.");
  const checks = manifest.checks.lane;
  if (checks.length === 0) {
    const fix = `Run \`laneward init\`, or add checks.lane to ${MANIFEST_PATH}, and commit it.`;
    return warning("manifest", "No checks are declared, so a lane completes on its diff alone.", fix);
  }
  // A program named by its path may be one that set-up has yet to install.
  const missing = checks
    .filter(({ flow }) => !flow)
    .map(({ command }) => command[0] ?? "")
    .filter((name) => !name.includes("/") && !findProgram(name, path));
  if (missing.length > 0) {
    return fault(
      "manifest",
      `Checks need ${listed([...new Set(missing)])}, not found on PATH.`,
      "Install it, or correct the check's command.",
    );
  }
  return ok("manifest", `${counted(checks.length, "check")}: ${listed(checks.map(({ name }) => name))}.`);
}

export function diagnoseRepository(settings: HostSettings, exec: Exec, given: string): Promise<Diagnosis[]> {
  const git = createGit({ exec, variables: settings.variables });
  const repositories = createRepositories(git, settings.worktreeRoot);
  return examining("repository", "Mend the repository until `git status` works in it.", async () => {
    const { origin, obstacle } = await repositories.inspect(given, undefined, ["lane/-"]);
    const { repo, root, manifest_at } = origin;
    const blocked = obstacle("lane/-", "-");
    const edited = await git.text({ repo }, ["status", "--porcelain", "--ignored", "--", MANIFEST_PATH]);
    const place = await examining("repository", "Set LANE_WORKTREE_ROOT to a folder that you can write.", async () => {
      if (blocked)
        return fault(
          "repository",
          "A branch named lane stands in the way of every lane's branch.",
          blocked.refusal.hint,
        );
      writableAncestor(root);
      return ok("repository", `${repo}, with worktrees in ${root}.`);
    });
    const uncommitted = warning(
      "manifest",
      `${MANIFEST_PATH} is not committed as it stands, and lanes read the committed one.`,
      "Commit it.",
    );
    const reading = await repositories.manifest(repo, manifest_at);
    const { app, checks } = reading.manifest;
    return [
      ...place,
      diagnoseManifest(reading, settings.variables.PATH),
      ...(app
        ? [
            diagnoseBrowser(
              settings,
              checks.lane.some(({ flow }) => flow),
            ),
          ]
        : []),
      ...(edited ? [uncommitted] : []),
    ];
  });
}
