// Validates content that is in memory: a call's argument, or one chunk of a stream.
import { assertAttached, getTypeTag, isBytes } from "../core/bytes.ts";
import { createInvalidArgumentError } from "../core/errors.ts";
import type { Content } from "../core/stage.ts";

export type ContentInput = Content | ArrayBufferLike;

export function isContent(content: unknown): content is Content {
  return typeof content === "string" || isBytes(content);
}

export function isArrayBuffer(content: unknown): content is ArrayBufferLike {
  return (
    typeof content === "object" &&
    content !== null &&
    "byteLength" in content &&
    getTypeTag(content).endsWith("ArrayBuffer")
  );
}

/** Returns a string or an attached Uint8Array, without copying. */
export function resolveContent(content: unknown, acceptsStrings = true): Content {
  if (typeof content === "string") {
    if (acceptsStrings) return content;
    throw createInvalidArgumentError('a profile with the encoding "binary" takes no string: pass bytes');
  }
  if (isBytes(content)) {
    assertAttached(content);
    return content;
  }
  if (isArrayBuffer(content)) {
    assertAttached(content as ArrayBuffer);
    return new Uint8Array(content);
  }
  const type = getTypeTag(content);
  const remedy = /^(?:Response|Request|Blob|File|ReadableStream)$/.test(type) ? "; hashStream reads that type" : "";
  throw createInvalidArgumentError(`content must be a Uint8Array, an ArrayBuffer or a string, not ${type}${remedy}`);
}
