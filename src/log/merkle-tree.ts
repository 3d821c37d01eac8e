// An append-only RFC 6962 tree. Its only state is the rightmost, partial tile of each level (C2SP tlog-tiles).
import { concatBytes, EMPTY_BYTES } from "../core/bytes.ts";
import type { Engine } from "../hash/engine/engines.ts";
import { computeRootHash, HASH_BYTES } from "./node-hashes.ts";

export const TILE_WIDTH = 256;
const TILE_BYTES = TILE_WIDTH * HASH_BYTES;

/** Up to TILE_WIDTH consecutive hashes. Level 0 has leaf hashes, and each other level the roots of the tiles below. */
export interface Tile {
  level: number;
  index: number;
  hashes: Uint8Array;
}

export class MerkleTree {
  size: number;
  private readonly partialTiles: Uint8Array[];
  private readonly engine: Engine;

  /** `TileReader.loadTree` supplies `size` and `partialTiles` for a tree that is not empty. */
  constructor(engine: Engine = "auto", size = 0, partialTiles: Uint8Array[] = []) {
    this.engine = engine;
    this.size = size;
    this.partialTiles = partialTiles;
  }

  /** Returns the tiles that `leafHashes` complete. */
  append(leafHashes: Uint8Array): Tile[] {
    const fullTiles: Tile[] = [];
    for (let level = 0, added = leafHashes; added.length > 0; level++) {
      const hashes = concatBytes([this.partialTiles[level] ?? EMPTY_BYTES, added]);
      const roots: Uint8Array[] = [];
      for (let end = TILE_BYTES; end <= hashes.length; end += TILE_BYTES) {
        const tileHashes = hashes.subarray(end - TILE_BYTES, end);
        fullTiles.push({ level, index: this.getPartialTileIndex(level) + roots.length, hashes: tileHashes });
        roots.push(computeRootHash(tileHashes, this.engine));
      }
      this.partialTiles[level] = hashes.slice(roots.length * TILE_BYTES);
      added = concatBytes(roots);
    }
    this.size += leafHashes.length / HASH_BYTES;
    return fullTiles;
  }

  clone(): MerkleTree {
    return new MerkleTree(this.engine, this.size, [...this.partialTiles]);
  }

  getPartialTiles(): Tile[] {
    return this.partialTiles
      .map((hashes, level) => ({ level, index: this.getPartialTileIndex(level), hashes }))
      .filter(({ hashes }) => hashes.length > 0);
  }

  computeRootHash(): Uint8Array {
    let root: Uint8Array | undefined;
    for (const { hashes } of this.getPartialTiles()) {
      root = computeRootHash(concatBytes([hashes, root ?? EMPTY_BYTES]), this.engine);
    }
    return root ?? computeRootHash(EMPTY_BYTES);
  }

  private getPartialTileIndex(level: number): number {
    return Math.floor(this.size / TILE_WIDTH ** (level + 1));
  }
}
