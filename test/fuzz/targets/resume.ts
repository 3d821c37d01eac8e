// A corrupted resume file is refused or partly replayed, and never changes a result.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { verifyArchive } from "receipt-hash/node";
import { createChain, formatJsonLines, ISSUER } from "../../support/records.ts";
import { createMutationTarget, createTemporaryFile } from "../target.ts";

const receipts = createChain(4);
const source = createTemporaryFile(
  "resumed.jsonl",
  formatJsonLines([...receipts.with(2, { ...receipts[2], id: "edited" }), {}]),
);

async function auditWithResumeFile(resume) {
  const items = [];
  for await (const item of verifyArchive([source], { publicKeys: [ISSUER.publicPem], resume })) items.push(item);
  return JSON.stringify(items);
}

const samplePath = createTemporaryFile("sample.resume");
const expected = await auditWithResumeFile(samplePath);

export const resumeFiles = createMutationTarget("resume files", [readFileSync(samplePath)], async (input) => {
  const path = createTemporaryFile("mutated.resume", input);
  try {
    assert.equal(await auditWithResumeFile(path), expected);
  } catch (error) {
    if (error.code !== "resume-mismatch") throw error;
    assert.deepEqual(readFileSync(path), input);
    return;
  }
  assert.equal(await auditWithResumeFile(path), expected);
});
