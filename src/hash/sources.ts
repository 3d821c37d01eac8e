// One reader for every kind of stream. A consumed stream is refused, because its remainder is not its content.
import { getTypeTag } from "../core/bytes.ts";
import { createInvalidArgumentError, type ReceiptHashError } from "../core/errors.ts";
import type { Content } from "../core/stage.ts";

export type StreamSource = ReadableStream<Content> | AsyncIterable<Content> | Blob;

interface ChunkReader {
  read(): Promise<{ done?: boolean | undefined; value?: Content | undefined }>;
  /** Tells the source that no more will be read. */
  cancel(reason: unknown): Promise<unknown>;
}

/** An iterator does not expose whether it was consumed, so those that this module read are recorded. */
const usedIterators = /* @__PURE__ */ new WeakSet<object>();
/** An iterable that once yielded content and now yields none wraps a consumed source. */
const iterablesWithContent = /* @__PURE__ */ new WeakSet<object>();

export function hasMethod(value: unknown, name: PropertyKey): boolean {
  return (
    typeof value === "object" && value !== null && typeof (value as Record<PropertyKey, unknown>)[name] === "function"
  );
}

function isBlob(value: unknown): value is Blob {
  return hasMethod(value, "stream") && hasMethod(value, "arrayBuffer");
}

export function isStreamSource(value: unknown): value is StreamSource {
  return hasMethod(value, "getReader") || hasMethod(value, Symbol.asyncIterator) || isBlob(value);
}

export function createAlreadyReadError(label: string): ReceiptHashError {
  return createInvalidArgumentError(
    `the ${label} has been read from already, so its content is gone; give a new one, or the bytes`,
  );
}

function wasRead(source: StreamSource): boolean {
  if (getTypeTag(source) !== "ReadableStream") {
    return usedIterators.has(source) || (source as { readableDidRead?: boolean }).readableDidRead === true;
  }
  try {
    // No API exposes the "disturbed" flag, but the Response constructor rejects a disturbed or locked stream.
    return new Response(source as ReadableStream).bodyUsed;
  } catch {
    return true;
  }
}

export function expectUnread(source: StreamSource): void {
  if (wasRead(source)) throw createAlreadyReadError("stream");
}

function createIterableReader(source: AsyncIterable<Content>): ChunkReader {
  const iterator = source[Symbol.asyncIterator]();
  if (usedIterators.has(iterator)) throw createAlreadyReadError("stream");
  usedIterators.add(iterator);
  let isFirst = true;
  const readFirst = async (): Promise<IteratorResult<Content>> => {
    isFirst = false;
    const first = await iterator.next();
    if (!first.done) iterablesWithContent.add(source);
    else if (iterablesWithContent.has(source)) throw createAlreadyReadError("stream");
    return first;
  };
  return { read: () => (isFirst ? readFirst() : iterator.next()), cancel: async () => iterator.return?.() };
}

/** Node and Bun copy a whole in-memory Blob into the first chunk of its stream, and block while they do. */
const BLOB_PART_BYTES = 4 * 1024 * 1024;

async function* readBlobParts(blob: Blob): AsyncGenerator<Content> {
  for (let offset = 0; offset < blob.size; offset += BLOB_PART_BYTES)
    yield new Uint8Array(await blob.slice(offset, offset + BLOB_PART_BYTES).arrayBuffer());
}

export function getChunkReader(source: StreamSource): ChunkReader {
  if (isBlob(source)) {
    const isLarge = source.size > BLOB_PART_BYTES && Number.isFinite(source.size);
    return isLarge ? createIterableReader(readBlobParts(source)) : source.stream().getReader();
  }
  expectUnread(source);
  // A reader, unlike an iterator, can be cancelled in the middle of a read.
  return "getReader" in source ? source.getReader() : createIterableReader(source);
}
