/** Every secret of a host is derived from the hub's signing key, so none is stored, and none leads to another. */
import { createHmac, createPrivateKey, createPublicKey, type KeyObject, timingSafeEqual } from "node:crypto";

// RFC 8410: what comes before an Ed25519 seed in PKCS #8.
const ED25519_HEADER = Buffer.from("302e020100300506032b657004220420", "hex");

const derive = (key: Uint8Array | string, ...purpose: string[]): Buffer =>
  createHmac("sha256", key).update(JSON.stringify(purpose)).digest();

export function isSame(given: Uint8Array | string, expected: Uint8Array | string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(expected)];
  return a.length === b.length && timingSafeEqual(a, b);
}

export function hostToken(hubKey: Uint8Array, name: string, keyId: string): string {
  return `host:${name}:${keyId}:${derive(hubKey, "host token", name, keyId).toString("base64url")}`;
}

export function parseHostToken(token: string): { name: string; keyId: string } | null {
  const [, name, keyId] = /^host:([^:]+):([^:]+):/.exec(token) ?? [];
  return name && keyId ? { name, keyId } : null;
}

/** What a host gives a lane's agent. The hub takes it only while the lane is on that host. */
export function hostedLaneToken(ofHost: string, laneId: string): string {
  return `lane:${laneId}:${parseHostToken(ofHost)?.name}:${derive(ofHost, "lane", laneId).toString("base64url")}`;
}

export function parseHostedLaneToken(token: string): { laneId: string; name: string } | null {
  const [, laneId, name] = /^lane:([^:]+):([^:]+):[^:]+$/.exec(token) ?? [];
  return laneId && name ? { laneId, name } : null;
}

export const resultKey = (hubKey: Uint8Array, name: string, keyId: string): Buffer =>
  derive(hubKey, "host results", name, keyId);

/** Hosts get only the public half, so they can know the hub's orders but not write one. */
export function orderKey(hubKey: Uint8Array): KeyObject {
  const key = Buffer.concat([ED25519_HEADER, derive(hubKey, "host orders")]);
  return createPrivateKey({ key, format: "der", type: "pkcs8" });
}

export const publicOrderKey = (hubKey: Uint8Array): Buffer =>
  createPublicKey(orderKey(hubKey)).export({ format: "der", type: "spki" });
