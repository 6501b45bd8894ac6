import { connect, type LookupFunction, type Socket } from "node:net";
import { isLoopbackName } from "../../domain/app/reach.ts";

/** An app that listens on "localhost" may have taken either address. */
const bothLoopbacks: LookupFunction = (_name, _options, found) =>
  found(null, [
    { address: "127.0.0.1", family: 4 },
    { address: "::1", family: 6 },
  ]);

export function dial(host: string, port: number): Socket {
  const where = isLoopbackName(host) ? { host: "localhost", lookup: bothLoopbacks } : { host };
  return connect({ ...where, port, noDelay: true, autoSelectFamily: true });
}
