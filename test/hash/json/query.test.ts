// Compares projections of canonical text with JSON.parse.
import fc from "fast-check";
import { expect, test } from "vitest";
import { validateJson } from "../../../src/hash/canonical.ts";
import { withCanonicalText } from "../../../src/hash/engine/canonical-text.ts";
import {
  createQuery,
  MAX_SELECTED_OBJECTS,
  RawSlice,
  selectBase64,
  selectCached,
  selectObjects,
  selectParsed,
  selectRaw,
} from "../../../src/hash/json/query.ts";
import { CACHE_ENTRY_SIZE } from "../../../src/hash/json/query-abi.ts";
import { canonicalize } from "../../../src/index.ts";
import { assertProperty, SIGNATRUST, toText, toUtf8 } from "../../support/common.ts";

const ITEM = createQuery({ a: selectParsed(), b: selectCached() });
const MEMBERS = {
  a: selectParsed(),
  b: selectCached(),
  c: selectBase64(),
  d: selectRaw(),
  e: selectObjects(ITEM),
  fourteen_chars: { a: selectParsed() },
};
const [OPEN, CLOSED] = [createQuery(MEMBERS), createQuery(MEMBERS, { isClosed: true })];

const withText = (value, callback, engine = "wasm") =>
  withCanonicalText(engine, (text) => {
    validateJson(JSON.stringify(value, null, 1), { engine }, text);
    return callback(text);
  });
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

const unit = fc.constantFrom(...'aA0=+"\\{}[],:\n\t\b\f\r\x01é😀 ', "a".repeat(14), "\\".repeat(31));
const string = fc.string({ unit, maxLength: 12 });
const key = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom(...Object.keys(MEMBERS), "", 'a"', "aa", "fourteen_chars2") },
  string,
);
const recurring = fc.constantFrom(1, 12, "x", "xy", [1], [1, 2], { a: 1 }, { a: 12 }, "y".repeat(CACHE_ENTRY_SIZE));
const { object } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(string, fc.integer(), fc.constantFrom(null, true, false), recurring, fc.base64String()),
    fc.array(fc.oneof(tie("object"), tie("value")), { maxLength: 3 }),
    tie("object"),
  ),
  object: fc.dictionary(key, tie("value"), { maxKeys: 8, noNullPrototype: true }),
}));

function getExpectedProjection({ a, b, c, d, e, fourteen_chars: inner }) {
  const isObjectArray = Array.isArray(e) && e.length > 0 && e.every(isObject);
  const elements = isObjectArray ? e.map((element) => ({ a: element.a, b: element.b })) : undefined;
  return { a, b, c, d, e: elements, fourteen_chars: isObject(inner) ? { a: inner.a } : undefined };
}

/** Converts a RawSlice back to the value that it encodes. */
function decodeSlice(value, base64Text) {
  if (!(value instanceof RawSlice)) return value;
  if (value.encoding === "value") return JSON.parse(toText(value.bytes));
  if (value.encoding === "string") return toText(value.bytes);
  return Buffer.from(base64Text, "base64").equals(value.bytes) ? base64Text : value;
}

const project = (value, query) => withText(value, (text) => text.project(query));

function projectAndDecode(value) {
  const projection = project(value, OPEN);
  return { ...projection, c: decodeSlice(projection.c, value.c), d: decodeSlice(projection.d) };
}

test("a projection equals the parsed members, and a closed query rejects unselected members", () => {
  assertProperty(
    fc.property(object, (value) => {
      expect(projectAndDecode(value)).toEqual(getExpectedProjection(value));
      const isMatch = project(value, CLOSED) !== undefined;
      expect(isMatch).toBe(Object.keys(value).every((name) => Object.hasOwn(MEMBERS, name)));
    }),
    3000,
  );
});

test("omitMembers removes two members from a root or nested object, and keeps the others", () => {
  const nestedQuery = createQuery({ c: selectParsed(), nested: MEMBERS });
  assertProperty(
    fc.property(object, object, (value, members) => {
      const remaining = { ...value, "": 0, c: undefined, e: undefined };
      const complete = { ...remaining, c: "AAAA", e: members };
      const omitAfter = (query) => (text) => text.project(query) && toText(text.omitMembers(MEMBERS, "c", "e"));
      const expected = canonicalize(remaining, SIGNATRUST);
      expect(withText(complete, omitAfter(OPEN))).toBe(expected);
      expect(withText({ c: 1, nested: complete }, omitAfter(nestedQuery))).toBe(expected);
    }),
  );
});

test("a value cached during a failed match does not return a stale entry", () => {
  expect(project({ b: "first" }, CLOSED).b).toBe("first");
  for (let index = 0; index < 20; index++) {
    // The kernel caches `b` before it reaches the member that fails the match.
    expect(project({ b: `value ${index}`, other: 0 }, CLOSED)).toBeUndefined();
    if (index % 4 === 3) expect(project({ b: `value ${index}` }, CLOSED).b).toBe(`value ${index}`);
  }
});

test("a cached value does not match a longer value with the same prefix", () => {
  const values = [1, 12, 1.5, "x", "xy", 'x"', [1], [1, 2], { a: 1 }, { a: 12 }];
  expect(values.map((b) => project({ b }, ITEM).b)).toEqual(values);
});

test("an array of more than MAX_SELECTED_OBJECTS objects is not projected", () => {
  const projectElements = (count) => project({ e: Array(count).fill({}) }, OPEN).e;
  expect(projectElements(MAX_SELECTED_OBJECTS)).toHaveLength(MAX_SELECTED_OBJECTS);
  expect(projectElements(MAX_SELECTED_OBJECTS + 1)).toBeUndefined();
});

test("projection works during and after a text that grows the instance's memory", () => {
  for (const length of [100_000, 9_000_000, 10]) {
    const value = { a: "a".repeat(length), b: "b", d: "\n".repeat(length >> 4) };
    expect(projectAndDecode(value)).toEqual(getExpectedProjection(value));
  }
});

test.each(["js", "wasm"])("the first difference from other bytes is found on engine %s", (engine) => {
  const value = ["0123456789".repeat(5)];
  const bytes = toUtf8(JSON.stringify(value));
  const findDifference = (other) => withText(value, (text) => text.findFirstDifference(other), engine);
  expect([findDifference(bytes), findDifference(Uint8Array.of(...bytes, 0))]).toEqual([undefined, bytes.length]);
  for (let offset = 0; offset < bytes.length; offset++)
    expect([findDifference(bytes.with(offset, 0)), findDifference(bytes.subarray(0, offset))]).toEqual([
      offset,
      offset,
    ]);
});
