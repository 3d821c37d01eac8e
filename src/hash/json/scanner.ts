// Finds the end of a JSON value from its brackets and quotes alone, without validating it.

import { MAX_DEPTH } from "../../core/abi.ts";
import {
  BACKSLASH,
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  CR,
  LF,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  SPACE,
  TAB,
} from "../../core/characters.ts";

/** The input ends before the value does. */
export const INCOMPLETE_VALUE = -1;
/** Encodes the offset at which the scan found invalid JSON, as a result below INCOMPLETE_VALUE. */
const encodeErrorOffset = (offset: number): number => INCOMPLETE_VALUE - 1 - offset;
export const decodeErrorOffset = encodeErrorOffset;

export function isWhitespace(byte: number): boolean {
  return byte === SPACE || byte === TAB || byte === LF || byte === CR;
}

/**
 * Returns the end of the value at `start`, INCOMPLETE_VALUE, or an encoded error offset. An unquoted token ends before
 * a comma or a bracket.
 */
export function findValueEnd(bytes: Uint8Array, start: number): number {
  let depth = 0;
  let previous = COMMA;
  for (let offset = start; offset < bytes.length; offset++) {
    const byte = bytes[offset];
    if (isWhitespace(byte)) continue;
    if (byte === QUOTE) {
      for (offset++; offset < bytes.length; offset++) {
        const stringByte = bytes[offset];
        if (stringByte > QUOTE && stringByte !== BACKSLASH) continue;
        if (stringByte === QUOTE) break;
        if (stringByte === LF || stringByte === CR) return encodeErrorOffset(offset);
        if (stringByte === BACKSLASH && bytes[offset + 1] !== LF) offset++;
      }
    } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      const canFollow = previous === COMMA || previous === COLON || previous === OPEN_ARRAY;
      if (!canFollow || ++depth > 2 * MAX_DEPTH) return encodeErrorOffset(offset);
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
      if (--depth <= 0) return depth === 0 || offset === start ? offset + 1 : offset;
    } else if (byte === COMMA && depth === 0 && offset > start) {
      return offset;
    }
    previous = byte;
  }
  return INCOMPLETE_VALUE;
}
