// Inclusion and consistency proofs (RFC 6962, sections 2.1.1 and 2.1.2). A proof is the hashes of a list of subtrees,
// and the prover and the verifier derive that list in the same way.
import { areBytesEqual, concatBytes } from "../core/bytes.ts";
import type { Engine } from "../hash/engine/engines.ts";
import { computeRootHash, HASH_BYTES } from "./node-hashes.ts";

export interface TreeHead {
  treeSize: number;
  rootHash: Uint8Array;
}

/** The leaves from `start` up to, but excluding, `end`. */
export interface Subtree {
  start: number;
  end: number;
}

/** Descends towards the leaf at `index` until `isTarget` holds. Returns that subtree, then its path's siblings. */
function findPath(index: number, treeSize: number, isTarget: (subtree: Subtree) => boolean): Subtree[] {
  const siblings: Subtree[] = [];
  let subtree = { start: 0, end: treeSize };
  while (!isTarget(subtree)) {
    const { start, end } = subtree;
    let leftSize = 1;
    while (2 * leftSize < end - start) leftSize *= 2;
    const left = { start, end: start + leftSize };
    const right = { start: left.end, end };
    siblings.unshift(index < left.end ? right : left);
    subtree = index < left.end ? left : right;
  }
  return [subtree, ...siblings];
}

/** Requires `index < treeSize`. */
export function listInclusionSubtrees(index: number, treeSize: number): Subtree[] {
  return findPath(index, treeSize, ({ start, end }) => end - start === 1).slice(1);
}

/** Requires `0 < oldSize <= newSize`. The old tree is omitted if it is a subtree, since its root is known. */
export function listConsistencySubtrees(oldSize: number, newSize: number): Subtree[] {
  const path = findPath(oldSize - 1, newSize, ({ end }) => end === oldSize);
  return path[0].start === 0 ? path.slice(1) : path;
}

function hashChildren(left: Uint8Array, right: Uint8Array, engine: Engine): Uint8Array {
  return computeRootHash(concatBytes([left, right]), engine);
}

function isLeafIndex(index: number, treeSize: number): boolean {
  return Number.isSafeInteger(index) && Number.isSafeInteger(treeSize) && index >= 0 && index < treeSize;
}

function hasHashForEach(proof: readonly Uint8Array[], subtrees: readonly Subtree[]): boolean {
  return proof.length === subtrees.length && proof.every(({ length }) => length === HASH_BYTES);
}

export function verifyInclusion(
  leafHash: Uint8Array,
  index: number,
  proof: readonly Uint8Array[],
  { treeSize, rootHash }: TreeHead,
  engine: Engine = "auto",
): boolean {
  if (!isLeafIndex(index, treeSize) || leafHash.length !== HASH_BYTES) return false;
  const siblings = listInclusionSubtrees(index, treeSize);
  if (!hasHashForEach(proof, siblings)) return false;
  let hash = leafHash;
  for (const [step, { start }] of siblings.entries()) {
    hash = start > index ? hashChildren(hash, proof[step], engine) : hashChildren(proof[step], hash, engine);
  }
  return areBytesEqual(hash, rootHash);
}

/** An empty `oldHead` is refused, since every tree extends it and a proof would show nothing. */
export function verifyConsistency(
  oldHead: TreeHead,
  newHead: TreeHead,
  proof: readonly Uint8Array[],
  engine: Engine = "auto",
): boolean {
  if (!isLeafIndex(oldHead.treeSize - 1, newHead.treeSize)) return false;
  const subtrees = listConsistencySubtrees(oldHead.treeSize, newHead.treeSize);
  if (!hasHashForEach(proof, subtrees) || (proof.length > 0 && oldHead.rootHash.length !== HASH_BYTES)) return false;
  let [oldHash, newHash] = [oldHead.rootHash, oldHead.rootHash];
  for (const [step, { end }] of subtrees.entries()) {
    if (end === oldHead.treeSize) oldHash = newHash = proof[step];
    else if (end > oldHead.treeSize) newHash = hashChildren(newHash, proof[step], engine);
    else [oldHash, newHash] = [oldHash, newHash].map((hash) => hashChildren(proof[step], hash, engine));
  }
  return areBytesEqual(oldHash, oldHead.rootHash) && areBytesEqual(newHash, newHead.rootHash);
}
