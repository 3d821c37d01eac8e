// Verifies ECDSA signatures, encoded as DER or as r‖s.
import { hexToBytes } from "@noble/hashes/utils.js";
import { DIGEST_PREFIX_LENGTH } from "../core/digest.ts";
import { hash } from "../hash/hash.ts";
import { ALGORITHMS } from "./algorithms.ts";
import { createP256Curve } from "./curves/p256.ts";
import { CurveContext, PrecomputedKeyVerifier } from "./curves/precomputed-verifier.ts";
import { listRawSignatures } from "./ecdsa.ts";
import { HostVerifier } from "./host-verifier.ts";
import { combineSchemes, encodeMessage, type SignatureVerifier } from "./verifier.ts";

const P256 = /* @__PURE__ */ new CurveContext(createP256Curve, (message) =>
  hexToBytes(hash(encodeMessage(message), "binary").slice(DIGEST_PREFIX_LENGTH)),
);

export function createEcdsaVerifier(algorithm: "p256" | "p384", spki: Uint8Array<ArrayBuffer>): SignatureVerifier {
  const { webCrypto, scalarSize } = ALGORITHMS[algorithm];
  const host = new HostVerifier(webCrypto, spki);
  const rawVerifier =
    algorithm === "p256"
      ? new PrecomputedKeyVerifier(P256, spki, host)
      : combineSchemes([
          { alg: "ES384", verifier: host },
          // Sigstore's clients have signed with P-384 and SHA-256.
          { verifier: new HostVerifier({ ...webCrypto, hash: "SHA-256" }, spki) },
        ]);
  return {
    verify(message, signature, options) {
      const results = listRawSignatures(signature, scalarSize as number).map((raw) =>
        rawVerifier.verify(message, raw, options),
      );
      return results.length === 1 ? results[0] : Promise.all(results).then((settled) => settled.includes(true));
    },
  };
}
