// Reads what an audit needs of an archive before its receipts: its checkpoints, their timestamps, and its segments' keys.
import type { BucketEntry, ReadableBucket } from "../../buckets/bucket.ts";
import { readObject } from "../../buckets/objects.ts";
import { areBytesEqual } from "../../core/bytes.ts";
import { expectReceiptHashError, quoteText, ReceiptHashError } from "../../core/errors.ts";
import { SystemResourceError } from "../../core/read-errors.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import { type Checkpoint, MAX_CHECKPOINT_BYTES, parseCheckpoint } from "../../log/checkpoint.ts";
import {
  CHECKPOINT_PREFIX,
  getCheckpointKey,
  getTimestampKey,
  isSegmentKey,
  NEWEST_CHECKPOINT_KEY,
  parseCheckpointKey,
  parseSegmentKey,
  SEGMENT_PREFIX,
} from "../../log/layout.ts";
import type { TreeHead } from "../../log/merkle-proofs.ts";
import { MerkleTree } from "../../log/merkle-tree.ts";
import { type ObjectReader, TileReader } from "../../log/tile-reader.ts";
import type { TimestampVerifier } from "../../records/proof/trusted-time.ts";
import { type LogHead, listCheckpoints } from "../chains/heads-file.ts";
import type { FindingCollector, RecordLocation } from "../findings.ts";

const MAX_CONCURRENT_CHECKPOINTS = 32;

export interface LogSettings {
  heads: readonly LogHead[];
  since: readonly LogHead[];
  /** Undefined if no root certificate was given. */
  verifyTimestamp: TimestampVerifier | undefined;
  findings: FindingCollector;
  engine: Engine;
  signal: AbortSignal | undefined;
}

/** A checkpoint that the archive itself holds. */
export interface StoredCheckpoint extends TreeHead {
  /** From its token, if that is trusted. In milliseconds. */
  trustedTime?: number | undefined;
}

export interface OpenedArchive {
  name: string;
  /** Undefined if it is missing or malformed, which has been reported. */
  checkpoint: Checkpoint | undefined;
  /** Those under `checkpoints/`, by ascending size. */
  storedCheckpoints: StoredCheckpoint[];
  /** The tree of the receipts that an earlier audit has read. The segments continue it. */
  earlierTree: MerkleTree;
  segments: BucketEntry[];
  readKey: ObjectReader;
  getLocation(key: string): RecordLocation;
}

/** For a `catch` block: returns an error that is about an object, and rethrows an outage of the bucket or any other. */
export function expectArchiveError(error: unknown): ReceiptHashError {
  if (error instanceof SystemResourceError) throw error;
  return expectReceiptHashError(error);
}

/**
 * Loads the tree at the newest saved checkpoint from the tiles, if they also prove each older given checkpoint.
 * Otherwise it returns undefined, and the whole log is read, which then decides.
 */
async function loadEarlierTree(
  checkpoint: Checkpoint,
  segments: BucketEntry[],
  readKey: ObjectReader,
  { heads, since, engine }: LogSettings,
): Promise<MerkleTree | undefined> {
  const listOwn = (logHeads: readonly LogHead[]): Checkpoint[] =>
    listCheckpoints(logHeads).filter(({ origin }) => origin === checkpoint.origin);
  const [saved] = listOwn(since.filter(({ isSaved }) => isSaved)).sort((a, b) => b.treeSize - a.treeSize);
  if (!saved || saved.treeSize > checkpoint.treeSize) return undefined;
  const firstIndexes = segments.map(({ key }) => parseSegmentKey(key));
  const nextIndex = firstIndexes.find((index = 0) => index >= saved.treeSize) ?? checkpoint.treeSize;
  if (firstIndexes.includes(undefined) || nextIndex !== saved.treeSize) return undefined;

  const tiles = new TileReader(readKey, checkpoint.treeSize, engine);
  const older = listOwn([...heads, ...since]).filter(({ treeSize }) => treeSize < saved.treeSize);
  try {
    const tree = await tiles.loadTree(saved.treeSize);
    for (const head of older) if (!(await tiles.isConsistent(head, saved))) return undefined;
    return areBytesEqual(tree.computeRootHash(), saved.rootHash) ? tree : undefined;
  } catch (error) {
    expectArchiveError(error);
    return undefined;
  }
}

/** A damaged object is a finding. An outage of the bucket rejects. */
export async function openArchive(bucket: ReadableBucket, settings: LogSettings): Promise<OpenedArchive> {
  const { findings, verifyTimestamp, engine, signal } = settings;
  const readKey: ObjectReader = (key) => readObject(bucket, key, { maxBytes: MAX_CHECKPOINT_BYTES, signal });
  const getLocation = (key: string): RecordLocation => ({
    source: `${bucket.name.replace(/\/$/, "")}/${key}`,
    line: 1,
  });

  function reportError(key: string, error: unknown): undefined {
    const { code, message } = expectArchiveError(error);
    findings.add(code === "unreadable" ? "checkpoint-unchecked" : "checkpoint-invalid", () => [
      message,
      getLocation(key),
    ]);
  }

  async function listObjects(prefix: string): Promise<BucketEntry[]> {
    const pages: BucketEntry[][] = [];
    for await (const page of bucket.list({ prefix, signal })) pages.push(page);
    return pages.flat();
  }

  async function readCheckpoint(key: string): Promise<Checkpoint> {
    const note = await readKey(key);
    if (!note) throw new ReceiptHashError("invalid-checkpoint", "this file of the archive is missing");
    return parseCheckpoint(note);
  }

  // An archiver stores receipts, then `checkpoints/SIZE`, then `checkpoint`. They are read in reverse, so it may be running.
  const checkpoint = await readCheckpoint(NEWEST_CHECKPOINT_KEY).catch((error) =>
    reportError(NEWEST_CHECKPOINT_KEY, error),
  );
  const stored = (await listObjects(CHECKPOINT_PREFIX)).flatMap(({ key }) => parseCheckpointKey(key) ?? []);
  const allSegments = (await listObjects(SEGMENT_PREFIX)).filter(({ key }) => isSegmentKey(key));
  const earlierTree =
    (checkpoint && (await loadEarlierTree(checkpoint, allSegments, readKey, settings))) ?? new MerkleTree(engine);
  const segments = allSegments.filter(({ key }) => (parseSegmentKey(key) ?? 0) >= earlierTree.size);
  const storedCheckpoints: StoredCheckpoint[] = [];
  const archive = { name: bucket.name, checkpoint, storedCheckpoints, earlierTree, segments, readKey, getLocation };
  if (!checkpoint) return archive;

  // Of the checkpoints that `earlierTree` covers, only the last with a token is read, for the merge delay.
  stored.sort((a, b) => a.treeSize - b.treeSize);
  const timestampedSizes = new Set(stored.flatMap(({ isTimestamp, treeSize }) => (isTimestamp ? treeSize : [])));
  const firstSize = [...timestampedSizes].findLast((size) => size <= earlierTree.size) ?? earlierTree.size;
  const sizes = [...new Set(stored.map(({ treeSize }) => treeSize))].filter(
    (size) => size === firstSize || size > earlierTree.size,
  );
  const readStoredCheckpoint = async (size: number) => {
    const { origin, rootHash, text, treeSize } = await readCheckpoint(getCheckpointKey(size));
    if (origin !== checkpoint.origin || treeSize !== size) {
      const message = `it is for size ${treeSize} of ${quoteText(origin)}, not size ${size} of ${quoteText(checkpoint.origin)}`;
      throw new ReceiptHashError("invalid-checkpoint", message);
    }
    const response = timestampedSizes.has(size) && verifyTimestamp && (await readKey(getTimestampKey(size)));
    return { treeSize, rootHash, token: response && (await verifyTimestamp(response, text)) };
  };
  // The requests overlap, but findings are reported in order of size, so that the output is deterministic.
  while (sizes.length > 0) {
    const group = sizes.splice(0, MAX_CONCURRENT_CHECKPOINTS);
    for (const [index, result] of (await Promise.allSettled(group.map(readStoredCheckpoint))).entries()) {
      if (result.status === "rejected") reportError(getCheckpointKey(group[index]), result.reason);
      else {
        const { token, ...head } = result.value;
        if (typeof token === "object")
          findings.add(token.code, () => [token.message, getLocation(getTimestampKey(head.treeSize))]);
        storedCheckpoints.push({ ...head, trustedTime: typeof token === "number" ? token : undefined });
      }
    }
  }
  return archive;
}
