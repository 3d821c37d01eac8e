import { runInNewContext } from "node:vm";
import peerCanonicalize from "canonicalize";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { canonicalize, hash, hashValue } from "../../../src/index.ts";
import { jsonTextWithSurrogates, normalization } from "../../support/arbitraries.ts";
import {
  assertProperty,
  buildProfile,
  captureOutcome,
  computeSha256,
  ENGINES,
  JCS,
  SIGNATRUST,
} from "../../support/common.ts";

const nestInArrays = (levels, inner = 0) => Array.from({ length: levels }).reduce((value) => [value], inner);

class Point {
  y = 2;
  x = 1;
}

const cycle = { list: [] };
cycle.list.push({ back: cycle });

describe.each(ENGINES)("on %s", (engine) => {
  const computeDigest = (value) => hashValue(value, "json", { engine });

  test.each([
    [{ v: { toJSON: () => ({ z: 1, a: 2 }) } }, '{"v":{"a":2,"z":1}}'],
    [{ a: undefined, z: 1 }, '{"z":1}'],
    [{ a: { toJSON: () => undefined }, b: [{ toJSON: (key) => key }] }, '{"b":["0"]}'],
    [Object.assign([], { 0: 1, 2: 3.5, 4: 0.5 }), "[1,null,3.5,null,0.5]"],
    [[Object(1), Object("s"), Object(false), new Date(0), -0], '[1,"s",false,"1970-01-01T00:00:00.000Z",0]'],
    [
      [new Point(), Object.assign(Object.create(null), { b: 1 }), runInNewContext("({ b: [1], a: 2 })")],
      '[{"x":1,"y":2},{"b":1},{"a":2,"b":[1]}]',
    ],
    [JSON.parse('{"9":0,"10":0,"__proto__":{"q":1},"toJSON":1}'), '{"10":0,"9":0,"__proto__":{"q":1},"toJSON":1}'],
    [nestInArrays(1000), `${"[".repeat(1000)}0${"]".repeat(1000)}`],
  ])("follows JSON.stringify (%#)", (value, expected) => {
    // The third time, a shape's keys are copied from its cache.
    for (let iteration = 0; iteration < 3; iteration++) expect(computeDigest(value)).toBe(computeSha256(expected));
  });

  test.each([
    new Map([[1, 2]]),
    new Set(),
    new WeakMap(),
    new Uint8Array(1),
    new ArrayBuffer(1),
    Promise.resolve(),
    new Error("lost"),
    /lost/,
    new Date(Number.NaN),
    Number.NaN,
    Number.NEGATIVE_INFINITY,
    1n,
    Object(1n),
    () => 1,
    Symbol("lost"),
    { toJSON: () => new Map() },
  ])("refuses what would be lost, with its path (%#)", (value) => {
    expect(captureOutcome(() => computeDigest({ "a/b": [0.5, value] }))).toMatchObject({
      code: "unsupported-value",
      pointer: "/a~1b/1",
    });
  });

  test("refuses undefined, a cycle, too much nesting and a lone surrogate", () => {
    expect(captureOutcome(() => computeDigest(undefined)).code).toBe("unsupported-value");
    expect(captureOutcome(() => computeDigest({ top: cycle }))).toMatchObject({
      message: expect.stringContaining("circular"),
      pointer: "/top/list/0/back",
    });
    expect(captureOutcome(() => computeDigest(nestInArrays(1001))).code).toBe("too-deep");
    expect(captureOutcome(() => computeDigest({ a: `${"x".repeat(9000)}\ud800` }))).toMatchObject({
      code: "lone-surrogate",
      pointer: "/a",
    });
  });

  test("the same object may appear twice, at any depth", () => {
    const shared = nestInArrays(20, { a: 1 });
    expect(computeDigest(nestInArrays(20, [shared, shared]))).toBe(
      computeSha256(JSON.stringify(nestInArrays(20, [shared, shared]))),
    );
  });

  test("a getter or toJSON may call back into the library, and its own error passes through", () => {
    const inner = { z: "é".repeat(50_000), a: [0.1, 0.2] };
    const innerDigest = computeSha256(peerCanonicalize(inner));
    const list = Object.defineProperty([0.5, 0, 1.5], 1, { get: () => computeDigest(inner).length + 0.5 });
    const value = { a: inner, b: { toJSON: () => hash(JSON.stringify(inner), "json", { engine }) }, c: list };
    const expected = computeSha256(peerCanonicalize({ a: inner, b: innerDigest, c: [0.5, 71.5, 1.5] }));
    expect([computeDigest(value), hashValue(value, buildProfile("utf-8", "NFC", JCS), { engine })]).toEqual([
      expected,
      expected,
    ]);
    expect(() => computeDigest([{ toJSON: () => JSON.parse("{") }])).toThrow(SyntaxError);
  });

  test("long strings, long keys and long number arrays cross every buffer boundary", () => {
    const strings = ["\0", "😀", 'é"', "x"].flatMap((unit) => [unit.repeat(70_001), `a${unit.repeat(8192)}`]);
    const wide = Object.fromEntries(
      Array.from({ length: 200 }, (_, index) => ["\0".repeat(120) + index, "\x01".repeat(50)]),
    );
    const value = {
      strings,
      ["\0".repeat(30_000)]: Array.from({ length: 9000 }, (_, index) => -index / 7e300),
      wide: [wide, wide, wide],
      empty: Array(50_000).fill([]),
    };
    expect(computeDigest(value)).toBe(computeSha256(peerCanonicalize(value)));
  });

  test("a value hashes as its text does, under any JSON profile", () => {
    const profiles = fc
      .tuple(normalization, fc.constantFrom(JCS, SIGNATRUST))
      .map((fields) => buildProfile("utf-8", ...fields));
    const property = fc.property(jsonTextWithSurrogates, profiles, (text, profile) => {
      const expected = captureOutcome(() => hash(text, profile, { engine: "js", roundIntegers: true }));
      fc.pre(typeof expected === "string");
      expect(hashValue(JSON.parse(text), profile, { engine })).toBe(expected);
    });
    assertProperty(property, 150);
  });
});

test("one shape keeps a separate order for each dialect", () => {
  const value = { "\uff5a": 1, "🎉": 2 };
  for (let iteration = 0; iteration < 3; iteration++) {
    expect([canonicalize(value), canonicalize(value, SIGNATRUST)]).toEqual([
      '{"🎉":2,"\uff5a":1}',
      '{"\uff5a":1,"🎉":2}',
    ]);
  }
});

test("a value needs a JSON profile", () => expect(() => hashValue({}, "text")).toThrow("canonicalization_profile"));
