// Finds the last receipt of a file by reading backwards, so the file's size and layout do not matter.
import { fstatSync, readFileSync } from "node:fs";
import { BACKSLASH, CLOSE_OBJECT, OPEN_OBJECT, QUOTE } from "../../core/characters.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { MAX_RECORD_BYTES } from "../../records/limits.ts";
import { readAt, withFile } from "./segments.ts";

function isEscaped(bytes: Buffer, offset: number): boolean {
  let first = offset;
  while (bytes[first - 1] === BACKSLASH) first--;
  return (offset - first) % 2 === 1;
}

/** Returns the bytes from the last JSON object of a file to its end, or undefined if the file is blank. */
export function readLastObject(path: string): Buffer | undefined {
  const tail = withFile(path, "r", (descriptor) => {
    // The size of a pipe is 0, so all of it is read.
    const offset = fstatSync(descriptor).size - MAX_RECORD_BYTES;
    return offset > 0 ? readAt(descriptor, offset, MAX_RECORD_BYTES) : readFileSync(descriptor);
  });
  let depth = 0;
  let inString = false;
  for (let offset = tail.length - 1; offset >= 0; offset--) {
    const byte = tail[offset];
    if (byte === QUOTE && !isEscaped(tail, offset)) inString = !inString;
    else if (byte === CLOSE_OBJECT && !inString) depth++;
    else if (byte === OPEN_OBJECT && !inString && --depth <= 0) return tail.subarray(offset);
  }
  if (tail.length < MAX_RECORD_BYTES && tail.toString().trim() === "") return undefined;
  throw createInvalidArgumentError("it does not end in a complete receipt");
}
