/** The hub's one port beyond loopback. Over TLS, HTTP/1.1 is the API and HTTP/2 is a worker's way to Temporal. */
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import type { Socket } from "node:net";
import { createServer } from "node:tls";
import type { Express } from "express";
import { messageOf } from "../../domain/errors.ts";
import { listenUrl } from "../config/listen.ts";
import type { ListenConfig } from "../config/types.ts";
import { badSetting } from "../config/values.ts";
import { obtainCertificate } from "./certificate.ts";
import { createRelay, type RelayParts } from "./relay.ts";

const HANDSHAKE_MS = 15_000;
const KEEP_ALIVE_MS = 30_000;

export interface Listener {
  url: string;
  pin: string | null;
  close(): void;
}

export async function openListener(listen: ListenConfig, app: Express, parts: RelayParts): Promise<Listener> {
  const { cert, key, pin } = await obtainCertificate(listen, parts.config.host.home);
  // A snapshot may take long to arrive, so a request has no time limit.
  const api = createHttpServer({ keepAliveTimeout: 60_000, requestTimeout: 0, headersTimeout: 60_000 }, app);
  // It never listens by itself, and only this starts its watch for requests that stall.
  api.emit("listening");
  const relay = createRelay(parts);
  const sockets = new Set<Socket>();
  // The server's order decides, so only a client that offers nothing but HTTP/2, as gRPC does, gets it.
  const ALPNProtocols = ["http/1.1", "h2"];
  const server = createServer({ cert, key, ALPNProtocols, handshakeTimeout: HANDSHAKE_MS, noDelay: true }, (socket) => {
    sockets.add(socket.setKeepAlive(true, KEEP_ALIVE_MS));
    socket.once("close", () => sockets.delete(socket));
    if (socket.alpnProtocol === "h2") relay.take(socket);
    else api.emit("connection", socket);
  }).on("tlsClientError", (_error, socket) => socket.destroy());
  await once(server.listen(listen.port, listen.address), "listening").catch((error) => {
    const hint = "Give it an address of this machine, or 0.0.0.0, and a free port.";
    throw badSetting("LANEWARD_LISTEN", `cannot be listened on (${messageOf(error)})`, hint);
  });
  return {
    url: listenUrl(listen),
    pin,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
