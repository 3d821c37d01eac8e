import { hkdfSync } from "node:crypto";
import { expect, test } from "vitest";
import { createProfile, hash, parseProfile, saltedProfile } from "../../../src/index.ts";
import { captureOutcome, computeSha256 } from "../../support/common.ts";

const key = Buffer.from("a secret of thirty-two bytes....");

test("a parsed profile is a frozen copy, and parsing it again costs nothing", () => {
  const original = structuredClone(saltedProfile("text", { key, info: "frozen" }));
  const profile = parseProfile(original);
  original.salt_reference.info = "changed";
  expect([profile.salt_reference.info, parseProfile(original).salt_reference.info]).toEqual(["frozen", "changed"]);
  expect([profile, profile.salt_reference].every(Object.isFrozen)).toBe(true);
  expect(parseProfile(profile)).toBe(profile);
});

test.each(Object.keys(createProfile("text")))(
  "a wrong or missing %s is named, even just after the right one was seen",
  (field) => {
    const { [field]: _omitted, ...incomplete } = createProfile("text");
    for (const profile of [
      incomplete,
      { ...incomplete, [field]: "x" },
      { ...incomplete, [field]: [] },
      { ...incomplete, other: null },
    ]) {
      expect(captureOutcome(() => parseProfile(profile))).toMatchObject({
        code: "invalid-profile",
        message: expect.stringContaining(field),
      });
    }
  },
);

test("an unknown field is named", () => {
  expect(() => parseProfile({ ...createProfile("text"), trim: true })).toThrow('"trim" is unknown');
});

test("the builder defaults to hkdf with a key commitment", () => {
  const profile = saltedProfile("text", { key, info: "input" });
  const reference = { source: "receipt.id", kdf: "hkdf-sha256", info: "input", key_commitment: computeSha256(key) };
  expect(profile).toMatchObject({ salt_mode: "hkdf", salt_reference: reference });
  const salt = Buffer.from(hkdfSync("sha256", key, "STR-1", "input", 32));
  expect(hash("yes", profile, { key, receiptId: "STR-1" })).toBe(computeSha256(salt, "yes"));
});

test.each([
  [{}, "salt-missing"],
  [{ key: key.subarray(0, 15) }, "salt-invalid"],
  [{ mode: "static", salt: key.subarray(0, 15) }, "salt-invalid"],
  [{ salt: key }, "salt-unexpected"],
  [{ key: "a string of enough length" }, "invalid-argument"],
])("the builder refuses a weak or misplaced secret (%#)", (options, code) => {
  expect(captureOutcome(() => saltedProfile("text", options)).code).toBe(code);
});

test("no refusal shows a secret", () => {
  const profile = saltedProfile("text", { mode: "static", salt: Buffer.alloc(16) });
  const errorText = JSON.stringify(
    [{ salt: key }, { key }].map((options) => captureOutcome(() => hash("a", profile, options))),
  );
  expect(errorText).toContain("wrong salt");
  for (const encoding of ["utf8", "hex", "base64"])
    expect(errorText).not.toContain(key.toString(encoding).slice(0, 10));
});
