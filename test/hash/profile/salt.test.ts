import { hkdfSync } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { WINDOW_SIZE } from "../../../src/core/abi.ts";
import { computeCommitment, deriveSalt } from "../../../src/hash/profile/salt.ts";
import { createHasher, createProfile, hash, saltedProfile } from "../../../src/index.ts";
import { assertProperty, captureOutcome, computeSha256, ENGINES } from "../../support/common.ts";

const deriveWithHost = (material, salt, info) => new Uint8Array(hkdfSync("sha256", material, salt, info, 32));

describe.each(ENGINES)("on %s", (engine) => {
  function expectDerived(key, receiptId, info) {
    const keyed = saltedProfile("text", { key, info });
    expect(deriveSalt(keyed, { key, receiptId, engine })).toEqual(deriveWithHost(key, receiptId, info));
    const unkeyed = saltedProfile("text", { mode: "per_receipt", info });
    expect(deriveSalt(unkeyed, { receiptId, engine })).toEqual(deriveWithHost(receiptId, "", info));
    expect(computeCommitment(key, engine)).toBe(computeSha256(key));
  }

  test("salts are those of node:crypto, for inputs of each length around a block or a window", () => {
    for (const length of [...Array(200).keys(), Math.floor(WINDOW_SIZE / 3) - 40, WINDOW_SIZE, 3 * WINDOW_SIZE]) {
      expectDerived(Buffer.alloc(16 + length, "key"), "id", "");
      expectDerived(Buffer.alloc(16, 1), "i".repeat(length + 1), "n".repeat(length % 1000));
      expectDerived(Buffer.alloc(16, 2), "語".repeat(length + 1), "é");
    }
  });

  test("salts are those of node:crypto, for any text", () => {
    const createTextArbitrary = (minLength) => fc.string({ unit: "binary", minLength, maxLength: 80 });
    assertProperty(
      fc.property(
        fc.uint8Array({ minLength: 16, maxLength: 150 }),
        createTextArbitrary(1),
        createTextArbitrary(0),
        expectDerived,
      ),
    );
  });

  test("the salt comes before content of any size", () => {
    for (const saltLength of [16, 64, 65]) {
      const salt = Buffer.alloc(saltLength, "salt");
      const profile = saltedProfile("binary", { mode: "static", salt });
      for (const length of [0, 1, 64, 32768, 32769]) {
        const content = Buffer.alloc(length, "content");
        expect(hash(content, profile, { salt, engine })).toBe(computeSha256(salt, content));
      }
    }
  });

  test("a key that was changed in place no longer matches its commitment", () => {
    const key = Buffer.alloc(32, 7);
    const profile = saltedProfile("text", { key });
    const options = { key, receiptId: "a", engine };
    expect(hash("yes", profile, options)).toBe(computeSha256(deriveWithHost(key, "a", "content"), "yes"));
    key[31] = 8;
    expect(captureOutcome(() => hash("yes", profile, options)).code).toBe("salt-wrong");
  });

  test("a salt that is changed after a hasher was made changes nothing", () => {
    const original = Buffer.alloc(32, 7);
    for (const profile of [
      saltedProfile("text", { mode: "static", salt: original }),
      saltedProfile("text", { key: Buffer.alloc(16) }),
      createProfile("text", { salt_mode: "hkdf", salt_reference: { kdf: "another" } }),
    ]) {
      const salt = Buffer.from(original);
      const [hasher, derivedSalt] = [createHasher(profile, { salt, engine }), deriveSalt(profile, { salt, engine })];
      salt.fill(0);
      expect(hasher.update("yes").digest()).toBe(computeSha256(original, "yes"));
      expect(derivedSalt).toEqual(new Uint8Array(original));
    }
  });
});
