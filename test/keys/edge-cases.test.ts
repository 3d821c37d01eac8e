// Seeded edge cases of the curve arithmetic, through the precomputed tables, against node:crypto.
import { createPublicKey, verify } from "node:crypto";
import { ed25519 } from "@noble/curves/ed25519.js";
import { p256 } from "@noble/curves/nist.js";
import { describe, expect, test } from "vitest";
import { compile } from "#curves";
import { Random } from "../../bench/random.ts";
import { LIMB_BITS, NARROW_DIGIT_BITS, WIDE_DIGIT_BITS } from "../../src/keys/curves/abi.ts";
import { createEd25519Curve } from "../../src/keys/curves/ed25519.ts";
import { createP256Curve } from "../../src/keys/curves/p256.ts";
import { PrecomputedTables } from "../../src/keys/curves/tables.ts";
import {
  createEd25519Key,
  createP256Key,
  createP256PublicKey,
  encodeBigEndian,
  encodeLittleEndian,
  verifyWithTables,
} from "../support/curves.ts";

/** The widths of a table digit, a field limb, an integer word, a scalar limb and a machine word. */
const BOUNDARY_WIDTHS = [11, LIMB_BITS, 26, 28, 64];

/** A value in [1, modulus) near 0, the modulus or a power of two, or with every limb at a carry boundary. */
function generateEdgeValue(random, modulus) {
  const width = BigInt(random.pick(BOUNDARY_WIDTHS));
  const delta = BigInt(random.nextInteger(-2, 2));
  const half = 1n << (width - 1n);
  const limbs = Array.from({ length: Math.ceil(256 / Number(width)) }, () =>
    random.pick([0n, 1n, half - 1n, half, half + 1n, 2n * half - 1n]),
  );
  const pattern = limbs.reduce((value, limb) => (value << width) | limb, 0n);
  const power = 1n << (width * BigInt(random.nextInteger(0, limbs.length - 1)));
  const value = (((random.pick([0n, power, -power, pattern, pattern]) + delta) % modulus) + modulus) % modulus;
  return value || 1n;
}

function tryDecodePoint(Point, bytes) {
  try {
    return Point.fromBytes(bytes);
  } catch {
    return undefined;
  }
}

/** Each case is its own batch, so that one undecided sum hides no other. Returns the tables' results. */
async function compareWithHost(tables, cases) {
  const results = [];
  for (const [key, message, signature] of cases) {
    tables.buildTable(key.bytes);
    const result = await verifyWithTables(tables, key, message, signature);
    if (result !== undefined) expect(result, signature.toString("hex")).toBe(key.verifyWithHost(message, signature));
    results.push(result);
  }
  return results;
}

const countResults = (results, expected) => results.filter((result) => result === expected).length;

describe.each([
  ["Ed25519", createEd25519Curve, ed25519, (random, secret) => createEd25519Key(random, undefined, secret)],
  ["P-256", createP256Curve, p256, createP256Key],
])("%s", (_name, createCurve, { Point }, createKey) => {
  const tables = new PrecomputedTables(compile(), createCurve());

  test("sums that pass through a doubling or infinity are undecided, and never wrong", async () => {
    const random = new Random(1);
    // Under a small multiple of the base point, the two scalars often select equal or opposite table entries.
    const cases = [1n, -1n, 2n, -2n].flatMap((secret) => {
      const key = createKey(random, Point.Fn.create(secret));
      return Array.from({ length: 100 }, () => random.nextBytes(20)).map((message) => [
        key,
        message,
        key.sign(message),
      ]);
    });
    const results = await compareWithHost(tables, cases);
    expect(countResults(results, undefined)).toBeGreaterThan(10);
    // Under the Ed25519 keys ±B every sum is undecided, which leaves at most 200.
    expect(countResults(results, true)).toBeGreaterThan(190);
  });

  test("private keys at carry boundaries and near the order", async () => {
    const random = new Random(2);
    const cases = Array.from({ length: 20 }, () => {
      const [key, message] = [createKey(random, generateEdgeValue(random, Point.Fn.ORDER)), random.nextBytes(20)];
      return [message, random.nextBytes(20)].map((signedMessage) => [key, message, key.sign(signedMessage)]);
    });
    const results = await compareWithHost(tables, cases.flat());
    // The keys ±1 may leave their sums undecided.
    expect(Math.min(countResults(results, true), countResults(results, false))).toBeGreaterThanOrEqual(15);
  });
});

describe.each([WIDE_DIGIT_BITS, NARROW_DIGIT_BITS])("Ed25519 with digits of %i bits", (digitBits) => {
  const { Point } = ed25519;
  const tables = new PrecomputedTables(compile(), createEd25519Curve(), digitBits);

  test("nonces and values of S at carry boundaries and near the order", async () => {
    const random = new Random(3);
    const key = createEd25519Key(random);
    const cases = Array.from({ length: 150 }, () => {
      const message = random.nextBytes(random.nextInteger(0, 200));
      const valid = key.sign(message, generateEdgeValue(random, Point.Fn.ORDER));
      const edgeS = encodeLittleEndian(generateEdgeValue(random, Point.Fn.ORDER));
      return [valid, Buffer.concat([valid.subarray(0, 32), edgeS])].map((signature) => [key, message, signature]);
    });
    const results = await compareWithHost(tables, cases.flat());
    expect([countResults(results, true), countResults(results, false)]).toEqual([150, 150]);
  });

  test("keys and values of R with y at carry boundaries and near the prime", async () => {
    const random = new Random(4);
    const points = [];
    while (points.length < 40) {
      const point = tryDecodePoint(Point, encodeLittleEndian(generateEdgeValue(random, Point.Fp.ORDER)));
      if (point && !point.isSmallOrder()) points.push(random.nextBoolean(0.5) ? point : point.negate());
    }
    const cases = points.slice(0, 20).map((point, index) => {
      const bytes = point.toBytes();
      const x = Buffer.from(bytes).toString("base64url");
      const node = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" });
      const verifyWithHost = (message, signature) => verify(null, message, node, signature);
      const s = encodeLittleEndian(generateEdgeValue(random, Point.Fn.ORDER));
      const key = { bytes, prepareMessage: (message) => message, verifyWithHost };
      return [key, random.nextBytes(20), Buffer.concat([points[20 + index].toBytes(), s])];
    });
    expect(countResults(await compareWithHost(tables, cases), false)).toBe(20);
  });
});

describe.each([WIDE_DIGIT_BITS, NARROW_DIGIT_BITS])("P-256 with digits of %i bits", (digitBits) => {
  const { Point } = p256;
  const { BASE, Fn, Fp } = Point;
  const tables = new PrecomputedTables(compile(), createP256Curve(), digitBits);
  const encodeSignature = (r, s) => Buffer.concat([encodeBigEndian(r), encodeBigEndian(s)]);
  const hashToScalar = (message) => BigInt(`0x${createP256PublicKey(BASE).prepareMessage(message).toString("hex")}`);
  const findPoint = (x) => tryDecodePoint(Point, Uint8Array.of(2, ...encodeBigEndian(x)));

  /** A valid signature whose sum is `point`, under the key that this requires, and the same signature altered. */
  function createCases(message, point, s) {
    const r = Fn.create(point.x);
    const keyPoint = point
      .multiply(s)
      .subtract(BASE.multiply(hashToScalar(message)))
      .multiply(Fn.inv(r));
    const key = createP256PublicKey(keyPoint);
    return [r, Fn.add(r, 1n)].map((claimedR) => [key, message, encodeSignature(claimedR, s)]);
  }

  test("both scalars of the sum at carry boundaries and near the order", async () => {
    const random = new Random(5);
    const cases = [];
    while (cases.length < 60) {
      const message = random.nextBytes(20);
      const s = Fn.div(hashToScalar(message), generateEdgeValue(random, Fn.ORDER));
      const point = findPoint(Fn.mul(generateEdgeValue(random, Fn.ORDER), s));
      if (point) cases.push(...createCases(message, point, s));
    }
    const results = await compareWithHost(tables, cases);
    expect([countResults(results, true), countResults(results, false)]).toEqual([30, 30]);
  });

  test("sums with x, and values of s, at carry boundaries and near the order and the prime", async () => {
    const random = new Random(6);
    const cases = [];
    while (cases.length < 60) {
      const point = findPoint(generateEdgeValue(random, random.pick([Fp.ORDER, Fn.ORDER])));
      if (point) cases.push(...createCases(random.nextBytes(20), point, generateEdgeValue(random, Fn.ORDER)));
    }
    const results = await compareWithHost(tables, cases);
    expect([countResults(results, true), countResults(results, false)]).toEqual([30, 30]);
  });

  test("keys with x at carry boundaries and near the prime", async () => {
    const random = new Random(7);
    for (let keyCount = 0; keyCount < 20; ) {
      const keyPoint = findPoint(generateEdgeValue(random, Fp.ORDER));
      if (!keyPoint) continue;
      keyCount++;
      // Nobody knows such a private key. A valid signature exists for a chosen digest, which node:crypto cannot take.
      const [u1, u2] = [generateEdgeValue(random, Fn.ORDER), generateEdgeValue(random, Fn.ORDER)];
      const r = Fn.create(BASE.multiply(u1).add(keyPoint.multiply(u2)).x);
      const s = Fn.div(r, u2);
      const [key, digest, signature] = [
        createP256PublicKey(keyPoint),
        encodeBigEndian(Fn.mul(u1, s)),
        encodeSignature(r, s),
      ];
      expect(await compareWithHost(tables, [[key, digest, signature]])).toEqual([false]);
      expect(p256.verify(signature, digest, keyPoint.toBytes(), { prehash: false, lowS: false })).toBe(true);
      expect(await verifyWithTables(tables, { ...key, prepareMessage: () => digest }, digest, signature)).toBe(true);
    }
  });
});
