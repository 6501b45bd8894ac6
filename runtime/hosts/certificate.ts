import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import writeFileAtomic from "write-file-atomic";
import { ifPresent } from "../../activities/records.ts";
import { messageOf, Refused } from "../../domain/errors.ts";
import type { ListenConfig } from "../config/types.ts";
import { pinOf } from "../pin.ts";

const VALID_YEARS = 30;

export interface Certificate {
  cert: string;
  key: string;
  /** Null for the user's own, which authorities vouch for and which can be renewed without new tokens. */
  pin: string | null;
}

async function selfSigned(path: string): Promise<string> {
  const { generate } = await import("selfsigned");
  const notAfterDate = new Date();
  notAfterDate.setFullYear(notAfterDate.getFullYear() + VALID_YEARS);
  const name = [{ name: "commonName", value: hostname() }];
  const made = await generate(name, { keyType: "ec", algorithm: "sha256", notAfterDate });
  // One file, so that a kill cannot part the key from its certificate.
  const both = `${made.cert}\n${made.private}\n`;
  await writeFileAtomic(path, both, { mode: 0o600 });
  return both;
}

export async function obtainCertificate({ files }: ListenConfig, home: string): Promise<Certificate> {
  const ownPath = join(home, "tls.pem");
  try {
    if (files) {
      const given = { cert: readFileSync(files.cert, "utf8"), key: readFileSync(files.key, "utf8") };
      createSecureContext(given);
      return { ...given, pin: null };
    }
    const both = ifPresent(() => readFileSync(ownPath, "utf8")) ?? (await selfSigned(ownPath));
    return { cert: both, key: both, pin: pinOf(new X509Certificate(both).fingerprint256) };
  } catch (error) {
    const hint = files
      ? "LANEWARD_TLS_CERT_PATH and LANEWARD_TLS_KEY_PATH must name PEM files that belong together."
      : `Restore ${ownPath}, or delete it and issue each host a new token.`;
    throw new Refused({ code: "invalid_config", error: `The certificate cannot be used: ${messageOf(error)}.`, hint });
  }
}
