/** What the hub does on GitHub, with its own token. None of it is loaded until it is first used. */
import { ApplicationFailure } from "@temporalio/common";
import { whileAlive } from "../../activities/heartbeat.ts";
import { createKeyedLock } from "../../activities/locks.ts";
import type { GitHubAccess } from "../../api/handlers/github.ts";
import { Refused } from "../../domain/errors.ts";
import type { GitHubActivities } from "../../domain/github.ts";
import type { Actor } from "../github/project.ts";

export function createHubGitHub(hub: Actor): GitHubAccess & { activities: GitHubActivities } {
  // Nobody is there to answer a prompt for a password.
  const actor = { ...hub, variables: { ...hub.variables, GIT_TERMINAL_PROMPT: "0" } };
  const locked = createKeyedLock();

  async function offer(lane_id: string, calledOff: AbortSignal): ReturnType<GitHubActivities["openPullRequest"]> {
    try {
      const { preparePullRequest } = await import("../github/pull-request.ts");
      const { url, warnings } = await (await preparePullRequest(actor, { lane_id })).publish(calledOff);
      for (const warning of warnings) actor.progress(warning);
      return { refusal: null, url };
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      const { refusal } = error;
      if (refusal.code !== "unavailable" && refusal.code !== "hub_unreachable") return { refusal };
      const nextRetryDelay = "waitMs" in error ? Number(error.waitMs) : undefined;
      throw ApplicationFailure.create({ message: refusal.error, nextRetryDelay });
    }
  }

  return {
    importIssues: async (request) => (await import("../github/import.ts")).importIssues(actor, request),
    async assertReady(repo, base) {
      const [{ openProject }, { fetchBase }] = await Promise.all([
        import("../github/project.ts"),
        import("../github/branch.ts"),
      ]);
      const project = await openProject(actor, repo, { base, needsToken: true });
      const { data } = await project.github.request("GET /repos/{owner}/{repo}", project.at);
      await fetchBase(project, project.baseBranch ?? data.default_branch);
    },
    activities: {
      openPullRequest: (laneId) => whileAlive((calledOff) => locked(laneId, () => offer(laneId, calledOff))),
    },
  };
}
