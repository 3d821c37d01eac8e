// The results of the precomputed tables, without the host confirming rejections.
import { ED25519_TORSION_SUBGROUP, ed25519 } from "@noble/curves/ed25519.js";
import { p256 } from "@noble/curves/nist.js";
import { describe, expect, test } from "vitest";
import { compile } from "#curves";
import { Random } from "../../bench/random.ts";
import { MAX_BATCH_SIZE, MAX_MESSAGE_BYTES, NARROW_DIGIT_BITS, WIDE_DIGIT_BITS } from "../../src/keys/curves/abi.ts";
import { createEd25519Curve } from "../../src/keys/curves/ed25519.ts";
import { createP256Curve } from "../../src/keys/curves/p256.ts";
import { CurveContext, SIGNATURES_BEFORE_TABLE } from "../../src/keys/curves/precomputed-verifier.ts";
import { PrecomputedTables } from "../../src/keys/curves/tables.ts";
import { encodeDerSignature } from "../../src/keys/ecdsa.ts";
import { createEcdsaVerifier } from "../../src/keys/ecdsa-verifier.ts";
import { isCanonicalSignature } from "../../src/keys/ed25519/rules.ts";
import {
  createEd25519Key,
  createP256Key,
  createP256PublicKey,
  encodeBigEndian,
  encodeLittleEndian,
  generateScalar,
  verifyWithTables,
} from "../support/curves.ts";

const random = new Random(256);

function generateCases(key, count) {
  const cases = Array.from({ length: count }, (_, index) => {
    const message = random.nextBytes(index % 300);
    const signature = key.sign(message);
    if (index % 3 === 1) signature[random.nextInteger(0, 63)] ^= 1 << random.nextInteger(0, 7);
    if (index % 7 === 2) message[0] ^= 1;
    return [key, message, signature];
  });
  // Only those reach Ed25519's tables.
  return cases.filter(([, , signature]) => key.bytes.length > 32 || isCanonicalSignature(signature));
}

async function expectAgreement(tables, cases) {
  const expected = cases.map(([key, ...each]) => key.verifyWithHost(...each));
  expect(await Promise.all(cases.map((each) => verifyWithTables(tables, ...each)))).toEqual(expected);
  return expected;
}

describe.each([
  [createEd25519Curve(), createEd25519Key, WIDE_DIGIT_BITS],
  [createP256Curve(), createP256Key, WIDE_DIGIT_BITS],
  [{ ...createEd25519Curve(), maxTableCount: 1 }, createEd25519Key, NARROW_DIGIT_BITS],
  [{ ...createP256Curve(), maxTableCount: 1 }, createP256Key, NARROW_DIGIT_BITS],
])("on curve and digit width %#", (curve, createKey, digitBits) => {
  const tables = new PrecomputedTables(compile(), curve, digitBits);
  const createPrecomputedKey = () => {
    const key = createKey(random);
    tables.buildTable(key.bytes);
    return key;
  };

  test("the tables agree with node:crypto on valid and altered signatures, past two batches", async () => {
    expect(
      new Set(await expectAgreement(tables, generateCases(createPrecomputedKey(), 2 * MAX_BATCH_SIZE + 50))).size,
    ).toBe(2);
  });

  test("each signature keeps its own verdict in a batch of any size, under several keys", async () => {
    const cases = [createPrecomputedKey(), createPrecomputedKey(), createPrecomputedKey()].flatMap((key) =>
      generateCases(key, 4),
    );
    for (let size = cases.length; size > 0; size--) await expectAgreement(tables, cases.slice(-size));
  });

  test("the table count is bounded, and a reused table verifies only its new key, even for a pending signature", async () => {
    const keys = Array.from({ length: tables.capacity + 2 }, createPrecomputedKey);
    const message = random.nextBytes(10);
    expect(await Promise.all(keys.map((key) => verifyWithTables(tables, key, message, key.sign(message))))).toEqual(
      keys.map((_, index) => index >= 2 || undefined),
    );
    const next = createKey(random);
    const forged = next.sign(message);
    const waiting = keys.slice(2).map((key) => verifyWithTables(tables, key, message, forged));
    tables.buildTable(next.bytes);
    expect(await Promise.all(waiting)).toEqual(waiting.map(() => false));
    expect(await verifyWithTables(tables, next, message, forged)).toBe(true);
  });
});

test("a key gets a narrow table while the wide ones are in use, and a wide one once one is idle", async () => {
  const context = new CurveContext(
    () => ({ ...createEd25519Curve(), maxTableCount: 1 }),
    (message) => message,
  );
  const [first, second, third] = Array.from({ length: 3 }, () => createEd25519Key(random));
  for (const { bytes } of [first, second]) context.buildTable(bytes);
  const [wide, narrow] = [first, second].map(({ bytes }) => context.findTables(bytes));
  expect([wide.capacity, narrow.capacity]).toEqual([1, 32]);

  const message = random.nextBytes(10);
  const signature = second.sign(message);
  const results = Array.from({ length: 5000 }, () => verifyWithTables(narrow, second, message, signature));
  expect(new Set(await Promise.all(results))).toEqual(new Set([true]));
  context.buildTable(third.bytes);
  expect([first, third].map(({ bytes }) => context.findTables(bytes) === wide)).toEqual([false, true]);
});

describe.each([WIDE_DIGIT_BITS, NARROW_DIGIT_BITS])("Ed25519 with digits of %i bits", (digitBits) => {
  const tables = new PrecomputedTables(compile(), createEd25519Curve(), digitBits);

  test.each([1, 2, 3, 4, 5, 6, 7])(
    "the tables agree with node:crypto under a key of mixed order (%i)",
    async (index) => {
      const key = createEd25519Key(random, ed25519.Point.fromHex(ED25519_TORSION_SUBGROUP[index]));
      tables.buildTable(key.bytes);
      await expectAgreement(tables, generateCases(key, 40));
    },
  );

  test("R must be the sum itself: not its negative, nor either plus a point of small order", async () => {
    const key = createEd25519Key(random);
    tables.buildTable(key.bytes);
    const message = random.nextBytes(10);
    const torsion = ED25519_TORSION_SUBGROUP.map((hex) => ed25519.Point.fromHex(hex));
    for (const nonce of [5n, 6n, 7n, 8n]) {
      const sum = ed25519.Point.BASE.multiply(nonce);
      const claims = [sum, sum.negate()].flatMap((point) => torsion.map((extra) => point.add(extra)));
      const cases = claims.map((point) => [key, message, key.sign(message, nonce, point.toBytes())]);
      expect(await expectAgreement(tables, cases)).toEqual(claims.map((point) => point.equals(sum)));
    }
  });

  test("the tables accept the longest message, and leave a longer one, or a key off the curve, to the host", async () => {
    const key = createEd25519Key(random);
    const offCurve = { ...key, bytes: encodeLittleEndian(2n) };
    for (const { bytes } of [key, offCurve]) tables.buildTable(bytes);
    const [longest, longer] = [MAX_MESSAGE_BYTES, MAX_MESSAGE_BYTES + 1].map((length) => random.nextBytes(length));
    expect(await verifyWithTables(tables, key, longest, key.sign(longest))).toBe(true);
    expect(await verifyWithTables(tables, key, longer, key.sign(longer))).toBeUndefined();
    expect(await verifyWithTables(tables, offCurve, longest, key.sign(longest))).toBeUndefined();
  });

  test("a sum that the affine formulas cannot compute leaves its whole batch undecided, and not the next", async () => {
    const key = createEd25519Key(random);
    tables.buildTable(key.bytes);
    const message = random.nextBytes(10);
    const [good, neutral] = [key.sign(message), key.sign(message, 0n, ed25519.Point.ZERO.toBytes())];
    const results = await Promise.all([good, neutral].map((each) => verifyWithTables(tables, key, message, each)));
    expect([...results, await verifyWithTables(tables, key, message, good)]).toEqual([undefined, undefined, true]);
  });
});

describe.each([WIDE_DIGIT_BITS, NARROW_DIGIT_BITS])("P-256 with digits of %i bits", (digitBits) => {
  const { BASE, Fn } = p256.Point;
  const N = Fn.ORDER;
  const tables = new PrecomputedTables(compile(), createP256Curve(), digitBits);
  const message = random.nextBytes(20);
  const e = BigInt(`0x${createP256PublicKey(BASE).prepareMessage(message).toString("hex")}`);
  const encodeRawSignature = (r, s) => Buffer.concat([encodeBigEndian(r), encodeBigEndian(s)]);
  /** The key under which a signature's sum is this point. */
  const deriveKey = (point, r, s) => {
    const key = createP256PublicKey(point.multiply(s).subtract(BASE.multiply(e)).multiply(Fn.inv(r)));
    tables.buildTable(key.bytes);
    return key;
  };
  function findPoint(x) {
    try {
      return p256.Point.fromBytes(Uint8Array.of(2, ...encodeBigEndian(x)));
    } catch {
      return findPoint(x + 1n);
    }
  }

  test("an x above the order counts modulo it, and r or s out of range is never valid", async () => {
    for (const point of [findPoint(N + 1n), findPoint(1n)]) {
      const [r, s] = [point.x % N, 5n];
      const key = deriveKey(point, r, s);
      // biome-ignore format: a signature to each pair
      const pairs = [[r, s], [r, N - s], [r + N, s], [r, s + N], [0n, s], [r, 0n], [N, s], [r, N], [r + 1n, s]];
      const cases = pairs.map((pair) => [key, message, encodeRawSignature(...pair)]);
      expect(await expectAgreement(tables, cases)).toEqual(pairs.map((_, index) => index < 2));
    }
  });

  test("scalars with digits of zero, and with carries all the way, give the right sum", async () => {
    const halves = BigInt(`0b${"10000000000".repeat(23)}`);
    for (const padded of [
      N + 1n,
      2n * N - 1n,
      2n ** 256n,
      2n ** 256n - 1n,
      2n ** 256n + halves,
      2n ** 256n + halves - 1n,
    ]) {
      const point = BASE.multiply(generateScalar(N, random));
      for (const numerator of [e, point.x]) {
        const s = Fn.div(numerator, padded - N);
        expect(
          await verifyWithTables(tables, deriveKey(point, point.x, s), message, encodeRawSignature(point.x, s)),
        ).toBe(true);
      }
    }
  });

  test("a compressed key gets no table", () => {
    const spki = Buffer.from(`3039301306072a8648ce3d020106082a8648ce3d030107032200${BASE.toHex(true)}`, "hex");
    tables.buildTable(spki);
    expect(tables.hasTable(spki)).toBe(false);
  });

  test("no verdict depends on whether the key has a table yet, even where the formulas fail", async () => {
    // Under the key G, equal scalars make the formulas add a point to itself, and opposite ones to its negative.
    const key = createP256Key(random, 1n);
    const verifier = createEcdsaVerifier("p256", key.bytes);
    const good = key.sign(message);
    const signatures = [good, encodeRawSignature(e, 7n), encodeRawSignature(N - e, 7n), good.with(5, good[5] ^ 1)];
    const expected = signatures.map((signature) => key.verifyWithHost(message, signature));
    expect(expected).toEqual([true, false, false, false]);
    for (const round of ["before", "after"]) {
      for (const form of [(signature) => signature, encodeDerSignature]) {
        const results = signatures.map((signature) =>
          verifier.verify(message, form(signature), { isSpeculative: true }),
        );
        expect(await Promise.all(results), round).toEqual(expected);
      }
      for (let count = 0; count <= SIGNATURES_BEFORE_TABLE; count++) await verifier.verify(message, good);
    }
    expect(verifier.verify(message, good)).toBeInstanceOf(Promise);
  });
});
