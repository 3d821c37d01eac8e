import { hkdfSync } from "node:crypto";
import { describe, expect, test } from "vitest";
import { createProfile, saltedProfile, verifyReceipt, verifyStatement } from "../../../src/index.ts";
import { readKeyInputs } from "../../../src/keys/trust/key-set.ts";
import { KeyRing } from "../../../src/keys/trust/trust.ts";
import { checkSignatures } from "../../../src/records/statement/signatures.ts";
import { auditRecords, getProblemCodes } from "../../support/archives.ts";
import { computeSha256 } from "../../support/common.ts";
import {
  createEnvelope,
  createJwk,
  createKeyFromSeed,
  createProvenance,
  createReceipt,
  ISSUER,
  UNTRUSTED_SIGNER,
} from "../../support/records.ts";

/** When the first test receipt is dated. */
const RECEIPT_TIME = Date.UTC(2026, 0, 1, 1) / 1000;
const getTrustCode = async (publicKeys, receipt = createReceipt()) =>
  (await verifyReceipt(receipt, { publicKeys })).checks.trust.code;

test.each([
  [{ nbf: RECEIPT_TIME, exp: RECEIPT_TIME + 1, agents: ["x", "agent-1"], revoked: false }, undefined],
  [{ revoked: null, agents: null, use: null, alg: null }, undefined],
  [{ nbf: RECEIPT_TIME + 1 }, "outside-key-period"],
  [{ exp: RECEIPT_TIME }, "outside-key-period"],
  [{ exp: 0 }, "outside-key-period"],
  [{ agents: ["agent"] }, "agent-not-allowed"],
  [{ agents: [] }, "agent-not-allowed"],
  ...[true, 0, "", { reason: "leaked" }].map((revoked) => [{ revoked }, "key-revoked"]),
])("a key with %j", async (constraints, code) => {
  expect(await getTrustCode([{ keys: [createJwk(UNTRUSTED_SIGNER), createJwk(ISSUER, constraints)] }])).toBe(code);
  // The same key without its limits does not lift them, in either order.
  expect(await getTrustCode([ISSUER.publicPem, createJwk(ISSUER, constraints)])).toBe(code);
  expect(await getTrustCode([createJwk(ISSUER, constraints), ISSUER.publicPem])).toBe(code);
});

test("a key may be listed for several periods, but a revocation ends them all", async () => {
  const periods = [createJwk(ISSUER, { exp: RECEIPT_TIME - 9 }), createJwk(ISSUER, { nbf: RECEIPT_TIME })];
  expect([await getTrustCode(periods), await getTrustCode([...periods, createJwk(ISSUER, { revoked: true })])]).toEqual(
    [undefined, "key-revoked"],
  );
});

test("a receipt with no date or no agent cannot meet a limit", async () => {
  expect(await getTrustCode([createJwk(ISSUER, { exp: RECEIPT_TIME + 9 })], createReceipt({ timestamp: "1" }))).toBe(
    "outside-key-period",
  );
  expect(await getTrustCode([createJwk(ISSUER, { agents: ["a"] })], createReceipt({ agent: undefined }))).toBe(
    "agent-not-allowed",
  );
});

test.each([
  [JSON.stringify(createJwk(ISSUER, { exp: "2026-01-01" })), "seconds"],
  [JSON.stringify(createJwk(ISSUER, { exp: 1000 * RECEIPT_TIME })), "not milliseconds"],
  [JSON.stringify(createJwk(ISSUER, { exp: null })), "seconds"],
  [JSON.stringify({ keys: [createJwk(UNTRUSTED_SIGNER), createJwk(ISSUER, { nbf: null })] }), "key 2"],
  [JSON.stringify(createJwk(ISSUER, { agents: "agent-1" })), "array"],
  [JSON.stringify(createJwk(ISSUER, { revoked: true })).replace("}", ',"revoked":false}'), "duplicate key"],
])("a malformed constraint rejects the call instead of being ignored (%#)", (key, message) =>
  expect(getTrustCode([key])).rejects.toThrow(message),
);

test("a chain verifies through a rotation, and the old key cannot sign after it", async () => {
  const publicKeys = [
    {
      keys: [
        createJwk(ISSUER, { exp: RECEIPT_TIME + 60, issuer: "acme" }),
        createJwk(UNTRUSTED_SIGNER, { nbf: RECEIPT_TIME + 60, issuer: "acme" }),
      ],
    },
  ];
  const createRotatedChain = (key) => [
    createReceipt(),
    createReceipt({ sequence: 2, previous_hash: createReceipt().receipt_hash }, key),
  ];
  const { results, summary } = await auditRecords(createRotatedChain(UNTRUSTED_SIGNER), { publicKeys });
  expect(summary).toMatchObject({ verdict: "verified", chainCount: 1 });
  expect(results).toMatchObject(
    [ISSUER, UNTRUSTED_SIGNER].map(({ spki }) => ({
      signer: computeSha256(Buffer.from(spki, "base64")),
      issuer: "acme",
    })),
  );
  expect((await auditRecords(createRotatedChain(ISSUER), { publicKeys })).results.map(getProblemCodes)).toEqual([
    "",
    "outside-key-period",
  ]);
});

test("one key may sign for the agents of two issuers", async () => {
  const publicKeys = ["a", "b"].map((id) => createJwk(ISSUER, { agents: [id], issuer: `owner of ${id}` }));
  const { results } = await auditRecords(
    ["a", "b"].map((id) => createReceipt({ agent: { id } })),
    { publicKeys },
  );
  expect(results.map(({ issuer }) => issuer)).toEqual(["owner of a", "owner of b"]);
});

test("for a Statement a period is a limitation, and a revoked key's signature does not count", async () => {
  const envelope = createEnvelope(createProvenance());
  const limited = await verifyStatement(envelope, { publicKeys: [createJwk(ISSUER, { exp: 1 })] });
  expect([limited.verdict, limited.limitations[0]]).toEqual(["verified", expect.stringContaining("period")]);
  const publicKeys = [createJwk(ISSUER, { revoked: true }), createJwk(UNTRUSTED_SIGNER)];
  expect(await verifyStatement(envelope, { publicKeys })).toMatchObject({
    verdict: "failed",
    checks: { trust: { code: "key-revoked" } },
  });
  envelope.signatures.push(...createEnvelope(createProvenance(), UNTRUSTED_SIGNER).signatures);
  expect(await verifyStatement(envelope, { publicKeys })).toMatchObject({
    verdict: "verified",
    signer: computeSha256(Buffer.from(UNTRUSTED_SIGNER.spki, "base64")),
  });
});

test("once a signer is known, by its keyid or as the last one, no other key is tried", async () => {
  const signers = Array.from({ length: 21 }, (_, seed) => createKeyFromSeed(100 + seed));
  let attemptCount = 0;
  const countAttempts = ({ key, terms: constraints }) => ({
    terms: constraints,
    key: { ...key, verifier: { verify: (...args) => ++attemptCount && key.verifier.verify(...args) } },
  });
  const ring = new KeyRing((await readKeyInputs(signers.map(({ publicPem }) => publicPem))).keys.map(countAttempts));
  const countAttemptsFor = async (index, keyid) => {
    attemptCount = 0;
    const [{ sig }] = createEnvelope("{}", signers[index]).signatures;
    const { signer } = await checkSignatures(
      { payload: Buffer.from("{}"), payloadType: "application/vnd.in-toto+json", signatures: [{ sig, keyid }] },
      { trust: ring },
    );
    expect(signer).toBe(computeSha256(Buffer.from(signers[index].spki, "base64")));
    return attemptCount;
  };
  expect([
    await countAttemptsFor(20),
    await countAttemptsFor(20),
    await countAttemptsFor(9, "k9"),
    await countAttemptsFor(20),
    await countAttemptsFor(9, "k9"),
  ]).toEqual([21, 1, 11, 2, 1]);
  // A keyid is unsigned, so a wrong one only costs a try.
  expect(await countAttemptsFor(20, "k9")).toBe(2);
});

test("concurrent Statements divide the search among many keys, and a bad signature still fails", async () => {
  const signers = Array.from({ length: 200 }, (_, seed) => createKeyFromSeed(seed + 20));
  let attemptCount = 0;
  const { keys } = await readKeyInputs(signers.map(({ publicPem }) => publicPem));
  const trust = new KeyRing(
    keys.map(({ key, terms }) => ({
      terms,
      key: { ...key, verifier: { verify: (...args) => ++attemptCount && key.verifier.verify(...args) } },
    })),
  );
  const { signatures, payloadType } = createEnvelope("{}", signers.at(-1));
  const check = async (payload) =>
    (await checkSignatures({ payload: Buffer.from(payload), payloadType, signatures }, { trust })).signature.status;
  expect(await Promise.all(Array(20).fill("{}").map(check))).toEqual(Array(20).fill("passed"));
  expect(attemptCount).toBeLessThan((20 * signers.length) / 3);
  expect(await check("[]")).toBe("failed");
});

describe("several secrets", () => {
  const [a, b, c] = [1, 2, 3].map((byte) => Buffer.alloc(32, byte));
  const deriveSalt = (key) => Buffer.from(hkdfSync("sha256", key, "STR-1", "content", 32));
  const PROFILES = {
    static: [saltedProfile("text", { mode: "static", salt: a }), a],
    hkdf: [saltedProfile("text", { key: a }), deriveSalt(a)],
    uncommitted: [
      createProfile("text", {
        salt_mode: "hkdf",
        salt_reference: { source: "receipt.id", kdf: "hkdf-sha256", info: "content" },
      }),
      deriveSalt(a),
    ],
  };

  test.each([
    ["static", { salt: [b, a] }, "yes", undefined],
    ["static", { key: [a], salt: b }, "yes", undefined],
    ["static", { salt: [b, c] }, "yes", "salt-wrong"],
    ["static", { salt: [b, a] }, "no", "content-mismatch"],
    ["hkdf", { key: [b, a] }, "yes", undefined],
    ["hkdf", { salt: a }, "yes", undefined],
    ["hkdf", { key: b, salt: deriveSalt(a) }, "yes", undefined],
    ["hkdf", { key: b, salt: c }, "yes", "salt-wrong"],
    ["hkdf", { salt: [b, c] }, "yes", "salt-wrong"],
    ["hkdf", { key: [b, a] }, "no", "content-mismatch"],
    ["hkdf", { key: [] }, "yes", "salt-missing"],
    ["uncommitted", { key: [b, a, c] }, "yes", undefined],
    ["uncommitted", { key: [b, c] }, "yes", "content-or-salt-mismatch"],
  ])("%s (%#)", async (name, secrets, text, code) => {
    const [input_profile, salt] = PROFILES[name];
    const receipt = createReceipt({ decision: { input_profile, input_hash: computeSha256(salt, "yes") } });
    for (const input of [text, ReadableStream.from([...text])])
      expect((await verifyReceipt(receipt, { ...secrets, input })).checks.input.code).toBe(code);
  });
});
