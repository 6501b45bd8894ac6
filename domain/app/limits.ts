export const APP_LIMITS = {
  flowBytes: 64 * 1024,
  flowFiles: 50,
  flowDepth: 10,
  flowSteps: 1000,
  /** Counting each turn of a `repeat`. */
  stepsRun: 5000,
  runMs: 300_000,
  textLength: 10_000,
  elements: 50_000,
  /** Of all the lines of one reading, which leaves room for the rest of a tool's result. */
  screenLength: 20_000,
  /** In base64, it still fits a Temporal payload. */
  imageBytes: 1024 * 1024,
  recordedSteps: 500,
  evidenceItems: 60,
} as const;
