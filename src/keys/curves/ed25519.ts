// Ed25519's curve (RFC 8032, section 5.1), converted to Weierstrass form via Montgomery form (RFC 7748, section 4.1).
import { Field, FpIsSquare } from "@noble/curves/abstract/modular.js";
import { decodeY, FIELD_PRIME, GROUP_ORDER } from "../ed25519/rules.ts";
import type { AffinePoint, CurveParameters } from "./curve.ts";

const COFACTOR = 8n;
const MONTGOMERY_A = 486662n;
/** A square root of -486664. */
const SCALE = 0x0f26edf460a006bbd27b08dc03fc4f7ec5a1d3d14b7d1a82cc6e04aaff457e06n;

export function createEd25519Curve(): CurveParameters {
  const field = Field(FIELD_PRIME);
  const edwardsD = field.div(-121665n, 121666n);
  const shift = field.div(MONTGOMERY_A, 3n);

  /** The Weierstrass point for an Edwards `y` and the parity of its x, or undefined if there is no such point. */
  function convertPoint(y: bigint, isXOdd: boolean): AffinePoint | undefined {
    const xSquared = field.div(y * y - 1n, edwardsD * y * y + 1n);
    if (xSquared === 0n || !FpIsSquare(field, xSquared)) return undefined;
    const root = field.sqrt(xSquared);
    const x = field.isOdd(root) === isXOdd ? root : -root;
    const u = field.div(1n + y, 1n - y);
    return { x: u + shift, y: field.div(SCALE * u, x) };
  }

  return {
    name: "Ed25519",
    field,
    montgomeryFactor: 1n,
    order: COFACTOR * GROUP_ORDER,
    a: 1n - MONTGOMERY_A * shift,
    base: convertPoint(field.div(4n, 5n), false) as AffinePoint,
    constants: [shift, shift - 1n, shift + 1n, SCALE],
    maxTableCount: 10,
    // The table is that of the key's negation, so the sign bit is inverted.
    decodePoint: (key) => convertPoint(decodeY(key), key[31] < 0x80),
  };
}
