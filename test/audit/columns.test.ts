import fc from "fast-check";
import { expect, test } from "vitest";
import { DigestInterner, StringColumn } from "../../src/audit/columns.ts";
import { computeSha256 } from "../support/common.ts";

test("a string column returns strings as an array does", () => {
  const text = fc.oneof(
    fc.string({ unit: "binary", maxLength: 4 }),
    fc.constantFrom("", "\ufeffa", "é", "Ã©", "€".repeat(100_000), "a".repeat(90_000)),
  );
  const property = fc.property(fc.array(text), (texts) => {
    const column = new StringColumn();
    for (const [row, each] of texts.entries()) expect(column.append(each)).toBe(row);
    expect(texts.every((each, row) => column.get(row) === each)).toBe(true);
  });
  fc.assert(property, { seed: 20, numRuns: 100 });
});

test("an interner keeps each digest's index as it grows", () => {
  const interner = new DigestInterner();
  const digests = Array.from({ length: 20_000 }, (_, index) => computeSha256(String(index)));
  for (const digest of digests) interner.intern(digest);
  expect(
    digests.every((digest, index) => interner.intern(digest.slice(7)) === index && interner.get(index) === digest),
  ).toBe(true);
});
