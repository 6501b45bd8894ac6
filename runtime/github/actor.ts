import { createExec } from "../../activities/process/index.ts";
import type { HubClient } from "../../api/client.ts";
import { processVariables, readSource } from "../config/environment.ts";
import type { Actor } from "./project.ts";

/** The user's own command. Of the settings file it takes only what is about GitHub, since git and hooks see it all. */
export function commandActor(command: {
  client: HubClient;
  envFile: string | undefined;
  progress(text: string): void;
}): Actor {
  const { client, envFile, progress } = command;
  const environment = processVariables();
  const stored = Object.entries(readSource(envFile, environment).fromFile);
  const hasToken = Boolean(environment.GITHUB_TOKEN || environment.GH_TOKEN);
  const wanted = hasToken ? /^GITHUB_API_URL$/ : /^(GITHUB_API_URL|GITHUB_TOKEN|GH_TOKEN)$/;
  const variables = { ...Object.fromEntries(stored.filter(([name]) => wanted.test(name))), ...environment };
  return { client, progress, variables, exec: createExec() };
}
