// Maps receipt ids to segments, so that one receipt is found in a few requests.
//
// The index is a few immutable runs: sorted little-endian 64-bit entries, one for each leaf in a range. An entry has
// 32 bits of the id's SHA-256 above the first leaf index of the receipt's segment. The ranges depend only on the tree
// size, so concurrent archivers write identical objects.
import type { Bucket } from "../../buckets/bucket.ts";
import { encodeUtf8 } from "../../core/bytes.ts";
import { DIGEST_PREFIX_LENGTH } from "../../core/digest.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import { hash } from "../../hash/hash.ts";
import { INDEX_PREFIX, padLeafIndex } from "../../log/layout.ts";
import type { Subtree } from "../../log/merkle-proofs.ts";
import type { ArchiveBucket } from "./archive-bucket.ts";

export const MAX_TREE_SIZE = 2 ** 32;
const ENTRY_BYTES = 8;
const SMALLEST_UNIT = 4096;
const UNIT_GROWTH = 16;
const MERGE_CHUNK_ENTRIES = 65_536;

/** One range for the leaves past a multiple of 4,096, and one for each base-16 digit of that multiple. */
function listRuns(treeSize: number): Subtree[] {
  const runs: Subtree[] = [];
  for (let end = treeSize, unit = SMALLEST_UNIT; end > 0; unit *= UNIT_GROWTH) {
    const start = end - (end % unit);
    if (start < end) runs.unshift({ start, end });
    end = start;
  }
  return runs;
}

function getRunKey({ start, end }: Subtree): string {
  return `${INDEX_PREFIX}ids/${padLeafIndex(start)}-${padLeafIndex(end)}`;
}

function hashId(id: string, engine: Engine): number {
  const digest = hash(encodeUtf8(id), "binary", { engine });
  return Number.parseInt(digest.slice(DIGEST_PREFIX_LENGTH, DIGEST_PREFIX_LENGTH + 8), 16);
}

export function createIndexEntry(id: string, segmentIndex: number, engine: Engine): bigint {
  return (BigInt(hashId(id, engine)) << 32n) | BigInt(segmentIndex);
}

async function readEntries(archive: ArchiveBucket, run: Subtree, from: number, to: number): Promise<BigUint64Array> {
  const range = { offset: from * ENTRY_BYTES, length: (to - from) * ENTRY_BYTES };
  const bytes = await archive.read(getRunKey(run), range);
  if (bytes?.length === range.length) return new BigUint64Array(new Uint8Array(bytes).buffer);
  throw archive.createMismatchError(
    `${getRunKey(run)} is missing or truncated; delete ${INDEX_PREFIX} and archive again to rebuild it`,
  );
}

export async function hasIndex(archive: ArchiveBucket, treeSize: number): Promise<boolean> {
  const probes = listRuns(treeSize).map((run) => archive.read(getRunKey(run), { offset: 0, length: 1 }));
  return (await Promise.all(probes)).every(Boolean);
}

/** Yields the first leaf index of each segment that may hold `id`, in log order. */
export async function* findSegments(archive: ArchiveBucket, treeSize: number, id: string): AsyncGenerator<number> {
  const idHash = hashId(id, archive.engine);
  const first = BigInt(idHash) << 32n;
  const last = first | 0xffff_ffffn;
  for (const run of listRuns(treeSize)) {
    const count = run.end - run.start;
    const estimate = Math.floor((idHash / 2 ** 32) * count);
    // Hashes are uniform, so the first margin is six standard deviations of the estimate's error.
    for (let margin = Math.ceil(3 * Math.sqrt(count)); ; margin *= 8) {
      const [from, to] = [Math.max(0, estimate - margin), Math.min(count, estimate + margin)];
      const entries = await readEntries(archive, run, from, to);
      if ((from > 0 && entries[0] >= first) || (to < count && entries[entries.length - 1] <= last)) continue;
      yield* new Set(
        Array.from(
          entries.filter((entry) => entry >= first && entry <= last),
          (entry) => Number(entry - first),
        ),
      );
      break;
    }
  }
}

/** Merges `runs` with `addedEntries` in bounded memory, and yields the merged run's bytes. */
async function* mergeRuns(archive: ArchiveBucket, runs: Subtree[], addedEntries: bigint[]): AsyncGenerator<Uint8Array> {
  const unread = runs.map((run) => ({ run, offset: 0, lastEntry: -1n }));
  let buffered = BigUint64Array.from(addedEntries);
  while (unread.length > 0) {
    const [source] = unread;
    const count = source.run.end - source.run.start;
    const end = Math.min(count, source.offset + MERGE_CHUNK_ENTRIES);
    const chunk = await readEntries(archive, source.run, source.offset, end);
    Object.assign(source, { offset: end, lastEntry: chunk.at(-1) });
    if (end === count) unread.shift();
    unread.sort((a, b) => Number(a.lastEntry - b.lastEntry));

    const merged = new BigUint64Array(buffered.length + chunk.length);
    merged.set(buffered);
    merged.set(chunk, buffered.length);
    // No unread entry is below the smallest of the runs' last read entries.
    const limit = unread[0]?.lastEntry ?? -1n;
    const finalCount = merged.sort().findLastIndex((entry) => entry <= limit) + 1;
    if (finalCount > 0) yield new Uint8Array(merged.buffer, 0, finalCount * ENTRY_BYTES);
    buffered = merged.slice(finalCount);
  }
  yield new Uint8Array(buffered.sort().buffer);
}

/** Writes the runs of the tree that has `addedEntries`, in leaf order, after its first `oldSize` leaves. */
export async function extendIndex(
  archive: ArchiveBucket<Bucket>,
  oldSize: number,
  addedEntries: bigint[],
): Promise<void> {
  const newRuns = listRuns(oldSize + addedEntries.length).filter(({ end }) => end > oldSize);
  const writeRun = ({ start, end }: Subtree): Promise<boolean> => {
    const oldRuns = listRuns(oldSize).filter((run) => run.start >= start);
    const entries = addedEntries.slice(Math.max(0, start - oldSize), end - oldSize);
    return archive.create(getRunKey({ start, end }), mergeRuns(archive, oldRuns, entries));
  };
  await Promise.all(newRuns.map(writeRun));
}
