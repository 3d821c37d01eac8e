import fc from "fast-check";
import { expect, test } from "vitest";
import { copyJson } from "../../../src/hash/json/copy.ts";
import { assertProperty } from "../../support/common.ts";

const roundTripJson = (value) => JSON.parse(JSON.stringify(value));

test("a copy equals the result of a JSON round trip", () => {
  assertProperty(
    fc.property(fc.jsonValue({ maxDepth: 12 }), (value) => void expect(copyJson(value)).toEqual(roundTripJson(value))),
  );
  const edgeCases = [
    -0,
    [undefined],
    { a: undefined },
    new Date(0),
    JSON.parse('{"__proto__":{"a":1}}'),
    Object("a"),
    "\ud800",
  ];
  for (const value of edgeCases) expect(copyJson({ value })).toStrictEqual(roundTripJson({ value }));
});

test("a value that JSON would lose is rejected, with its pointer", () => {
  const cycle = {};
  cycle.self = cycle;
  for (const value of [Number.NaN, new Map(), () => {}, 1n, cycle])
    expect(() => copyJson({ a: [value] })).toThrow("/a/0");
});
