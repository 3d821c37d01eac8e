// A public key, independent of the encoding that it was read from.
import type { Digest } from "../core/digest.ts";
import { encodeBase64 } from "../hash/engine/base64.ts";
import { hash } from "../hash/hash.ts";
import type { Algorithm } from "./algorithms.ts";
import { createEcdsaVerifier } from "./ecdsa-verifier.ts";
import { createEd25519Verifier } from "./ed25519/verifier.ts";
import { createRsaVerifier } from "./rsa-verifier.ts";
import type { SignatureVerifier } from "./verifier.ts";

export interface PublicKey {
  readonly algorithm: Algorithm;
  /** The base64 of its canonical SPKI: for ECDSA, a named curve and an uncompressed point. */
  readonly spki: string;
  /** The digest of that SPKI. */
  readonly fingerprint: Digest;
  readonly verifier: SignatureVerifier;
}

const MAX_CACHED_KEYS = 4096;

/** Adds an entry to a cache of keys, and evicts the oldest entry if the cache is full. */
export function addToKeyCache<Value>(cache: Map<string, Value>, name: string, value: Value): Value {
  if (cache.size >= MAX_CACHED_KEYS) cache.delete(cache.keys().next().value as string);
  cache.set(name, value);
  return value;
}

/** Keys are interned, so that all of a key's signatures count towards its precomputed table. */
const keysBySpki = /* @__PURE__ */ new Map<string, PublicKey>();

function createVerifier(algorithm: Algorithm, spki: Uint8Array<ArrayBuffer>): SignatureVerifier {
  if (algorithm === "ed25519") return createEd25519Verifier(spki);
  return algorithm === "rsa" ? createRsaVerifier(spki) : createEcdsaVerifier(algorithm, spki);
}

export function createPublicKey(algorithm: Algorithm, der: Uint8Array<ArrayBuffer>): PublicKey {
  const spki = encodeBase64(der);
  const cached = keysBySpki.get(spki);
  if (cached) return cached;
  const fingerprint = hash(der, "binary", { engine: "js" });
  return addToKeyCache(keysBySpki, spki, { algorithm, spki, fingerprint, verifier: createVerifier(algorithm, der) });
}
