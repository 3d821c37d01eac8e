// The tests that Hashing Profile v1 and the content root's design require, under their own names.
import { hkdfSync } from "node:crypto";
import { expect, test } from "vitest";
import { PROFILE_CHOICES } from "../src/hash/profile/schema.ts";
import { hash, importPrivateKey, saltedProfile, signStatement, verifyReceipt, verifyStatement } from "../src/index.ts";
import { buildProfile, computeSha256, LEGACY, SIGNATRUST } from "./support/common.ts";
import { computePythonDigests } from "./support/python.ts";
import { createEnvelope, createReceipt, ISSUER, STATEMENT } from "./support/records.ts";

const trust = { publicKeys: [ISSUER.publicPem] };
const legacyReceipt = createReceipt({ decision: { input_profile: undefined, output_profile: undefined } });

test("same_content_same_profile_same_hash_js_python", () => {
  const bytes = Buffer.from('{"\ufb01": "e\u0301\\r",\r\n "😀": [1.0, 1e-7], "\uff5a": null}');
  const cases = PROFILE_CHOICES.encoding.flatMap((encoding) =>
    PROFILE_CHOICES.normalization.flatMap((normalization) =>
      PROFILE_CHOICES.canonicalization_profile.map((dialect) => ({
        profile: buildProfile(encoding, normalization, dialect),
        content: { hex: (encoding === "base64" ? Buffer.from(bytes.toString("base64")) : bytes).toString("hex") },
      })),
    ),
  );
  expect(cases.map(({ content, profile }) => hash(Buffer.from(content.hex, "hex"), profile))).toEqual(
    computePythonDigests(cases),
  );
});

test("canonical_json_reorder_invariance", () => {
  for (const text of ['{"a":{"x":1,"y":2},"b":3}', '{"b":3,"a":{"y":2,"x":1}}']) {
    expect(hash(text, buildProfile("utf-8", "none", SIGNATRUST))).toBe(computeSha256('{"a":{"x":1,"y":2},"b":3}'));
  }
});

test("unicode_nfc_edge", () => {
  for (const text of ["\u00c5", "\u212b", "A\u030a"]) expect(hash(text, "text")).toBe(computeSha256("\u00c5"));
  expect(hash("\ufb01", "text")).toBe(computeSha256("\ufb01"));
});

test("unicode_nfkc_edge", () =>
  expect(hash("\ufb01 \u2460 \uff76\uff9e", buildProfile("utf-8", "NFKC"))).toBe(computeSha256("fi 1 \u30ac")));

test("crlf_vs_lf_when_strip_cr", () => {
  expect(hash("a\r\nb\r\n", buildProfile("utf-8", "strip-cr"))).toBe(computeSha256("a\nb\n"));
  expect(hash("a\r\nb\r\n", "text")).toBe(computeSha256("a\r\nb\r\n"));
});

test("low_entropy_salted_static", () => {
  const salt = Buffer.alloc(16, 9);
  expect(hash("true", saltedProfile("text", { mode: "static", salt }), { salt })).toBe(computeSha256(salt, "true"));
});

test("low_entropy_salted_per_receipt", () => {
  const profile = saltedProfile("text", { mode: "per_receipt", info: "input" });
  for (const receiptId of ["STR-1", "STR-2"]) {
    expect(hash("true", profile, { receiptId })).toBe(
      computeSha256(Buffer.from(hkdfSync("sha256", receiptId, "", "input", 32)), "true"),
    );
  }
});

test("legacy_receipt_without_profile_still_verifies_cryptographically", async () => {
  expect((await verifyReceipt(legacyReceipt, trust)).verdict).toBe("verified");
});

test("content_reverification_impossible_reported_when_profile_missing", async () => {
  expect(await verifyReceipt(legacyReceipt, { ...trust, input: "input 1\n" })).toMatchObject({
    verdict: "incomplete",
    limitations: [
      expect.stringMatching(
        /^Content re-verification of `input_hash` \/ `output_hash` is not possible: .* is unaffected\.$/,
      ),
    ],
  });
});

test("unknown_profile_id_rejected_by_verifier", async () => {
  const output_profile = { ...buildProfile("utf-8"), canonicalization_profile: "json-v2" };
  const result = await verifyReceipt(createReceipt({ decision: { output_profile } }), trust);
  expect(result).toMatchObject({
    verdict: "failed",
    checks: { output: { code: "invalid-profile" }, signature: { status: "passed" } },
  });
});

test("P0: json.dumps bytes offered as JCS are rejected, and so are JCS bytes offered as legacy", async () => {
  const signer = await importPrivateKey(ISSUER.privatePem);
  const verdicts = [];
  for (const contentRootAlg of ["jcs-sha256-v1", LEGACY]) {
    const { envelope } = await signStatement({ ...STATEMENT, contentRootAlg }, { signer });
    const payload = Buffer.from(envelope.payload, "base64").toString();
    const otherSerialization = payload.replace(/1e-0?7/, (number) => (number === "1e-7" ? "1e-07" : "1e-7"));
    for (const candidate of [envelope, createEnvelope(otherSerialization)])
      verdicts.push((await verifyStatement(candidate, trust)).verdict);
  }
  expect(verdicts).toEqual(["verified", "failed", "verified", "failed"]);
});
