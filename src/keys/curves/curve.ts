// The curve parameters that the precomputed tables are built from.
import type { IField } from "@noble/curves/abstract/modular.js";

export interface AffinePoint {
  x: bigint;
  y: bigint;
}

/** A short Weierstrass curve, y² = x³ + ax + b. */
export interface CurveParameters {
  name: "Ed25519" | "P256";
  field: IField<bigint>;
  /** The kernels store each field element multiplied by this factor. */
  montgomeryFactor: bigint;
  /** The number of points on the curve, cofactor included. */
  order: bigint;
  a: bigint;
  base: AffinePoint;
  /** Field elements that only this curve's kernel uses. */
  constants: bigint[];
  /** Of wide tables. The tables of both curves together must leave room in a Worker's 128 MB. */
  maxTableCount: number;
  /** The point whose multiples the key's table holds, or undefined if `key` encodes no point. */
  decodePoint(key: Uint8Array): AffinePoint | undefined;
}
