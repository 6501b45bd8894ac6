import { join } from "node:path";
import express, { type ErrorRequestHandler, type Express, type RequestHandler } from "express";
import { ERROR_STATUS, messageOf, type Refusal, Refused } from "../domain/errors.ts";
import { LIMITS } from "../domain/limits.ts";
import { createAuth } from "./auth.ts";
import { cardHandlers } from "./board/card-handlers.ts";
import { loopHandlers } from "./board/loops.ts";
import type { ServerDependencies } from "./dependencies.ts";
import { streamEvents } from "./events.ts";
import { appHandlers } from "./handlers/apps.ts";
import { candidateHandlers } from "./handlers/candidates.ts";
import { gitHubHandlers } from "./handlers/github.ts";
import { hostHandlers } from "./handlers/hosts.ts";
import { hubHandlers } from "./handlers/hub.ts";
import { laneChangeHandlers } from "./handlers/lane-changes.ts";
import { laneReadHandlers } from "./handlers/lane-reads.ts";
import { laneWaitHandlers } from "./handlers/lane-waits.ts";
import { messageHandlers } from "./handlers/messages.ts";
import { planHandlers } from "./handlers/plans.ts";
import { openApiDocument } from "./openapi.ts";
import { addRoutes, readJson } from "./routing.ts";

const HEADERS = new Map([
  [
    "content-security-policy",
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' data:; " +
      "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  ],
  ["x-content-type-options", "nosniff"],
  ["cross-origin-resource-policy", "same-origin"],
  ["referrer-policy", "no-referrer"],
  ["cache-control", "no-store"],
]);

/** Express and its body reader mark the errors that are the client's with a status. */
function clientFault(error: unknown): Refusal | null {
  const status = error instanceof Error && "status" in error ? Number(error.status) : 500;
  if (status === 413) {
    const limits = `${LIMITS.bodyBytes / 1024} KiB; a brief may be ${LIMITS.briefBytes / 1024} KiB`;
    const hint = "Shorten it, or commit the long material to the repository and refer to it.";
    return { code: "too_large", field: "body", error: `The body is larger than the limit of ${limits}.`, hint };
  }
  if (status >= 500) return null;
  const field = error instanceof URIError ? "path" : "body";
  const hint = field === "path" ? "Percent-encode each id in the URL." : "Send one JSON object, in UTF-8.";
  return { code: "invalid_request", field, error: `The ${field} cannot be read: ${messageOf(error)}.`, hint };
}

export function createApp(dependencies: ServerDependencies): Express {
  const { dashboardDir, feed, about, machine } = dependencies;
  const auth = createAuth(dependencies.token, dependencies.hostName);
  const app = express().disable("x-powered-by").disable("etag");
  const signedIn: RequestHandler = (request, _response, next) => {
    auth.authorise(request);
    next();
  };

  app.use(
    (_request, response, next) => {
      response.setHeaders(HEADERS);
      next();
    },
    auth.checkOrigin,
    dependencies.hosts.front,
  );
  const handlers = {
    ...hubHandlers(dependencies),
    ...hostHandlers(dependencies),
    ...laneReadHandlers(dependencies),
    ...laneWaitHandlers(dependencies),
    ...laneChangeHandlers(dependencies),
    ...messageHandlers(dependencies),
    ...cardHandlers(dependencies),
    ...loopHandlers(dependencies),
    ...planHandlers(dependencies),
    ...candidateHandlers(dependencies),
    ...appHandlers(dependencies),
    ...gitHubHandlers(dependencies),
  };
  addRoutes(app, handlers, auth, dependencies);
  app.get("/events", signedIn, (request, response) => streamEvents(feed, request, response));
  app.get("/openapi.json", signedIn, (_request, response) => void response.json(openApiDocument(about.version)));
  app.all("/mcp", signedIn, readJson, (request, response) => dependencies.mcp(request, response, request.body));

  // The dashboard's files hold no data, and are open so that it can say how to sign in.
  app.get("/", auth.signIn, (_request, response) => response.sendFile("index.html", { root: dashboardDir }));
  const forever = (response: express.Response): void =>
    void response.set("cache-control", "max-age=31536000, immutable");
  app.use("/assets", express.static(join(dashboardDir, "assets"), { index: false, setHeaders: forever }));

  app.use(signedIn, (request) => {
    const error = `There is no route ${request.method} ${request.path}.`;
    throw new Refused({ code: "not_found", error, hint: "GET /openapi.json lists them." });
  });
  const explain: ErrorRequestHandler = (error, request, response, _next) => {
    if (response.headersSent || request.socket.destroyed) return void response.destroy();
    let refusal = error instanceof Refused ? error.refusal : clientFault(error);
    if (!refusal) {
      dependencies.onBug(error);
      const hint = "Run `laneward doctor`; the hub's log has the details.";
      refusal = { code: "internal", error: machine.mask(`The hub failed: ${messageOf(error)}.`), hint };
    }
    response.status(ERROR_STATUS[refusal.code]).type("json").json(refusal);
  };
  return app.use(explain);
}
