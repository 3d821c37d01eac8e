// Everything that decides a record's verdict, except the secrets and the content. It is plain data, and safe to put in a queue.
import { decodeBase64 } from "../hash/engine/base64.ts";
import type { Engine } from "../hash/engine/engines.ts";
import { hash } from "../hash/hash.ts";
import type { Algorithm } from "../keys/algorithms.ts";
import { createPublicKey } from "../keys/public-key.ts";
import type { KeyConstraints, TrustedKey } from "../keys/trust/key-set.ts";
import type { VerificationRules } from "../records/options.ts";

export interface Policy {
  keys: { algorithm: Algorithm; spki: string; terms: KeyConstraints }[];
  rules: VerificationRules;
  /** A JSON Pointer to the record inside each value. */
  recordAt: string | undefined;
  engine: Engine;
}

/** Sorts and deduplicates the keys, so that the result does not depend on how they were given. */
export function serializeTrustedKeys(trusted: readonly TrustedKey[]): Policy["keys"] {
  const texts = trusted.map(({ key: { algorithm, spki }, terms }) => JSON.stringify({ algorithm, spki, terms }));
  return [...new Set(texts)].sort().map((text) => JSON.parse(text));
}

export function deserializeTrustedKeys({ keys }: Policy): TrustedKey[] {
  return keys.map(({ algorithm, spki, terms }) => ({
    key: createPublicKey(algorithm, decodeBase64(spki, "js")),
    terms,
  }));
}

/** The SHA-256 digest of each time-stamping root. */
export function listCertificateFingerprints({ tsaRootCertificates }: VerificationRules): string[] | undefined {
  return tsaRootCertificates
    ?.flatMap((pem) => [...pem.matchAll(/-----BEGIN CERTIFICATE-----([^-]*)/g)])
    .map(([, base64]) => hash(decodeBase64(base64.replace(/\s/g, "")), "binary"));
}
