/** The part of GitHub's REST API that we use, on loopback, over bare repositories on disk. */
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import express, { type Request, type Response } from "express";
import { type ScratchRepo, scratchDir, writeFiles } from "../support/index.ts";

export const TOKEN = "dummy-token-for-the-mock-github";
/** Under a name that can never resolve. */
const WEB = "https://github.invalid";

type Json = Record<string, unknown>;
interface Item extends Json {
  number: number;
  title: string;
  body: string | null;
  state: string;
  html_url: string;
  labels: { name: string }[];
}

export interface Fault {
  /** Such as `POST /pulls`; matched against the method and the path below the repository. */
  on: RegExp;
  status: number;
  message?: string;
  headers?: Record<string, string>;
  /** The request takes effect, and only its reply is lost. */
  afterEffect?: boolean;
  times?: number;
}

export const primaryLimit = (on: RegExp, seconds: number): Fault => ({
  on,
  status: 403,
  message: "API rate limit exceeded for user ID 1.",
  headers: { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(Math.floor(Date.now() / 1000) + seconds) },
});

export const secondaryLimit = (on: RegExp, seconds: number): Fault => ({
  on,
  status: 429,
  message: "You have exceeded a secondary rate limit.",
  headers: { "retry-after": String(seconds) },
});

function createProject(id: number, owner: string, repo: ScratchRepo) {
  const name = `${owner}/shop${id}`;
  const bare = join(scratchDir(), `${name}.git`);
  repo.git("clone", "--quiet", "--bare", repo.path, bare);
  const identity = ["-c", "user.name=Other", "-c", "user.email=other@example.invalid"];
  const git = (...args: string[]) => repo.git("-C", bare, ...identity, ...args);
  const items: Item[] = [];
  const url = `${WEB}/${name}`;

  function add(kind: "issues" | "pull", fields: Json): Item {
    const number = items.length + 1;
    const common = { number, state: "open", title: "", body: null, labels: [], html_url: `${url}/${kind}/${number}` };
    items.push({ ...common, ...(kind === "pull" && { pull_request: {}, merged_at: null }), ...fields });
    return items[number - 1] as Item;
  }

  return {
    id,
    owner,
    name,
    url,
    bare,
    git,
    items,
    add,
    comments: [] as { issue: number; body: string }[],
    faults: [] as Fault[],
    requests: [] as { line: string; at: number }[],
    /** Overrides the address in Link headers. */
    pagesAt: null as string | null,
    pulls: () => items.filter((item) => item.pull_request),
    pull: () => items.find((item) => item.pull_request) as Item,
    issue: (title: string, labels: string[], more: Json = {}) =>
      add("issues", { title, labels: labels.map((label) => ({ name: label })), ...more }),
    /** Somebody else's commit of one file to a branch. */
    commit(branch: string, path: string, text: string): string {
      const folder = scratchDir();
      git("worktree", "add", "--quiet", folder, branch);
      writeFiles(folder, { [path]: text });
      git("-C", folder, "add", "--all");
      git("-C", folder, "commit", "--quiet", "--message", `Change ${path}`);
      git("worktree", "remove", folder);
      return git("rev-parse", branch);
    },
    /** Squashes it and deletes its branch. */
    merge(pull: Item): string {
      const [head, base] = [pull.head, pull.base].map((side) => (side as { ref: string }).ref) as [string, string];
      const commit = git("commit-tree", "-p", base, "-m", pull.title, git("merge-tree", "--write-tree", base, head));
      git("update-ref", `refs/heads/${base}`, commit);
      git("update-ref", `refs/pull/${pull.number}/head`, head);
      git("branch", "-D", head);
      Object.assign(pull, { state: "closed", merged_at: new Date().toISOString(), merge_commit_sha: commit });
      return commit;
    },
  };
}
export type MockProject = ReturnType<typeof createProject>;

export async function startMockGitHub() {
  const projects: MockProject[] = [];
  const projectOf = (response: Response): MockProject => response.locals.project;
  const fail = (response: Response, status: number, message: string, more: Json = {}) =>
    void response.status(status).json({ message, status: String(status), ...more });

  function reply(response: Response, status: number, body: unknown): void {
    const lost: Fault | undefined = response.locals.fault;
    if (lost) fail(response, lost.status, "Server Error");
    else response.status(status).json(body);
  }

  function paged(request: Request, response: Response, all: unknown[]): void {
    const size = Math.min(100, Number(request.query.per_page ?? 30));
    const page = Number(request.query.page ?? 1);
    const last = Math.ceil(all.length / size);
    const { id, pagesAt } = projectOf(response);
    const link = (to: number) => {
      const query = new URLSearchParams({ ...(request.query as Record<string, string>), page: String(to) });
      return `${pagesAt ?? url}/repositories/${id}${request.path}?${query}`;
    };
    if (page > 1) response.links({ prev: link(page - 1), first: link(1) });
    if (page < last) response.links({ next: link(page + 1), last: link(last) });
    reply(response, 200, all.slice((page - 1) * size, page * size));
  }

  function listed(request: Request, items: Item[]): Item[] {
    const { state = "open", direction = "desc" } = request.query;
    const matching = items.filter((item) => state === "all" || item.state === state);
    return direction === "asc" ? matching : matching.toReversed();
  }

  const routes = express.Router({ mergeParams: true });
  routes.use((request: Request, response, next) => {
    const { id, owner, repo } = request.params;
    const project = projects.find((one) => String(one.id) === id || one.name === `${owner}/${repo}`);
    const given = request.headers.authorization?.replace(/^(token|bearer) /i, "");
    if (given && given !== TOKEN) return fail(response, 401, "Bad credentials");
    if (!request.headers["user-agent"]) return fail(response, 403, "A User-Agent header is required");
    if (!project || !given) return fail(response, 404, "Not Found");
    const line = `${request.method} ${request.url}`;
    project.requests.push({ line, at: Date.now() });
    response.set({ "x-ratelimit-limit": "5000", "x-ratelimit-remaining": String(5000 - project.requests.length) });
    const fault = project.faults.find(({ on, times = 1 }) => times > 0 && on.test(line));
    if (fault) fault.times = (fault.times ?? 1) - 1;
    if (fault && !fault.afterEffect)
      return fail(response.set(fault.headers ?? {}), fault.status, fault.message ?? "Server Error");
    Object.assign(response.locals, { project, fault });
    next();
  });
  routes.get("/", (_request, response) => {
    const { id, name, url: html_url } = projectOf(response);
    reply(response, 200, { id, full_name: name, html_url, default_branch: "main" });
  });
  routes.get("/issues", (request, response) => {
    const wanted = String(request.query.labels ?? "")
      .toLowerCase()
      .split(",")
      .filter(Boolean);
    const has = ({ labels }: Item) => wanted.every((label) => labels.some(({ name }) => name.toLowerCase() === label));
    paged(request, response, listed(request, projectOf(response).items).filter(has));
  });
  routes.get("/issues/:number/comments", (request, response) => {
    paged(
      request,
      response,
      projectOf(response).comments.filter(({ issue }) => issue === Number(request.params.number)),
    );
  });
  routes.post("/issues/:number/comments", (request, response) => {
    const { items, comments } = projectOf(response);
    const issue = items[Number(request.params.number) - 1];
    if (!issue) return fail(response, 404, "Not Found");
    if (issue.locked) return fail(response, 403, "Unable to create comment because issue is locked.");
    comments.push({ issue: issue.number, body: request.body.body });
    reply(response, 201, comments.at(-1));
  });
  routes.get("/pulls", (request, response) => {
    const pulls = listed(request, projectOf(response).pulls());
    paged(
      request,
      response,
      pulls.filter(({ head }) => !request.query.head || (head as Json).label === request.query.head),
    );
  });
  routes.get("/pulls/:number", (request, response) => {
    const pull = projectOf(response)
      .pulls()
      .find(({ number }) => number === Number(request.params.number));
    if (pull) reply(response, 200, pull);
    else fail(response, 404, "Not Found");
  });
  routes.post("/pulls", (request, response) => {
    const project = projectOf(response);
    const { head: label, base, ...fields } = request.body;
    const [owner, ref] = label.split(":");
    const source = owner === project.owner ? project : projects.find((one) => one.owner === owner);
    const invalid = (error: Json) =>
      fail(response, 422, "Validation Failed", { errors: [{ resource: "PullRequest", ...error }] });
    if (!source?.git("branch", "--list", ref)) return invalid({ field: "head", code: "invalid" });
    if (!project.git("branch", "--list", base)) return invalid({ field: "base", code: "invalid" });
    if (project.pulls().some(({ head, state }) => state === "open" && (head as Json).label === label)) {
      return invalid({ code: "custom", message: `A pull request already exists for ${label}.` });
    }
    reply(response, 201, project.add("pull", { ...fields, head: { label, ref }, base: { ref: base } }));
  });

  const app = express().use(express.json()).use(["/repos/:owner/:repo", "/repositories/:id"], routes);
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    env: { GITHUB_API_URL: url, GITHUB_TOKEN: TOKEN },
    /** Puts a repository on it, as a remote of that repository. */
    host(repo: ScratchRepo, { owner = "acme", remote = "origin" } = {}): MockProject {
      const project = createProject(projects.length + 1, owner, repo);
      projects.push(project);
      repo.git("remote", "add", remote, project.bare);
      repo.git("fetch", "--quiet", remote);
      return project;
    },
    stop: () => void server.close().closeAllConnections(),
  };
}
export type MockGitHub = Awaited<ReturnType<typeof startMockGitHub>>;
