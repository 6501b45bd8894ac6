import { isIP } from "node:net";
import { hostname } from "node:os";
import type { Variables } from "../../domain/settings.ts";
import type { ListenConfig } from "./types.ts";
import { badSetting, type Kind, port, setting, text } from "./values.ts";

const endpoint: Kind<Omit<ListenConfig, "files">> = {
  accepts: "an IP address of this machine and a port, such as 0.0.0.0:8788",
  read(typed) {
    const [, v6, v4, typedPort = ""] = /^(?:\[(.+)\]|([\d.]+)):(\d+)$/.exec(typed) ?? [];
    const [address, number] = [v6 ?? v4 ?? "", port.read(typedPort)];
    return isIP(address) && number ? { address, port: number } : undefined;
  },
};

export function listenConfigOf(variables: Variables, loopbackPort: number): ListenConfig | null {
  const where = setting(variables, "LANEWARD_LISTEN", endpoint);
  if (!where) return null;
  if (where.port === loopbackPort) {
    throw badSetting("LANEWARD_LISTEN", `has port ${where.port}, which is PORT`, "Give it a port of its own.");
  }
  const cert = setting(variables, "LANEWARD_TLS_CERT_PATH", text);
  const key = setting(variables, "LANEWARD_TLS_KEY_PATH", text);
  if (!cert !== !key) {
    const missing = cert ? "LANEWARD_TLS_KEY_PATH" : "LANEWARD_TLS_CERT_PATH";
    throw badSetting(missing, "is not set, but a certificate and its key go together", "Set both, or neither.");
  }
  return { ...where, files: cert && key ? { cert, key } : null };
}

export function listenUrl({ address, port }: ListenConfig): string {
  if (address === "0.0.0.0" || address === "::") return `https://${hostname()}:${port}`;
  return `https://${address.includes(":") ? `[${address}]` : address}:${port}`;
}
