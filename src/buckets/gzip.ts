import { isBytes } from "../core/bytes.ts";
import { CorruptFileError } from "../core/read-errors.ts";
import { ByteReader } from "./byte-reader.ts";
import { DecompressionLimit } from "./decompression-limit.ts";
import { isGzip } from "./formats.ts";
import { type FileBytes, MAX_BUFFERED_FILE_BYTES, type Platform } from "./platform.ts";

async function skipZeros(input: ByteReader): Promise<void> {
  for await (const chunk of input) {
    const start = chunk.findIndex((byte) => byte !== 0);
    if (start >= 0) return input.unread(chunk.subarray(start));
  }
}

/** Decompresses every member of a gzip file, including those after zero padding, which `gzip` itself ignores. */
export async function* gunzipMembers(
  input: ByteReader,
  platform: Platform,
  limit: DecompressionLimit,
): AsyncGenerator<Uint8Array> {
  for (let head = await input.peek(2); head.length > 0; head = await input.peek(2)) {
    if (!isGzip(head)) throw new CorruptFileError("the gzip data is followed by bytes that are not gzip");
    for await (const chunk of platform.gunzip(input)) {
      limit.addExpandedBytes(chunk.length);
      yield chunk;
    }
    await skipZeros(input);
  }
}

/** `outerLimit` is that of the container that `stored` is an entry of. */
export async function* decompressChunks(
  stored: FileBytes,
  platform: Platform,
  outerLimit?: DecompressionLimit,
): AsyncGenerator<Uint8Array> {
  const limit = outerLimit ?? new DecompressionLimit();
  const input = new ByteReader(stored, ({ length }) =>
    outerLimit ? limit.addExpandedBytes(length) : limit.addStoredBytes(length),
  );
  try {
    yield* isGzip(await input.peek(2)) ? gunzipMembers(input, platform, limit) : input;
  } finally {
    await input.close();
  }
}

/** Removes one layer of gzip. Bytes in any other format are returned unchanged. */
export function decompressBody(stored: FileBytes, platform: Platform): Uint8Array | AsyncIterable<Uint8Array> {
  const buffered =
    isBytes(stored) && (isGzip(stored) ? platform.gunzipBuffer(stored, MAX_BUFFERED_FILE_BYTES) : stored);
  return buffered || decompressChunks(stored, platform);
}
