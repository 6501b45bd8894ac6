/** A worker's requests to the hub. */
import { setMaxListeners } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { json } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { messageOf, type Refusal, Refused } from "../../domain/errors.ts";
import { type Credentials, connectSecurely } from "../pin.ts";

type Body = object | Uint8Array | AsyncIterable<Uint8Array>;

const isStream = (body: Body): body is AsyncIterable<Uint8Array> => Symbol.asyncIterator in body;

/** The hub was not reached, or is not ready. Unlike a refusal, this is worth trying again. */
export class Unreached extends Error {
  /** The hub was reached, and failed. */
  get isHubFailure(): boolean {
    return this.cause instanceof Refused && this.cause.refusal.code === "internal";
  }
}

export class Link {
  private readonly agent = new Agent({ keepAlive: true, timeout: 30_000 });
  /** Rises whenever the hub is known to be away or not ready, which tells an outage from a request that always fails. */
  outages = 0;
  private severed = new AbortController();

  constructor(
    readonly url: URL,
    readonly credentials: Credentials,
  ) {
    this.agent.createConnection = (_options, connected) =>
      void this.connect("http/1.1").then(
        (socket) => connected?.(null, socket),
        (error) => connected?.(error, undefined as never),
      );
  }

  get isSecure(): boolean {
    return this.url.protocol === "https:";
  }

  /** The connection lasts until `sever` at most. */
  async connect(protocol: "http/1.1" | "h2"): Promise<Duplex> {
    const { signal } = this.severed;
    setMaxListeners(0, signal);
    if (this.isSecure) return connectSecurely(this.url, this.credentials.pin, { ALPNProtocols: [protocol], signal });
    const host = this.url.hostname.replace(/^\[|\]$/g, "");
    return connect({ host, port: Number(this.url.port || 80), noDelay: true, signal });
  }

  /** After a cut, TCP would take minutes to give up on a connection or to try it again. */
  sever(): void {
    this.outages++;
    this.severed.abort();
    this.severed = new AbortController();
    this.agent.destroy();
  }

  private rethrow(error: unknown): never {
    const code = error instanceof Refused ? error.refusal.code : null;
    if (code === "unavailable") this.outages++;
    throw code && code !== "unavailable" && code !== "internal"
      ? error
      : new Unreached(messageOf(error), { cause: error });
  }

  private async send(method: string, path: string, body: Body = {}, signal?: AbortSignal): Promise<IncomingMessage> {
    const headers = { host: this.url.host, authorization: `Bearer ${this.credentials.bearer}` };
    const options = { method, path: this.url.pathname.replace(/\/$/, "") + path, headers, agent: this.agent, signal };
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      const sending = request(options, resolve).on("error", reject);
      signal?.addEventListener("abort", () => reject(new Error("it does not answer")));
      if (isStream(body)) pipeline(body, sending).catch(reject);
      else sending.end(method === "GET" ? undefined : body instanceof Uint8Array ? body : JSON.stringify(body));
    });
    if ((reply.statusCode ?? 0) < 300) return reply;
    const refusal = (await json(reply).catch(() => null)) as Refusal | null;
    // The rest of a body that was refused early would never be read.
    if (isStream(body)) reply.socket?.destroy();
    throw refusal?.code && refusal.hint ? new Refused(refusal) : new Error(`it answered ${reply.statusCode}`);
  }

  /** These two throw `Refused` or `Unreached`, and nothing else. */
  call<Reply>(method: string, path: string, body?: Body, signal?: AbortSignal): Promise<Reply> {
    return this.send(method, path, body, signal)
      .then(json)
      .catch((error) => this.rethrow(error)) as Promise<Reply>;
  }

  async *download(path: string, body: Body): AsyncGenerator<Uint8Array> {
    try {
      yield* await this.send("POST", path, body);
    } catch (error) {
      this.rethrow(error);
    }
  }
}
