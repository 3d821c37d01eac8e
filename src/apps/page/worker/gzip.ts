// Gzip through pako. A browser's DecompressionStream cannot say where a member ends, and cannot be called synchronously.
import {
  Z_BUF_ERROR,
  Z_NO_FLUSH,
  Z_OK,
  Z_STREAM_END,
  ZStream,
  zlibInflate,
  zlibInflateInit2,
  zlibInflateReset,
} from "pako";
import type { ByteReader } from "../../../buckets/byte-reader.ts";
import { CHUNK_SIZE } from "../../../buckets/platform.ts";
import { CorruptFileError } from "../../../core/read-errors.ts";

/** zlib's code for a gzip wrapper around the largest window. */
const GZIP_WINDOW = 16 + 15;

function createStream(): ZStream {
  const stream = new ZStream();
  zlibInflateInit2(stream, GZIP_WINDOW);
  return stream;
}

function inflate(stream: ZStream, input: Uint8Array, output: Uint8Array): number {
  Object.assign(stream, { input, next_in: 0, avail_in: input.length, output, next_out: 0, avail_out: output.length });
  return zlibInflate(stream, Z_NO_FLUSH);
}

const createCorruptionError = (cause: string): CorruptFileError =>
  new CorruptFileError(`the compressed data is corrupt: ${cause}`);

export async function* gunzip(input: ByteReader): AsyncGenerator<Uint8Array> {
  const [stream, output] = [createStream(), new Uint8Array(CHUNK_SIZE)];
  for await (let compressed of input) {
    do {
      const status = inflate(stream, compressed, output);
      if (status !== Z_OK && status !== Z_STREAM_END && status !== Z_BUF_ERROR) throw createCorruptionError(stream.msg);
      compressed = compressed.subarray(stream.next_in);
      if (stream.next_out > 0) yield output.slice(0, stream.next_out);
      if (status === Z_STREAM_END) return input.unread(compressed);
    } while (stream.avail_out === 0);
  }
  throw createCorruptionError("unexpected end of file");
}

/** Creating a stream costs more than decompressing a small file. */
let cachedStream: ZStream | undefined;

/** Accepts only one member, whose last four bytes state its size (RFC 1952). */
export function gunzipBuffer(compressed: Uint8Array, maxBytes: number): Uint8Array | undefined {
  if (compressed.length < 4) return undefined;
  const size = new DataView(compressed.buffer, compressed.byteOffset).getUint32(compressed.length - 4, true);
  if (size > maxBytes) return undefined;
  cachedStream ??= createStream();
  zlibInflateReset(cachedStream);
  const output = new Uint8Array(size);
  return inflate(cachedStream, compressed, output) === Z_STREAM_END && cachedStream.avail_in === 0 ? output : undefined;
}

/** RFC 1952, section 8. pako does not export its own. */
const CRC_TABLE = /* @__PURE__ */ Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

export function crc32(bytes: Uint8Array, previous: number): number {
  let crc = ~previous;
  for (let offset = 0; offset < bytes.length; offset++) crc = CRC_TABLE[(crc ^ bytes[offset]) & 0xff] ^ (crc >>> 8);
  return ~crc >>> 0;
}
