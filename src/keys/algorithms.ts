// The supported signature algorithms. Receipts allow only Ed25519; Statements allow all of them.
import { quoteText, ReceiptHashError } from "../core/errors.ts";

export type Algorithm = "ed25519" | "p256" | "p384" | "rsa";

export interface WebCryptoParameters {
  name: string;
  namedCurve?: string;
  hash?: string;
  saltLength?: number;
}

interface AlgorithmSpec {
  /** The `kty` and `crv` of its JWK. */
  kty: string;
  crv?: string;
  /** The values of a JWK's `alg` that it supports. */
  algs: string[];
  webCrypto: WebCryptoParameters;
  /** For ECDSA: the byte length of each of r and s. */
  scalarSize?: number;
  /** The byte length of a raw public key, if the algorithm has that encoding. */
  rawSize?: number;
}

export const ALGORITHMS: Record<Algorithm, AlgorithmSpec> = {
  ed25519: { kty: "OKP", crv: "Ed25519", algs: ["Ed25519", "EdDSA"], webCrypto: { name: "Ed25519" }, rawSize: 32 },
  p256: {
    kty: "EC",
    crv: "P-256",
    algs: ["ES256"],
    webCrypto: { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" },
    scalarSize: 32,
    rawSize: 65,
  },
  p384: {
    kty: "EC",
    crv: "P-384",
    algs: ["ES384"],
    webCrypto: { name: "ECDSA", namedCurve: "P-384", hash: "SHA-384" },
    scalarSize: 48,
    rawSize: 97,
  },
  rsa: { kty: "RSA", algs: ["RS256", "PS256"], webCrypto: { name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" } },
};

export const ALGORITHM_NAMES = /* @__PURE__ */ Object.keys(ALGORITHMS) as Algorithm[];
export const SUPPORTED_ALGORITHMS_TEXT = "Ed25519, P-256, P-384 or RSA";
export const MIN_RSA_MODULUS_BITS = 2048;
/** PS256's salt has the length of a SHA-256 digest (RFC 7518, section 3.5). */
export const PSS_SALT_BYTES = 32;

/** `reason` must not include any key material. */
export function createInvalidKeyError(reason: string): ReceiptHashError {
  return new ReceiptHashError("invalid-key", reason);
}

/** Quotes a JWK member of any type for a message. */
export function quoteValue(value: unknown): string {
  return typeof value === "string" ? quoteText(value) : `a value of type ${typeof value}`;
}

/** The key may be well-formed, but we do not verify signatures with it. A key set skips such a key. */
export class UnsupportedKeyError extends ReceiptHashError {
  constructor(reason: string) {
    super("invalid-key", reason);
  }
}

/** The algorithm of a WebCrypto key. Throws if the key is too weak, or is bound to another hash function. */
export function getKeyAlgorithm(key: CryptoKey): Algorithm {
  const { name, namedCurve, modulusLength, publicExponent, hash } = key.algorithm as EcKeyAlgorithm &
    Partial<RsaHashedKeyAlgorithm>;
  if (modulusLength !== undefined && modulusLength < MIN_RSA_MODULUS_BITS)
    throw new UnsupportedKeyError(`the RSA key has ${modulusLength} bits, and needs at least ${MIN_RSA_MODULUS_BITS}`);
  if (publicExponent && publicExponent.reduce((value, byte) => 256 * value + byte, 0) < 3)
    throw createInvalidKeyError("the RSA key's public exponent is below 3, so anyone could forge its signatures");
  const algorithm = ALGORITHM_NAMES.find((candidate) => {
    const { webCrypto } = ALGORITHMS[candidate];
    if (candidate === "rsa") return (name === webCrypto.name || name === "RSA-PSS") && hash?.name === webCrypto.hash;
    return name === webCrypto.name && (candidate === "ed25519" || namedCurve === webCrypto.namedCurve);
  });
  if (!algorithm)
    throw createInvalidKeyError(`the key must be for signatures with ${SUPPORTED_ALGORITHMS_TEXT} (with SHA-256)`);
  return algorithm;
}

/** Calls `importKey` for each algorithm until one succeeds, because WebCrypto cannot detect a key's algorithm. */
export async function importAnyKey(
  importKey: (spec: AlgorithmSpec) => Promise<CryptoKey>,
): Promise<CryptoKey | undefined> {
  // Ed25519 comes last, because workerd imports any key as Ed25519.
  for (const spec of Object.values(ALGORITHMS).reverse()) {
    try {
      const key = await importKey(spec);
      // Deno detects a key of another curve only on export.
      if (spec.scalarSize) await crypto.subtle.exportKey("jwk", key);
      return key;
    } catch {
      // The key may belong to the next algorithm.
    }
  }
  return undefined;
}
