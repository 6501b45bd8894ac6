/** The browser's only way to the network: a SOCKS5 proxy (RFC 1928) that connects to nothing but the lane's own. */
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { mayConnect, type Reach } from "../../../domain/app/reach.ts";
import { dial } from "../dial.ts";

const VERSION = 5;
const CONNECT = 1;
const BY_NAME = 3;
const HANDSHAKE_MS = 30_000;

const reply = (code: number): Buffer => Buffer.from([VERSION, code, 0, 1, 0, 0, 0, 0, 0, 0]);
const GRANTED = reply(0);
const NOT_ALLOWED = reply(2);
const REFUSED = reply(5);

async function take(socket: Socket, length: number, signal: AbortSignal): Promise<Buffer> {
  for (;;) {
    const bytes = socket.read(length) as Buffer | null;
    if (bytes) return bytes;
    await once(socket, "readable", { signal });
  }
}

async function serve(client: Socket, reach: Reach): Promise<void> {
  const signal = AbortSignal.timeout(HANDSHAKE_MS);
  const next = (length: number): Promise<Buffer> => take(client, length, signal);
  await next((await next(2)).readUInt8(1));
  client.write(Buffer.from([VERSION, 0]));
  // Chromium sends every host as a name, addresses too.
  const [, command, , addressType, length = 0] = await next(5);
  if (command !== CONNECT || addressType !== BY_NAME) return void client.end(NOT_ALLOWED);
  const target = await next(length + 2);
  const [host, port] = [target.toString("latin1", 0, length), target.readUInt16BE(length)];
  if (!mayConnect(reach, host, port)) return void client.end(NOT_ALLOWED);

  const server = dial(host, port).on("error", () => client.end(server.bytesRead > 0 ? "" : REFUSED));
  client.once("close", () => server.destroy());
  server.once("connect", () => {
    client.write(GRANTED);
    client.pipe(server).pipe(client);
  });
}

/** Gives the port that it listens on. */
export async function startProxy(reach: Reach): Promise<number> {
  const proxy = createServer({ noDelay: true }, (client) => {
    client.on("error", () => client.destroy());
    serve(client, reach).catch(() => client.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return (proxy.address() as AddressInfo).port;
}
