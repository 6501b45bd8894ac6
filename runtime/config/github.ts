import type { Variables } from "../../domain/settings.ts";
import { baseUrl, setting, token } from "./values.ts";

export interface GitHubConfig {
  token: string | null;
  apiUrl: string | null;
}

export function gitHubConfigOf(variables: Variables): GitHubConfig {
  return {
    token: setting(variables, "GITHUB_TOKEN", token) ?? setting(variables, "GH_TOKEN", token),
    apiUrl: setting(variables, "GITHUB_API_URL", baseUrl),
  };
}
