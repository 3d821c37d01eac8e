import fc from "fast-check";
import { expect, test } from "vitest";
import { getTileKey, isArchiveMetadataKey } from "../../src/log/layout.ts";
import { verifyInclusion } from "../../src/log/merkle-proofs.ts";
import { MerkleTree } from "../../src/log/merkle-tree.ts";
import { hashLeaves } from "../../src/log/node-hashes.ts";
import { TileReader } from "../../src/log/tile-reader.ts";
import { assertProperty, computeSha256 } from "../support/common.ts";
import { computeMerkleRoot } from "../support/merkle.ts";

const EMPTY_ROOT = computeMerkleRoot([]);
// Three levels of tiles.
const RECEIPT_HASHES = Array.from({ length: 66_000 }, (_, index) => computeSha256(String(index)));
const expectedRoots = new Map();
const computeExpectedRoot = (start, end) => computeMerkleRoot(RECEIPT_HASHES, start, end, expectedRoots);
const createHead = (treeSize) => ({ treeSize, rootHash: computeExpectedRoot(0, treeSize) });

function createTileReader(treeSize, modifyTiles = (_tiles) => undefined) {
  const tree = new MerkleTree();
  const tiles = [...tree.append(hashLeaves(RECEIPT_HASHES.slice(0, treeSize))), ...tree.getPartialTiles()];
  const objects = new Map(
    tiles.map(({ level, index, hashes }) => [getTileKey(level, index, hashes.length / 32), hashes]),
  );
  modifyTiles(objects);
  return new TileReader(async (key) => objects.get(key), treeSize);
}

test.each(["js", "wasm"] as const)("the root on the %s engine is RFC 6962's, for any batch sizes", (engine) => {
  const property = fc.property(fc.array(fc.nat(600), { maxLength: 6 }), (batchSizes) => {
    const tree = new MerkleTree(engine);
    expect(tree.computeRootHash()).toEqual(EMPTY_ROOT);
    for (const batchSize of batchSizes) {
      tree.append(hashLeaves(RECEIPT_HASHES.slice(tree.size, tree.size + batchSize), engine));
      expect(tree.computeRootHash()).toEqual(computeExpectedRoot(0, tree.size));
    }
  });
  assertProperty(property, 40);
});

test.each([1, 2, 255, 256, 257, 512, 65_535, 65_536, 66_000])(
  "the tiles of %i leaves give every earlier tree and every proof",
  async (treeSize) => {
    const reader = createTileReader(treeSize);
    const nearBoundary = fc.constantFrom(0, 254, 255, 256, 511, 65_535, 65_536).map((index) => index % treeSize);
    const leafIndex = fc.oneof(fc.nat(treeSize - 1), nearBoundary);
    const property = fc.asyncProperty(leafIndex, leafIndex, async (first, second) => {
      const [index, size] = [Math.min(first, second), Math.max(first, second) + 1];
      const tree = await reader.loadTree(index);
      tree.append(hashLeaves(RECEIPT_HASHES.slice(index, Math.min(size, index + 300))));
      expect(tree.computeRootHash()).toEqual(computeExpectedRoot(0, tree.size));

      const proof = await reader.createInclusionProof(index, size);
      expect(verifyInclusion(computeExpectedRoot(index, index + 1), index, proof, createHead(size))).toBe(true);
      expect(verifyInclusion(EMPTY_ROOT, index, proof, createHead(size))).toBe(false);
      expect(await reader.isConsistent(createHead(index + 1), createHead(size))).toBe(true);
      expect(await reader.isConsistent({ treeSize: index + 1, rootHash: EMPTY_ROOT }, createHead(size))).toBe(false);
      expect(await reader.isConsistent(createHead(size), createHead(index))).toBe(false);
    });
    await assertProperty(property, 30);
  },
);

test("a missing or truncated tile is named", async () => {
  const reader = createTileReader(300, (tiles) => {
    tiles.delete("tile/0/000");
    tiles.set("tile/0/001.p/44", new Uint8Array(5));
  });
  await expect(reader.loadTree(5)).rejects.toThrow("tile/0/000 is missing");
  await expect(reader.loadTree(300)).rejects.toThrow("tile/0/001.p/44 has 5 bytes, not 1408");
});

test("tile keys are those of C2SP tlog-tiles", () => {
  const keys = [getTileKey(0, 1_234_067, 256), getTileKey(2, 0, 7), getTileKey("entries", 1000, 255)];
  expect(keys).toEqual(["tile/0/x001/x234/067", "tile/2/000.p/7", "tile/entries/x001/000.p/255"]);
  expect(keys.every(isArchiveMetadataKey)).toBe(true);
  expect(["tile/notes.json", "checkpoints/5.jsonl", "index/ids/a"].some(isArchiveMetadataKey)).toBe(false);
});
