// Writes content of any size in slices, so that the event loop can run between them.
import { endsWithHighSurrogate } from "../core/bytes.ts";
import { createInvalidArgumentError } from "../core/errors.ts";
import type { Content } from "../core/stage.ts";

/** In bytes or code units. The slowest `wasm` pipeline takes a few milliseconds for this much. */
export const SLICE_LENGTH = 64 * 1024;

/** Returns a promise if the next write must wait. */
export type ChunkWriter = (chunk: Content) => Promise<unknown> | undefined;

/** Returns at most `maxLength` of `content`, from `offset`. It never splits a surrogate pair. */
export function getSlice(content: Content, offset: number, maxLength: number): Content {
  const end = offset + maxLength;
  if (typeof content !== "string") return content.subarray(offset, end);
  const slice = content.slice(offset, end);
  return end < content.length && endsWithHighSurrogate(slice) ? slice.slice(0, -1) : slice;
}

/** If `isBorrowed`, the owner may modify `content` once this returns, so what is unwritten at the first pause is copied. */
export async function writeSlices(
  content: Content,
  write: ChunkWriter,
  isBorrowed: boolean,
  sliceLength = SLICE_LENGTH,
): Promise<void> {
  for (let offset = 0, end = content.length; offset < end; ) {
    // Optimized code may report the length that a detached view once had, so this reads an element.
    if (content[end - 1] === undefined)
      throw createInvalidArgumentError(`a chunk of ${end} bytes was resized or detached while it was being hashed`);
    const slice = getSlice(content, offset, Math.min(sliceLength, end - offset));
    offset += slice.length;
    const pause = write(slice);
    if (!pause) continue;
    if (isBorrowed && typeof content !== "string")
      [content, offset, end, isBorrowed] = [new Uint8Array(content.subarray(offset, end)), 0, end - offset, false];
    await pause;
  }
}
