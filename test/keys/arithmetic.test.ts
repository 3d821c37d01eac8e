// The curves' kernels against BigInt.

import { mod as modulo } from "@noble/curves/abstract/modular.js";
import { describe, expect, test } from "vitest";
import { compile } from "#curves";
import { Random } from "../../bench/random.ts";
import { LANES, LIMB_BITS, LIMBS } from "../../src/keys/curves/abi.ts";
import { createEd25519Curve } from "../../src/keys/curves/ed25519.ts";
import { createP256Curve } from "../../src/keys/curves/p256.ts";
import { PrecomputedTables } from "../../src/keys/curves/tables.ts";
import { decodeLittleEndian, GROUP_ORDER } from "../../src/keys/ed25519/rules.ts";
import { encodeLittleEndian, generateScalar } from "../support/curves.ts";

const random = new Random(25519);
const WORDS = 10;
const joinLimbs = (limbs, bits) => [...limbs].reduceRight((value, limb) => (value << BigInt(bits)) + BigInt(limb), 0n);

/** An instance that is set up for a curve, and five addresses in its memory. */
function instantiateKernels(curve) {
  const { kernels } = new PrecomputedTables(compile(), curve);
  const addresses = [0, 1, 2, 3, 4].map((index) => kernels.INPUT.value + 256 * index);
  const getIntegerView = (offset) => new Int32Array(kernels.memory.buffer, offset, WORDS);
  return {
    kernels,
    addresses,
    getIntegerView,
    readInteger: (offset) => joinLimbs(getIntegerView(offset), 26),
  };
}

describe.each([createEd25519Curve(), createP256Curve()])("the field of $name", (curve) => {
  const {
    name,
    field: { ORDER: prime },
    montgomeryFactor: factor,
  } = curve;
  const { kernels, addresses, readInteger } = instantiateKernels(curve);
  const [a, b, c, d, out] = addresses;
  const halves = new Int16Array(kernels.memory.buffer);
  const getLimbIndexes = (offset, lane) =>
    Array.from({ length: LIMBS }, (_, limb) => offset / 2 + 2 * (LANES * (limb >> 1) + lane) + (limb % 2));
  const readLimbs = (offset, lane) => getLimbIndexes(offset, lane).map((index) => halves[index]);
  const setLimbs = (offset, lane, limbs) => {
    for (const [limb, index] of getLimbIndexes(offset, lane).entries()) halves[index] = limbs[limb];
  };
  const decodeLimbs = (limbs) => joinLimbs(limbs, LIMB_BITS);
  const encodeLimbs = (value) => {
    let rest = value;
    return Array.from({ length: LIMBS }, () => {
      const limb = BigInt.asIntN(LIMB_BITS, rest);
      rest = (rest - limb) >> BigInt(LIMB_BITS);
      return Number(limb);
    });
  };

  /** Of a product's limbs. P-256's last one is that of a constant, which may be as large as the prime. */
  const bounds = Array(LIMBS).fill(2 ** 12 + 64);
  if (name === "P256") Object.assign(bounds, { 14: 2 ** 12 + 2 ** 11, 19: 2 ** 9 });
  const generateExtremeLimbs = (multiplier) => [
    ...[1, -1].map((sign) => bounds.map((bound) => sign * multiplier * bound)),
    ...Array.from({ length: 58 }, () =>
      bounds.map((bound) => multiplier * random.pick([bound, -bound, 0, 1, -1, random.nextInteger(-bound, bound)])),
    ),
  ];
  const [products, differences] = [generateExtremeLimbs(1), generateExtremeLimbs(2)];
  // What is subtracted is always a product, and P-256's are centred on zero.
  const subtrahends = name === "P256" ? products.map((limbs) => limbs.with(-1, limbs.at(-1) >> 1)) : products;

  test("products of limbs at their extremes are right, and within bounds", () => {
    const expectProduct = (lane, product, subtracted) => {
      const limbs = readLimbs(out, lane);
      expect(modulo((decodeLimbs(limbs) + subtracted) * factor - product, prime)).toBe(0n);
      expect(limbs.filter((limb, offset) => Math.abs(limb) > bounds[offset])).toEqual([]);
    };
    for (const [row, left] of differences.entries()) {
      for (const [column, right] of differences.entries()) {
        // The other lanes keep what earlier rounds left in them.
        const lane = (row + column) % LANES;
        const [first, second] = [subtrahends[row], subtrahends[column]];
        for (const [offset, limbs] of [left, right, first, second].entries()) setLimbs(addresses[offset], lane, limbs);
        kernels.multiply(out, a, b);
        expectProduct(lane, decodeLimbs(left) * decodeLimbs(right), 0n);
        kernels.multiplyAndSubtract(out, a, b, d);
        expectProduct(lane, decodeLimbs(left) * decodeLimbs(right), decodeLimbs(second));
        setLimbs(a, lane, products[column]);
        kernels.squareAndSubtract(out, a, c, d);
        expectProduct(lane, decodeLimbs(products[column]) ** 2n, decodeLimbs(first) + decodeLimbs(second));
      }
    }
  });

  test("a lane gives the one value below the prime, and inverting fails exactly if a lane is zero", () => {
    const nearMultiples = [-1n, 0n, 1n].flatMap((multiplier) =>
      [-20n, -1n, 0n, 1n, 18n, 19n].map((delta) => encodeLimbs(multiplier * prime + delta)),
    );
    for (const [index, limbs] of [...differences, ...nearMultiples].entries()) {
      const lane = index % LANES;
      const value = modulo(decodeLimbs(limbs), prime);
      for (let other = 0; other < LANES; other++) setLimbs(a, other, other === lane ? limbs : products[other]);
      kernels.toInteger(out, a, lane);
      expect(readInteger(out)).toBe(value);
      expect(kernels.invert(out, a)).toBe(Number(value !== 0n));
      if (value) expect(modulo(decodeLimbs(readLimbs(out, lane)) * value - factor * factor, prime)).toBe(0n);
    }
  });
});

test("division is exact under each modulus, for small, large and nearly even numbers", () => {
  const { kernels, addresses, getIntegerView, readInteger } = instantiateKernels(createP256Curve());
  const [out, ...operands] = addresses;
  for (const modulus of [createEd25519Curve().field.ORDER, createP256Curve().field.ORDER, createP256Curve().order]) {
    const powers = Array.from({ length: 255 }, (_, bit) => 1n << BigInt(bit));
    const edges = [...powers, ...powers.map((power) => modulus - power), 0n, modulus];
    for (const denominator of [...edges, ...Array.from({ length: 300 }, () => generateScalar(modulus, random))]) {
      const numerator = random.pick([0n, 1n, 2n ** 256n - 1n, generateScalar(modulus, random)]);
      for (const [offset, value] of [numerator, denominator, modulus].entries())
        getIntegerView(operands[offset]).set(
          Array.from({ length: WORDS }, (_, word) => Number(BigInt.asUintN(26, value >> BigInt(26 * word)))),
        );
      const hasQuotient = denominator % modulus !== 0n;
      expect(kernels.divide(out, ...operands)).toBe(Number(hasQuotient));
      expect(readInteger(out)).toBe(modulo(readInteger(out), modulus));
      if (hasQuotient) expect(modulo(readInteger(out) * denominator - numerator, modulus)).toBe(0n);
    }
  }
});

test("Ed25519's digests are reduced exactly, around every multiple of the order", () => {
  const { kernels, addresses, readInteger } = instantiateKernels(createEd25519Curve());
  const [digest, out] = addresses;
  const multiples = [0n, 1n, 2n, 15n, 16n, 2n ** 128n, 2n ** 252n, 2n ** 512n / GROUP_ORDER];
  while (multiples.length < 200) multiples.push(generateScalar(GROUP_ORDER, random));
  const edges = multiples.flatMap((multiplier) =>
    [-1n, 0n, 1n, 2n ** 252n - 1n, 2n ** 252n].map((delta) => BigInt.asUintN(512, multiplier * GROUP_ORDER + delta)),
  );
  for (const value of [...edges, ...Array.from({ length: 1000 }, () => decodeLittleEndian(random.nextBytes(64)))]) {
    new Uint8Array(kernels.memory.buffer, digest, 68).fill(0xff).set(encodeLittleEndian(value, 64));
    kernels.reduceScalar(out, digest);
    expect(readInteger(out)).toBe(value % GROUP_ORDER);
  }
});
