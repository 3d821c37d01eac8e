// Synchronous reads of the user's files, which only a worker can make.
import { CHUNK_SIZE, MAX_BUFFERED_FILE_BYTES } from "../../../buckets/platform.ts";
import { concatBytes } from "../../../core/bytes.ts";
import { CorruptFileError, SystemResourceError } from "../../../core/read-errors.ts";
import { reportProgress } from "../messages.ts";

declare const FileReaderSync: new () => { readAsArrayBuffer(blob: Blob): ArrayBuffer };

/** In Chromium every read has a millisecond of overhead, which is as long as reading a megabyte takes. */
const BLOCK_SIZE = 4 * CHUNK_SIZE;
const MAX_CACHED_BLOCK_COUNT = 64;
/** In a file that exceeds the cache, a block is loaded only if it had this many of the most recent misses. */
const MIN_MISS_COUNT = 3;
const MISS_HISTORY_LENGTH = 8;

/** A browser refuses to read a file that was modified after the user gave it. */
export function readBlob(file: File, start = 0, end = file.size): Uint8Array {
  try {
    const slice = start === 0 && end >= file.size ? file : file.slice(start, end);
    const bytes = new Uint8Array(new FileReaderSync().readAsArrayBuffer(slice));
    if (bytes.length === Math.min(end, file.size) - start) return bytes;
  } catch {}
  throw new SystemResourceError(
    `${file.name} has changed or moved since it was given, or is not readable. Give it again`,
  );
}

/** Oldest first. */
const cachedBlocks: { file: File; index: number; bytes: Uint8Array }[] = [];
let recentMisses: number[] = [];

const findBlock = (file: File, index: number): Uint8Array | undefined =>
  cachedBlocks.findLast((block) => block.index === index && block.file === file)?.bytes;
const readBlock = (file: File, index: number): Uint8Array =>
  readBlob(file, index * BLOCK_SIZE, (index + 1) * BLOCK_SIZE);

async function* readChunks(file: File, reportsProgress: boolean): AsyncGenerator<Uint8Array> {
  for (let index = 0; index * BLOCK_SIZE < file.size; index++) {
    // A tar is read for its digest after it has been listed.
    const bytes = findBlock(file, index) ?? readBlock(file, index);
    for (let offset = 0; offset < bytes.length; offset += CHUNK_SIZE) {
      if (reportsProgress) reportProgress(`Reading ${file.name}`, (index * BLOCK_SIZE + offset) / file.size);
      yield bytes.subarray(offset, offset + CHUNK_SIZE);
    }
  }
}

export function openBlob(file: File, reportsProgress = true): Uint8Array | AsyncIterable<Uint8Array> {
  return file.size <= MAX_BUFFERED_FILE_BYTES ? readBlob(file) : readChunks(file, reportsProgress);
}

/** Returns undefined if reading `length` bytes does not justify loading their block. */
function loadBlock(file: File, index: number, length: number): Uint8Array | undefined {
  if (length < CHUNK_SIZE && file.size > MAX_CACHED_BLOCK_COUNT * BLOCK_SIZE) {
    recentMisses = [index, ...recentMisses.slice(0, MISS_HISTORY_LENGTH - 1)];
    if (recentMisses.filter((missed) => missed === index).length < MIN_MISS_COUNT) return undefined;
  }
  const bytes = readBlock(file, index);
  if (cachedBlocks.push({ file, index, bytes }) > MAX_CACHED_BLOCK_COUNT) cachedBlocks.shift();
  return bytes;
}

/** Reads through a cache of blocks, so that the many small entries of a container share reads. */
export function readRange(file: File, start: number, length: number): Uint8Array {
  if (start + length > file.size) throw new CorruptFileError("it is truncated");
  const index = Math.floor(start / BLOCK_SIZE);
  const block = length <= BLOCK_SIZE && (findBlock(file, index) ?? loadBlock(file, index, length));
  if (!block) return readBlob(file, start, start + length);
  const prefix = block.subarray(start % BLOCK_SIZE, (start % BLOCK_SIZE) + length);
  if (prefix.length === length) return prefix;
  return concatBytes([prefix, readRange(file, start + prefix.length, length - prefix.length)]);
}
