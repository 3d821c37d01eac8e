// Writes valid JSON text again as other programs would. It works on bytes and builds no value, since a parsed value can
// take thirty times the memory of its text.
import {
  BACKSLASH,
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  LF,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  SPACE,
} from "../../core/characters.ts";
import { ReceiptHashError } from "../../core/errors.ts";
import type { Stage } from "../../core/stage.ts";
import { findStringEnd } from "../json/slices.ts";
import { ByteWriter } from "./byte-writer.ts";

const ZERO = 0x30;
const DELETE = 0x7f;

/** Copies JSON text, and calls `rewriteKey` at the start of each key, which returns how many of its bytes to omit. */
function rewriteKeys(json: Uint8Array, writer: ByteWriter, rewriteKey: (start: number, end: number) => number): void {
  let copiedLength = 0;
  for (let offset = 0; offset < json.length; ) {
    if (json[offset++] !== QUOTE) continue;
    const start = offset;
    const end = findStringEnd(json, start - 1);
    for (offset = end; json[offset] <= SPACE; ) offset++;
    if (json[offset] !== COLON) continue;
    writer.writeRange(json, copiedLength, start);
    copiedLength = start + rewriteKey(start, end - 1);
  }
  writer.writeRange(json, copiedLength, json.length);
  writer.end();
}

// The engines always sort keys. To get another order from them, each key is given a prefix that sorts in that order: its
// rank, as seven digits of base 32.
const RANK_LENGTH = 7;
const RANK_BASE = 32;
const ARRAY_INDEX_END = 2 ** 32 - 1;

/** The value of a key that ECMAScript takes for an array index, and so lists first. */
function parseArrayIndex(json: Uint8Array, start: number, end: number): number | undefined {
  if (start === end || (json[start] === ZERO && end - start > 1)) return undefined;
  let value = 0;
  for (let offset = start; offset < end; offset++) {
    const digit = json[offset] - ZERO;
    if (digit < 0 || digit > 9) return undefined;
    value = 10 * value + digit;
  }
  return value < ARRAY_INDEX_END ? value : undefined;
}

/** Prefixes the keys so that sorting keeps their order, or gives that of a JS object, with integer-like keys first. */
export function writeRankedKeys(json: Uint8Array, integersFirst: boolean, stage: Stage): void {
  const writer = new ByteWriter(stage);
  let nextRank = ARRAY_INDEX_END;
  rewriteKeys(json, writer, (start, end) => {
    const rank = (integersFirst ? parseArrayIndex(json, start, end) : undefined) ?? nextRank++;
    for (let unit = RANK_BASE ** (RANK_LENGTH - 1); unit >= 1; unit /= RANK_BASE) {
      writer.writeByte(ZERO + ((rank / unit) & (RANK_BASE - 1)));
    }
    return 0;
  });
}

export function writeWithoutRanks(json: Uint8Array, stage: Stage): void {
  rewriteKeys(json, new ByteWriter(stage), () => RANK_LENGTH);
}

/** Deep nesting can make indented text a thousand times longer. Past this, it is not tried. */
const getMaxIndentationBytes = (length: number): number => 16 * length + 4 * 1024 * 1024;

/**
 * Adds whitespace to compact JSON: a space after each comma and colon, as Python does, or with `isIndented` that of
 * `JSON.stringify(value, null, 2)`. That call itself can take 4 s and 1.5 GB for 500 kB of input.
 */
export function writeWithWhitespace(json: Uint8Array, isIndented: boolean, stage: Stage): void {
  const writer = new ByteWriter(stage);
  let remainingBytes = getMaxIndentationBytes(json.length);
  let copiedLength = 0;
  const insertWhitespace = (offset: number, firstByte: number, depth: number): void => {
    remainingBytes -= 2 * depth;
    if (remainingBytes < 0) throw new ReceiptHashError("too-large", "the JSON is nested too deeply to indent");
    writer.writeRange(json, copiedLength, offset);
    writer.writeByte(firstByte);
    for (let column = 0; column < 2 * depth; column++) writer.writeByte(SPACE);
    copiedLength = offset;
  };
  const isClosingBracket = (byte: number): boolean => byte === CLOSE_ARRAY || byte === CLOSE_OBJECT;
  for (let offset = 0, depth = 0; offset < json.length; ) {
    const byte = json[offset];
    offset = byte === QUOTE ? findStringEnd(json, offset) : offset + 1;
    if (byte === COLON || (byte === COMMA && !isIndented)) insertWhitespace(offset, SPACE, 0);
    else if (!isIndented) continue;
    else if (byte === COMMA) insertWhitespace(offset, LF, depth);
    else if (isClosingBracket(byte)) insertWhitespace(offset - 1, LF, --depth);
    else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
      if (isClosingBracket(json[offset])) offset++;
      else insertWhitespace(offset, LF, ++depth);
    }
  }
  writer.writeRange(json, copiedLength, json.length);
  writer.end();
}

/** Escapes all that is not printable ASCII, as Python's `ensure_ascii` does. Chunks may end anywhere. */
export function createAsciiEscaper(stage: Stage): Stage {
  const writer = new ByteWriter(stage);
  const writeUnit = (unit: number): void => {
    writer.writeByte(BACKSLASH);
    writer.writeByte("u".charCodeAt(0));
    for (let shift = 12; shift >= 0; shift -= 4) writer.writeByte("0123456789abcdef".charCodeAt((unit >> shift) & 15));
  };
  let codePoint = 0;
  let remainingByteCount = 0;
  const writeEscaped = (byte: number): void => {
    if (remainingByteCount > 0) {
      codePoint = (codePoint << 6) | (byte & 0x3f);
      remainingByteCount--;
    } else {
      remainingByteCount = byte >= 0xf0 ? 3 : byte >= 0xe0 ? 2 : byte >= 0xc0 ? 1 : 0;
      codePoint = remainingByteCount ? byte & (0x3f >> remainingByteCount) : byte;
    }
    if (remainingByteCount > 0) return;
    if (codePoint > 0xffff) writeUnit(0xd800 + ((codePoint - 0x10000) >> 10));
    writeUnit(codePoint > 0xffff ? 0xdc00 + (codePoint & 0x3ff) : codePoint);
  };
  return {
    write(chunk, isLast) {
      let copiedLength = 0;
      for (let offset = 0; offset < chunk.length; offset++) {
        if (chunk[offset] < DELETE) continue;
        writer.writeRange(chunk, copiedLength, offset);
        writeEscaped(chunk[offset]);
        copiedLength = offset + 1;
      }
      writer.writeRange(chunk, copiedLength, chunk.length);
      if (isLast) writer.end();
    },
  };
}
