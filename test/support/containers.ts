// Writes tars and zips with other libraries, and reads them with ours.
import { buffer } from "node:stream/consumers";
import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from "@zip.js/zip.js";
import { pack } from "tar-stream";
import { openContainerBucket } from "../../src/buckets/container.ts";
import { listEntries, readObject } from "../../src/buckets/objects.ts";
import { NODE_PLATFORM } from "../../src/node/buckets/platform.ts";

/** `files` is an object, or a list of its entries. Instead of content, a file may have a tar header with a `type`. */
export function createTar(files) {
  const archive = pack();
  for (const [name, content] of Array.isArray(files) ? files : Object.entries(files)) {
    if (content.type) archive.entry({ name, mtime: new Date(0), ...content }, "");
    else archive.entry({ name, mtime: new Date(0) }, content);
  }
  archive.finalize();
  return buffer(archive);
}

export function repairTarChecksum(tar, headerOffset) {
  const header = tar.subarray(headerOffset, headerOffset + 512).fill(" ", 148, 156);
  header.write(
    `${header
      .reduce((sum, byte) => sum + byte, 0)
      .toString(8)
      .padStart(6, "0")}\0`,
    148,
  );
}

export async function createZip(files, options = {}) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false, ...options });
  for (const [name, content] of Object.entries(files))
    await writer.add(name, new Uint8ArrayReader(new Uint8Array(Buffer.from(content))), options);
  return Buffer.from(await writer.close());
}

/** Opens a container in memory, so it needs no closing. */
export function openContainer(bytes, platform = NODE_PLATFORM) {
  const openRandomAccess = () => ({ handle: bytes, size: bytes.length, close() {} });
  const readAt = (handle, offset, length) => handle.subarray(offset, offset + length);
  return openContainerBucket({ name: "container", open: () => bytes, openRandomAccess }, { ...platform, readAt });
}

/** Returns the content of each file as Latin-1, by key. */
export async function readContainerFiles(bytes) {
  const bucket = await openContainer(bytes);
  const files = Object.create(null);
  for await (const { key } of listEntries(bucket))
    files[key] = Buffer.from(await readObject(bucket, key)).toString("latin1");
  return { files: { ...files }, damage: bucket.damage };
}
