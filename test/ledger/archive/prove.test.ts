import { afterAll, expect, test } from "vitest";
import { createInclusionProof } from "../../../src/index.ts";
import { parseTlogProof } from "../../../src/log/tlog-proof.ts";
import { createMemoryBucket } from "../../support/memory-bucket.ts";
import { startTimestampAuthority } from "../../support/timestamp-authority.ts";
import { createMemoryStore, runArchive } from "./harness.ts";

const authority = await startTimestampAuthority();
afterAll(() => authority.close());

const [store, bucket] = [createMemoryStore(), createMemoryBucket()];
const checkpoints = {};
for (const [count, tsaUrl] of [[2], [7, authority.url], [1, authority.url], [290]]) {
  const { treeSize, checkpoint } = await runArchive(store.addReceipts("a".repeat(count)), bucket, { tsaUrl });
  checkpoints[treeSize] = checkpoint;
}

test.each([
  ["a1", undefined, 9, true],
  ["a9", undefined, 9, true],
  ["a10", undefined, 10, true],
  ["a11", undefined, 300, false],
  ["a1", 2, 2, false],
  ["a1", 10, 10, true],
])("the proof of %s, given checkpoint %s, is at size %i", async (id, requestedSize, treeSize, isTimestamped) => {
  const proof = await createInclusionProof(bucket, id, { checkpoint: checkpoints[requestedSize] });
  expect(proof.receipt).toEqual(store.listReceipts().find((receipt) => receipt.id === id));
  expect(parseTlogProof(proof.tlogProof).index).toBe(proof.receipt.sequence - 1);
  expect(proof.tlogProof.endsWith(`\n\n${checkpoints[treeSize]}`)).toBe(true);
  expect("timestampResponse" in proof).toBe(isTimestamped);
});

test("a proof at an older checkpoint needs none of its partial tiles", async () => {
  const files = Object.fromEntries([...bucket.objects].filter(([key]) => !key.startsWith("tile/0/000.p/")));
  expect(await createInclusionProof(createMemoryBucket({ files }), "a1")).toEqual(
    await createInclusionProof(bucket, "a1"),
  );
});

test("an unknown id, and a checkpoint that is too early or of another log, are refused", async () => {
  const other = await runArchive(createMemoryStore().addReceipts("bb"), createMemoryBucket());
  await expect(createInclusionProof(bucket, "b1")).rejects.toThrow('"b1" is not among the 300');
  await expect(createInclusionProof(bucket, "a3", { checkpoint: checkpoints[2] })).rejects.toThrow("logged after");
  await expect(createInclusionProof(bucket, "a1", { checkpoint: other.checkpoint })).rejects.toThrow("root hash");
  await expect(createInclusionProof(createMemoryBucket(), "a1")).rejects.toThrow("no object named checkpoint");
});

test("content is disclosed only for the proved receipt, and never once it is erased", async () => {
  const files = { "a1.input": "in", "a1.output": "", "a1.salt-key": "key", "a2.input": "in", "a2.tombstone": "{}" };
  const content = createMemoryBucket({ files });
  bucket.requests.length = 0;
  const proof = await createInclusionProof(bucket, "a1", { content });
  expect(proof).toMatchObject({ input: btoa("in"), output: "", saltKey: btoa("key") });
  expect(bucket.requests.length + content.requests.length).toBeLessThanOrEqual(20);
  expect(await createInclusionProof(bucket, "a2", { content })).not.toHaveProperty("input");
});
