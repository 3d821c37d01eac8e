// Names the receipts that differ from those that a checkpoint covers, using the archive's entry bundles.
import { areBytesEqual, decodeUtf8 } from "../../core/bytes.ts";
import { getTileKey } from "../../log/layout.ts";
import type { TreeHead } from "../../log/merkle-proofs.ts";
import { TILE_WIDTH } from "../../log/merkle-tree.ts";
import { hashLeaves } from "../../log/node-hashes.ts";
import type { LinkTable } from "../chains/links.ts";
import { Column, NONE } from "../columns.ts";
import type { LogCheck } from "./log-check.ts";
import { expectArchiveError, type OpenedArchive } from "./open.ts";

export interface LogDifference {
  message: string;
  /** In the link table, or NONE for a receipt that is absent. */
  row: number;
}

/**
 * Resolves to the digest index of each leaf after `earlierTree`, or to undefined if the bundles do not hash to `head`.
 * `earlierTree` is extended in place.
 */
async function readLoggedDigests(
  { earlierTree: tree, readKey }: OpenedArchive,
  head: TreeHead,
  links: LinkTable,
): Promise<number[] | undefined> {
  const digestIndexes: number[] = [];
  for (let tileIndex = Math.floor(tree.size / TILE_WIDTH); tree.size < head.treeSize; tileIndex++) {
    const width = Math.min(TILE_WIDTH, head.treeSize - tileIndex * TILE_WIDTH);
    const bundle = await readKey(getTileKey("entries", tileIndex, width)).catch(
      (error) => void expectArchiveError(error),
    );
    const entries = (bundle && decodeUtf8(bundle).match(/sha256:[\da-f]{64}/g)) ?? [];
    if (entries.length !== width) return undefined;
    const digests = entries.slice(tree.size % TILE_WIDTH);
    tree.append(hashLeaves(digests));
    for (const digest of digests) digestIndexes.push(links.digests.intern(digest));
  }
  return areBytesEqual(tree.computeRootHash(), head.rootHash) ? digestIndexes : undefined;
}

export async function findDifferences(
  { archive, firstIndex, leafIndexes }: LogCheck,
  head: TreeHead,
  links: LinkTable,
): Promise<LogDifference[]> {
  const loggedDigests = await readLoggedDigests(archive, head, links);
  if (!loggedDigests) return [];
  const differences: LogDifference[] = [];
  const loggedIndexes = new Column(Float64Array);
  let moved: LogDifference | undefined;
  let lastLoggedPosition = NONE;
  for (const [offset, digest] of loggedDigests.entries()) {
    const [expected, actual] = [firstIndex + offset, leafIndexes.get(digest)];
    loggedIndexes.set(digest, expected);
    lastLoggedPosition = Math.max(lastLoggedPosition, actual);
    if (actual === NONE) {
      differences.push({
        message: `the receipt ${links.digests.get(digest)}, logged at index ${expected}, is missing`,
        row: NONE,
      });
    } else if (actual !== expected) {
      const row = Math.max(NONE, links.ownerRows.get(digest));
      moved ??= { message: `the receipt that was logged at index ${expected} is now at index ${actual}`, row };
    }
  }
  // Receipts after all the logged ones may be waiting for the next checkpoint.
  const endPosition = Math.max(lastLoggedPosition + 1, head.treeSize);
  for (let row = 0; row < links.rowCount; row++) {
    const digest = links.ownDigests.get(row);
    const actual = leafIndexes.get(digest);
    if (actual !== NONE && actual < endPosition && loggedIndexes.get(digest) === NONE)
      differences.push({ message: `the receipt at index ${actual} is not one that the checkpoint covers`, row });
  }
  // One insertion or deletion moves every later receipt.
  return differences.length === 0 && moved ? [moved] : differences;
}
