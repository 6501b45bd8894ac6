import { createHmac, timingSafeEqual } from "node:crypto";
import { parse as parseCookies } from "cookie";
import type { Request, RequestHandler } from "express";
import { Refused } from "../domain/errors.ts";
import type { Operation } from "../domain/operations/operation.ts";
import { CHANNELS, type Channel } from "../domain/vocabulary.ts";
import { CHANNEL_HEADER } from "./client.ts";

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"];
const SESSION_DAYS = 30;

const derive = (token: string, purpose: string): string =>
  createHmac("sha256", token).update(purpose).digest("base64url");

/** Good for reading that lane and for its tools, and for nothing else. */
export const laneToken = (token: string, laneId: string): string => `lane:${laneId}:${derive(token, `lane ${laneId}`)}`;

function matches(given: unknown, expected: string): boolean {
  const [a, b] = [Buffer.from(typeof given === "string" ? given : ""), Buffer.from(expected)];
  return a.length === b.length && timingSafeEqual(a, b);
}

const forbidden = (error: string, hint: string): Refused => new Refused({ code: "forbidden", error, hint });

export function bearerOf({ headers }: Request): string | undefined {
  return /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
}

export interface Auth {
  /** Refuses a foreign Host (DNS rebinding) and a page of another origin. */
  checkOrigin: RequestHandler;
  /** Throws unless the caller may do this. Returns the channel by which it came. */
  authorise(request: Request, openTo?: Operation["openTo"]): Channel;
  /** Trades `?token=` for a cookie, which reads, and a page key, with which the cookie also writes. */
  signIn: RequestHandler;
}

export function createAuth(token: string, hostName: string): Auth {
  const session = derive(token, "dashboard");
  // A lane's app on another port is sent the cookie too. It cannot read this key, which the page keeps by origin.
  const pageKey = derive(token, "dashboard page");
  // Browsers share cookies between ports, so each hub needs a name of its own.
  const cookieName = `laneward_${derive(token, "cookie name").slice(0, 8)}`;
  const unauthorised = (error: string): Refused =>
    new Refused({
      code: "unauthorized",
      error,
      hint: "Send `Authorization: Bearer <token>` with the token file in the hub's LANEWARD_HOME, or run `laneward open`.",
    });

  return {
    checkOrigin(request, _response, next) {
      const { host = "", origin } = request.headers;
      const name = host.toLowerCase().replace(/:\d+$/, "");
      // Over TLS the certificate does this: a browser will not take the hub for the page's own server.
      if (!request.secure && name !== hostName && !LOOPBACK_NAMES.includes(name)) {
        throw forbidden("The Host header does not name this hub.", "Reach it as localhost or 127.0.0.1.");
      }
      if (origin !== undefined && origin.replace(/^https?:\/\//, "") !== host) {
        throw forbidden("A page of another origin may not call the hub.", "Use the hub's own dashboard, or the CLI.");
      }
      next();
    },

    authorise(request, openTo) {
      if (openTo === "anyone") return "http";
      const stated = request.headers[CHANNEL_HEADER];
      const bearer = bearerOf(request);
      if (matches(bearer, token))
        return CHANNELS.find((channel) => channel === stated && stated !== "dashboard") ?? "http";

      const laneId = bearer?.split(":")[1];
      if (laneId && matches(bearer, laneToken(token, laneId))) {
        if (openTo === "own_lane" && request.params.lane_id === laneId) return "http";
        throw forbidden(
          `The token of lane ${laneId} can only read that lane and call its tools.`,
          "Ask the person, as your prompt says.",
        );
      }
      if (bearer && !matches(bearer, pageKey)) throw unauthorised("The token is not this hub's.");
      if (!matches(parseCookies(request.headers.cookie ?? "")[cookieName], session)) {
        throw unauthorised("The request has no token.");
      }
      if (request.method !== "GET" && !bearer) throw unauthorised("The cookie alone can only read.");
      return "dashboard";
    },

    signIn(request, response, next) {
      if (request.query.token === undefined) return next();
      if (!matches(request.query.token, token)) throw unauthorised("The token is not this hub's.");
      response.cookie(cookieName, session, {
        httpOnly: true,
        secure: request.secure,
        sameSite: "strict",
        maxAge: SESSION_DAYS * 86_400_000,
      });
      response.redirect(303, `/#key=${pageKey}`);
    },
  };
}
