import type { IncomingMessage } from "node:http";
import { createRequire } from "node:module";
import { json, text } from "node:stream/consumers";
import { connectSecurely, splitPin } from "../../runtime/pin.ts";

// An `import` of node:http reads all its exports, and on newer Nodes that loads the code behind `fetch`.
const load = createRequire(import.meta.url);

/**
 * As much of `fetch` as the hub's client uses. Node's own takes about 40 ms to load and gives up on a reply after five
 * minutes of silence, which is ordinary for `lane wait` and `lane log -f`.
 */
export const plainFetch: typeof fetch = async (url, init = {}) => {
  const isSecure = /^https:/i.test(String(url));
  const { request }: typeof import("node:http") = load(isSecure ? "node:https" : "node:http");
  const signal = init.signal ?? undefined;
  const { authorization = "", ...headers } = (init.headers ?? {}) as Record<string, string>;
  const { bearer, pin } = splitPin(authorization);
  const socket = isSecure ? await connectSecurely(new URL(String(url)), pin, { signal }) : null;
  const options = {
    method: init.method,
    headers: bearer ? { ...headers, authorization: bearer } : headers,
    signal,
    // One connection a call: a kept one may have been closed by a hub that has since restarted.
    ...(socket ? { createConnection: () => socket, defaultPort: 443 } : { agent: false }),
  };
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request(String(url), options, resolve).on("error", reject).end(init.body);
  });
  const status = reply.statusCode ?? 0;
  return {
    ok: status >= 200 && status < 300,
    status,
    json: () => json(reply),
    text: () => text(reply),
    get body() {
      return ReadableStream.from(reply);
    },
  } as Response;
};
