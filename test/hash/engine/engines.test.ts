// The engines, and every chunking of the content, agree on the digest or on the complete error.
import fc from "fast-check";
import { sha256 as hashWasm } from "hash-wasm";
import { describe, expect, test } from "vitest";
import { WINDOW_SIZE } from "../../../src/core/abi.ts";
import { hash } from "../../../src/index.ts";
import { CASES, chunkSizes } from "../../support/arbitraries.ts";
import {
  assertProperty,
  buildProfile,
  captureOutcome,
  computeSha256,
  ENGINES,
  hashChunks,
  splitIntoChunks,
} from "../../support/common.ts";
import { hashThroughEngine } from "../../support/pipelines.ts";

const listIntegersAround = (center, radius) =>
  Array.from({ length: 2 * radius + 1 }, (_, index) => center - radius + index);

describe.each(ENGINES)("SHA-256 on %s", (engine) => {
  const bytes = Uint8Array.from({ length: 3 * WINDOW_SIZE }, (_, index) => (index * 131 + (index >> 8)) % 128);
  const lengths = [
    ...listIntegersAround(130, 130),
    ...[4096, 8192, WINDOW_SIZE, 2 * WINDOW_SIZE].flatMap((center) => listIntegersAround(center, 66)),
  ];

  test("matches node:crypto and hash-wasm around block, batch and window boundaries", async () => {
    for (const length of lengths) {
      const content = bytes.subarray(0, length);
      const expected = computeSha256(content);
      expect(`sha256:${await hashWasm(content)}`).toBe(expected);
      expect(hash(content, "binary", { engine })).toBe(expected);
      expect(hash(content, "text", { engine })).toBe(expected);
      expect(hashChunks(splitIntoChunks(content, [63, 5000, 1]), "binary", { engine })).toBe(expected);
    }
  });
});

test("any byte instead of a value, followed by invalid UTF-8, gives the same error on both engines", () => {
  for (let byte = 0; byte < 128; byte++) {
    const [js, wasm] = ["js", "wasm"].map((engine) =>
      captureOutcome(() => hash(Uint8Array.of(0x5b, byte, 0xaf), "json", { engine })),
    );
    expect(wasm).toEqual(js);
  }
});

describe.each(Object.entries(CASES))("%s, valid and corrupted", (_name, cases) => {
  test("gives one outcome on every engine and chunking", () => {
    // Another user of the shared instance forces the session out between chunks.
    const hashOtherContent = () => hash('{"z":"e\u0301","a":[1.50]}', buildProfile("utf-8", "NFKD", "rfc-8785-jcs"));
    const property = fc.property(cases, chunkSizes, fc.boolean(), ({ profile, content }, sizes, roundIntegers) => {
      const expected = captureOutcome(() => hash(content, profile, { engine: "js", roundIntegers }));
      expect(captureOutcome(() => hash(content, profile, { roundIntegers }))).toEqual(expected);
      for (const engine of ["js", "wasm"]) {
        expect(hashThroughEngine(splitIntoChunks(content, sizes), profile, { engine, roundIntegers })).toEqual(
          expected,
        );
      }
      expect(
        hashThroughEngine(splitIntoChunks(content, [1]), profile, { engine: "wasm", roundIntegers }, hashOtherContent),
      ).toEqual(expected);
    });
    assertProperty(property);
  });
});
