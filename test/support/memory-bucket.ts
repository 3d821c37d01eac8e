// The reference implementation of the Bucket contract, for tests.
import type { Bucket } from "../../src/buckets/bucket.ts";

export interface MemoryBucket extends Bucket {
  /** The stored bytes by key. Tests may read and modify it directly. */
  objects: Map<string, Uint8Array>;
  /** Each request as "METHOD key", in order. A listing adds one for each page. */
  requests: string[];
}

const compareKeys = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

async function* splitIntoChunks(bytes, chunkSize) {
  for (let offset = 0; offset < bytes.length; offset += chunkSize) yield bytes.slice(offset, offset + chunkSize);
}

/**
 * `onRequest(method, key)` is awaited before each request takes effect, to inject errors, delays and races.
 * Bodies longer than `chunkSize` are returned as async iterables.
 */
export function createMemoryBucket({
  files = {},
  name = "memory",
  pageSize = 1000,
  chunkSize = 64 * 1024,
  onRequest = (_method: "get" | "list" | "put" | "delete", _key: string): unknown => undefined,
} = {}): MemoryBucket {
  const objects = new Map<string, Uint8Array>(
    Object.entries(files).map(([key, content]) => [key, new Uint8Array(Buffer.from(content as string))]),
  );
  const requests = [];
  const etags = new WeakMap();
  const getEtag = (bytes) => etags.get(bytes) ?? etags.set(bytes, crypto.randomUUID()).get(bytes);
  const beginRequest = async (method, key, signal) => {
    signal?.throwIfAborted();
    requests.push(`${method} ${key}`);
    await onRequest(method, key);
  };
  return {
    name,
    objects,
    requests,
    async get(key, { range, signal } = {}) {
      await beginRequest("get", key, signal);
      const stored = objects.get(key);
      if (!stored) return undefined;
      const bytes = new Uint8Array(range ? stored.subarray(range.offset, range.offset + range.length) : stored);
      const body = bytes.length > chunkSize ? splitIntoChunks(bytes, chunkSize) : bytes;
      return { size: stored.length, etag: getEtag(stored), body };
    },
    async *list({ prefix = "", startAfter = "", signal } = {}) {
      const entries = [...objects]
        .filter(([key]) => key.startsWith(prefix) && compareKeys(key, startAfter) > 0)
        .sort(([a], [b]) => compareKeys(a, b))
        .map(([key, bytes]) => ({ key, size: bytes.length }));
      do {
        await beginRequest("list", prefix, signal);
        yield entries.splice(0, pageSize);
      } while (entries.length > 0);
    },
    async put(key, body, { ifAbsent, ifMatch, signal } = {}) {
      const chunks = [];
      for await (const chunk of body instanceof Uint8Array ? [body] : body) chunks.push(Buffer.from(chunk));
      await beginRequest("put", key, signal);
      const stored = objects.get(key);
      if (ifAbsent && stored) return false;
      if (ifMatch !== undefined && (!stored || getEtag(stored) !== ifMatch)) return false;
      objects.set(key, new Uint8Array(Buffer.concat(chunks)));
      return true;
    },
    async delete(key, { signal } = {}) {
      await beginRequest("delete", key, signal);
      objects.delete(key);
    },
  };
}
