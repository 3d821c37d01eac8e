// A directory store whose last segment or index is corrupt.
import assert from "node:assert/strict";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openLedger, verifyReceipt } from "../../../src/index.ts";
import { folderStore } from "../../../src/node/ledger/directory-store.ts";
import { createMutationTarget } from "../target.ts";

const FIXTURE = "test/fixtures/ledger-v1/folder";
const [SECOND, LAST] = ["0000000002.jsonl", "0000000003.jsonl"];
const readOriginal = (name) => readFileSync(join(FIXTURE, name));
const draft = { agent: { id: "triage" }, model: {}, decision: { type: "review" }, input: "", output: "" };
const { privateKey: signer } = await crypto.subtle.generateKey("Ed25519", true, ["sign", "verify"]);

/** Appends to a copy of the fixture in which one file is replaced. Returns the receipt or the error, and that file. */
async function appendWith(name, content) {
  const directory = mkdtempSync(join(tmpdir(), "receipt-hash-fuzz-"));
  try {
    cpSync(FIXTURE, directory, { recursive: true });
    writeFileSync(join(directory, name), content);
    const append = async () => (await openLedger(folderStore(directory), { signer })).append(draft);
    const result = await append().catch((error) => error);
    if (!(result instanceof Error)) assert.equal((await append()).previous_hash, result.receipt_hash);
    return [result, existsSync(join(directory, name)) ? readFileSync(join(directory, name)) : Buffer.alloc(0)];
  } finally {
    rmSync(directory, { recursive: true });
  }
}

async function checkRecovery(input) {
  // No index can change the outcome.
  const [unaffected] = await appendWith("INDEX", input);
  assert.equal(unaffected.previous_hash, JSON.parse(readOriginal(LAST)).receipt_hash);

  // A damaged segment is refused, or continued from a receipt that verifies. Its complete lines are never touched.
  const [result, after] = await appendWith(LAST, input);
  const completeLines = input.subarray(0, input.lastIndexOf("\n") + 1);
  assert.deepEqual(after.subarray(0, completeLines.length), completeLines);
  if (result instanceof Error) return assert.equal(result.code, "ledger-damaged");
  const lines = `${readOriginal("0000000001.jsonl")}${after}`.split("\n");
  const previous = lines.findLast((line) => line.includes(`"receipt_hash":"${result.previous_hash}"`));
  if (previous) assert.equal((await verifyReceipt(previous)).checks.signature.status, "passed");
  assert.ok(result.sequence === 2 || result.sequence === 3);
}

const SAMPLES = [readOriginal(LAST), Buffer.concat([readOriginal(LAST), readOriginal(SECOND)]), readOriginal("INDEX")];

export const target = createMutationTarget("ledger recovery", SAMPLES, checkRecovery);
