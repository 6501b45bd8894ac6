/** Where a lane's browser may connect. */

export interface Reach {
  /** The lane's block of ports. Its app listens on the first. */
  firstPort: number;
  portCount: number;
  /** The manifest's `app.allow_hosts`. */
  hosts: readonly string[];
}

export const originOf = ({ firstPort }: Pick<Reach, "firstPort">): string => `http://localhost:${firstPort}`;

export const isLoopbackName = (host: string): boolean => /^(([\w-]+\.)*localhost|127\.0\.0\.1|\[?::1\]?)$/i.test(host);

/** By name alone: a name that is not listed is never looked up, so it cannot lead back to this machine. */
export function mayConnect({ firstPort, portCount, hosts }: Reach, host: string, port: number): boolean {
  if (isLoopbackName(host) && port >= firstPort && port < firstPort + portCount) return true;
  const name = host.toLowerCase();
  return hosts.some((allowed) => {
    const [pattern = "", only] = allowed.split(":");
    const isNamed = pattern.startsWith("*.") ? name.endsWith(pattern.slice(1)) : name === pattern;
    return isNamed && (only ? port === Number(only) : port === 80 || port === 443);
  });
}

export function mayOpen(reach: Reach, { protocol, hostname, port }: URL): boolean {
  const standard = { "http:": 80, "ws:": 80, "https:": 443, "wss:": 443 }[protocol];
  return standard !== undefined && mayConnect(reach, hostname, Number(port) || standard);
}

/** A lane has one app, so of an appId only a path counts, whichever server the flow was written for. */
export function launchUrl(reach: Reach, appId: string | null): string {
  const origin = originOf(reach);
  if (!appId || !/^(\/|https?:\/\/)/i.test(appId) || !URL.canParse(appId, origin)) return `${origin}/`;
  const { pathname, search, hash } = new URL(appId, origin);
  return origin + pathname + search + hash;
}

export const BLOCKED = "is outside this lane: its browser reaches only its own app, and the manifest's app.allow_hosts";
