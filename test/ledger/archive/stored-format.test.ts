// test/fixtures/archive-v1 is an archive, its content bucket and a proof, as release 0.3.0 stores them.
import { cpSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createInclusionProof, restoreLedger, verifyRecord } from "../../../src/index.ts";
import { createDirectoryBucket } from "../../../src/node.ts";
import { auditSources } from "../../support/archives.ts";
import { createWorkspace, ISSUER } from "../../support/records.ts";
import { createMemoryStore, runArchive } from "./harness.ts";

const FIXTURE = "test/fixtures/archive-v1";
const proofText = readFileSync(`${FIXTURE}/proof.json`, "utf8");
const options = {
  publicKeys: [ISSUER.publicPem],
  tsaRootCertificates: readFileSync(`${FIXTURE}/tsa-root.pem`, "utf8"),
  requiredChecks: ["content", "time"],
};

test("the stored archive, content and proof verify", async () => {
  const { summary } = await auditSources(`${FIXTURE}/archive`, { ...options, content: `${FIXTURE}/content` });
  expect(summary).toMatchObject({ verdict: "verified", verified: 4 });
  expect((await verifyRecord(proofText, options)).verdict).toBe("verified");
});

test("the stored archive restores a ledger, is extended, and gives the same proof", async () => {
  const directory = createWorkspace().path("archive");
  cpSync(`${FIXTURE}/archive`, directory, { recursive: true });
  const [store, archive] = [createMemoryStore(), createDirectoryBucket(directory)];
  await restoreLedger(store, archive);
  expect(await runArchive(store.addReceipts("a"), archive)).toMatchObject({ treeSize: 5, addedCount: 1 });
  const content = createDirectoryBucket(`${FIXTURE}/content`);
  expect(await createInclusionProof(archive, "a1", { content })).toEqual(JSON.parse(proofText));
});
