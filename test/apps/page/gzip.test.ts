// The page's gzip, against zlib.
import { gzipSync, crc32 as zlibCrc32 } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { crc32, gunzip, gunzipBuffer } from "../../../src/apps/page/worker/gzip.ts";
import { PAGE_PLATFORM } from "../../../src/apps/page/worker/platform.ts";
import { ByteReader } from "../../../src/buckets/byte-reader.ts";

const checkProperty = (property) => fc.assert(property, { seed: 13, numRuns: 100 });

async function collectBytes(chunks) {
  const copies = [];
  for await (const chunk of chunks) copies.push(Buffer.from(chunk));
  return Buffer.concat(copies);
}

function* splitBytes(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

test("a member is decompressed from chunks of any size, and the bytes after it stay unread", () =>
  checkProperty(
    fc.asyncProperty(fc.uint8Array(), fc.uint8Array(), fc.integer({ min: 1, max: 50 }), async (data, rest, size) => {
      const input = new ByteReader(splitBytes(Buffer.concat([gzipSync(data), rest]), size));
      expect(await collectBytes(gunzip(input))).toEqual(Buffer.from(data));
      expect(await collectBytes(input)).toEqual(Buffer.from(rest));
    }),
  ));

test.each([2 ** 20 - 1, 2 ** 20, 3 * 2 ** 20 + 1])("%i bytes come out of one small chunk", async (size) => {
  const data = Buffer.alloc(size, "abc");
  expect((await collectBytes(gunzip(new ByteReader(gzipSync(data))))).equals(data)).toBe(true);
});

test("a member that is truncated, or whose checksum is wrong, is corrupt", async () => {
  const compressed = gzipSync("some text, some text");
  const truncated = [...compressed.keys()].map((length) => compressed.subarray(0, length));
  for (const bytes of [...truncated, compressed.map((byte, at) => (at === compressed.length - 6 ? ~byte : byte))]) {
    await expect(collectBytes(gunzip(new ByteReader(bytes)))).rejects.toThrow("the compressed data is corrupt");
    expect(gunzipBuffer(bytes, 1000)).toBeUndefined();
  }
});

test("a buffer is decompressed only if it is one member within the limit", () => {
  const compressed = gzipSync("text");
  expect(Buffer.from(gunzipBuffer(compressed, 4)).toString()).toBe("text");
  expect(gunzipBuffer(gzipSync(""), 0)).toHaveLength(0);
  expect([gunzipBuffer(compressed, 3), gunzipBuffer(Buffer.concat([compressed, compressed]), 100)]).toEqual([
    undefined,
    undefined,
  ]);
});

test("the CRC is zlib's, also in parts", () =>
  checkProperty(
    fc.property(fc.uint8Array(), fc.uint8Array(), (a, b) => crc32(b, crc32(a, 0)) === zlibCrc32(Buffer.concat([a, b]))),
  ));

test("a search finds what Buffer's does", () => {
  const { find } = PAGE_PLATFORM;
  const [bytes, needle] = [
    fc.uint8Array({ max: 2, maxLength: 40 }),
    fc.uint8Array({ max: 2, minLength: 1, maxLength: 3 }),
  ];
  checkProperty(
    fc.property(
      bytes,
      needle,
      fc.nat(5),
      (all, some, from) => find(all, some, from) === Buffer.from(all).indexOf(some, from),
    ),
  );
});
