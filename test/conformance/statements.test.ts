import { expect, test } from "vitest";
import * as library from "../../src/index.ts";
import { toText } from "../support/common.ts";
import { createKeyFromSeed } from "../support/records.ts";
import { list, read } from "./data.ts";

const exported = toText(read("proofbundle/exports/cases.jsonl"))
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const signer = await library.importPrivateKey(createKeyFromSeed(1).privatePem);

test.each(exported)(
  "proofbundle's $name gets its verdict and root",
  async ({ envelope, valid, root, contentRootAlg }) => {
    const result = await library.verifyStatement(envelope, { publicKeys: [read("proofbundle/exports/public.pem")] });
    expect(result).toMatchObject({
      verdict: valid ? "verified" : "failed",
      root,
      checks: { signature: { status: "passed" } },
    });
    if (valid) expect(result.contentRootAlg).toBe(contentRootAlg);
  },
);

test.each(exported.filter(({ valid }) => valid))(
  "signing $name again gives the same bytes",
  async ({ envelope, root, contentRootAlg }) => {
    const text = Buffer.from(envelope.payload, "base64");
    expect(await library.signStatement(text, { signer, contentRootAlg })).toEqual({ envelope, root, contentRootAlg });
    if (contentRootAlg !== "jcs-sha256-v1") return;
    const statement = JSON.parse(toText(text));
    const builder = { "eval-result": "signEvalResult", "test-result": "signTestResult", svr: "signSvr" }[
      statement.predicateType.split("/").at(-2)
    ];
    expect((await library[builder](statement, { signer })).envelope).toEqual(envelope);
  },
);

test.each(list("proofbundle/crossimpl"))("%s has the same roots and links", (name) => {
  const file = (path) => read("proofbundle/crossimpl", name, path);
  const manifest = JSON.parse(toText(file("MANIFEST.json")));
  const [decision, evidence] = ["decision_receipt", "evidence_eval_result"].map((base) => {
    const statement = JSON.parse(toText(file(`${base}.json`)));
    expect(toText(library.canonicalizeStatement(statement))).toBe(toText(file(`${base}.jcs`)));
    return statement;
  });
  expect([decision, evidence].map(library.statementContentRoot)).toEqual([
    manifest.decision_content_root_sha256,
    manifest.evidence_content_root_sha256,
  ]);
  expect(decision.predicate.evidenceRefs.some((reference) => library.matchesEvidenceRef(reference, evidence))).toBe(
    true,
  );
});

test.each(list("proofbundle/decision"))("the decision receipt %s is JCS, and its signature decides", async (name) => {
  const result = await library.verifyStatement(read("proofbundle/decision", name, "receipt.json"), {
    publicKeys: [read("proofbundle/decision", name, "pub.b64")],
  });
  const verdict = name.includes("invalid-signature") ? "failed" : "verified";
  expect(result).toMatchObject({
    verdict,
    contentRootAlg: "jcs-sha256-v1",
    checks: { canonical: { status: "passed" } },
  });
});

test("the P-256 envelope verifies as plain DSSE", async () => {
  const [record, key] = [
    read("third-party/gke-gce-pre.bcid-vsa.jsonl"),
    read("third-party/vsa_signing_public_key.pem"),
  ];
  const result = await library.verifyStatement(record, { publicKeys: [key] });
  expect(result).toMatchObject({
    verdict: "verified",
    contentRootAlg: null,
    checks: { canonical: { status: "skipped" } },
  });
  expect((await library.verifyStatement(record, { publicKeys: [key], subjects: [key] })).verdict).toBe("failed");
});

test.each(JSON.parse(toText(read("attestations/cases.json"))))(
  "$name gets its verdict, with its own subject and with another file",
  async ({ name, signatureValid, root, hasSubject }) => {
    const file = (path) => read("attestations", name, path);
    const verify = (subjects) => library.verifyRecord(file("record.json"), { publicKeys: [file("key.pem")], subjects });
    expect(await verify(hasSubject ? [file("subject")] : [])).toMatchObject({
      verdict: signatureValid ? "verified" : "failed",
      root,
      checks: { subject: { status: hasSubject ? "passed" : "skipped" } },
    });
    expect(await verify([file("key.pem")])).toMatchObject({
      verdict: "failed",
      checks: { subject: { code: "subject-mismatch" } },
    });
  },
);

test("a Sigstore bundle is read, and its certificate is not taken on trust", async () => {
  const result = await library.verifyStatement(read("third-party/sigstore-bundle.intoto.jsonl"));
  expect(result.checks.signature.code).toBe("no-trusted-key");
  expect(result.checks.signature.message).toContain("Sigstore's own tools");
  expect(result.limitations.join()).toContain("certificates");
});
