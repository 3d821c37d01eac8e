import { encodeUtf8 } from "../core/bytes.ts";
import type { Engine } from "../hash/engine/engines.ts";

/** Bytes, or a string that stands for its UTF-8 encoding. */
export type Message = Uint8Array<ArrayBuffer> | string;

export interface VerifierOptions {
  /** With `js`, the host verifies every signature and no WebAssembly runs. */
  readonly engine?: Engine | undefined;
  /** Set while searching for the signer. A rejection by a precomputed table is then not confirmed by the host. */
  readonly isSpeculative?: boolean;
  /** The JOSE algorithms to accept. By default, every signature scheme of the key's type. */
  readonly allowedAlgs?: readonly string[] | undefined;
}

export interface SignatureVerifier {
  /** `message` and `signature` must not be modified until the result is available. */
  verify(message: Message, signature: Uint8Array<ArrayBuffer>, options?: VerifierOptions): boolean | Promise<boolean>;
}

export function encodeMessage(message: Message): Uint8Array<ArrayBuffer> {
  return typeof message === "string" ? encodeUtf8(message) : message;
}

/** Accepts a signature that is valid under any allowed scheme. A scheme without `alg` has no name in JOSE. */
export function combineSchemes(schemes: { alg?: string; verifier: SignatureVerifier }[]): SignatureVerifier {
  return {
    async verify(message, signature, options) {
      for (const { alg = "", verifier } of schemes) {
        const isAllowed = options?.allowedAlgs?.includes(alg) ?? true;
        if (isAllowed && (await verifier.verify(message, signature, options))) return true;
      }
      return false;
    },
  };
}
