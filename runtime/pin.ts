/** A token can end in the fingerprint of the hub's certificate, so that a self-signed one needs no further setting. */
import { once } from "node:events";
import type { ConnectionOptions, TLSSocket } from "node:tls";
import { Refused } from "../domain/errors.ts";

export interface Credentials {
  /** What is sent to the hub. */
  bearer: string;
  pin: string | null;
}

export function splitPin(token: string): Credentials {
  const [, bearer = token, pin = null] = /^(.*)~([\da-f]{64})$/.exec(token) ?? [];
  return { bearer, pin };
}

export const withPin = (bearer: string, pin: string | null): string => (pin ? `${bearer}~${pin}` : bearer);

export const pinOf = (fingerprint256: string): string => fingerprint256.replaceAll(":", "").toLowerCase();

const wrongCertificate = (error: string, hint: string): Refused => new Refused({ code: "invalid_config", error, hint });

/** Resolves once the hub has proved itself, so nothing is sent before. Without a pin, the usual authorities decide. */
export async function connectSecurely(
  url: URL,
  pin: string | null,
  options: ConnectionOptions & { signal?: AbortSignal } = {},
): Promise<TLSSocket> {
  const [{ connect }, { isIP }] = await Promise.all([import("node:tls"), import("node:net")]);
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const servername = isIP(host) ? undefined : host;
  const socket = connect({ ...options, host, port: Number(url.port || 443), servername, rejectUnauthorized: false });
  await once(socket, "secureConnect");
  if (pin ? pinOf(socket.getPeerCertificate().fingerprint256 ?? "") === pin : socket.authorized) {
    return socket.setNoDelay();
  }
  socket.destroy();
  throw pin
    ? wrongCertificate(
        `The certificate at ${url.origin} is not the one that LANEWARD_TOKEN names, so nothing was sent.`,
        "Check HUB_URL. If the hub has a new certificate, have it issue a new token.",
      )
    : wrongCertificate(
        `The certificate at ${url.origin} is not trusted (${socket.authorizationError}), so nothing was sent.`,
        "Use the whole token that the hub printed, which ends in the certificate's pin, or set NODE_EXTRA_CA_CERTS.",
      );
}
