import { createInvalidArgumentError, createStringTooLongError } from "./errors.ts";

export const EMPTY_BYTES: Uint8Array<ArrayBuffer> = /* @__PURE__ */ new Uint8Array(0);

/** Receives bytes that are valid only during the call, or undefined if there are none. */
export type BytesUser<Result> = (bytes: Uint8Array | undefined) => Result;

const encoder = /* @__PURE__ */ new TextEncoder();
const decoder = /* @__PURE__ */ new TextDecoder("utf-8", { ignoreBOM: true });

export function encodeUtf8(text: string): Uint8Array<ArrayBuffer> {
  return encoder.encode(text);
}

export function encodeUtf8Into(text: string, target: Uint8Array): { read: number; written: number } {
  return encoder.encodeInto(text, target);
}

/** For bytes that are known to be valid. A byte order mark is kept. */
export function decodeUtf8(bytes: Uint8Array): string {
  try {
    const text = decoder.decode(bytes);
    if (text !== "" || bytes.length === 0) return text;
  } catch {
    // A non-fatal decoder throws only if the result exceeds the maximum string length. Some hosts return "" instead.
  }
  throw createStringTooLongError();
}

/** Throws for a detached buffer, and for a detached or out-of-bounds view, all of which otherwise appear empty. */
export function assertAttached(bytes: Uint8Array | ArrayBuffer, label = "content"): void {
  // Read an element, not `length` or `byteLength`: once V8 11 has seen a resizable buffer here, optimized code
  // returns the length that a detached view had before the transfer.
  if ((bytes as Uint8Array)[0] !== undefined) return;
  try {
    // A write, unlike an unused copy, cannot be removed by an optimizer or a bundler.
    EMPTY_BYTES.set(ArrayBuffer.isView(bytes) ? bytes : new Uint8Array(bytes, 0, 0));
  } catch {
    throw createInvalidArgumentError(
      `the ${label}'s buffer is detached or out of bounds: it was transferred, or its memory was resized`,
    );
  }
}

/** Unlike `instanceof` alone, this also accepts an array from another realm. */
export function isBytes(value: unknown): value is Uint8Array {
  return value instanceof Uint8Array || (ArrayBuffer.isView(value) && getTypeTag(value) === "Uint8Array");
}

/** Returns the built-in type of a value, such as "Map" or "Object". */
export function getTypeTag(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

export function concatBytes(chunks: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const joined = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    joined.set(chunk, offset);
    offset += chunk.length;
  }
  return joined;
}

export function areBytesEqual(a: Uint8Array, b: Uint8Array): boolean {
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}

/** The length of the UTF-8 byte order mark at `offset`, or 0 if there is none. */
export function measureBom(bytes: Uint8Array, offset = 0): number {
  return bytes[offset] === 0xef && bytes[offset + 1] === 0xbb && bytes[offset + 2] === 0xbf ? 3 : 0;
}

export function endsWithHighSurrogate(text: string): boolean {
  return text.charCodeAt(text.length - 1) >> 10 === 0xd800 >> 10;
}

/** A code unit as JSON's `\uXXXX`. */
export function escapeCodeUnit(codeUnit: string): string {
  return `\\u${codeUnit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
