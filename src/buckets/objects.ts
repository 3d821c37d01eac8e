// Convenience functions over the Bucket contract.
import { concatBytes, isBytes } from "../core/bytes.ts";
import { formatNumber } from "../core/display.ts";
import { ReceiptHashError } from "../core/errors.ts";
import type { BucketEntry, BucketGetOptions, BucketListOptions, BucketObject, ReadableBucket } from "./bucket.ts";

type Body = BucketObject["body"];

/** Adapts either form of a body to `for await`. */
export function iterateBody(body: Body): Iterable<Uint8Array> | AsyncIterable<Uint8Array> {
  return isBytes(body) ? [body] : body;
}

export async function readBody(body: Body): Promise<Uint8Array> {
  if (isBytes(body)) return body;
  const chunks: Uint8Array[] = [];
  for await (const chunk of body) chunks.push(chunk);
  return concatBytes(chunks);
}

/** Releases the descriptor or connection of a body that will not be read. */
export async function cancelBody(body: Body): Promise<void> {
  // `return()` skips the `finally` block of a generator that has not started, so the iteration is started first.
  for await (const _ of iterateBody(body)) break;
}

/** Reads an object, or a range of it, into memory. Rejects with `too-large` if the object exceeds `maxBytes`. */
export async function readObject(
  bucket: ReadableBucket,
  key: string,
  { maxBytes = Infinity, ...options }: BucketGetOptions & { maxBytes?: number } = {},
): Promise<Uint8Array | undefined> {
  const object = await bucket.get(key, options);
  if (!object || object.size <= maxBytes) return object && readBody(object.body);
  await cancelBody(object.body);
  const sizes = `${formatNumber(object.size)} bytes exceeds the limit of ${formatNumber(maxBytes)}`;
  throw new ReceiptHashError("too-large", `cannot read ${bucket.name}/${key}: its size of ${sizes}`);
}

export async function hasObject(bucket: ReadableBucket, key: string, signal?: AbortSignal): Promise<boolean> {
  return (await readObject(bucket, key, { range: { offset: 0, length: 1 }, signal })) !== undefined;
}

/** Flattens the pages of `bucket.list`. */
export async function* listEntries(bucket: ReadableBucket, options?: BucketListOptions): AsyncGenerator<BucketEntry> {
  for await (const page of bucket.list(options)) yield* page;
}

/** A read-only view of the objects whose keys start with `prefix`, under keys without it. */
export function createPrefixedBucket(bucket: ReadableBucket, prefix: string, name: string): ReadableBucket {
  return {
    name,
    get: (key, options) => bucket.get(prefix + key, options),
    async *list({ prefix: innerPrefix = "", startAfter, signal } = {}) {
      const options = { prefix: prefix + innerPrefix, startAfter: startAfter && prefix + startAfter, signal };
      for await (const page of bucket.list(options))
        yield page.map(({ key, size }) => ({ key: key.slice(prefix.length), size }));
    },
  };
}
