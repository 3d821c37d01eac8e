import { generateKeyPairSync, verify } from "node:crypto";
import peerCanonicalize from "canonicalize";
import { describe, expect, test } from "vitest";
import * as library from "../../../src/index.ts";
import { computeSha256, LEGACY, toText } from "../../support/common.ts";
import { createEnvelope, createReceipt, ISSUER, STATEMENT, UNTRUSTED_SIGNER } from "../../support/records.ts";

const { addSignature, importPrivateKey, signStatement, statementContentRoot, verifyStatement } = library;
const signer = await importPrivateKey(ISSUER.privatePem);
const trust = { publicKeys: [ISSUER.publicPem] };
const declared = { ...STATEMENT, contentRootAlg: "jcs-sha256-v1" };
const payload = peerCanonicalize(declared);
const root = computeSha256(payload).slice(7);
const EVAL_RESULT = {
  verifier: { id: "https://example.org/evaluator" },
  evaluatedAt: "2026-01-01T00:00:00Z",
  suite: { name: "refusals", version: "1" },
  claims: [{ metric: "rate", comparator: ">=", threshold: "0.9", passed: true }],
  sampleSize: 10,
  commitments: { model: { alg: "sha256-salted-v1", value: "ab".repeat(32), salted: true } },
  assuranceLevel: "self_attested",
  subjectProfile: "receipt",
};
const decodePayload = ({ envelope }) => Buffer.from(envelope.payload, "base64").toString();

test("signing declares JCS, and gives the same envelope as node:crypto and a peer's JSON", async () => {
  for (const given of [STATEMENT, declared, JSON.stringify(STATEMENT, null, 2)]) {
    expect(await signStatement(given, { signer })).toEqual({
      envelope: createEnvelope(payload),
      root,
      contentRootAlg: "jcs-sha256-v1",
    });
  }
  expect(toText(library.canonicalizeStatement(declared))).toBe(payload);
  expect([statementContentRoot(declared), statementContentRoot(Buffer.from(`${payload} `))]).toEqual([
    root,
    computeSha256(`${payload} `).slice(7),
  ]);
});

test("nothing is added to a predicate that defines JCS, nor in legacy mode", async () => {
  const own = { ...STATEMENT, predicateType: "https://b7n0de.com/proofbundle/predicates/run-ledger/v0.1" };
  expect(decodePayload(await signStatement(own, { signer }))).toBe(peerCanonicalize(own));
  const text = peerCanonicalize(STATEMENT).replace("1e-7", "[1.0,1e-07,12345678901234567890]");
  expect(decodePayload(await signStatement(text, { signer, contentRootAlg: LEGACY }))).toBe(text);
  await expect(signStatement(own, { signer, contentRootAlg: LEGACY })).rejects.toThrow("cannot be signed as");
});

test.each([
  [STATEMENT.predicate, {}, "bare predicate"],
  [declared, { contentRootAlg: LEGACY }, "cannot be signed as"],
  [{ ...STATEMENT, contentRootAlg: null }, {}, "not null"],
  [JSON.stringify(STATEMENT).replace("1e-7", "9007199254740993"), {}, "roundIntegers"],
])("signing refuses what could not be verified (%#)", async (statement, options, message) => {
  await expect(signStatement(statement, { signer, ...options })).rejects.toThrow(message);
});

test.each([
  ["signEvalResult", "https://b7n0de.com/attestation/eval-result/v0.1", "application/vnd.in-toto+json"],
  ["signTestResult", "https://in-toto.io/attestation/test-result/v0.1", "application/vnd.in-toto.test-result+json"],
  ["signSvr", "https://in-toto.io/attestation/svr/v0.1", "application/vnd.in-toto+json"],
])("%s is JCS by default, and legacy on request", async (builder, predicateType, payloadType) => {
  for (const contentRootAlg of [undefined, LEGACY]) {
    const signed = await library[builder]({ ...STATEMENT, predicate: EVAL_RESULT }, { signer, contentRootAlg });
    expect(signed.envelope.payloadType).toBe(payloadType);
    const result = await verifyStatement(signed.envelope, { ...trust, predicateType });
    expect(result).toMatchObject({
      verdict: "verified",
      root: signed.root,
      contentRootAlg: contentRootAlg ?? "jcs-sha256-v1",
    });
  }
});

test.each([
  ...["sampleSize", "commitments", "assuranceLevel", "subjectProfile"].map((name) => [name, { [name]: undefined }]),
  ["suite.version", { suite: { name: "refusals" } }],
  ["claims", { claims: [] }],
  ["claims[0].threshold", { claims: [{ ...EVAL_RESULT.claims[0], threshold: 0.9 }] }],
])("signEvalResult names a missing %s, and such a Statement still verifies", async (name, changes) => {
  const claim = { subject: STATEMENT.subject, predicate: { ...EVAL_RESULT, ...changes } };
  await expect(library.signEvalResult(claim, { signer })).rejects.toThrow(`predicate.${name},`);
  const predicateType = "https://b7n0de.com/attestation/eval-result/v0.1";
  const { envelope } = await signStatement({ ...STATEMENT, ...claim, predicateType }, { signer });
  expect((await verifyStatement(envelope, trust)).verdict).toBe("verified");
});

test("a Statement or receipt that would exceed the record size limit is refused before it is signed", async () => {
  const options = { signer: () => expect.unreachable(), publicKey: ISSUER.publicPem };
  const statement = { ...STATEMENT, predicate: { text: "a".repeat(52e6) } };
  await expect(signStatement(statement, options)).rejects.toMatchObject({ code: "too-large" });
  const draft = { agent: { id: "a" }, model: {}, decision: { type: "t" }, input: "", output: "" };
  await expect(library.sealReceipt({ ...draft, metadata: { text: "€".repeat(23e6) } }, options)).rejects.toMatchObject({
    code: "too-large",
  });
});

test("P-256 signatures are DER that node:crypto accepts, and adding one keeps the root", async () => {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const options = { signer: await importPrivateKey(privateKey.export({ format: "jwk" })), keyid: "second" };
  const signed = Buffer.from(`DSSEv1 28 application/vnd.in-toto+json ${payload.length} ${payload}`);
  // Enough of them to meet scalars with a leading zero byte.
  for (let count = 0; count < 300; count++) {
    const envelope = await addSignature(createEnvelope(payload, UNTRUSTED_SIGNER), options);
    expect(verify("sha256", signed, publicKey, Buffer.from(envelope.signatures[1].sig, "base64"))).toBe(true);
    expect(await verifyStatement(envelope, { publicKeys: [publicKey.export({ format: "jwk" })] })).toMatchObject({
      verdict: "verified",
      root,
    });
  }
});

test("a citation and an anchor match their evidence, and nothing else", () => {
  const reference = library.citeStatement(createEnvelope(payload), { relation: "input" });
  expect(reference).toEqual({ relation: "input", predicateType: STATEMENT.predicateType, digest: { sha256: root } });
  const evidence = [declared, Buffer.from(payload), createEnvelope(payload, UNTRUSTED_SIGNER), STATEMENT];
  expect(evidence.map((each) => library.matchesEvidenceRef(reference, each))).toEqual([true, true, true, false]);
  expect(library.matchesEvidenceRef({ ...reference, predicateType: "other" }, declared)).toBe(false);
  const anchors = [root, root.toUpperCase(), Buffer.from(root, "hex").toString("base64"), root.slice(2), undefined];
  expect(anchors.map((canonicalRoot) => library.matchesAnchor({ canonicalRoot }, declared))).toEqual([
    true,
    true,
    true,
    false,
    false,
  ]);
});

describe("no change of one byte is verified unless it keeps the meaning, and none throws", () => {
  const decodeToHex = (text) => Buffer.from(text, "base64").toString("hex");
  const normalizeReceipt = ({ signature: { algorithm, public_key, value }, ...body }) => [
    body,
    algorithm.toLowerCase(),
    decodeToHex(public_key),
    decodeToHex(value),
  ];
  const normalizeEnvelope = ({ payload, payloadType, signatures }) => [
    decodeToHex(payload),
    payloadType,
    decodeToHex(signatures[0].sig),
  ];

  test.each([
    ["a receipt", createReceipt(), library.verifyReceipt, normalizeReceipt],
    ["an envelope", createEnvelope(payload), verifyStatement, normalizeEnvelope],
  ])("%s", async (_name, record, verifyText, normalizeRecord) => {
    const original = Buffer.from(JSON.stringify(record));
    for (const [offset, byte] of original.entries()) {
      for (const changed of [byte ^ 1, byte ^ 0x20, byte ^ 0x80, 0x20, 0x22, 0x30]) {
        const text = original.with(offset, changed);
        const { verdict } = await verifyText(text, trust);
        if (verdict === "verified") expect(normalizeRecord(JSON.parse(toText(text)))).toEqual(normalizeRecord(record));
        else expect(verdict).toBe("failed");
      }
    }
  });
});

test("each of 20,000 files is matched with its subject, and one more is named", async () => {
  const subjects = Array.from({ length: 20_001 }, (_, index) => `file ${index}`);
  const subject = subjects.slice(0, -1).map((name) => ({ name, digest: { sha256: computeSha256(name).slice(7) } }));
  const { envelope } = await signStatement({ ...STATEMENT, subject }, { signer });
  expect((await verifyStatement(envelope, { ...trust, subjects })).checks.subject.message).toBe(
    '"subjects[20000]" is not a subject of the Statement: no subject has its digest',
  );
});

test("a Statement that gains contentRootAlg has the same payload as text and as a value", async () => {
  const statement = { ...STATEMENT, a: 1, z: 1.2345678901234568e20 };
  const text = `\uFEFF ${JSON.stringify(statement).replace("123456789012345680000", "1.2345678901234568e20")}\n`;
  const expected = peerCanonicalize({ ...statement, contentRootAlg: "jcs-sha256-v1" });
  for (const input of [statement, text]) expect(decodePayload(await signStatement(input, { signer }))).toBe(expected);
});
