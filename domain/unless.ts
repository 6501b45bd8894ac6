import { type ErrorCode, Refused } from "./errors.ts";

/** The reply, or null if it was refused with this code. */
export async function unless<T>(code: ErrorCode, reply: Promise<T>): Promise<T | null> {
  try {
    return await reply;
  } catch (error) {
    if (error instanceof Refused && error.refusal.code === code) return null;
    throw error;
  }
}
