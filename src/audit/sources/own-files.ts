// Recognizes the directories of ledgers and archives in a listing, whose own files are not sources.
import type { BucketEntry } from "../../buckets/bucket.ts";
import { STAGING_DIRECTORY } from "../../buckets/keys.ts";
import { readObject } from "../../buckets/objects.ts";
import { decodeUtf8 } from "../../core/bytes.ts";
import { isLedgerMetadataName, isSegmentName } from "../../ledger/directory-layout.ts";
import { resemblesCheckpoint } from "../../log/checkpoint.ts";
import { isArchiveMetadataKey, isSegmentKey, NEWEST_CHECKPOINT_KEY, SEGMENT_PREFIX } from "../../log/layout.ts";
import type { BucketInput } from "./input.ts";

/** `ledger-tail` is the newest segment, which a writer may be appending to. */
export type OwnFileKind = "archive-metadata" | "archive-segment" | "ledger-metadata" | "ledger-tail";

export interface OwnFiles {
  kinds: Map<string, OwnFileKind>;
  /** The key prefix of each archive: empty, or ending in "/". */
  archivePrefixes: Set<string>;
}

const ARCHIVE_KEY = /^(.*\/|)((?:checkpoint$|(?:checkpoints|tile|index|receipts|\.receipt-hash-staging)\/).*)/s;
const LOG_KEY = /^(?:checkpoints|tile)\//;
const CHECKPOINT_HEAD = { offset: 0, length: 4096 };

/** Whether `key` is an unfinished write to a directory bucket, as a crash leaves behind. */
export const isStagedKey = (key: string): boolean => key.includes(`${STAGING_DIRECTORY}/`);

/** Other programs also write files named `checkpoint`. */
async function hasArchiveCheckpoint({ bucket }: BucketInput, prefix: string): Promise<boolean> {
  const head = await readObject(bucket, prefix + NEWEST_CHECKPOINT_KEY, { range: CHECKPOINT_HEAD }).catch(() => {});
  return head !== undefined && resemblesCheckpoint(decodeUtf8(head));
}

async function findArchives(input: BucketInput, keys: string[], { kinds, archivePrefixes }: OwnFiles): Promise<void> {
  const keysByPrefix = new Map<string, string[]>();
  for (const key of keys) {
    const match = ARCHIVE_KEY.exec(key);
    if (match) keysByPrefix.get(match[1])?.push(match[2]) ?? keysByPrefix.set(match[1], [match[2]]);
  }
  for (const [prefix, archiveKeys] of keysByPrefix) {
    const isArchive =
      archiveKeys.some((key) => LOG_KEY.test(key) && isArchiveMetadataKey(key)) ||
      (archiveKeys.includes(NEWEST_CHECKPOINT_KEY) &&
        (archiveKeys.some((key) => key.startsWith(SEGMENT_PREFIX)) || (await hasArchiveCheckpoint(input, prefix))));
    if (!isArchive) continue;
    archivePrefixes.add(prefix);
    for (const key of archiveKeys) {
      if (isArchiveMetadataKey(key) || isStagedKey(key)) kinds.set(prefix + key, "archive-metadata");
      else if (isSegmentKey(key)) kinds.set(prefix + key, "archive-segment");
    }
  }
}

function findLedgers(keys: string[], { kinds }: OwnFiles): void {
  const newestSegments = new Map<string, string>();
  const metadataKeys: [prefix: string, key: string][] = [];
  for (const key of keys) {
    const nameStart = key.lastIndexOf("/") + 1;
    const name = key.slice(nameStart);
    if (isSegmentName(name)) newestSegments.set(key.slice(0, nameStart), key);
    else if (isLedgerMetadataName(name)) metadataKeys.push([key.slice(0, nameStart), key]);
  }
  const keySet = new Set(metadataKeys.map(([, key]) => key));
  for (const [prefix, key] of metadataKeys) {
    const tail = newestSegments.get(prefix);
    if (tail) kinds.set(tail, "ledger-tail");
    // A new or fully pruned ledger has no segment.
    if (tail || (keySet.has(`${prefix}FORMAT`) && keySet.has(`${prefix}LOCK`))) kinds.set(key, "ledger-metadata");
  }
}

/** `entries` are in ascending order. */
export async function findOwnFiles(input: BucketInput, entries: BucketEntry[]): Promise<OwnFiles> {
  const keys = entries.map(({ key }) => key);
  const ownFiles: OwnFiles = { kinds: new Map(), archivePrefixes: new Set() };
  findLedgers(keys, ownFiles);
  await findArchives(input, keys, ownFiles);
  return ownFiles;
}
