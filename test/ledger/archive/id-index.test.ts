import { expect, test } from "vitest";
import { ArchiveBucket } from "../../../src/ledger/archive/archive-bucket.ts";
import { createIndexEntry, extendIndex, findSegments } from "../../../src/ledger/archive/id-index.ts";
import { createMemoryBucket } from "../../support/memory-bucket.ts";

async function buildIndex(sizes, getId) {
  const archive = new ArchiveBucket(createMemoryBucket(), {});
  for (const [step, size] of sizes.entries()) {
    const start = sizes[step - 1] ?? 0;
    const createEntry = (_, offset) => createIndexEntry(getId(start + offset), start + offset, "auto");
    await extendIndex(archive, start, Array.from({ length: size - start }, createEntry));
  }
  return archive;
}

async function listSegments(archive, treeSize, id) {
  const segments = [];
  for await (const segment of findSegments(archive, treeSize, id)) segments.push(segment);
  return segments;
}

test("the index does not depend on the sizes at which it was written, and a lookup reads each run once", async () => {
  const treeSize = 201_000;
  const getId = (index) => `id-${index}`;
  const incremental = await buildIndex([1, 4095, 4096, 4097, 9000, 65_536, 140_000, 196_607, treeSize], getId);
  const { objects } = (await buildIndex([treeSize], getId)).bucket;
  expect(objects.size).toBe(3);
  for (const [key, bytes] of objects) expect(Buffer.compare(incremental.bucket.objects.get(key), bytes), key).toBe(0);

  for (let index = 0; index < treeSize; index += 997) {
    incremental.bucket.requests.length = 0;
    expect(await listSegments(incremental, treeSize, getId(index))).toContain(index);
    expect(incremental.bucket.requests).toHaveLength(3);
  }
  expect(await listSegments(incremental, treeSize, "absent")).toEqual([]);
});

test("a skewed index, with one id repeated, is still searched correctly", async () => {
  const archive = await buildIndex([5000], (index) => (index % 5 === 0 ? `id-${index}` : "repeated"));
  expect(await listSegments(archive, 5000, "repeated")).toHaveLength(4000);
  for (let index = 0; index < 5000; index += 55)
    expect(await listSegments(archive, 5000, `id-${index}`)).toEqual([index]);
});
