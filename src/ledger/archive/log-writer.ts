// Appends receipts to an archive. Creating a segment commits its receipts: of two archivers only one can, and the other
// adopts that segment. All else is derived from the segments, so any archiver can finish what another left undone.
import type { Bucket } from "../../buckets/bucket.ts";
import { concatBytes, decodeUtf8, EMPTY_BYTES, encodeUtf8 } from "../../core/bytes.ts";
import type { Digest } from "../../core/digest.ts";
import { formatNumber } from "../../core/display.ts";
import { quoteText, ReceiptHashError } from "../../core/errors.ts";
import { encodeBase64 } from "../../hash/engine/base64.ts";
import { getSegmentKey, getTileKey, INDEX_PREFIX } from "../../log/layout.ts";
import type { TreeHead } from "../../log/merkle-proofs.ts";
import { MerkleTree, TILE_WIDTH, type Tile } from "../../log/merkle-tree.ts";
import { HASH_BYTES, LEAF_DATA_BYTES } from "../../log/node-hashes.ts";
import { encodeJsonLines } from "../store.ts";
import type { VerifiedReceipt } from "../verify-stored.ts";
import type { ArchiveBucket } from "./archive-bucket.ts";
import { createIndexEntry, extendIndex, hasIndex, MAX_TREE_SIZE } from "./id-index.ts";
import { readSegments } from "./segments.ts";
import { rebuildTimestampMarkers } from "./timestamps.ts";

export interface ChainHead {
  sequence: number;
  hash: Digest;
}

/** Lets a run start without reading the log. That of any earlier flush is valid, so the last write may win. */
interface Snapshot {
  version: typeof SNAPSHOT_VERSION;
  treeSize: number;
  rootHash: string;
  lastSegmentIndex: number;
  heads: [agent: string, head: ChainHead][];
}

const SNAPSHOT_KEY = `${INDEX_PREFIX}state`;
const SNAPSHOT_VERSION = 1;
/** Bounds the index entries in memory, and the work that a crash loses. */
const MAX_UNFLUSHED_RECEIPTS = 131_072;
/** An entry bundle has each leaf's data after its length, a big-endian uint16. */
const ENTRY_PREFIX = String.fromCharCode(0, LEAF_DATA_BYTES);
const ENTRY_BYTES = ENTRY_PREFIX.length + LEAF_DATA_BYTES;

export function isSuccessor({ sequence, previous }: VerifiedReceipt, head: ChainHead | undefined): boolean {
  return head ? previous === head.hash && sequence === head.sequence + 1 : previous === null;
}

export class LogWriter {
  /** Each agent's last logged receipt. */
  heads = new Map<string, ChainHead>();
  private readonly archive: ArchiveBucket<Bucket>;
  private tree: MerkleTree;
  private partialBundle: Uint8Array = EMPTY_BYTES;
  private lastSegmentIndex = 0;
  private unflushedEntries: bigint[] = [];

  private constructor(archive: ArchiveBucket<Bucket>) {
    this.archive = archive;
    this.tree = new MerkleTree(archive.engine);
  }

  static async open(archive: ArchiveBucket<Bucket>): Promise<LogWriter> {
    const log = new LogWriter(archive);
    if (!(await log.loadSnapshot())) await rebuildTimestampMarkers(archive);
    await log.adoptSegments();
    return log;
  }

  /** Each receipt must be the successor of its chain's head. Resolves to false if another archiver appended first. */
  async tryAppend(receipts: VerifiedReceipt[]): Promise<boolean> {
    const { size } = this.tree;
    if (size + receipts.length > MAX_TREE_SIZE)
      throw new ReceiptHashError("too-large", `a log holds at most ${formatNumber(MAX_TREE_SIZE)} receipts`);
    const isCreated = await this.archive.create(getSegmentKey(size), encodeJsonLines(receipts.map(({ text }) => text)));
    await (isCreated ? this.integrateSegment(receipts) : this.adoptSegments());
    if (this.tree.size > size) return isCreated;
    throw this.archive.createMismatchError(`${getSegmentKey(size)} can be neither created nor read`);
  }

  /** Stores the partial tiles and the index, after which a checkpoint may be signed for the result. */
  async flush(): Promise<TreeHead> {
    const { archive, tree, unflushedEntries, lastSegmentIndex } = this;
    const head = { treeSize: tree.size, rootHash: tree.computeRootHash() };
    if (unflushedEntries.length === 0) return head;
    await Promise.all([
      this.writeTiles(tree.getPartialTiles(), this.partialBundle),
      extendIndex(archive, tree.size - unflushedEntries.length, unflushedEntries),
    ]);
    this.unflushedEntries = [];
    const snapshot: Snapshot = {
      version: SNAPSHOT_VERSION,
      treeSize: tree.size,
      rootHash: encodeBase64(head.rootHash),
      lastSegmentIndex,
      heads: [...this.heads],
    };
    await archive.bucket.put(SNAPSHOT_KEY, encodeUtf8(JSON.stringify(snapshot)), { signal: archive.signal });
    return head;
  }

  /** Resolves to false if the snapshot, or an object that it relies on, is missing or corrupt. */
  private async loadSnapshot(): Promise<boolean> {
    const { archive } = this;
    const bytes = await archive.read(SNAPSHOT_KEY);
    try {
      const { version, treeSize, rootHash, lastSegmentIndex, heads }: Snapshot = JSON.parse(
        decodeUtf8(bytes ?? EMPTY_BYTES),
      );
      if (version !== SNAPSHOT_VERSION) return false;
      const width = treeSize % TILE_WIDTH;
      const [tree, bundle, lastSegment, isIndexed] = await Promise.all([
        archive.createTileReader(treeSize).loadTree(treeSize),
        width === 0 ? EMPTY_BYTES : archive.read(getTileKey("entries", Math.floor(treeSize / TILE_WIDTH), width)),
        archive.read(getSegmentKey(lastSegmentIndex), { offset: 0, length: 1 }),
        hasIndex(archive, treeSize),
      ]);
      if (!lastSegment || !isIndexed || bundle?.length !== width * ENTRY_BYTES) return false;
      if (encodeBase64(tree.computeRootHash()) !== rootHash) return false;
      this.heads = new Map(heads);
      this.tree = tree;
      this.partialBundle = bundle;
      this.lastSegmentIndex = lastSegmentIndex;
      return true;
    } catch (error) {
      if (error instanceof SyntaxError || (error as ReceiptHashError).code === "archive-mismatch") return false;
      throw error;
    }
  }

  private async adoptSegments(): Promise<void> {
    for await (const receipts of readSegments(this.archive, this.tree.size)) await this.integrateSegment(receipts);
  }

  private async integrateSegment(receipts: VerifiedReceipt[]): Promise<void> {
    const { archive, tree, heads } = this;
    this.lastSegmentIndex = tree.size;
    for (const receipt of receipts) {
      const { id, agent, sequence, hash } = receipt;
      if (!isSuccessor(receipt, heads.get(agent)))
        throw archive.createMismatchError(
          `receipt ${quoteText(id)} in ${getSegmentKey(tree.size)} does not follow its chain's previous receipt`,
        );
      heads.set(agent, { sequence, hash });
      this.unflushedEntries.push(createIndexEntry(id, tree.size, archive.engine));
    }
    const entries = encodeUtf8(receipts.map(({ hash }) => ENTRY_PREFIX + hash).join(""));
    const bundles = concatBytes([this.partialBundle, entries]);
    const fullTiles = tree.append(archive.hashLeaves(receipts));
    this.partialBundle = bundles.slice(bundles.length - (tree.size % TILE_WIDTH) * ENTRY_BYTES);
    await this.writeTiles(fullTiles, bundles);
    if (this.unflushedEntries.length >= MAX_UNFLUSHED_RECEIPTS) await this.flush();
  }

  /** `bundles` has the entries of the level 0 tiles, which come first in `tiles`. */
  private writeTiles(tiles: Tile[], bundles: Uint8Array): Promise<unknown> {
    const writes = tiles.flatMap(({ level, index, hashes }, position) => {
      const width = hashes.length / HASH_BYTES;
      const tileWrite = this.archive.create(getTileKey(level, index, width), hashes);
      if (level > 0) return [tileWrite];
      const offset = position * TILE_WIDTH * ENTRY_BYTES;
      const bundle = bundles.subarray(offset, offset + width * ENTRY_BYTES);
      return [tileWrite, this.archive.create(getTileKey("entries", index, width), bundle)];
    });
    return Promise.all(writes);
  }
}
