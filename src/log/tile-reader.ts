// Reads subtree hashes from an archive's tiles. Tiles are not signed: check each result against a checkpoint.
import { EMPTY_BYTES } from "../core/bytes.ts";
import { ReceiptHashError } from "../core/errors.ts";
import type { Engine } from "../hash/engine/engines.ts";
import { getTileKey } from "./layout.ts";
import {
  listConsistencySubtrees,
  listInclusionSubtrees,
  type Subtree,
  type TreeHead,
  verifyConsistency,
} from "./merkle-proofs.ts";
import { MerkleTree, TILE_WIDTH } from "./merkle-tree.ts";
import { HASH_BYTES } from "./node-hashes.ts";

/** Resolves to undefined if `key` has no object. */
export type ObjectReader = (key: string) => Promise<Uint8Array | undefined>;

/** Its methods reject with `archive-mismatch` if a tile is missing or has the wrong length. It caches every tile. */
export class TileReader {
  private readonly readObject: ObjectReader;
  private readonly treeSize: number;
  private readonly engine: Engine;
  private readonly tiles = new Map<string, Promise<Uint8Array | undefined>>();

  /** `treeSize` is that of a published checkpoint, whose partial tiles exist. No argument may exceed it. */
  constructor(readObject: ObjectReader, treeSize: number, engine: Engine = "auto") {
    this.readObject = readObject;
    this.treeSize = treeSize;
    this.engine = engine;
  }

  /** Resolves to the tree of the first `size` leaves. */
  loadTree(size: number): Promise<MerkleTree> {
    return this.loadSubtree({ start: 0, end: size });
  }

  createInclusionProof(index: number, treeSize: number): Promise<Uint8Array[]> {
    return this.readSubtreeHashes(listInclusionSubtrees(index, treeSize));
  }

  /** Whether the tiles prove that the tree of `oldHead` is a prefix of the tree of `newHead`. */
  async isConsistent(oldHead: TreeHead, newHead: TreeHead): Promise<boolean> {
    if (oldHead.treeSize > newHead.treeSize) return false;
    if (oldHead.treeSize === 0) return true;
    const proof = await this.readSubtreeHashes(listConsistencySubtrees(oldHead.treeSize, newHead.treeSize));
    return verifyConsistency(oldHead, newHead, proof, this.engine);
  }

  private readSubtreeHashes(subtrees: Subtree[]): Promise<Uint8Array[]> {
    return Promise.all(subtrees.map(async (subtree) => (await this.loadSubtree(subtree)).computeRootHash()));
  }

  /** Each base-256 digit of the subtree's size is a count of hashes, which end at its right edge in one tile. */
  private async loadSubtree({ start, end }: Subtree): Promise<MerkleTree> {
    const partialTiles: Promise<Uint8Array>[] = [];
    for (let level = 0; TILE_WIDTH ** level <= end - start; level++) {
      const count = Math.floor((end - start) / TILE_WIDTH ** level) % TILE_WIDTH;
      partialTiles.push(this.readHashes(level, Math.floor(end / TILE_WIDTH ** level) - count, count));
    }
    return new MerkleTree(this.engine, end - start, await Promise.all(partialTiles));
  }

  private async readHashes(level: number, firstIndex: number, count: number): Promise<Uint8Array> {
    if (count === 0) return EMPTY_BYTES;
    const tile = await this.readTile(level, Math.floor(firstIndex / TILE_WIDTH));
    const offset = (firstIndex % TILE_WIDTH) * HASH_BYTES;
    return tile.subarray(offset, offset + count * HASH_BYTES);
  }

  private async readTile(level: number, index: number): Promise<Uint8Array> {
    const width = Math.min(TILE_WIDTH, Math.floor(this.treeSize / TILE_WIDTH ** level) - index * TILE_WIDTH);
    const key = getTileKey(level, index, width);
    if (!this.tiles.has(key)) this.tiles.set(key, this.readObject(key));
    const tile = await this.tiles.get(key);
    if (tile?.length === width * HASH_BYTES) return tile;
    const problem = tile ? `has ${tile.length} bytes, not ${width * HASH_BYTES}` : "is missing";
    throw new ReceiptHashError("archive-mismatch", `the archive's ${key} ${problem}`);
  }
}
