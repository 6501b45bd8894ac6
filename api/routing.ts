/** Turns the table of operations into routes. */
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import express, { type Express, type Request, type RequestHandler, type Response } from "express";
import * as z from "zod";
import { invalid } from "../domain/errors.ts";
import { parseInput } from "../domain/fields.ts";
import { LIMITS } from "../domain/limits.ts";
import { type OperationName, operations } from "../domain/operations/index.ts";
import { type Operation, pathFields } from "../domain/operations/operation.ts";
import { postgresAway } from "../store/database.ts";
import type { Auth } from "./auth.ts";
import type { ApiDependencies, Call, Handlers } from "./dependencies.ts";
import { Serialised } from "./serialised.ts";

const PATIENCE_MS = 500;
const SILENCE_MS = 3000;

/** Whatever the content type, since `curl -d` sends a wrong one. */
export const readJson: RequestHandler = express.json({ limit: LIMITS.bodyBytes, type: () => true });

export function closingOf(response: Response): AbortController {
  const controller = new AbortController();
  response.once("close", () => controller.abort());
  return controller;
}

/** A path or a query holds only text, so its numbers and booleans are read by what the schema expects. */
function fromText(schema: z.core.$ZodType | undefined, value: unknown): unknown {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) return fromText(schema.unwrap(), value);
  if (schema instanceof z.ZodNumber && typeof value === "string" && /^-?\d+$/.test(value)) return Number(value);
  if (schema instanceof z.ZodBoolean && (value === "true" || value === "false")) return value === "true";
  return value;
}

function inputOf({ input, path }: Operation, request: Request): unknown {
  const body: unknown = request.body ?? {};
  if (Array.isArray(body)) throw invalid("body", "The body is a list.", "Send a JSON object.");
  const texts = {
    ...request.query,
    ...Object.fromEntries(pathFields(path).map((name) => [name, request.params[name]])),
  };
  const typed = Object.entries(texts).map(([name, value]) => [name, fromText(input.shape[name], value)]);
  return { ...(body as object), ...Object.fromEntries(typed) };
}

export function addRoutes(app: Express, handlers: Handlers, auth: Auth, { upkeep, workflows }: ApiDependencies): void {
  /** Rejects if a server goes away while a call waits, since its client would go on retrying for a long time. */
  async function watchServers(ended: AbortSignal): Promise<never> {
    for (;;) {
      await sleep(PATIENCE_MS, undefined, { signal: ended });
      await upkeep.assertReachable(SILENCE_MS);
    }
  }

  for (const [name, operation] of Object.entries(operations) as [OperationName, Operation][]) {
    const handler = handlers[name] as (request: unknown, call: Call) => Promise<unknown>;
    const admit: RequestHandler = (request, response, next) => {
      response.locals.channel = auth.authorise(request, operation.openTo);
      next();
    };

    const serve: RequestHandler = async (request, response) => {
      const input = parseInput(operation.input, inputOf(operation, request));
      if (operation.safety !== "read" && upkeep.isRestoring()) throw postgresAway("it is being rebuilt from Temporal");
      const { signal } = closingOf(response);
      const call: Call = {
        channel: response.locals.channel,
        signal,
        created: () => void response.status(201),
        continueAfter(id) {
          const query = new URLSearchParams({ ...(request.query as Record<string, string>), after: id });
          response.links({ next: `${request.path}?${query}` });
        },
      };
      const result = await (operation.safety === "read"
        ? handler(input, call)
        : Promise.race([workflows.abortable(signal, () => handler(input, call)), watchServers(signal)]));
      if (result instanceof Serialised) return void response.type("json").send(result.json);
      if (operation.reply !== "text") return void response.json(result);
      response.type("text/plain; charset=utf-8");
      if ((input as { follow?: boolean }).follow) response.flushHeaders();
      await sendText(result as AsyncIterable<Uint8Array>, response);
    };

    const method = operation.method.toLowerCase() as "get" | "post" | "delete";
    app[method](operation.path, admit, ...(method === "post" ? [readJson] : []), serve);
  }
}

/** Waits for the first chunk before it commits to a 200, so that an early failure is still a proper error. */
async function sendText(chunks: AsyncIterable<Uint8Array>, response: Response): Promise<void> {
  const source = (async function* () {
    yield* chunks;
  })();
  const first = await source.next();
  if (!first.done) response.write(first.value);
  await pipeline(source, response);
}
