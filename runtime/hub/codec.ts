import { createHash, createHmac, createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import type { Payload, PayloadCodec, SerializationContext } from "@temporalio/common";
import { type HostAnswer, hostOfActivity } from "../../domain/host-orders.ts";
import type { Welcome } from "../../domain/host-protocol.ts";
import { isSame, orderKey, resultKey } from "../hosts/keys.ts";

const SIGNER = "laneward-signer";
const SIGNATURE = "laneward-signature";
const ORDER_SIGNATURE = "laneward-order-signature";
const ABSENT: Payload = { metadata: { encoding: Buffer.from("binary/null") } };

type Context = SerializationContext | undefined;

/** Names a key without giving it away. */
export const keyName = (key: Uint8Array): string => createHash("sha256").update(key).digest("hex").slice(0, 12);

// An empty payload's data arrives as a plain array.
const bytes = (value: Uint8Array | null | undefined): Buffer => Buffer.from(value ?? []);

const activityIn = (context: Context): string | undefined =>
  context?.type === "activity" ? context.activityId : undefined;

/** What is signed along with a payload's data. */
function heading({ metadata }: Payload, context: Context, ...more: unknown[]): string {
  const workflowId = context && "workflowId" in context ? context.workflowId : undefined;
  return JSON.stringify([workflowId ?? null, String(bytes(metadata?.encoding)), ...more]);
}

const seal = (key: Uint8Array, head: string, { data }: Payload): Buffer =>
  Buffer.from(createHmac("sha256", key).update(head).update(bytes(data)).digest("base64url"));

const sealResult = (key: Uint8Array, payload: Payload, context: Context): Buffer =>
  seal(key, heading(payload, context, activityIn(context)), payload);

const orderText = (payload: Payload, context: Context): Buffer =>
  Buffer.concat([Buffer.from(heading(payload, context, activityIn(context))), bytes(payload.data)]);

const bare = ({ metadata, data }: Payload): Payload => ({ metadata: { encoding: bytes(metadata?.encoding) }, data });

function keyIdIn({ data }: Payload): string | null {
  try {
    const { key_id } = JSON.parse(String(bytes(data))) as HostAnswer;
    return typeof key_id === "string" ? key_id : null;
  } catch {
    return null;
  }
}

/**
 * Temporal's development server lets any local process start or signal a workflow. So each payload is signed, together
 * with the id of its workflow, and one that is not reads as undefined. Payloads stay readable in the web UI.
 *
 * A host's key counts only for the result of an activity that was addressed to that host. It counts there for ever, or
 * a revocation would change how histories replay: the workflow asks whether the key is current, and records the answer.
 */
export function createSigningCodec(key: Uint8Array): PayloadCodec {
  const signer = Buffer.from(`hub:${keyName(key)}`);
  let orders: KeyObject | undefined;

  function signaturesOn(payload: Payload, context: Context): Record<string, Buffer> {
    const own = { [SIGNER]: signer, [SIGNATURE]: seal(key, heading(payload, context), payload) };
    if (!hostOfActivity(activityIn(context))) return own;
    orders ??= orderKey(key);
    const signature = sign(null, orderText(payload, context), orders);
    return { ...own, [ORDER_SIGNATURE]: Buffer.from(signature.toString("base64url")) };
  }

  function isSigned(payload: Payload, context: Context): boolean {
    const given = bytes(payload.metadata?.[SIGNATURE]);
    if (isSame(given, seal(key, heading(payload, context), payload))) return true;
    const host = hostOfActivity(activityIn(context));
    const keyId = host && keyIdIn(payload);
    return Boolean(host && keyId && isSame(given, sealResult(resultKey(key, host, keyId), payload, context)));
  }

  return {
    encode: async (payloads, context) =>
      payloads.map((payload) => ({
        metadata: { ...payload.metadata, ...signaturesOn(payload, context) },
        data: payload.data,
      })),
    decode: async (payloads, context) =>
      payloads.map((payload) => (isSigned(payload, context) ? bare(payload) : ABSENT)),
  };
}

/** A worker's: it reads only the hub's orders to this host, and signs its answers. */
export function createHostCodec(host: string, keys: Omit<Welcome, "temporal">): PayloadCodec {
  const signer = Buffer.from(`host:${host}:${keys.key_id}`);
  const results = Buffer.from(keys.result_key, "base64");
  const orders = createPublicKey({ key: Buffer.from(keys.order_key, "base64"), format: "der", type: "spki" });

  function isOrder(payload: Payload, context: Context): boolean {
    const signature = Buffer.from(String(bytes(payload.metadata?.[ORDER_SIGNATURE])), "base64url");
    return hostOfActivity(activityIn(context)) === host && verify(null, orderText(payload, context), orders, signature);
  }

  return {
    encode: async (payloads, context) =>
      payloads.map((payload) => ({
        metadata: { ...payload.metadata, [SIGNER]: signer, [SIGNATURE]: sealResult(results, payload, context) },
        data: payload.data,
      })),
    decode: async (payloads, context) =>
      payloads.map((payload) => (isOrder(payload, context) ? bare(payload) : ABSENT)),
  };
}
