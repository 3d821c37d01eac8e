// A file of heads is accepted, or refused with one of the library's errors; and what an audit then saves opens again.
import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { parseHeads } from "../../../src/audit/chains/heads-file.ts";
import { ReceiptHashError } from "../../../src/index.ts";
import { verifyArchive } from "../../../src/node.ts";
import { signCheckpoint } from "../../audit/log/harness.ts";
import { createSharedChain, formatJsonLines, ISSUER } from "../../support/records.ts";
import { createMutationTarget, createTemporaryFile } from "../target.ts";

const receipts = createSharedChain("abaabb");
const [head, checkpoint] = [receipts[3].receipt_hash, signCheckpoint(receipts)];
const version2 = readFileSync("test/fixtures/heads-v2.txt", "utf8");
const samples = [
  readFileSync("test/fixtures/heads-v1.txt"),
  version2,
  version2.replace('"checkpoints":[]', `"checkpoints":${JSON.stringify([checkpoint])}`),
  JSON.stringify({ a: head }),
  `${head}\n${receipts[5].receipt_hash}\n`,
  checkpoint,
];
const source = createTemporaryFile("chain.jsonl", formatJsonLines(receipts.slice(4)));
const saveHeads = createTemporaryFile("saved.heads");

export const target = createMutationTarget("heads", samples, async (input, random) => {
  rmSync(saveHeads, { force: true });
  const options = { publicKeys: [ISSUER.publicPem], jobs: 1, saveHeads, [random.pick(["since", "heads"])]: input };
  try {
    for await (const _ of verifyArchive([source], options));
  } catch (error) {
    assert.ok(error instanceof ReceiptHashError, error);
  }
  if (existsSync(saveHeads)) assert.ok(parseHeads(readFileSync(saveHeads)).length > 0);
});
