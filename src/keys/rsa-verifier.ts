// Verifies RSA signatures with SHA-256, under PKCS #1 v1.5 or PSS.
import { ALGORITHMS, PSS_SALT_BYTES } from "./algorithms.ts";
import { HostVerifier } from "./host-verifier.ts";
import { combineSchemes, type SignatureVerifier } from "./verifier.ts";

export function createRsaVerifier(spki: Uint8Array<ArrayBuffer>): SignatureVerifier {
  const { webCrypto } = ALGORITHMS.rsa;
  const createPssVerifier = (saltLength: number): SignatureVerifier =>
    new HostVerifier({ ...webCrypto, name: "RSA-PSS", saltLength }, spki);

  async function loadSchemes(): Promise<{ signatureLength: number; verifier: SignatureVerifier }> {
    const key = await crypto.subtle.importKey("spki", spki, webCrypto, false, ["verify"]);
    const { modulusLength } = key.algorithm as RsaKeyAlgorithm;
    // WebCrypto cannot detect a PSS salt's length. Go and OpenSSL sign with the maximum (RFC 8017, section 9.1.1).
    const maxSaltLength = Math.ceil((modulusLength - 1) / 8) - PSS_SALT_BYTES - 2;
    const verifier = combineSchemes([
      { alg: "RS256", verifier: new HostVerifier(webCrypto, spki) },
      { alg: "PS256", verifier: createPssVerifier(PSS_SALT_BYTES) },
      { verifier: createPssVerifier(maxSaltLength) },
    ]);
    return { signatureLength: Math.ceil(modulusLength / 8), verifier };
  }

  let schemes: ReturnType<typeof loadSchemes> | undefined;
  return {
    async verify(message, signature, options) {
      schemes ??= loadSchemes();
      const { signatureLength, verifier } = await schemes;
      return signature.length === signatureLength && verifier.verify(message, signature, options);
    },
  };
}
