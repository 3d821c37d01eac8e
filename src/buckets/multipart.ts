// Uploads a body of unknown length in bounded memory, to a store that needs the length of each request.
import { formatNumber } from "../core/display.ts";
import { ReceiptHashError } from "../core/errors.ts";
import { GrowableBuffer } from "../core/growable-buffer.ts";
import type { BucketObject } from "./bucket.ts";
import { iterateBody } from "./objects.ts";

/** R2 requires equal parts. S3 and R2 both require at least 5 MiB, and at most 10,000 parts. */
const PART_BYTES = 8 * 1024 * 1024;
const MAX_PART_COUNT = 10_000;

export interface MultipartUpload {
  /** Resolves to the part's etag. `partNumber` counts from 1. */
  uploadPart(partNumber: number, bytes: Uint8Array): Promise<string>;
  /** Resolves to false if the write's condition does not hold. */
  complete(etags: string[]): Promise<boolean>;
  abort(): Promise<unknown>;
}

export interface UploadTarget {
  maxConcurrentParts: number;
  putSinglePart(bytes: Uint8Array): Promise<boolean>;
  createUpload(): Promise<MultipartUpload>;
}

/** Yields full parts, then a shorter or empty last one. The caller returns finished buffers to `freeBuffers`. */
async function* splitIntoParts(body: BucketObject["body"], freeBuffers: Uint8Array[]): AsyncGenerator<Uint8Array> {
  const buffer = new GrowableBuffer();
  for await (const chunk of iterateBody(body)) {
    for (let offset = 0; offset < chunk.length; ) {
      const slice = chunk.subarray(offset, offset + PART_BYTES - buffer.length);
      buffer.append(slice);
      offset += slice.length;
      if (buffer.length === PART_BYTES) yield buffer.take(freeBuffers.pop() ?? new Uint8Array(PART_BYTES));
    }
  }
  yield buffer.take();
}

export async function uploadBody(body: BucketObject["body"], target: UploadTarget): Promise<boolean> {
  const freeBuffers: Uint8Array[] = [];
  const etags: Promise<string>[] = [];
  let upload: MultipartUpload | undefined;
  let isStored = false;
  try {
    for await (const part of splitIntoParts(body, freeBuffers)) {
      if (!upload && part.length < PART_BYTES) return await target.putSinglePart(part);
      if (part.length === 0) break;
      if (etags.length === MAX_PART_COUNT)
        throw new ReceiptHashError("too-large", `an object exceeds ${formatNumber(MAX_PART_COUNT * PART_BYTES)} bytes`);
      upload ??= await target.createUpload();
      const etag = upload.uploadPart(etags.length + 1, part);
      // A rejection is reported when the etag is awaited.
      etag.then(() => freeBuffers.push(part)).catch(() => {});
      etags.push(etag);
      await etags.at(-target.maxConcurrentParts);
    }
    isStored = await (upload as MultipartUpload).complete(await Promise.all(etags));
    return isStored;
  } finally {
    // A part that is still in flight could outlive the abort.
    if (upload && !isStored)
      await Promise.allSettled(etags)
        .then(upload.abort)
        .catch(() => {});
  }
}
