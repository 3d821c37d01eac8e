// Prunes a store. The archive becomes the only copy, so each receipt is first read back from it and verified.
import type { Checkpoint } from "../../log/checkpoint.ts";
import { getSegmentKey } from "../../log/layout.ts";
import { MAX_RECENT_RUN, pruneStore } from "../retention.ts";
import type { StoreWith } from "../store.ts";
import type { ArchiveBucket } from "./archive-bucket.ts";
import { readSegments } from "./segments.ts";

export interface PruneRequest {
  before: Date;
  checkpoint: Checkpoint;
  /** The store's receipts up to this cursor are logged, except for those of `skippedAgents`. */
  cursor: string;
  skippedAgents: { has(agent: string): boolean };
  /** The leaf index of the first segment to read back. */
  firstIndex: number;
  maxReceipts: number;
}

/** Resolves to the `firstIndex` for the next call. */
export async function pruneArchived(
  store: StoreWith<"pruneReceipts">,
  archive: ArchiveBucket,
  { before, checkpoint, cursor, skippedAgents, firstIndex, maxReceipts }: PruneRequest,
): Promise<number> {
  const tiles = archive.createTileReader(checkpoint.treeSize);
  const tree = await tiles.loadTree(firstIndex);
  const readSequences = new Map<string, number>();
  let [nextIndex, recentCount, isStopped] = [firstIndex, 0, false];
  for await (const receipts of readSegments(archive, firstIndex)) {
    const hasOldReceipt = receipts.some(({ time }) => time < before.getTime());
    isStopped =
      tree.size >= checkpoint.treeSize || recentCount >= MAX_RECENT_RUN || nextIndex - firstIndex >= maxReceipts;
    if (isStopped) break;
    if (hasOldReceipt) nextIndex = tree.size;
    recentCount = hasOldReceipt ? 0 : recentCount + receipts.length;
    for (const { agent, sequence } of receipts) readSequences.set(agent, sequence);
    tree.append(archive.hashLeaves(receipts));
  }
  if (!isStopped && tree.size < checkpoint.treeSize)
    throw archive.createMismatchError(`${getSegmentKey(tree.size)} is missing, so nothing was pruned`);
  if (!(await tiles.isConsistent({ treeSize: tree.size, rootHash: tree.computeRootHash() }, checkpoint)))
    throw archive.createMismatchError("its receipts do not match its checkpoint, so nothing was pruned");
  await pruneStore(store, {
    cursor,
    before,
    isArchived: ({ agent, sequence }) => !skippedAgents.has(agent) && sequence <= (readSequences.get(agent) ?? -1),
  });
  return nextIndex;
}
