import { afterAll, expect, test } from "vitest";
import { createInclusionProof, verifyReceipt, verifyRecord } from "../../../src/index.ts";
import { createArchive, signCheckpoint } from "../../audit/log/harness.ts";
import { auditRecords, getProblemCodes } from "../../support/archives.ts";
import { createWorkspace, ISSUER, UNTRUSTED_SIGNER } from "../../support/records.ts";
import { startTimestampAuthority } from "../../support/timestamp-authority.ts";

const authority = await startTimestampAuthority();
afterAll(() => authority.close());

const archive = createArchive();
const checkpoint = await archive.addBatch("aabab", { tsaUrl: authority.url });
const laterCheckpoint = await archive.addBatch("a", { tsaUrl: authority.url });
const receipts = archive.store.listReceipts();
const encode = (text) => Buffer.from(text).toString("base64");
const bareProof = await createInclusionProof(archive.bucket, "a3");
const proof = { ...bareProof, input: encode("input 3\n"), output: encode('{"n":3}') };
const trust = { publicKeys: [ISSUER.publicPem], tsaRootCertificates: authority.rootCertificate };
const withCheckpoint = (note) => ({ ...proof, tlogProof: proof.tlogProof.replace(checkpoint, note) });

test.each(["auto", "js"])("a proof satisfies every required check, as text or as a value, on %s", async (engine) => {
  const options = { ...trust, engine, heads: checkpoint, requiredChecks: ["content", "heads", "time"] };
  for (const record of [proof, JSON.stringify(proof, null, 2)]) {
    const result = await verifyRecord(record, options);
    expect(result).toMatchObject({
      verdict: "verified",
      id: "a3",
      inclusion: { leafIndex: 3, treeSize: 5, isPublished: true },
    });
    expect(Math.abs(Date.parse(result.trustedTimestamp) - Date.now())).toBeLessThan(3_600_000);
  }
});

test.each([
  ["another receipt", { ...bareProof, receipt: receipts[1] }, {}, "failed", "root-hash-mismatch"],
  [
    "an edited receipt",
    { ...bareProof, receipt: { ...proof.receipt, metadata: { a: 1 } } },
    {},
    "failed",
    "receipt-hash-mismatch,root-hash-mismatch",
  ],
  [
    "another index",
    { ...proof, tlogProof: proof.tlogProof.replace("index 3", "index 2") },
    {},
    "failed",
    "root-hash-mismatch",
  ],
  ["changed content", { ...proof, output: encode('{"n":4}') }, {}, "failed", "content-mismatch"],
  ["content that is not base64", { ...proof, input: "input 3" }, {}, "failed", "invalid-proof"],
  ["no tlogProof", { ...proof, tlogProof: undefined }, {}, "failed", "invalid-proof"],
  [
    "an untrusted checkpoint",
    withCheckpoint(signCheckpoint(receipts.slice(0, 5), { key: UNTRUSTED_SIGNER })),
    {},
    "failed",
    "checkpoint-invalid",
  ],
  [
    "another checkpoint's token",
    { ...proof, timestampResponse: encode(archive.bucket.objects.get("checkpoints/6.tsr")) },
    {},
    "failed",
    "timestamp-invalid",
  ],
  [
    "a head of its size with another root",
    proof,
    { heads: signCheckpoint(receipts.slice(1)) },
    "failed",
    "root-hash-mismatch",
  ],
  [
    "a head of another log",
    proof,
    { heads: signCheckpoint(receipts.slice(0, 5), { origin: "other" }) },
    "failed",
    "root-hash-mismatch",
  ],
  ["a head of another size", proof, { heads: laterCheckpoint }, "incomplete", "checkpoint-size-differs"],
  ["that head and its own", proof, { heads: [laterCheckpoint, checkpoint] }, "verified", ""],
  ["a later version", { ...proof, version: 2 }, {}, "incomplete", "invalid-proof"],
  ["an unknown member", { ...proof, approved: true }, {}, "incomplete", "invalid-proof"],
  ["no root certificate", proof, { tsaRootCertificates: undefined }, "verified", ""],
])("a proof with %s, in the library and in an audit", async (_name, record, options, verdict, codes) => {
  const result = await verifyRecord(JSON.stringify(record), { ...trust, ...options });
  const { results, summary } = await auditRecords([record], { ...trust, ...options });
  for (const each of [result, ...results]) expect([each.verdict, getProblemCodes(each)]).toEqual([verdict, codes]);
  expect(summary.verdict).toBe(verdict);
  if (codes.includes("root-hash-mismatch") && !options.heads) expect(result.trustedTimestamp).toBeUndefined();
});

test.each([
  ["content", bareProof, trust],
  ["heads", proof, trust],
  ["time", proof, { publicKeys: trust.publicKeys }],
  ["time", proof.receipt, trust],
])("a required check of %s that did not run makes a record incomplete (%#)", async (check, record, options) => {
  const required = { ...options, requiredChecks: [check] };
  expect((await verifyReceipt(record, options)).verdict).toBe("verified");
  expect((await verifyReceipt(record, required)).verdict).toBe("incomplete");
  expect((await auditRecords([record], required)).summary.verdict).toBe("incomplete");
});

test("a checkpoint is not ignored for a receipt that has no proof", async () => {
  expect((await verifyReceipt(proof.receipt, { ...trust, heads: checkpoint })).verdict).toBe("incomplete");
});

test("a proof does not stand in for the archive of other receipts", async () => {
  const { summary } = await auditRecords([proof, ...receipts.slice(0, 2)], { ...trust, heads: checkpoint });
  expect(summary).toMatchObject({ verdict: "failed", findingCounts: { "head-missing": 1 } });
});

test("proofs need no chain around them", async () => {
  const first = await createInclusionProof(archive.bucket, "a1");
  const { run } = createWorkspace({
    "proofs/1.json": JSON.stringify(first),
    "proofs/3.json": JSON.stringify(proof),
    checkpoint,
  });
  expect(run("verify proofs --public-key issuer.pub --head checkpoint --require heads").stdout).toContain(
    "VERIFIED: 2 verified, 0 incomplete, 0 failed; not checked: content of 1 receipt, time\n",
  );
});
