// The curve P-256 (NIST SP 800-186, section 3.2.1.3).
import { Field } from "@noble/curves/abstract/modular.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { INTEGER_SIZE, LIMB_BITS, LIMBS } from "./abi.ts";
import type { CurveParameters } from "./curve.ts";

const P = 0xffffffff00000001000000000000000000000000ffffffffffffffffffffffffn;
const A = -3n;
const B = 0x5ac635d8aa3a93e7b3ebbd55769886bc651d06b0cc53b0f63bce3c3e27d2604bn;

export function createP256Curve(): CurveParameters {
  return {
    name: "P256",
    field: Field(P),
    montgomeryFactor: 1n << BigInt(LIMBS * LIMB_BITS),
    order: 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n,
    a: A,
    base: {
      x: 0x6b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c296n,
      y: 0x4fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51f5n,
    },
    constants: [],
    maxTableCount: 3,
    // An SPKI with an uncompressed point ends in x and y. The curve equation rejects any other bytes.
    decodePoint(spki) {
      const hex = bytesToHex(spki.subarray(-2 * INTEGER_SIZE));
      const [x, y] = [hex.slice(0, hex.length / 2), hex.slice(hex.length / 2)].map((half) => BigInt(`0x${half}`));
      return (x * x * x + A * x + B - y * y) % P === 0n ? { x, y } : undefined;
    },
  };
}
