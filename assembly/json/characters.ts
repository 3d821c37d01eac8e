// The bytes of JSON's grammar.
import { splatByte } from "../simd";

export const CARRIAGE_RETURN: u8 = 0x0d;
export const SPACE: u8 = 0x20;
export const QUOTE: u8 = 0x22;
export const PLUS: u8 = 0x2b;
export const COMMA: u8 = 0x2c;
export const MINUS: u8 = 0x2d;
export const POINT: u8 = 0x2e;
export const SLASH: u8 = 0x2f;
export const ZERO: u8 = 0x30;
export const COLON: u8 = 0x3a;
export const OPEN_ARRAY: u8 = 0x5b;
export const BACKSLASH: u8 = 0x5c;
export const CLOSE_ARRAY: u8 = 0x5d;
export const LETTER_E: u8 = 0x65;
export const LETTER_U: u8 = 0x75;
export const OPEN_OBJECT: u8 = 0x7b;
export const CLOSE_OBJECT: u8 = 0x7d;
/** Or-ed into a letter, this makes it lower case. */
export const LOWER_CASE: u8 = 0x20;

export function isDigit(byte: u32): bool {
  return byte - ZERO < 10;
}

/** A bit for each of 16 bytes that is not a digit. */
export function findNonDigitLanes(bytes: v128): u32 {
  // The addition moves the digits to the very bottom of the signed range.
  return i8x16.bitmask(i8x16.gt_s(i8x16.add(bytes, splatByte(0x80 - ZERO)), splatByte(0x89)));
}
