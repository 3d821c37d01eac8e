import { describe, expect, test } from "vitest";
import { canonicalize, canonicalizeText, hash, hashValue } from "../../src/index.ts";
import { captureOutcome, computeSha256, ENGINES, JCS, LEGACY, SIGNATRUST, toText } from "../support/common.ts";
import { gzippedLines, list, read } from "./data.ts";

const numbers = gzippedLines("jcs", "es6-numbers-100k.txt.gz").map((line) => {
  const [hex, expected] = line.split(",");
  return { value: Buffer.from(hex.padStart(16, "0"), "hex").readDoubleBE(), expected };
});
const listParsingFiles = (prefix) => list("json-parsing").filter((name) => name.startsWith(prefix));

test("the data is all there", () => {
  expect(numbers).toHaveLength(100000);
  expect(
    [list("jcs", "input"), listParsingFiles("y_"), listParsingFiles("n_")].every((names) => names.length > 5),
  ).toBe(true);
});

describe.each(ENGINES)("on %s", (engine) => {
  test.each(list("jcs", "input"))("JCS file %s", (name) => {
    const [input, output] = [read("jcs", "input", name), read("jcs", "output", name)];
    expect(toText(canonicalizeText(input, JCS, { engine }))).toBe(toText(output));
    expect(canonicalize(JSON.parse(toText(input)))).toBe(toText(output));
    expect(hashValue(JSON.parse(toText(input)), "json", { engine })).toBe(computeSha256(output));
  });

  test("100,000 numbers, as values and in four spellings", () => {
    const expected = computeSha256(`[${numbers.map((number) => number.expected)}]`);
    const values = numbers.map(({ value }) => value);
    expect(hashValue(values, "json", { engine })).toBe(expected);
    for (const formatNumber of [String, ...[16, 18, 40].map((digits) => (value) => value.toExponential(digits))]) {
      expect(hash(`[${values.map(formatNumber)}]`, "json", { engine })).toBe(expected);
    }
  });

  describe.each([JCS, SIGNATRUST, LEGACY])("JSONTestSuite in %s", (dialect) => {
    const canonicalizeFile = (name, options = { engine }) =>
      captureOutcome(() => toText(canonicalizeText(read("json-parsing", name), dialect, options)));

    test("refuses every n_ file", () => {
      expect(listParsingFiles("n_").filter((name) => !canonicalizeFile(name).code)).toEqual([]);
    });

    test("accepts every y_ file with its meaning, but for duplicate keys", () => {
      const parseIgnoringNegativeZero = (text) => JSON.parse(text, (_key, value) => (value === 0 ? 0 : value));
      for (const name of listParsingFiles("y_")) {
        if (name.includes("duplicated_key")) expect(canonicalizeFile(name).code).toBe("duplicate-key");
        else
          expect(parseIgnoringNegativeZero(canonicalizeFile(name)), name).toEqual(
            parseIgnoringNegativeZero(toText(read("json-parsing", name))),
          );
      }
    });

    test("treats every file as the reference engine does", () => {
      for (const name of listParsingFiles("").filter((file) => file.endsWith(".json"))) {
        expect(canonicalizeFile(name), name).toEqual(canonicalizeFile(name, { engine: "js" }));
      }
    });
  });
});
