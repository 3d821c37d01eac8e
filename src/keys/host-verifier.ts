// Verifies signatures with the runtime's own cryptography. An ECDSA signature must be r‖s.
import type { KeyObject } from "node:crypto";
import { encodeBase64 } from "../hash/engine/base64.ts";
import { getLowOverheadNodeCrypto } from "../hash/engine/host.ts";
import type { WebCryptoParameters } from "./algorithms.ts";
import { encodeMessage, type Message, type SignatureVerifier } from "./verifier.ts";

type Bytes = Uint8Array<ArrayBuffer>;

export class HostVerifier implements SignatureVerifier {
  private readonly parameters: WebCryptoParameters;
  private readonly spki: Bytes;
  private nodeKey: KeyObject | undefined;
  private webKey: CryptoKey | undefined;

  constructor(parameters: WebCryptoParameters, spki: Bytes) {
    this.parameters = parameters;
    this.spki = spki;
  }

  verify(message: Message, signature: Bytes): boolean | Promise<boolean> {
    const nodeCrypto = !this.parameters.name.startsWith("RSA") && getLowOverheadNodeCrypto();
    if (!nodeCrypto) return this.verifyWithWebCrypto(encodeMessage(message), signature);
    try {
      this.nodeKey ??= nodeCrypto.createPublicKey({
        key: encodeBase64(this.spki),
        encoding: "base64",
        format: "der",
        type: "spki",
      });
    } catch {
      // Some runtimes refuse an Ed25519 key that is not on the curve; others only reject its signatures.
      return false;
    }
    const digestName = this.parameters.hash?.replace("-", "");
    const key = digestName ? ({ key: this.nodeKey, dsaEncoding: "ieee-p1363" } as const) : this.nodeKey;
    return nodeCrypto.verify(digestName ?? null, encodeMessage(message), key, signature);
  }

  private async verifyWithWebCrypto(message: Bytes, signature: Bytes): Promise<boolean> {
    try {
      this.webKey ??= await crypto.subtle.importKey("spki", this.spki, this.parameters, false, ["verify"]);
    } catch (error) {
      if ((error as Error).name === "DataError") return false;
      throw error;
    }
    return crypto.subtle.verify(this.parameters, this.webKey, signature, message);
  }
}
