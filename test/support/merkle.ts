import { createHash } from "node:crypto";

const hashParts = (...parts) => new Uint8Array(createHash("sha256").update(Buffer.concat(parts)).digest());

/** MTH of RFC 6962, section 2.1, on node:crypto. Calls with the same `leaves` may share a `cache`. */
export function computeMerkleRoot(leaves, start = 0, end = leaves.length, cache = new Map()) {
  if (end === start) return hashParts();
  if (end - start === 1) return hashParts(Buffer.of(0), Buffer.from(leaves[start]));
  const key = `${start}-${end}`;
  if (!cache.has(key)) {
    const middle = start + 2 ** (31 - Math.clz32(end - start - 1));
    const [left, right] = [
      computeMerkleRoot(leaves, start, middle, cache),
      computeMerkleRoot(leaves, middle, end, cache),
    ];
    cache.set(key, hashParts(Buffer.of(1), left, right));
  }
  return cache.get(key);
}
