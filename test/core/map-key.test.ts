import { expect, test } from "vitest";
import { toMapKey } from "../../src/core/map-key.ts";

test("distinct texts get distinct keys, none longer than V8 hashes by content", () => {
  const prefix = "a".repeat(17_000);
  const texts = ["", "a", prefix, `${prefix}\ud800`, `${prefix}\ud801`, toMapKey(prefix), prefix.slice(0, 16_382)];
  const keys = texts.map(toMapKey);
  expect(new Set(keys).size).toBe(texts.length);
  expect(Math.max(...keys.map(({ length }) => length))).toBe(16_383);
  expect(texts.map(toMapKey)).toEqual(keys);
});
