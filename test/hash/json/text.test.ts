import peerCanonicalize from "canonicalize";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { WINDOW_SIZE } from "../../../src/core/abi.ts";
import { canonicalize, canonicalizeText, hash, hashValue, parseJson } from "../../../src/index.ts";
import { CASES, chunkSizes, jsonText, numberText } from "../../support/arbitraries.ts";
import {
  assertProperty,
  captureOutcome,
  computeSha256,
  ENGINES,
  hashChunks,
  JCS,
  LEGACY,
  SIGNATRUST,
  splitIntoChunks,
  toText,
  toUtf8,
} from "../../support/common.ts";
import { generateEdgeCaseDecimals } from "../../support/decimals.ts";
import { canonicalizeChunks } from "../../support/pipelines.ts";
import { computePythonDigests, evaluateInPython } from "../../support/python.ts";

const sampleArbitrary = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 7, numRuns });
const computePeerDigest = (text) => computeSha256(peerCanonicalize(JSON.parse(text)));
const accepted = sampleArbitrary(jsonText, 400).filter(
  (text) => typeof captureOutcome(() => hash(text, "json", { engine: "js", roundIntegers: true })) === "string",
);

describe.each(ENGINES)("on %s", (engine) => {
  const options = { engine, roundIntegers: true };

  test("documents match the canonicalize package, as text and as values", () => {
    expect(accepted.length).toBeGreaterThan(250);
    for (const text of accepted) {
      expect([hash(text, "json", options), hashValue(JSON.parse(text), "json", options)], text).toEqual([
        computePeerDigest(text),
        computePeerDigest(text),
      ]);
    }
  });

  test("numbers match the host, and integers are refused exactly when they would change", () => {
    const property = fc.property(numberText, (literal) => {
      const value = Number(literal);
      const [digits, power = 0] = value.toExponential().split("e");
      const exponent = Number(power) - (digits.split(".")[1]?.length ?? 0);
      const changes =
        /^-?\d+$/.test(literal) && BigInt(digits.replace(".", "")) * 10n ** BigInt(exponent) !== BigInt(literal);
      const expected = !Number.isFinite(value) ? "number-overflow" : changes ? "unsafe-integer" : `[${value}]`;
      const result = captureOutcome(() => toText(canonicalizeText(`[${literal}]`, JCS, { engine })));
      expect(result.code ?? result).toBe(expected);
    });
    assertProperty(property, 2000);
  });

  test("doubles and their long decimal forms match the host", () => {
    const literals = generateEdgeCaseDecimals(1, 20_000);
    const expected = computeSha256(`[${literals.map(Number)}]`);
    expect([hash(`[${literals}]`, "json", options), hashValue(literals.map(Number), "json", options)]).toEqual([
      expected,
      expected,
    ]);
  });

  test("a number may be longer than a window, and its last digit still counts", () => {
    const midpoint = `1.00000000000000011102230246251565404236316680908203125${"0".repeat(3 * WINDOW_SIZE)}`;
    const tiny = `0.${"0".repeat(3 * WINDOW_SIZE)}25e${3 * WINDOW_SIZE}`;
    expect(hash(`[${midpoint},${midpoint}1,${tiny},1e-${"9".repeat(50)}]`, "json", options)).toBe(
      computeSha256("[1,1.0000000000000002,0.25,0]"),
    );
  });

  test("a string of 100,000 euro signs, read in chunks, is unchanged", () => {
    const text = `"${"€".repeat(100_000)}"`;
    expect(hashChunks(splitIntoChunks(toUtf8(text), [65_536]), "json", options)).toBe(computeSha256(text));
  });

  test("every kind of token is parsed at any offset across a window boundary", () => {
    const tail = '{"k\\u00e9y":[-12.50e1,0.30000000000000004,false,"\\ud83d\\ude00\\n"] , "a" : null}]';
    for (let shift = 0; shift < tail.length; shift++) {
      const text = `["${"x".repeat(WINDOW_SIZE - shift - 4)}",${tail}`;
      expect(hash(toUtf8(text), "json", options)).toBe(computePeerDigest(text));
    }
  });

  test("common and uncommon escapes are parsed at any offset in a vector, and at a window boundary", () => {
    const escapes = String.raw`\n\"\\n\\\"\t\r\f\b\/\u000a\\\\`;
    for (const before of [0, WINDOW_SIZE - 48]) {
      for (let shift = 0; shift < 48; shift++) {
        const text = `["\\n${"x".repeat(before + shift)}${escapes}","n"]`;
        expect(hash(toUtf8(text), "json", options)).toBe(computePeerDigest(text));
      }
    }
  });

  test("indents of any width, however they change, are only whitespace", () => {
    const widths = [2, 2, 3, 2, 55, 56, 56, 57, 57, 56, 64, 64, 200, 56, 0, 1];
    const text = `[${widths.map((width, index) => `\n${" ".repeat(width)}${index}`)}]`;
    expect(hash(text, "json", options)).toBe(computePeerDigest(text));
    expect(captureOutcome(() => hash("[\n  1,\n  2,\n \v3]", "json", options))).toMatchObject({ offset: 13 });
  });

  test("large and small members sort at every level", () => {
    const generateDocument = (depth, size) =>
      depth
        ? `{"z":${generateDocument(depth - 1, size)},"":[${generateDocument(depth - 1, size >> 2)},1],"m":{"b":1,"a":2}}`
        : `"${"x".repeat(size)}"`;
    for (const size of [10, 700, 50_000, 500_000]) {
      const text = `[${generateDocument(4, size)},${generateDocument(2, size)},${generateDocument(3, 5)}]`;
      expect(hash(text, "json", options)).toBe(computePeerDigest(text));
    }
  });

  test.each([3, 127, 128, 5000, 60_000])(
    "an object of %i keys sorts, and its earliest duplicate is the one named",
    (count) => {
      for (const endings of [
        [""],
        ["", "\uff5a", "😀", "é"],
        ["", "\n", '"', "😀", "\uff5a"],
        ["\0", "\x01", "\x1f\0\0\0\0\0\0\0"],
      ]) {
        const keys = Array.from(
          { length: count },
          (_, index) => `shared/${endings[index % endings.length]}${(index * 7919) % count}`,
        );
        const members = keys.map((key, index) => `${JSON.stringify(key)}:${index}`);
        expect(hash(`[{${members}},{${members}}]`, "json", options)).toBe(
          computePeerDigest(`[{${members}},{${members}}]`),
        );
        const error = captureOutcome(() => hash(`{${members},${members[2]},${members[0]}}`, "json", options));
        expect(error).toMatchObject({
          code: "duplicate-key",
          offset: toUtf8(`{${members},`).length,
          pointer: `/${keys[2].replace("/", "~1")}`,
        });
      }
    },
  );

  test("objects with the same key prefixes do not share a cached permutation", () => {
    const text = '[{"prefixed_b":1,"prefixed_a":2,"prefixed_c":3},{"prefixed_c":1,"prefixed_a":2,"prefixed_b":3}]';
    expect(hash(text, "json", options)).toBe(computePeerDigest(text));
  });

  test.each([
    ["// note\n{}", "no comments"],
    ["```json\n{}\n```", "Markdown fence"],
    ["[NaN]", "no NaN"],
    ['{"a":1,}', "no trailing commas"],
    [Buffer.from("{}", "utf16le"), "UTF-16"],
  ])("what people write instead of JSON is named (%#)", (text, cause) => {
    expect(() => hash(text, "json", options)).toThrow(cause);
  });

  test("an error names its cause, offset and pointer", () => {
    expect(() => hash('{"ids":[1,9007199254740993]}', "json", { engine })).toThrow(
      /roundIntegers \(--round-integers\).*byte 10, "\/ids\/1"/,
    );
  });
});

describe("legacy text", () => {
  const longLiterals = ["", ".5e-98000"].map(
    (ending) => `[1.0,-${"7".repeat(3 * WINDOW_SIZE)}${ending},{"b":1,"a":2}]`,
  );

  test.each(ENGINES)("matches Python's json.dumps on %s, and keeps 1.0 apart from 1", (engine) => {
    const texts = [
      ...accepted,
      ...sampleArbitrary(numberText, 1000).filter((literal) => Number.isFinite(Number(literal))),
      `[${generateEdgeCaseDecimals(2, 20_000)}]`,
      "[1.0,1,-0,-0.0,0.000,-0.00000,10.500,0.0001,0.00009999,999999999999999.99,9999999999999999.0,3.0000000000000001]",
      longLiterals[1],
    ];
    const expected = evaluateInPython(
      'json.dumps(json.loads(case), sort_keys=True, separators=(",", ":"), ensure_ascii=False)',
      texts,
    );
    expect(texts.map((text) => toText(canonicalizeText(text, LEGACY, { engine })))).toEqual(expected);
  });

  test("gives one outcome on every engine and chunking, valid and corrupted", () => {
    const assertEnginesAgree = (content, sizes) => {
      const expected = canonicalizeChunks([content], LEGACY, "js");
      for (const engine of ["js", "wasm"])
        expect(canonicalizeChunks(splitIntoChunks(content, sizes), LEGACY, engine)).toEqual(expected);
    };
    assertProperty(fc.property(CASES.json, chunkSizes, ({ content }, sizes) => assertEnginesAgree(content, sizes)));
    for (const text of longLiterals)
      for (const document of [text, `{"z":${text},"a":0}`]) assertEnginesAgree(toUtf8(document), [5000]);
    expect(canonicalizeChunks([toUtf8(longLiterals[0])], LEGACY, "wasm")).toContain(`-${"7".repeat(3 * WINDOW_SIZE)},`);
  });
});

test("legacy values: safe integers and BigInt are integers, and other numbers floats", () => {
  expect(canonicalize([3, -0, 2n ** 70n, 1e16, 1e-7, 0.00002, 2 ** 53], LEGACY)).toBe(
    "[3,0,1180591620717411303424,1e+16,1e-07,2e-05,9007199254740992.0]",
  );
});

test.each(Object.keys(CASES))("the Python reference accepts the same %s, with the same digest", (kind) => {
  const cases = sampleArbitrary(CASES[kind], 250);
  const actual = cases.map(({ content, profile }) => captureOutcome(() => hash(content, profile)));
  const expected = computePythonDigests(
    cases.map(({ content, profile }) => ({ profile, content: { hex: Buffer.from(content).toString("hex") } })),
  );
  // With several faults, the two may name different ones. Corruption can also produce a character that Python's Unicode lacks.
  const differing = actual.filter(
    (result, index) =>
      expected[index] !== "unicode-version" &&
      (result.code ? expected[index].startsWith("sha256:") : result !== expected[index]),
  );
  expect(differing).toEqual([]);
});

test("parseJson equals JSON.parse, but rejects duplicate keys and rounded integers", () => {
  expect(parseJson(toUtf8('\ufeff{"b":1,"__proto__":"\\ud800"}'))).toEqual(JSON.parse('{"b":1,"__proto__":"\\ud800"}'));
  expect(['{"a":1,"a":2}', "9007199254740993"].map((text) => captureOutcome(() => parseJson(text)).code)).toEqual([
    "duplicate-key",
    "unsafe-integer",
  ]);
  expect(() => canonicalizeText("1", SIGNATRUST.toUpperCase())).toThrow("the dialect must be");
});
