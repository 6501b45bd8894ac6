import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Link } from "./link.ts";

const RETRY_MS = 250;

/**
 * A loopback port that leads to the hub's relay, for Temporal's client. That client can check no pin, and after a cut
 * it would wait on a dead connection, or back off, long after the hub is there again. The port adds no credentials.
 */
export async function openTunnel(link: Link): Promise<string> {
  async function carry(near: Socket): Promise<void> {
    near.on("error", () => {});
    while (!near.destroyed) {
      const far = await link.connect("h2").catch(() => sleep(RETRY_MS));
      if (far) return pipeline(near, far, near).catch(() => {});
    }
  }
  const server = createServer({ noDelay: true }, (near) => void carry(near)).listen(0, "127.0.0.1");
  await once(server, "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}
