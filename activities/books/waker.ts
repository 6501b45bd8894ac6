import pLimit from "p-limit";
import { lanesToWake } from "../../store/admission.ts";
import { lanesSeated } from "../../store/hosts.ts";
import type { BookParts } from "./parts.ts";

export interface Waker {
  /** Wakes the lanes that a slot is free for, and those that wait on one of these subjects. */
  wake(subjects: string[], except?: string): Promise<void>;
  /** The lane is looking at its gate, or has left it, so a later change must wake it anew. */
  forget(laneId: string): void;
}

export function createWaker({ database, peers, gateContext, onMissing }: BookParts): Waker {
  const woken = new Map<string, Promise<void>>();
  const inTurn = pLimit(16);

  function nudge(laneId: string): Promise<void> {
    const sending = inTurn(async () => {
      if (await peers.nudgeLane(laneId)) return;
      woken.delete(laneId);
      onMissing(laneId);
    });
    woken.set(laneId, sending);
    sending.catch(() => woken.delete(laneId));
    return sending;
  }

  return {
    async wake(subjects, except) {
      const context = gateContext();
      const seated = await lanesSeated(database, context);
      const laneIds = [...(seated ?? []), ...(await lanesToWake(database, seated ? 0 : context.activeLimit, subjects))];
      await Promise.all(laneIds.filter((id) => id !== except).map((id) => woken.get(id) ?? nudge(id)));
    },
    forget: (laneId) => void woken.delete(laneId),
  };
}
