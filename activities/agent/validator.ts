// Loaded only for a lane that has a schema.
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import { fullFormats } from "ajv-formats/dist/formats.js";

/** As the specification has it, a keyword or format that it does not know is passed over. */
export function createValidator(isDraft7: boolean): Ajv | Ajv2020 {
  // Inlined, a definition is compiled once for each use, and a small schema can take seconds.
  const options = {
    inlineRefs: false,
    strict: false,
    strictNumbers: true,
    allErrors: true,
    logger: false,
    formats: fullFormats,
  } as const;
  return isDraft7 ? new Ajv(options) : new Ajv2020(options);
}
