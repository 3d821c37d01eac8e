import fc from "fast-check";
import { expect, test } from "vitest";
import { LineSplitter } from "../../src/core/lines.ts";
import { assertProperty, splitIntoChunks, toText, toUtf8 } from "../support/common.ts";

test("splits like String.split at any chunk boundaries, even if each chunk is then overwritten", () => {
  const texts = fc.string({ unit: fc.constantFrom("a", "é", "\r", "\n"), maxLength: 40 });
  const chunkSizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 });
  assertProperty(
    fc.property(texts, chunkSizes, (text, sizes) => {
      const splitter = new LineSplitter();
      const lines = splitIntoChunks(toUtf8(text), sizes).flatMap((chunk) => {
        const completed = splitter.push(chunk).map(toText);
        chunk.fill(0);
        return completed;
      });
      expect([...lines, toText(splitter.takeRemainder())]).toEqual(text.split("\n"));
    }),
  );
});
