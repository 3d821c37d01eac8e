// Objects mostly repeat a few key lists, so each list is sorted and encoded once.
import { UTF16_KEY_ORDER } from "../../core/abi.ts";
import { sortKeys } from "./dialects.ts";

export interface Shape {
  /** In property order. */
  keys: string[];
  sortedKeys: string[];
  /** `"key":` for each sorted key. Absent until the shape occurs a second time. */
  keyTexts: string[] | undefined;
  /** The `wasm` engine's instructions for `keyTexts`. */
  keyTokens: number[] | undefined;
}

const MAX_KEY_COUNT = 256;
const MAX_KEY_LENGTH = 128;
const BUCKET_COUNT = 4096;
const MAX_BUCKET_LENGTH = 8;
const MISSES_PER_EVICTION = 31;
/** The cache is cleared when it holds this many keys, which bounds its memory. */
const MAX_CACHED_KEYS = 32768;

let buckets: (Shape[] | undefined)[] = [];
let cachedKeyCount = 0;
let missCount = 0;

/** A cheap hash of the keys. The low bit is the key order, so that no bucket serves both orders. */
function getBucketIndex(keys: string[], steps: number): number {
  let hash = 0;
  for (let index = 0; index < keys.length; index++) hash = (Math.imul(hash, 31) + keys[index].length) | 0;
  const lastKey = keys[keys.length - 1];
  if (lastKey.length > 0) hash = Math.imul(hash, 31) + lastKey.charCodeAt(lastKey.length - 1);
  return ((Math.imul(hash, 0x9e3779b1) >>> 16) & (BUCKET_COUNT - 2)) | (steps & UTF16_KEY_ORDER ? 1 : 0);
}

function areKeysEqual(a: string[], b: string[]): boolean {
  if (a.length !== b.length) return false;
  for (let index = a.length - 1; index >= 0; index--) if (a[index] !== b[index]) return false;
  return true;
}

export function clearShapeCache(): void {
  buckets = [];
  cachedKeyCount = 0;
}

/** `keys` must not be empty. */
export function getShape(keys: string[], steps: number): Shape {
  if (buckets.length === 0) buckets = new Array(BUCKET_COUNT).fill(undefined);
  const bucketIndex = getBucketIndex(keys, steps);
  const bucket = buckets[bucketIndex];
  for (let index = 0; bucket !== undefined && index < bucket.length; index++) {
    const shape = bucket[index];
    if (!areKeysEqual(shape.keys, keys)) continue;
    shape.keyTexts ??= shape.sortedKeys.map((key) => `${JSON.stringify(key)}:`);
    return shape;
  }

  const shape: Shape = { keys, sortedKeys: sortKeys(keys.slice(), steps), keyTexts: undefined, keyTokens: undefined };
  // Caching every one of many distinct shapes, as of maps keyed by ids, would double their time in garbage collection.
  if (bucket?.length === MAX_BUCKET_LENGTH && ++missCount % MISSES_PER_EVICTION !== 0) return shape;
  if (keys.length > MAX_KEY_COUNT || keys.some((key) => key.length > MAX_KEY_LENGTH || !key.isWellFormed()))
    return shape;
  if (bucket === undefined) buckets[bucketIndex] = [shape];
  else if (bucket.unshift(shape) > MAX_BUCKET_LENGTH) bucket.pop();
  cachedKeyCount += keys.length;
  if (cachedKeyCount > MAX_CACHED_KEYS) clearShapeCache();
  return shape;
}
