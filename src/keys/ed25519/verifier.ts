// Verifies Ed25519 signatures by the same rules on every runtime.
import { concatBytes } from "../../core/bytes.ts";
import { ALGORITHMS } from "../algorithms.ts";
import { createEd25519Curve } from "../curves/ed25519.ts";
import { CurveContext, PrecomputedKeyVerifier } from "../curves/precomputed-verifier.ts";
import { HostVerifier } from "../host-verifier.ts";
import { encodeMessage, type SignatureVerifier } from "../verifier.ts";
import { decodeLittleEndian, hasSmallOrder, isCanonicalSignature, validateEd25519Key } from "./rules.ts";

const ED25519 = /* @__PURE__ */ new CurveContext(createEd25519Curve, (message) => message);

/**
 * Evaluates the cofactorless equation with big integers, for a signature whose R has small order. Runtimes disagree
 * on those. It is slow, but no signer produces one by chance.
 */
async function verifyWithBigIntegers(key: Uint8Array, message: Uint8Array, signature: Uint8Array): Promise<boolean> {
  const { Point } = (await import("@noble/curves/ed25519.js")).ed25519;
  const [encodedR, s] = [signature.subarray(0, 32), decodeLittleEndian(signature.subarray(32))];
  const digest = await crypto.subtle.digest("SHA-512", concatBytes([encodedR, key, message]));
  const h = decodeLittleEndian(new Uint8Array(digest)) % Point.Fn.ORDER;
  try {
    const sum = Point.BASE.multiplyUnsafe(s).subtract(Point.fromBytes(key).multiplyUnsafe(h));
    return sum.equals(Point.fromBytes(encodedR));
  } catch {
    // The key is not on the curve.
    return false;
  }
}

export function createEd25519Verifier(spki: Uint8Array<ArrayBuffer>): SignatureVerifier {
  const { rawSize, webCrypto } = ALGORITHMS.ed25519;
  const rawKey = spki.slice(-(rawSize as number));
  validateEd25519Key(rawKey);
  const verifier = new PrecomputedKeyVerifier(ED25519, rawKey, new HostVerifier(webCrypto, spki));
  return {
    verify(message, signature, options) {
      if (!isCanonicalSignature(signature)) return false;
      if (hasSmallOrder(signature)) return verifyWithBigIntegers(rawKey, encodeMessage(message), signature);
      return verifier.verify(message, signature, options);
    },
  };
}
