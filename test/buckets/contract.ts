// The Bucket contract as test cases. They use only web APIs, so that they also run inside workerd.
import type { Bucket } from "../../src/buckets/bucket.ts";
import { cancelBody, hasObject, listEntries, readBody, readObject } from "../../src/buckets/objects.ts";

const MIB = 1024 * 1024;
const encode = (text) => new TextEncoder().encode(text);
const readText = async (bucket, key, options?) => {
  const bytes = await readObject(bucket, key, options);
  return bytes && new TextDecoder().decode(bytes);
};

function assertEqual(actual, expected) {
  if (JSON.stringify(actual) !== JSON.stringify(expected))
    throw new Error(`expected ${JSON.stringify(expected)}, got ${JSON.stringify(actual)}`);
}

const getRejection = (promise) =>
  promise.then(
    () => Promise.reject(new Error("expected a rejection")),
    (error) => error,
  );

async function listKeys(bucket, options?) {
  const keys = [];
  for await (const { key } of listEntries(bucket, options)) keys.push(key);
  return keys;
}

/** Yields `size` bytes in one reused buffer. The byte at offset n is n % 251. */
async function* generateChunks(size, error?) {
  const buffer = new Uint8Array(300_007);
  for (let offset = 0; offset < size; offset += buffer.length) {
    for (let index = 0; index < buffer.length; index++) buffer[index] = (offset + index) % 251;
    yield buffer.subarray(0, Math.min(buffer.length, size - offset));
  }
  if (error) throw error;
}

async function assertGeneratedBytes(bucket, key, size) {
  const object = await bucket.get(key);
  const bytes = await readBody(object.body);
  assertEqual([object.size, bytes.length, bytes.findIndex((byte, index) => byte !== index % 251)], [size, size, -1]);
}

/** Each case gets an empty bucket. */
export const CONTRACT_CASES: Record<string, (bucket: Bucket) => Promise<void>> = {
  async "an empty bucket has no objects"(bucket) {
    assertEqual(
      [await bucket.get("a"), await hasObject(bucket, "a/b"), await listKeys(bucket)],
      [undefined, false, []],
    );
    await bucket.delete("a/b");
  },

  async "put stores, replaces and reports the size"(bucket) {
    assertEqual(await bucket.put("a/b", encode("first")), true);
    assertEqual(await bucket.put("a/b", encode("second")), true);
    assertEqual([await readText(bucket, "a/b"), await bucket.get("a")], ["second", undefined]);
    assertEqual((await getRejection(readObject(bucket, "a/b", { maxBytes: 5 }))).code, "too-large");
  },

  async "an empty object exists"(bucket) {
    await bucket.put("bytes", new Uint8Array(0));
    await bucket.put("stream", generateChunks(0));
    for (const key of ["bytes", "stream"])
      assertEqual([await readText(bucket, key), await hasObject(bucket, key)], ["", true]);
  },

  async "keys with reserved and non-ASCII characters round-trip"(bucket) {
    const keys = [" a b ", "001", "a%2Fb", "a&b<c>'\"", "a+b=c", "a?b#c", "true", "é(*)!", "\uff5e", "😀"];
    for (const key of keys) await bucket.put(key, encode(key));
    assertEqual(await listKeys(bucket), keys);
    for (const key of keys) assertEqual(await readText(bucket, key), key);
    assertEqual(await listKeys(bucket, { prefix: "a+" }), ["a+b=c"]);
  },

  async "a key cannot leave the bucket"(bucket) {
    for (const key of ["", "../a", "a/../b", "/a", "a//b", "a/", "."]) {
      assertEqual((await getRejection(bucket.put(key, encode("x")))).code, "invalid-argument");
      assertEqual((await getRejection(bucket.delete(key))).code, "invalid-argument");
      assertEqual(await bucket.get(key), undefined);
    }
  },

  async "a range is truncated at the end of the object"(bucket) {
    await bucket.put("a", encode("0123456789"));
    for (const [offset, length] of [
      [0, 1],
      [2, 3],
      [8, 5],
      [10, 1],
      [20, 1],
      [3, 0],
    ]) {
      const { size, body } = await bucket.get("a", { range: { offset, length } });
      const expected = "0123456789".slice(offset, offset + length);
      assertEqual([size, new TextDecoder().decode(await readBody(body))], [10, expected]);
    }
  },

  async "list filters by prefix and startAfter"(bucket) {
    const keys = ["checkpoint", "checkpoints/1", "checkpoints/1.tsr", "tile/0/000", "tile/0/001", "tile/1/000"];
    for (const key of keys.toReversed()) await bucket.put(key, encode(key));
    assertEqual(await listKeys(bucket), keys);
    assertEqual(await listKeys(bucket, { prefix: "checkpoint" }), keys.slice(0, 3));
    assertEqual(await listKeys(bucket, { prefix: "tile/0/" }), keys.slice(3, 5));
    assertEqual(await listKeys(bucket, { prefix: "tile/", startAfter: "tile/0/000" }), keys.slice(4));
    assertEqual(await listKeys(bucket, { prefix: "none/" }), []);
  },

  async "list returns more than one page"(bucket) {
    const keys = Array.from({ length: 1010 }, (_, index) => String(index).padStart(4, "0"));
    for (let start = 0; start < keys.length; start += 50)
      await Promise.all(keys.slice(start, start + 50).map((key) => bucket.put(key, encode(key))));
    assertEqual(await listKeys(bucket), keys);
  },

  async "one of several concurrent ifAbsent writes succeeds"(bucket) {
    const results = await Promise.all([..."01234567"].map((text) => bucket.put("a", encode(text), { ifAbsent: true })));
    assertEqual([results.filter(Boolean).length, await readText(bucket, "a")], [1, String(results.indexOf(true))]);
  },

  async "ifMatch fails for a stale etag and for a missing object"(bucket) {
    await bucket.put("a", encode("1"));
    const { etag, body } = await bucket.get("a");
    await cancelBody(body);
    assertEqual(await bucket.put("a", encode("2"), { ifMatch: etag }), true);
    assertEqual(await bucket.put("a", encode("3"), { ifMatch: etag }), false);
    assertEqual(await bucket.put("b", encode("3"), { ifMatch: etag }), false);
    assertEqual([await readText(bucket, "a"), await listKeys(bucket)], ["2", ["a"]]);
  },

  async "concurrent ifMatch increments lose no update"(bucket) {
    await bucket.put("counter", encode("0"));
    const increment = async () => {
      const { etag, body } = await bucket.get("counter");
      const next = Number(new TextDecoder().decode(await readBody(body))) + 1;
      if (!(await bucket.put("counter", encode(String(next)), { ifMatch: etag }))) await increment();
    };
    await Promise.all(Array.from({ length: 8 }, increment));
    assertEqual(await readText(bucket, "counter"), "8");
  },

  async "a large stream is stored, and ifAbsent applies to it"(bucket) {
    assertEqual(await bucket.put("a", generateChunks(17 * MIB), { ifAbsent: true }), true);
    assertEqual(await bucket.put("a", generateChunks(9 * MIB), { ifAbsent: true }), false);
    await assertGeneratedBytes(bucket, "a", 17 * MIB);
    await bucket.put("b", generateChunks(8 * MIB));
    await assertGeneratedBytes(bucket, "b", 8 * MIB);
  },

  async "a body that throws stores nothing, and put rejects with its error"(bucket) {
    const error = new Error("body failed");
    for (const size of [10, 9 * MIB])
      assertEqual((await getRejection(bucket.put("a", generateChunks(size, error)))) === error, true);
    assertEqual(await listKeys(bucket), []);
  },

  async "delete removes only its key"(bucket) {
    for (const key of ["a", "a.input", "b"]) await bucket.put(key, encode(key));
    await bucket.delete("a");
    assertEqual([await bucket.get("a"), await listKeys(bucket)], [undefined, ["a.input", "b"]]);
  },

  async "an aborted signal rejects every method with its reason"(bucket) {
    const signal = AbortSignal.abort("stopped");
    assertEqual(await getRejection(bucket.put("a", encode("a"), { signal })), "stopped");
    assertEqual(await getRejection(bucket.get("a", { signal })), "stopped");
    assertEqual(await getRejection(listKeys(bucket, { signal })), "stopped");
    assertEqual(await getRejection(bucket.delete("a", { signal })), "stopped");
    assertEqual(await listKeys(bucket), []);
  },
};
