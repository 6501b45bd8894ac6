/** Finds the GitHub repository behind a checkout, and what it takes to reach it. */
import { existsSync } from "node:fs";
import { createGit, type Git } from "../../activities/git/git.ts";
import { createSecrets } from "../../activities/process/secrets.ts";
import type { Exec } from "../../activities/process/types.ts";
import type { HubClient } from "../../api/client.ts";
import { invalid, Refused } from "../../domain/errors.ts";
import { apiOfHost, parseRemote, type RemoteAddress } from "../../domain/github.ts";
import { withoutUrlLogins } from "../../domain/secret-names.ts";
import type { Variables } from "../../domain/settings.ts";
import { listed } from "../../domain/text.ts";
import { gitHubConfigOf } from "../config/github.ts";
import { type UserGit, userGit } from "../land-checkout.ts";
import { createGitHub, type GitHub } from "./client.ts";

/** The process that acts: the user's command, or the hub. */
export interface Actor {
  client: HubClient;
  exec: Exec;
  variables: Variables;
  progress(text: string): void;
}

export interface Remote extends RemoteAddress {
  name: string;
}

export interface Project {
  repo: string;
  git: Git;
  asUser: UserGit;
  github: GitHub;
  /** The parameters that name the repository in a request. */
  at: { owner: string; repo: string };
  /** It has the issues and takes the pull requests. */
  remote: Remote;
  /** It takes the branches: a fork, if the user pushes to one. */
  pushRemote: Remote;
  /** The branch of `remote` that stands for the one asked about, unless that was a commit. */
  baseBranch: string | null;
  mask(text: string): string;
}

async function readRemote(asUser: UserGit, name: string, mask: (text: string) => string): Promise<Remote> {
  const url = (await asUser(["remote", "get-url", "--", name])).stdout.toString().trim();
  const address = parseRemote(url);
  if (address) return { ...address, name };
  const error = `The remote ${name} (${mask(url)}) does not end in an owner and a repository.`;
  throw invalid("remote", error, "Correct it with `git remote set-url`, or name another with --remote.");
}

export async function openProject(
  { exec, variables, progress }: Actor,
  repo: string,
  { remote: named, base, needsToken }: { remote?: string; base?: string; needsToken?: boolean },
): Promise<Project> {
  const { token, apiUrl: declaredApi } = gitHubConfigOf(variables);
  if (needsToken && !token) {
    const hint =
      "Set GITHUB_TOKEN or GH_TOKEN. A drain uses the hub's: put it in $LANEWARD_HOME/.env and restart the hub.";
    throw new Refused({ code: "invalid_config", field: "GITHUB_TOKEN", error: "There is no token for GitHub.", hint });
  }
  if (!existsSync(repo)) throw invalid("repo", `repo ${repo} does not exist.`, "Give the path of a git checkout.");
  const secrets = createSecrets({ variables });
  const mask = (text: string): string => secrets.mask(withoutUrlLogins(text));
  const git = createGit({ exec, variables });
  const asUser = userGit(exec, variables, repo);

  const [listing, baseRef] = await Promise.all([
    git.fields({ repo }, ["config", "-z", "--get-regexp", "^(remote|branch)\\."], { okCodes: [0, 1] }),
    git.text({ repo }, ["rev-parse", "--verify", "--quiet", "--symbolic-full-name", base ?? "HEAD"], {
      okCodes: [0, 1, 128],
    }),
  ]);
  const config = new Map(listing.map((entry) => entry.split("\n", 2) as [string, string]));
  const names = [...config.keys()].flatMap((key) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []);
  const known = (...choices: (string | undefined)[]): string | undefined =>
    choices.find((choice) => choice && names.includes(choice));
  const local = /^refs\/heads\/(.+)/.exec(baseRef)?.[1];
  const tracked = names.find((name) => baseRef.startsWith(`refs/remotes/${name}/`));
  const upstream = known(config.get(`branch.${local}.remote`));
  const name = named ? known(named) : known(tracked, upstream, "origin", names.length === 1 ? names[0] : undefined);
  if (!name) {
    const hint = names.length > 0 ? `Name one of ${listed(names)} with --remote.` : "Add one with `git remote add`.";
    throw invalid("remote", `${repo} has no remote ${named ?? "origin"}.`, hint);
  }
  const pushName = known(config.get(`branch.${local}.pushremote`), config.get("remote.pushdefault")) ?? name;
  const remote = await readRemote(asUser, name, mask);
  const pushRemote = pushName === name ? remote : await readRemote(asUser, pushName, mask);

  const apiUrl = declaredApi ?? apiOfHost(remote.host);
  if (!apiUrl) {
    const error = `The remote ${name} is ${remote.host ? `on ${remote.host}` : "a folder"}, which is not known to be GitHub.`;
    const hint =
      "Set GITHUB_API_URL: https://<host>/api/v3 for GitHub Enterprise Server, or https://api.github.com for an SSH alias.";
    throw new Refused({ code: "invalid_config", field: "GITHUB_API_URL", error, hint });
  }
  const merged = upstream === name ? config.get(`branch.${local}.merge`)?.replace("refs/heads/", "") : undefined;
  return {
    repo,
    git,
    asUser,
    github: createGitHub({ apiUrl, token, mask, progress }),
    at: { owner: remote.owner, repo: remote.repo },
    remote,
    pushRemote,
    baseBranch: tracked ? baseRef.slice(`refs/remotes/${tracked}/`.length) : (merged ?? local ?? null),
    mask,
  };
}
