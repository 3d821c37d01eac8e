// Restores a store from its archive.
import type { ReadableBucket } from "../../buckets/bucket.ts";
import { areBytesEqual } from "../../core/bytes.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { hash } from "../../hash/hash.ts";
import { type Checkpoint, parseCheckpoint } from "../../log/checkpoint.ts";
import { getSegmentKey } from "../../log/layout.ts";
import { MerkleTree } from "../../log/merkle-tree.ts";
import { importReceipts } from "../retention.ts";
import { assertStoreMethods, encodeJsonLines, type LedgerStore } from "../store.ts";
import { ArchiveBucket, type ArchiveCallOptions } from "./archive-bucket.ts";
import { readArchiveState, writeArchiveState } from "./archive-state.ts";
import { readSegmentLines, readSegments } from "./segments.ts";

/** Checks that the tree of all segments extends each of `checkpoints`. Returns each segment's digest, by leaf index. */
async function verifySegments(archive: ArchiveBucket, checkpoints: Checkpoint[]): Promise<Map<number, string>> {
  const tree = new MerkleTree(archive.engine);
  const digests = new Map<number, string>();
  let unmatched = checkpoints.filter(({ treeSize }) => treeSize > 0);
  for await (const receipts of readSegments(archive, 0)) {
    digests.set(
      tree.size,
      hash(encodeJsonLines(receipts.map(({ text }) => text)), "binary", { engine: archive.engine }),
    );
    tree.append(archive.hashLeaves(receipts));
    // A checkpoint is only ever made at the end of a segment.
    unmatched = unmatched.filter(
      ({ treeSize, rootHash }) => treeSize !== tree.size || !areBytesEqual(rootHash, tree.computeRootHash()),
    );
  }
  for (const { treeSize } of unmatched) {
    const cause = treeSize > tree.size ? `${getSegmentKey(tree.size)} is missing` : "the root hashes differ";
    throw archive.createMismatchError(`its receipts do not extend the checkpoint of size ${treeSize}: ${cause}`);
  }
  return digests;
}

async function restoreStore(store: LedgerStore, archive: ArchiveBucket): Promise<void> {
  assertStoreMethods(store, ["getArchiveState", "setArchiveState"], "restoreLedger");
  const state = await readArchiveState(store);
  const published = await archive.readNewestCheckpoint();
  const recorded = state.checkpoint === undefined ? published : parseCheckpoint(state.checkpoint);
  // A store that was restored only in part would fork its chains, so nothing is imported from a damaged archive.
  const digests = await verifySegments(archive, [published, recorded]);
  const newest = recorded.treeSize > published.treeSize ? recorded : published;
  await writeArchiveState(store, { ...state, checkpoint: newest.text });
  for (const [index, digest] of digests) {
    const lines = (await readSegmentLines(archive, index)) ?? [];
    if (hash(encodeJsonLines(lines), "binary", { engine: archive.engine }) !== digest)
      throw archive.createMismatchError(`${getSegmentKey(index)} changed after it was verified`);
    await importReceipts(store, lines);
  }
}

/** Makes an empty or outdated store continue from `bucket`. Run it again if it is interrupted. */
export async function restoreLedger(
  store: LedgerStore,
  bucket: ReadableBucket,
  options: ArchiveCallOptions = {},
): Promise<void> {
  checkPropertyNames(options, ["engine", "signal"], "the options");
  const archive = new ArchiveBucket(bucket, options);
  await restoreStore(store, archive).catch(archive.rethrowError);
}
