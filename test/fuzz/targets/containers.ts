// Tar, zip and gzip framing. A container that we call complete must yield every file that another reader extracts.
import assert from "node:assert/strict";
import { buffer } from "node:stream/consumers";
import { gunzipSync, gzipSync } from "node:zlib";
import { Uint8ArrayReader, Uint8ArrayWriter, ZipReader } from "@zip.js/zip.js";
import { extract } from "tar-stream";
import { gunzip as gunzipWithPako } from "../../../src/apps/page/worker/gzip.ts";
import { decompressChunks } from "../../../src/buckets/gzip.ts";
import { readBody } from "../../../src/buckets/objects.ts";
import { ReceiptHashError } from "../../../src/index.ts";
import { NODE_PLATFORM } from "../../../src/node/buckets/platform.ts";
import { splitIntoChunks } from "../../support/common.ts";
import { createTar, createZip, readContainerFiles, repairTarChecksum } from "../../support/containers.ts";
import { createMutationTarget, pickChunkSizes } from "../target.ts";

const FILES = Object.fromEntries(
  Array.from({ length: 9 }, (_, index) => [`a/${index}.json`, `{"n":${index}}`.repeat(9)]),
);
const tars = await Promise.all([
  createTar({ a: "first", "b/": { type: "directory" }, c: { type: "link", linkname: "a" }, d: "x".repeat(600) }),
  createTar({ [`${"long/".repeat(60)}é`]: "first", [`${"prefix/".repeat(20)}b`]: "second" }),
]);
const zips = await Promise.all(
  [{}, { level: 0 }, { zip64: true }, { zip64: true, dataDescriptor: false }].map((options) =>
    createZip(FILES, { lastModDate: new Date(2027, 0), extendedTimestamp: false, ...options }),
  ),
);
const member = gzipSync("a line of text\n".repeat(40));
const gzips = [member, Buffer.concat([member, Buffer.alloc(9), member]), gzipSync("stored", { level: 0 })];

function ignoreLibraryError(error) {
  assert.ok(error instanceof ReceiptHashError, error);
}

async function* extractTar(input) {
  const extractor = extract();
  extractor.end(input);
  for await (const entry of extractor) {
    const content = await buffer(entry.on("error", () => {}));
    if (entry.header.type === "file") yield content;
  }
}

async function* extractZip(input) {
  for (const entry of await new ZipReader(new Uint8ArrayReader(new Uint8Array(input))).getEntries())
    if (!entry.directory) yield await entry.getData(new Uint8ArrayWriter(), { useWebWorkers: false });
}

async function assertCoversPeer(input, extractWithPeer) {
  const ours = await readContainerFiles(input).catch(ignoreLibraryError);
  if (!ours || ours.damage) return;
  const peerFiles = [];
  try {
    for await (const content of extractWithPeer(input)) peerFiles.push(Buffer.from(content).toString("latin1"));
  } catch {
    // The peer may refuse what we accept. The files before that still count.
  }
  for (const content of peerFiles) assert.ok(content === "" || Object.values(ours.files).includes(content), content);
}

/** Overwrites bytes in place, since an insertion shifts every offset and is refused at once. */
function createOverwriteTarget(name, samples, extractWithPeer, repair?) {
  return {
    name,
    async run(random) {
      const input = Buffer.from(random.pick(samples));
      for (let editCount = random.nextInteger(1, 3); editCount > 0; editCount--) {
        const offset = repair
          ? 512 * random.nextInteger(0, 5) + random.pick([0, 99, 124, 133, 134, 135, 156, 157, 257, 345, 482])
          : random.nextInteger(0, input.length - 1);
        input[offset] = random.pick([
          0,
          0xff,
          0x80,
          input[offset] + 1,
          input[offset] - 1,
          random.pick(Buffer.from("012357/DLSVgx")),
        ]);
        repair?.(input, offset - (offset % 512));
      }
      await assertCoversPeer(input, extractWithPeer).catch((cause) => {
        throw new Error(`the input in base64 is ${input.toString("base64")}`, { cause });
      });
    },
  };
}

async function* copyChunks(chunks) {
  for await (const chunk of chunks) yield chunk.slice();
}

async function assertGzipAgrees(input, random) {
  const decompress = (chunks, platform) =>
    readBody(copyChunks(decompressChunks(chunks, platform))).catch(ignoreLibraryError);
  const expected = await decompress([input], NODE_PLATFORM);
  assert.deepEqual(await decompress(splitIntoChunks(input, pickChunkSizes(random)), NODE_PLATFORM), expected);
  const pagePlatform = { ...NODE_PLATFORM, gunzip: gunzipWithPako };
  assert.deepEqual(await decompress(splitIntoChunks(input, pickChunkSizes(random)), pagePlatform), expected);
  if (!expected || input[0] !== 0x1f || input[1] !== 0x8b) return;
  // zlib alone stops at zero padding.
  const prefix = gunzipSync(input);
  assert.ok(prefix.equals(expected.subarray(0, prefix.length)));
}

export const targets = [
  createMutationTarget("tar", tars, (input) => assertCoversPeer(input, extractTar)),
  createOverwriteTarget("tar headers", tars, extractTar, repairTarChecksum),
  createMutationTarget("zip", zips, (input) => assertCoversPeer(input, extractZip)),
  createOverwriteTarget("zip fields", zips, extractZip),
  createMutationTarget("gzip", gzips, assertGzipAgrees),
];
