// Stores checkpoints' RFC 3161 responses. Their keys do not sort by size, so each also gets an empty marker object
// whose key does, and one listing finds the first timestamped checkpoint past a leaf.
import type { Bucket } from "../../buckets/bucket.ts";
import { listEntries } from "../../buckets/objects.ts";
import { EMPTY_BYTES } from "../../core/bytes.ts";
import type { Checkpoint } from "../../log/checkpoint.ts";
import {
  CHECKPOINT_PREFIX,
  getTimestampKey,
  INDEX_PREFIX,
  padLeafIndex,
  parseCheckpointKey,
} from "../../log/layout.ts";
import { requestTimestamp } from "../../log/timestamp-request.ts";
import type { ArchiveBucket } from "./archive-bucket.ts";

const MARKER_PREFIX = `${INDEX_PREFIX}timestamped/`;

const getMarkerKey = (treeSize: number): string => MARKER_PREFIX + padLeafIndex(treeSize);

export async function storeTimestamp(
  archive: ArchiveBucket<Bucket>,
  checkpoint: Checkpoint,
  tsaUrl: URL,
): Promise<void> {
  const key = getTimestampKey(checkpoint.treeSize);
  if (await archive.read(key)) return;
  const response = await requestTimestamp(tsaUrl, checkpoint.text, archive.signal);
  // After a crash in between, readers skip the marker. In the other order they would never find the response.
  await archive.create(getMarkerKey(checkpoint.treeSize), EMPTY_BYTES);
  await archive.create(key, response);
}

export async function rebuildTimestampMarkers(archive: ArchiveBucket<Bucket>): Promise<void> {
  for await (const { key } of listEntries(archive.bucket, { prefix: CHECKPOINT_PREFIX, signal: archive.signal })) {
    const parsed = parseCheckpointKey(key);
    if (parsed?.isTimestamp) await archive.create(getMarkerKey(parsed.treeSize), EMPTY_BYTES);
  }
}

/** Finds the smallest timestamped checkpoint that contains `leafIndex`. */
export async function findFirstTimestamp(
  archive: ArchiveBucket,
  leafIndex: number,
): Promise<{ treeSize: number; response: Uint8Array } | undefined> {
  const options = { prefix: MARKER_PREFIX, startAfter: getMarkerKey(leafIndex), signal: archive.signal };
  for await (const { key } of listEntries(archive.bucket, options)) {
    const treeSize = Number(key.slice(MARKER_PREFIX.length));
    const response = await archive.read(getTimestampKey(treeSize));
    if (response) return { treeSize, response };
  }
  return undefined;
}
