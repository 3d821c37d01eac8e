// The checks that runtimes disagree on, applied before any verifier runs (RFC 8032, section 5.1.7).
import { createInvalidKeyError } from "../algorithms.ts";
import { SIGNATURE_SIZE } from "../curves/abi.ts";

export const FIELD_PRIME = 0x7fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffedn;
export const GROUP_ORDER = 0x1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3edn;
/** The y of two points of order 8. The other two have its negation. */
const ORDER_8_Y = 0x05fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826n;
const SMALL_ORDER_SECOND_BYTES = [0x00, 0xff, 0xe8, 0x17];

export function decodeLittleEndian(bytes: Uint8Array): bigint {
  return bytes.reduceRight((value, byte) => (value << 8n) | BigInt(byte), 0n);
}

/** Reads only the first 32 bytes, so for a signature it returns the y of R. */
export function decodeY(encodedPoint: Uint8Array): bigint {
  return BigInt.asUintN(255, decodeLittleEndian(encodedPoint.subarray(0, 32)));
}

export function hasSmallOrder(encodedPoint: Uint8Array): boolean {
  // The second byte of each such y rules out nearly every point without big integers.
  if (!SMALL_ORDER_SECOND_BYTES.includes(encodedPoint[1])) return false;
  const y = decodeY(encodedPoint);
  return [y, FIELD_PRIME - y].some((value) => value === 0n || value === 1n || value === ORDER_8_Y);
}

export function validateEd25519Key(raw: Uint8Array): void {
  if (decodeY(raw) >= FIELD_PRIME) throw createInvalidKeyError("the Ed25519 key is not canonically encoded");
  if (hasSmallOrder(raw))
    throw createInvalidKeyError("the Ed25519 key has small order, so anyone could forge a signature under it");
}

/** Whether R is canonically encoded, and S is below the group order. */
export function isCanonicalSignature(signature: Uint8Array): boolean {
  if (signature.length !== SIGNATURE_SIZE) return false;
  // The most significant bytes decide nearly every case without big integers.
  if (signature[63] >= 0x10 && decodeLittleEndian(signature.subarray(32)) >= GROUP_ORDER) return false;
  if (signature[30] !== 0 && signature[30] !== 0xff) return true;
  const y = decodeY(signature);
  const isNegativeZero = signature[31] >= 0x80 && (y === 1n || y === FIELD_PRIME - 1n);
  return y < FIELD_PRIME && !isNegativeZero;
}
