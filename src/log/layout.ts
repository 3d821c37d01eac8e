// The keys of an archive's objects. docs/transparency-log.md specifies them.
import { TILE_WIDTH } from "./merkle-tree.ts";

export const NEWEST_CHECKPOINT_KEY = "checkpoint";
export const CHECKPOINT_PREFIX = "checkpoints/";
export const SEGMENT_PREFIX = "receipts/";
export const TILE_PREFIX = "tile/";
/** Objects under this prefix are derived from the others, and are rebuilt if they are deleted. */
export const INDEX_PREFIX = "index/";

/** Pads a leaf index or a tree size, so that keys sort in numeric order. */
export function padLeafIndex(index: number): string {
  return String(index).padStart(16, "0");
}

/** A segment is named after the leaf index of its first receipt. */
export function getSegmentKey(firstIndex: number): string {
  return `${SEGMENT_PREFIX}${padLeafIndex(firstIndex)}.jsonl`;
}

/** Returns the leaf index of a segment's first receipt, or undefined for any other key. */
export function parseSegmentKey(key: string): number | undefined {
  const digits = /^receipts\/(\d{16})\.jsonl(?:\.gz)?$/.exec(key)?.[1];
  return digits === undefined ? undefined : Number(digits);
}

/** Whether an audit reads `key` as a segment. Hidden files, such as the `._NAME` that macOS adds, are not segments. */
export function isSegmentKey(key: string): boolean {
  return key.startsWith(SEGMENT_PREFIX) && /\/[^./][^/]*\.(?:jsonl|ndjson|json|gz)$/i.test(key);
}

export function getCheckpointKey(treeSize: number): string {
  return `${CHECKPOINT_PREFIX}${treeSize}`;
}

export function getTimestampKey(treeSize: number): string {
  return `${getCheckpointKey(treeSize)}.tsr`;
}

/** Parses the key of a checkpoint or of its RFC 3161 response. Returns undefined for any other key. */
export function parseCheckpointKey(key: string): { treeSize: number; isTimestamp: boolean } | undefined {
  const match = /^checkpoints\/(0|[1-9]\d{0,14})(\.tsr)?$/.exec(key);
  return match ? { treeSize: Number(match[1]), isTimestamp: match[2] !== undefined } : undefined;
}

/** As in C2SP tlog-tiles: index 1234067 is "x001/x234/067", and a partial tile's key ends with its width. */
export function getTileKey(level: number | "entries", index: number, width: number): string {
  const digits = String(index);
  const path = digits.padStart(3 * Math.ceil(digits.length / 3), "0").replace(/\d{3}(?!$)/g, "x$&/");
  return `${TILE_PREFIX}${level}/${path}${width === TILE_WIDTH ? "" : `.p/${width}`}`;
}

const DERIVED_KEY =
  /^(?:tile\/(?:\d\d?|entries)\/(?:x\d{3}\/)*\d{3}(?:\.p\/\d{1,3})?|index\/(?:state|ids\/\d{16}-\d{16}|timestamped\/\d{16}))$/;

/** Whether an archiver writes `key`, other than as a segment. */
export function isArchiveMetadataKey(key: string): boolean {
  return key === NEWEST_CHECKPOINT_KEY || parseCheckpointKey(key) !== undefined || DERIVED_KEY.test(key);
}
