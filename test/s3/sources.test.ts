import { openLedger } from "receipt-hash";
import { createS3Bucket, folderStore } from "receipt-hash/node";
import { afterAll, expect, test } from "vitest";
import { auditSources } from "../support/archives.ts";
import { createZip } from "../support/containers.ts";
import { createChain, createWorkspace, ISSUER } from "../support/records.ts";
import { startS3Server } from "../support/s3.ts";

const server = await startS3Server();
afterAll(server.stop);
Object.assign(process.env, server.env);
const CLEAN = { verdict: "verified", findings: [], skippedFiles: 0 };

test("an archive on S3 is verified in place, and with `since` only its new segments", async () => {
  const [url, { path }] = [await server.createBucket(), createWorkspace()];
  const bucket = createS3Bucket(`${url}/log`, server.options);
  const ledger = await openLedger(folderStore(path("ledger")), { signer: ISSUER.privateKey });
  const draft = { agent: { id: "triage" }, model: {}, decision: { type: "review" }, input: "", output: "" };
  async function appendAndArchive(count) {
    await Promise.all(Array.from({ length: count }, () => ledger.append(draft)));
    await ledger.archiveReceipts(bucket, { origin: "example.com/log" });
  }
  await appendAndArchive(3);
  const options = { saveHeads: path("heads.json") };
  expect((await auditSources(`${url}/log/`, options)).summary).toMatchObject({ ...CLEAN, verified: 3 });
  await appendAndArchive(2);
  const { summary, results } = await auditSources(url, { since: path("heads.json") });
  expect(summary).toMatchObject({ ...CLEAN, verified: 2 });
  expect(results[0].source).toBe(`${url}/log/receipts/0000000000000003.jsonl`);
  await bucket.delete("receipts/0000000000000003.jsonl");
  // One finding for the checkpoint, and one for each missing receipt.
  expect((await auditSources(url)).summary.findingCounts).toEqual({ "root-hash-mismatch": 3 });
});

test("many small objects and a container are read in key order", async () => {
  const url = await server.createBucket();
  const bucket = createS3Bucket(url, server.options);
  const chain = createChain(100);
  const texts = chain.map((receipt) => Buffer.from(JSON.stringify(receipt)));
  await Promise.all(texts.slice(0, -1).map((text, index) => bucket.put(`${100 + index}.json`, text)));
  await bucket.put("last.zip", await createZip({ a: texts[99] }));
  const { summary, results } = await auditSources(url);
  expect([summary.verdict, results.map(({ id }) => id)]).toEqual(["verified", chain.map(({ id }) => id)]);
});
