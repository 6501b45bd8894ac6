const UNIT_MS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** Reads "90s" or "1.5h" as milliseconds. The unit is required, since "30" could mean any of them. */
export function parseDuration(typed: string): number | null {
  const [, amount, unit = ""] = /^(\d*\.?\d+) ?(ms|s|m|h|d)$/.exec(typed.trim().toLowerCase()) ?? [];
  const unitMs = UNIT_MS[unit];
  return unitMs ? Math.round(Number(amount) * unitMs) : null;
}

/** The inverse, in the largest unit that is exact. */
export function writeDuration(ms: number): string {
  const [unit, unitMs] = Object.entries(UNIT_MS).find(([, size]) => ms % size === 0) ?? ["ms", 1];
  return `${ms / unitMs}${unit}`;
}
