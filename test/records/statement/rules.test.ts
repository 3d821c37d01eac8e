// Which Statements are plain DSSE, in-toto's own rules, and subjects.
import { hash, sign } from "node:crypto";
import { expect, test } from "vitest";
import { signStatement, verifyStatement } from "../../../src/index.ts";
import { getProblemCodes } from "../../support/archives.ts";
import { computeSha256, LEGACY } from "../../support/common.ts";
import { createEnvelope, createProvenance, ISSUER, STATEMENT, UNTRUSTED_SIGNER } from "../../support/records.ts";

const verify = (members, options = {}, key = ISSUER) =>
  verifyStatement(createEnvelope(createProvenance(members), key), { publicKeys: [ISSUER.publicPem], ...options });

test.each([
  ["https://slsa.dev/verification_summary/v1", null],
  ["https://spdx.dev/Document", null],
  ["https://sigstore.dev/cosign/sign/v1", null],
  ["https://cyclonedx.org/bom", null],
  ["https://model_signing/signature/v1.0", null],
  ["https://github.com/npm/attestation/tree/main/specs/publish/v0.1", null],
  ["https://in-toto.io/attestation/vulns/v0.2", null],
  ["https://in-toto.io/attestation/test-result/v0.1", LEGACY],
  ["https://in-toto.io/attestation/svr/v0.2", LEGACY],
  ["https://github.com/npm/attestation-fork", LEGACY],
  ["https://slsa.dev.example.org/provenance", LEGACY],
  ["https://example.org/https://slsa.dev/", LEGACY],
  ["https://b7n0de.com/proofbundle/predicates/agent-review/v0.3", "jcs-sha256-v1"],
  ["https://b7n0de.com/proofbundle/predicates/agent-review/v0.4", LEGACY],
])("%s is read as %s", async (predicateType, contentRootAlg) => {
  const result = await verify({ predicateType });
  expect(result).toMatchObject({
    contentRootAlg,
    verdict: contentRootAlg ? "failed" : "verified",
    root: computeSha256(createProvenance({ predicateType })).slice(7),
  });
  expect(result.checks.canonical.remedy?.option === "plainDsse").toBe(contentRootAlg === LEGACY);
  expect(JSON.stringify(result)).not.toContain("Python");
  expect((await verify({ predicateType }, { plainDsse: true })).verdict).toBe(
    contentRootAlg === "jcs-sha256-v1" ? "failed" : "verified",
  );
});

test("a declared algorithm is always enforced, and plain DSSE is still strict JSON", async () => {
  for (const contentRootAlg of ["jcs-sha256-v1", LEGACY])
    expect(getProblemCodes(await verify({ contentRootAlg }, { plainDsse: true }))).toBe("not-canonical");
  const getProblems = async (payload) =>
    getProblemCodes(await verifyStatement(createEnvelope(payload), { publicKeys: [ISSUER.publicPem] }));
  expect(await getProblems(createProvenance().replace("{", '{"subject": [],'))).toBe("duplicate-key");
  expect(await getProblems(`\ufeff${createProvenance()}`)).toBe("invalid-json");
  expect((await verify({}, { allowLegacy: false })).verdict).toBe("verified");
});

test.each([
  [{ _type: "https://in-toto.io/Statement/v0.1", predicate: undefined }, ""],
  [{ predicate: null }, ""],
  [{ predicate: [] }, "invalid-statement"],
  [{ _type: "https://in-toto.io/Statement/v2" }, "invalid-statement"],
  [{ subject: [] }, "no-subject"],
  [{ subject: [null, { name: "a" }, { digest: {} }] }, "no-subject"],
])("in-toto's rules: %j", async (members, problem) => expect(getProblemCodes(await verify(members))).toBe(problem));

test("a payload type may name its predicate, and a bundle has one signature", async () => {
  const getProblems = async (record) =>
    getProblemCodes(await verifyStatement(record, { publicKeys: [ISSUER.publicPem] }));
  expect(await getProblems(createEnvelope(createProvenance(), ISSUER, "application/vnd.in-toto.provenance+json"))).toBe(
    "",
  );
  expect(await getProblems(createEnvelope(createProvenance(), ISSUER, "application/json"))).toBe("invalid-envelope");
  const envelope = createEnvelope(createProvenance());
  envelope.signatures.push(envelope.signatures[0]);
  expect([await getProblems(envelope), await getProblems({ dsseEnvelope: envelope })]).toEqual([
    "",
    "invalid-envelope",
  ]);
});

test.each([
  [{ subject: [] }, "at least one subject"],
  [{ subject: [...STATEMENT.subject, { name: "a" }] }, "subject 1 needs a digest"],
  [{ subject: [{ digest: { sha256: computeSha256("a") } }] }, "bare hex"],
  [{ subject: [{ digest: { sha256: "AB".repeat(32) } }] }, "64 lower-case digits"],
  [{ subject: [{ digest: { sha256: hash("sha256", "a", "base64") } }] }, "64 lower-case digits"],
  [{ subject: [{ digest: { sha256: "ab".repeat(32), sha512: "ab".repeat(32) } }] }, "128 lower-case digits"],
  [{ subject: [{ digest: { sha1: "AB".repeat(20) } }] }, "lower-case digits"],
  [{ subject: [{ digest: { SHA256: "ab".repeat(32) } }] }, "lower-case name"],
  [{ _type: "Statement" }, "_type"],
])("signing refuses %j", (members, message) =>
  expect(signStatement({ ...STATEMENT, ...members }, { signer: ISSUER.privateKey })).rejects.toThrow(message),
);

test.each(["sha256", "sha384", "sha512"])("a subject is compared by %s, in any form and size", async (name) => {
  const content = Buffer.alloc(3e6, "é");
  const subject = [{ digest: { sha1: "00" } }, { name: "a", digest: { [name]: hash(name, content).toUpperCase() } }];
  const forms = () => [
    content,
    content.toString(),
    new Blob([content]),
    new Response(content),
    ReadableStream.from([content.subarray(0, 9), content.subarray(9)]),
  ];
  expect(await verify({ subject }, { subjects: forms() })).toMatchObject({
    verdict: "verified",
    subjects: subject,
    checks: { subject: { status: "passed" } },
  });
  expect(getProblemCodes(await verify({ subject }, { subjects: [content, content.subarray(1)] }))).toBe(
    "subject-mismatch",
  );
});

test.each(["application/vnd.in-toto+json+cbor", "text/plain; título=é"])(
  "an envelope of type %s is incomplete, unless its signature is invalid",
  async (payloadType) => {
    const payload = Buffer.from("not a Statement");
    const message = Buffer.from(`DSSEv1 ${Buffer.byteLength(payloadType)} ${payloadType} ${payload.length} ${payload}`);
    const getResult = async ({ privateKey }) => {
      const signatures = [{ sig: sign(null, message, privateKey).toString("base64") }];
      const envelope = JSON.stringify({ payload: payload.toString("base64"), payloadType, signatures });
      const result = await verifyStatement(envelope, { publicKeys: [ISSUER.publicPem] });
      return [result.verdict, getProblemCodes(result)];
    };
    expect(await getResult(ISSUER)).toEqual(["incomplete", "unsupported-record"]);
    expect(await getResult(UNTRUSTED_SIGNER)).toEqual(["failed", "signature-invalid,unsupported-record"]);
  },
);

test("a Sigstore bundle that signs a file is incomplete", async () => {
  const bundle = {
    mediaType: "application/vnd.dev.sigstore.bundle.v0.3+json",
    messageSignature: { signature: "AA==" },
  };
  expect(await verifyStatement(JSON.stringify(bundle), { publicKeys: [ISSUER.publicPem] })).toMatchObject({
    verdict: "incomplete",
    checks: { format: { code: "unsupported-record" } },
  });
});

test("a subject does not pass unless the signature is valid", async () => {
  expect(getProblemCodes(await verify({}, { subjects: ["model"] }, UNTRUSTED_SIGNER))).toBe(
    "signature-invalid,unsigned-digest",
  );
  expect(getProblemCodes(await verify({}, { subjects: ["model"], publicKeys: [] }))).toBe(
    "no-trusted-key,unsigned-digest",
  );
  expect((await verify({})).limitations.join()).toContain("retraction");
});
