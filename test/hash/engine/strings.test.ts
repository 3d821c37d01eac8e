// Compares the kernels' transcoding of strings, and their rendering of JS values, with the `js` engine.
import { describe, expect, test } from "vitest";
import { Random } from "../../../bench/random.ts";
import { WINDOW_SIZE } from "../../../src/core/abi.ts";
import { canonicalizeToBytes } from "../../../src/hash/canonical.ts";
import { hash, hashValue } from "../../../src/index.ts";
import {
  buildProfile,
  captureOutcome,
  computeSha256,
  hashChunks,
  LEGACY,
  SIGNATRUST,
  splitIntoChunks,
} from "../../support/common.ts";
import { generateEdgeCaseDecimals } from "../../support/decimals.ts";
import { generateNumber, generateString, generateValue } from "../../support/random-content.ts";

const UTF8 = buildProfile("utf-8");

function expectSameOutcome(computeDigest) {
  const expected = captureOutcome(() => computeDigest({ engine: "js" }));
  expect(captureOutcome(() => computeDigest({ engine: "auto" }))).toEqual(expected);
}

describe("strings", () => {
  test("every code point is transcoded as the host encodes it", () => {
    const codePoints = Array.from({ length: 0x110000 - 0x800 }, (_, index) => (index < 0xd800 ? index : index + 0x800));
    const text = codePoints.map((codePoint) => String.fromCodePoint(codePoint)).join("");
    for (const prefix of ["", "a"]) expect(hash(prefix + text, UTF8)).toBe(computeSha256(prefix + text));
  });

  test.each(["a", "é", "ж", "語", "😀"])("a pair or a lone surrogate after %s, at each boundary", (filler) => {
    const windowLength = Math.floor((WINDOW_SIZE * filler.length) / Buffer.byteLength(filler));
    const lengths = Array.from({ length: 100 }, (_, index) => [index, windowLength - 98 + index]).flat();
    for (const length of lengths) {
      const prefix = "a".repeat(length % filler.length) + filler.repeat(length / filler.length);
      for (const suffix of ["", "z".repeat(40)]) {
        const text = `${prefix}😀${suffix}`;
        expect(hash(text, UTF8, { engine: "wasm" })).toBe(computeSha256(text));
        for (const surrogate of ["\ud83d", "\ude00", "\ud83d\ud83d"]) {
          expect(() => hash(prefix + surrogate + suffix, UTF8, { engine: "wasm" })).toThrow(
            expect.objectContaining({ code: "lone-surrogate", offset: Buffer.byteLength(prefix) }),
          );
        }
      }
    }
  });

  test("random strings give the js engine's outcome, whole and in chunks", () => {
    const random = new Random(21);
    for (let run = 0; run < 400; run++) {
      const text = generateString(random, random.pick([40, 400, 400, 50_000]), random.nextBoolean(0.3));
      const chunks = splitIntoChunks(text, [random.nextInteger(1, 20_000), random.nextInteger(1, 9)]);
      const profile = random.pick([UTF8, "text", buildProfile("base64")]);
      expectSameOutcome((options) => hash(text, profile, options));
      expectSameOutcome((options) => hashChunks(chunks, profile, options));
    }
  });
});

describe("values", () => {
  test("random values give the js engine's outcome in every dialect", () => {
    const random = new Random(22);
    for (let run = 0; run < 300; run++) {
      const value = generateValue(random, random.nextBoolean(0.3));
      const dialect = random.pick(["rfc-8785-jcs", SIGNATRUST, LEGACY]);
      expectSameOutcome(({ engine }) => computeSha256(canonicalizeToBytes(value, dialect, engine)));
    }
  });

  test("doubles are formatted as the host formats them", () => {
    const random = new Random(23);
    const values = Array.from({ length: 200_000 }, () => generateNumber(random));
    for (let exponent = -1074; exponent < 1024; exponent++) values.push(2 ** exponent, -3 * 2 ** (exponent - 2));
    values.push(...generateEdgeCaseDecimals(23, 50_000).map(Number));
    expect(hashValue(values, "json", { engine: "wasm" })).toBe(computeSha256(JSON.stringify(values)));
  });

  test("an integer longer than a batch keeps its commas", () => {
    const digits = "7".repeat(3 * WINDOW_SIZE);
    const bytes = canonicalizeToBytes([1, BigInt(digits), 2], LEGACY, "wasm");
    expect(computeSha256(bytes)).toBe(computeSha256(`[1,${digits},2]`));
  });

  test("adjacent strings do not join their lone surrogates", () => {
    const long = "a".repeat(WINDOW_SIZE - 1);
    for (const value of [["\ud83d", "\ude00"], { "a\ud83d": "\ude00" }, [`${long}\ud83d`, "", `\ude00${long}`]]) {
      expect(hashValue(value, buildProfile("utf-8", "none", SIGNATRUST))).toBe(computeSha256(JSON.stringify(value)));
      expect(captureOutcome(() => hashValue(value))).toEqual(
        captureOutcome(() => hashValue(value, "json", { engine: "js" })),
      );
    }
  });

  test("keys are right after the token table overflows, within a value and between values", () => {
    const objects = Array.from({ length: 4000 }, (_, index) => ({ [`${index}`.padStart(100, "k")]: index }));
    const value = objects.flatMap((object) => [object, object, object]);
    for (let run = 0; run < 3; run++) expect(hashValue(value)).toBe(computeSha256(JSON.stringify(value)));
  });

  test("a key whose escaped text exceeds a token is written in full", () => {
    const value = Array(3).fill({ ["\u0001".repeat(128)]: 1, ["語".repeat(84)]: 2, ["語".repeat(85)]: 3 });
    expect(hashValue(value)).toBe(computeSha256(JSON.stringify(value)));
  });
});
