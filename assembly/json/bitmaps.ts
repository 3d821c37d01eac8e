// Bitmaps with one bit per input byte, for each kind of run that the parser skips. Token ends are on the critical path:
// finding one takes about 25 cycles from the bytes, and 9 from a bitmap.
import { FORM_MASK } from "../../src/core/abi";
import { BITMAP_SIZE, BITMAPS, BITMAPS_ORIGIN } from "../memory";
import { session } from "../session";
import { getLowNibbles, matchByte, splatByte } from "../simd";
import { BACKSLASH, findNonDigitLanes, SPACE } from "./characters";

// The base addresses are shifted, so that the bit for the byte at address a is in the byte at base + a / 8.
const SPECIAL: usize = BITMAPS - BITMAPS_ORIGIN / 8;
const NON_DIGIT: usize = SPECIAL + BITMAP_SIZE;
const WHITESPACE: usize = NON_DIGIT + BITMAP_SIZE;

/** One load gives at least this many bits, whatever the address. */
const BITS_PER_LOAD: usize = 56;

/** The length of the last whitespace run at each level. It is a prediction, validated at each use. */
const PREDICTED_INDENTS = memory.data(64);

/** Arguments of `findSpecialLanes`: whether bytes from 0x80 up are ordinary or special. */
export const ANY_TEXT: u8 = 0x80;
const ASCII_ONLY: u8 = 0;

/** A byte is whitespace if it equals the entry for its low nibble. */
const WHITESPACE_BY_NIBBLE = memory.data<u8>([SPACE, 0, 0, 0, 0, 0, 0, 0, 0, 0x09, 0x0a, 0, 0, 0x0d, 0, 0], 16);

/** A bit for each quote, backslash and control character among 16 bytes. */
export function findSpecialLanes(bytes: v128, ordinary: u32): u32 {
  // Flipping bit 1 moves the quote next to the control characters, so that one signed comparison finds them all.
  const low = i8x16.lt_s(v128.xor(bytes, splatByte(ordinary ^ 2)), splatByte(ordinary ^ 0x21));
  return i8x16.bitmask(v128.or(low, inline.always(matchByte(bytes, BACKSLASH))));
}

/** Fills the bitmaps for the window and the zero after it. When normalising, bytes outside ASCII count as special. */
export function buildBitmaps(start: usize, end: usize): void {
  const ordinary: u32 = session.steps & FORM_MASK ? ASCII_ONLY : ANY_TEXT;
  const whitespaceTable = v128.load(WHITESPACE_BY_NIBBLE);
  let address = start & ~15;
  do {
    const bytes = v128.load(address);
    const whitespace = i8x16.eq(bytes, i8x16.swizzle(whitespaceTable, getLowNibbles(bytes)));
    store<u16>(address >> 3, inline.always(findSpecialLanes(bytes, ordinary)), SPECIAL);
    store<u16>(address >> 3, inline.always(findNonDigitLanes(bytes)), NON_DIGIT);
    store<u16>(address >> 3, i8x16.bitmask(whitespace), WHITESPACE);
    address += 16;
  } while (address <= end);
}

export function loadSpecialBits(address: usize): u64 {
  return load<u64>(address >> 3, SPECIAL) >> (address & 7);
}

export function loadNonDigitBits(address: usize): u64 {
  return load<u64>(address >> 3, NON_DIGIT) >> (address & 7);
}

/** Indents at one depth tend to have one length, so the last length seen at this `level` is tried first. */
export function skipWhitespace(address: usize, level: i32): usize {
  const byte = load<u8>(address);
  if (byte > SPACE) return address;
  // Both fast paths are predictable branches, so the processor does not wait for the bitmap load.
  if (load<u8>(address, 1) > SPACE) {
    if (byte === SPACE) return address + 1;
  }
  const predictedLength: usize = load<u8>(level & 63, PREDICTED_INDENTS);
  if (<usize>ctz(inline.always(loadNonWhitespaceBits(address))) === predictedLength) return address + predictedLength;
  const start = address;
  while (!inline.always(loadNonWhitespaceBits(address))) address += BITS_PER_LOAD;
  address += <usize>ctz(inline.always(loadNonWhitespaceBits(address)));
  store<u8>(level & 63, min(address - start, BITS_PER_LOAD), PREDICTED_INDENTS);
  return address;
}

function loadNonWhitespaceBits(address: usize): u64 {
  return ~load<u64>(address >> 3, WHITESPACE) >> (address & 7);
}
