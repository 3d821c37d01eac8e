// Extracts the source text of values inside valid JSON text. Parsing would round large integers.
import { decodeUtf8, measureBom } from "../../core/bytes.ts";
import { BACKSLASH, COMMA, OPEN_ARRAY, OPEN_OBJECT, QUOTE } from "../../core/characters.ts";
import { createInvalidArgumentError, quoteText } from "../../core/errors.ts";
import { findValueEnd, isWhitespace } from "./scanner.ts";

/** Removes a byte order mark and surrounding whitespace. */
export function trimJsonText(text: Uint8Array): Uint8Array {
  let start = measureBom(text);
  let end = text.length;
  while (isWhitespace(text[start])) start++;
  while (end > start && isWhitespace(text[end - 1])) end--;
  return text.subarray(start, end);
}

/** Returns the offset after the closing quote of the string that opens at `start`. */
export function findStringEnd(json: Uint8Array, start: number): number {
  let offset = start + 1;
  while (json[offset] !== QUOTE) offset += json[offset] === BACKSLASH ? 2 : 1;
  return offset + 1;
}

/** The elements of an array, or the `"key": value` members of an object. */
function* iterateChildren(container: Uint8Array): Generator<Uint8Array> {
  const closingIndex = container.length - 1;
  for (let start = 1; ; ) {
    while (isWhitespace(container[start]) || container[start] === COMMA) start++;
    if (start >= closingIndex) return;
    const end = findValueEnd(container, start);
    yield trimJsonText(container.subarray(start, end));
    start = end;
  }
}

/** The member or element of a trimmed value that one JSON Pointer token names. */
export function findChild(value: Uint8Array, token: string): Uint8Array | undefined {
  if (value[0] !== OPEN_OBJECT && value[0] !== OPEN_ARRAY) return undefined;
  let index = 0;
  for (const child of iterateChildren(value)) {
    if (value[0] === OPEN_ARRAY) {
      if (String(index++) === token) return child;
      continue;
    }
    const keyEnd = findStringEnd(child, 0);
    if (JSON.parse(decodeUtf8(child.subarray(0, keyEnd))) !== token) continue;
    const fromColon = trimJsonText(child.subarray(keyEnd));
    return trimJsonText(fromColon.subarray(1));
  }
  return undefined;
}

/** Returns the reference tokens of a JSON Pointer (RFC 6901). */
export function parseJsonPointer(pointer: string): string[] {
  if (typeof pointer !== "string" || !/^(?:\/(?:[^~/]|~[01])*)*$/.test(pointer))
    throw createInvalidArgumentError(`${quoteText(String(pointer))} is not a JSON Pointer, such as "/message"`);
  return pointer
    .split("/")
    .slice(1)
    .map((token) => token.replaceAll("~1", "/").replaceAll("~0", "~"));
}
