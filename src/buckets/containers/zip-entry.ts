// Decodes zip entries, and checks their sizes and CRCs. A deflate stream between a gzip header and a trailer with those
// two values is a gzip member (RFC 1952), so the platform's gunzip does both.
import { isBytes } from "../../core/bytes.ts";
import { CorruptFileError } from "../../core/read-errors.ts";
import { ByteReader } from "../byte-reader.ts";
import type { Chunks, FileBytes, Platform } from "../platform.ts";
import type { ContainerEntry } from "./entry-table.ts";

const GZIP_MAGIC = /* @__PURE__ */ Uint8Array.of(0x1f, 0x8b, 8);
const GZIP_HEADER_BYTES = 10;
const GZIP_TRAILER_BYTES = 8;

const createChecksumError = (): CorruptFileError =>
  new CorruptFileError("the entry does not have the size and CRC that the zip lists for it");

function writeGzipTrailer({ crc, size }: ContainerEntry, view: DataView, offset: number): void {
  view.setUint32(offset, crc, true);
  view.setUint32(offset + 4, size % 2 ** 32, true);
}

async function* checkStoredChunks(
  chunks: Chunks,
  entry: ContainerEntry,
  platform: Platform,
): AsyncGenerator<Uint8Array> {
  let crc = 0;
  for await (const chunk of chunks) {
    crc = platform.crc32(chunk, crc);
    yield chunk;
  }
  if (crc !== entry.crc) throw createChecksumError();
}

export function checkStoredEntry(
  stored: FileBytes,
  entry: ContainerEntry,
  platform: Platform,
): Uint8Array | AsyncIterable<Uint8Array> {
  if (entry.size !== entry.storedSize) throw createChecksumError();
  if (!isBytes(stored)) return checkStoredChunks(stored, entry, platform);
  if (platform.crc32(stored, 0) !== entry.crc) throw createChecksumError();
  return stored;
}

export async function* inflateEntry(
  stored: FileBytes,
  entry: ContainerEntry,
  platform: Platform,
): AsyncGenerator<Uint8Array> {
  const [header, trailer] = [new Uint8Array(GZIP_HEADER_BYTES), new Uint8Array(GZIP_TRAILER_BYTES)];
  header.set(GZIP_MAGIC);
  writeGzipTrailer(entry, new DataView(trailer.buffer), 0);
  async function* generateMember(): AsyncGenerator<Uint8Array> {
    yield header;
    yield* isBytes(stored) ? [stored] : stored;
    yield trailer;
  }
  const input = new ByteReader(generateMember());
  let size = 0;
  for await (const chunk of platform.gunzip(input)) {
    size += chunk.length;
    if (size > entry.size) throw createChecksumError();
    yield chunk;
  }
  if (size < entry.size || (await input.readChunk())) throw createChecksumError();
}

/**
 * Inflates small entries in one call, as consecutive gzip members: creating a zlib stream costs more than inflating a
 * receipt. Returns undefined if any entry is corrupt, or if the members' boundaries are not certain.
 */
export function inflateEntries(
  entries: readonly ContainerEntry[],
  readStored: (entry: ContainerEntry) => Uint8Array,
  platform: Platform,
): Uint8Array[] | undefined {
  const measureMember = ({ storedSize }: ContainerEntry): number => GZIP_HEADER_BYTES + storedSize + GZIP_TRAILER_BYTES;
  const members = new Uint8Array(entries.reduce((sum, entry) => sum + measureMember(entry), 0));
  const view = new DataView(members.buffer);
  let [offset, totalSize] = [0, 0];
  for (const entry of entries) {
    members.set(GZIP_MAGIC, offset);
    members.set(readStored(entry), offset + GZIP_HEADER_BYTES);
    offset += measureMember(entry);
    writeGzipTrailer(entry, view, offset - GZIP_TRAILER_BYTES);
    totalSize += entry.size;
  }
  // A gzip header inside an entry's data could start a member that skips the next entry.
  let headerCount = 0;
  for (let index = 0; index >= 0; index = platform.find(members, GZIP_MAGIC, index + 1)) headerCount++;
  if (entries.length > 1 && headerCount > entries.length) return undefined;
  const inflated = platform.gunzipBuffer(members, totalSize);
  if (inflated?.length !== totalSize) return undefined;
  let end = 0;
  return entries.map(({ size }) => {
    end += size;
    return inflated.subarray(end - size, end);
  });
}
