// Converts between ECDSA's two signature encodings. WebCrypto supports only r‖s, and most DSSE verifiers only DER.
import { DER } from "@noble/curves/abstract/der.js";
import { bytesToHex, hexToBytes } from "@noble/hashes/utils.js";

type Bytes = Uint8Array<ArrayBuffer>;

/** Returns r‖s, or undefined unless `der` is strict DER: exactly two positive, minimally encoded integers. */
export function decodeDerSignature(der: Uint8Array, scalarSize: number): Bytes | undefined {
  try {
    const { r, s } = DER.toSig(der, scalarSize + 1);
    const hex = [r, s].map((scalar) => scalar.toString(16).padStart(2 * scalarSize, "0")).join("");
    return hex.length === 4 * scalarSize ? (hexToBytes(hex) as Bytes) : undefined;
  } catch {
    return undefined;
  }
}

/** Each valid decoding of `signature`, as r‖s. Rarely there are two, when DER has the length of r‖s. */
export function listRawSignatures(signature: Bytes, scalarSize: number): Bytes[] {
  const asRaw = signature.length === 2 * scalarSize ? signature : undefined;
  return [asRaw, decodeDerSignature(signature, scalarSize)].filter((raw) => raw !== undefined);
}

export function encodeDerSignature(raw: Uint8Array): Bytes {
  const [r, s] = [raw.subarray(0, raw.length / 2), raw.subarray(raw.length / 2)].map((scalar) =>
    BigInt(`0x${bytesToHex(scalar)}`),
  );
  return hexToBytes(DER.hexFromSig({ r, s })) as Bytes;
}
