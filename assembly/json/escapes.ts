// Reads any JSON escape, and writes those of JSON.stringify.
import { HEX_VALUES } from "../../build/assembly/hex-values";
import { isHighSurrogate, isLowSurrogate, isSurrogate, joinSurrogates, writeCodePoint } from "../utf8";
import { BACKSLASH, LETTER_U, QUOTE, SLASH, SPACE } from "./characters";

/** The letters of the short escapes, by the control character they stand for: b, t, n, f and r. */
const LETTERS = memory.data<u8>([0, 0, 0, 0, 0, 0, 0, 0, 0x62, 0x74, 0x6e, 0, 0x66, 0x72, 0, 0], 16);
const HEX_DIGITS = memory.data<u8>([48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 97, 98, 99, 100, 101, 102]);
export const BACKSLASH_U: u16 = 0x755c;

function readHexDigit(address: usize): i32 {
  return load<i8>(load<u8>(address), HEX_VALUES);
}

/** Four hex digits, or a negative number. */
export function readHex(address: usize): i32 {
  return (
    (readHexDigit(address) << 12) |
    (readHexDigit(address + 1) << 8) |
    (readHexDigit(address + 2) << 4) |
    readHexDigit(address + 3)
  );
}

/** The character that the escape at `address` encodes, or a negative number. A surrogate pair counts as one escape. */
export function readEscape(address: usize): i32 {
  const letter = load<u8>(address, 1);
  if (letter === LETTER_U) {
    const unit = inline.always(readHex(address + 2));
    if (!isHighSurrogate(unit) || load<u16>(address, 6) !== BACKSLASH_U) return unit;
    const next = readHex(address + 8);
    return isLowSurrogate(next) ? joinSurrogates(unit, next) : unit;
  }
  if (letter === QUOTE || letter === BACKSLASH || letter === SLASH) return letter;
  const matches = i8x16.bitmask(i8x16.eq(v128.load(LETTERS), i8x16.splat(letter)));
  return letter && matches ? ctz(matches) : -1;
}

/** The length of the valid escape at `address`, which encodes `codePoint`. */
export function getEscapeLength(address: usize, codePoint: u32): usize {
  return load<u8>(address, 1) !== LETTER_U ? 2 : codePoint > 0xffff ? 12 : 6;
}

function writeUnicodeEscape(output: usize, codeUnit: u32): usize {
  store<u16>(output, BACKSLASH_U);
  for (let digit: u32 = 0; digit < 4; digit++) {
    store<u8>(output + digit, load<u8>(HEX_DIGITS + ((codeUnit >> (12 - 4 * digit)) & 15)), 2);
  }
  return output + 6;
}

/** Escapes a quote, a backslash or a control character, and returns the end. */
export function writeEscapedByte(output: usize, byte: u32): usize {
  const letter = select<u32>(load<u8>(min<u32>(byte, 15), LETTERS), byte, byte < SPACE);
  if (!letter) return writeUnicodeEscape(output, byte);
  store<u16>(output, BACKSLASH | (letter << 8));
  return output + 2;
}

/** Writes a code point as it appears in a canonical JSON string, and returns the end. */
export function writeEscaped(output: usize, codePoint: u32): usize {
  if (codePoint < SPACE || codePoint === QUOTE || codePoint === BACKSLASH)
    return inline.always(writeEscapedByte(output, codePoint));
  return isSurrogate(codePoint)
    ? writeUnicodeEscape(output, codePoint)
    : inline.always(writeCodePoint(output, codePoint));
}
