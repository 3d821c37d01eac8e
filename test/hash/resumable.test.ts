import { createHash } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createHasher, createProfile, hash, restoreHasher, saltedProfile } from "../../src/index.ts";
import { CASES, chunkSizes, normalization, text } from "../support/arbitraries.ts";
import {
  assertProperty,
  buildProfile,
  captureOutcome,
  computeSha256,
  ENGINES,
  splitIntoChunks,
  toUtf8,
} from "../support/common.ts";

/** Saves after each chunk, and restores on the next of `engines`. */
function hashWithRestores(chunks, profile, engines, options = {}) {
  return captureOutcome(() => {
    let hasher = createHasher(profile, { ...options, resumable: true, engine: engines[0] });
    for (const [index, chunk] of chunks.entries())
      hasher = restoreHasher(hasher.update(chunk).saveState(), profile, { engine: engines[index % engines.length] });
    return hasher.digest();
  });
}

const engines = fc.array(fc.constantFrom("wasm", "js"), { minLength: 1, maxLength: 3 });
const saveAfter = (chunk, profile = "text", options = {}) =>
  createHasher(profile, { ...options, resumable: true })
    .update(chunk)
    .saveState();

test.each(["text", "base64"])("a state saved at any byte of %s gives the js engine's digest or error", (kind) => {
  assertProperty(
    fc.property(CASES[kind], chunkSizes, engines, ({ profile, content }, sizes, engineOrder) => {
      expect(hashWithRestores(splitIntoChunks(content, sizes), profile, engineOrder)).toEqual(
        captureOutcome(() => hash(content, profile, { engine: "js" })),
      );
    }),
    1000,
  );
});

test("a state saved at any code unit does too, lone surrogates included", () => {
  const content = fc
    .array(fc.oneof({ arbitrary: text, weight: 8 }, fc.constantFrom("\ud83d", "\ude00")), { maxLength: 4 })
    .map((parts) => parts.join(""));
  const sizes = fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 1 });
  assertProperty(
    fc.property(content, normalization, sizes, engines, (string, form, chunkLengths, engineOrder) => {
      const profile = buildProfile("utf-8", form);
      expect(hashWithRestores(splitIntoChunks(string, chunkLengths), profile, engineOrder)).toEqual(
        captureOutcome(() => hash(string, profile, { engine: "js" })),
      );
    }),
  );
});

test("the limit on non-starters spans restores", () => {
  for (const count of [1023, 1024]) {
    const content = `é${"\u0316".repeat(count)}`;
    expect(hashWithRestores(splitIntoChunks(content, [1, 500]), "text", ["wasm", "js"])).toEqual(
      captureOutcome(() => hash(content, "text")),
    );
  }
});

describe.each(ENGINES)("on %s", (engine) => {
  test("saving leaves the hasher usable, and a state restores any number of times", () => {
    const hasher = createHasher("text", { resumable: true, engine }).update("cafe");
    const state = hasher.saveState();
    expect(hasher.update("\u0301").digest()).toBe(computeSha256("café"));
    for (const ending of ["s", ""])
      expect(restoreHasher(state.buffer, "text", { engine }).update(ending).digest()).toBe(
        computeSha256("cafe", ending),
      );
    expect(() => hasher.saveState()).toThrow("the digest has been taken");
  });

  test("a salt travels in the state, and one that is given again must match", () => {
    const key = new Uint8Array(32).fill(7);
    const profile = saltedProfile("text", { key });
    const options = { engine, key, receiptId: "STR-1" };
    const state = saveAfter("a", profile, options);
    for (const restoreOptions of [{ engine }, options])
      expect(restoreHasher(state, profile, restoreOptions).update("b").digest()).toBe(hash("ab", profile, options));
    expect(captureOutcome(() => restoreHasher(state, profile, { ...options, receiptId: "STR-2" })).code).toBe(
      "salt-wrong",
    );
  });
});

test("a state with any byte changed, or of any other length, is refused", () => {
  const state = saveAfter("some text");
  const variants = [...state.keys()].flatMap((index) => [state.with(index, state[index] ^ 1), state.slice(0, index)]);
  for (const variant of [...variants, Uint8Array.of(...state, 0), "RHS", null, {}])
    expect(captureOutcome(() => restoreHasher(variant, "text")).code).toBe("invalid-argument");
});

test.each([
  [3, 2, "version 2"],
  [100, 1, "out of range"],
  [107, 63, "out of range"],
  [127, 1, "out of range"],
  [128, 4, "out of range"],
  [129, 1, "out of range"],
  [131, 1, "out of range"],
])("a state with a valid checksum is refused if byte %d is %d", (offset, value, message) => {
  const body = saveAfter("some text").slice(0, -32).with(offset, value);
  const state = Buffer.concat([body, createHash("sha256").update(body).digest()]);
  expect(() => restoreHasher(state, "text")).toThrow(message);
});

test("another profile, a JSON profile and a hasher that is not resumable are refused", () => {
  for (const profile of ["binary", createProfile("text", { normalization: "NFD" })])
    expect(() => restoreHasher(saveAfter(toUtf8("a")), profile)).toThrow("different profile");
  expect(() => createHasher("json", { resumable: true })).toThrow("cannot be resumable");
  expect(() => createHasher("text").saveState()).toThrow("resumable: true");
});
