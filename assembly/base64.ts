// Strict base64 (RFC 4648) in either alphabet, resumable at any character.
import {
  BASE64_AFTER_PADDING,
  BASE64_CHARACTER,
  BASE64_LENGTH,
  BASE64_PADDING,
  BASE64_TRAILING_BITS,
} from "../src/core/abi";
import { session } from "./session";
import { getHighNibbles, getLowNibbles, matchByte } from "./simd";

// A character is invalid if the row of its high nibble is among the rows that its low nibble rules out.
const SYMBOLS: u8 = 1; // 2x: + - /
const DIGITS: u8 = 2; // 3x
const A_TO_O: u8 = 4; // 4x and 6x
const UPPER_P: u8 = 8; // 5x, which ends in _
const LOWER_P: u8 = 16; // 7x
const NEVER: u8 = 32;
const PAST_Z: u8 = NEVER | DIGITS | UPPER_P | LOWER_P;
const NO_SYMBOL: u8 = NEVER | SYMBOLS;

// biome-ignore format: ASCII, then the rest
const ROW = memory.data<u8>([
  NEVER, NEVER, SYMBOLS, DIGITS, A_TO_O, UPPER_P, A_TO_O, LOWER_P,
  NEVER, NEVER, NEVER, NEVER, NEVER, NEVER, NEVER, NEVER,
], 16);
// biome-ignore format: 0 to 9, then A to F
const INVALID_ROWS = memory.data<u8>([
  NO_SYMBOL | A_TO_O, NO_SYMBOL, NO_SYMBOL, NO_SYMBOL, NO_SYMBOL, NO_SYMBOL, NO_SYMBOL, NO_SYMBOL, NO_SYMBOL, NO_SYMBOL,
  NO_SYMBOL | DIGITS, PAST_Z, PAST_Z | SYMBOLS, PAST_Z, PAST_Z | SYMBOLS, NEVER | DIGITS | LOWER_P,
], 16);
/** Added to the high nibble, by low nibble: this gives the columns of `-`, and of `/` and `_`, entries of their own. */
const COLUMN_ENTRY = memory.data<u8>([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 6, 0, 9], 16);
const UPPER: i8 = -65;
const LOWER: i8 = -71;
/** The offset from a character to its value. Entries 2, 8, 11 and 14 are for `+`, `-`, `/` and `_`. */
const TO_VALUE = memory.data<i8>(
  [0, 0, 19, 4, UPPER, UPPER, LOWER, LOWER, 17, 0, UPPER, 16, LOWER, UPPER, -32, LOWER],
  16,
);

const GROUP_BYTES = memory.data<u8>([2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, 3, 3, 3, 3], 16);
const PAIR_VALUES = memory.data<u16>([4096, 1, 4096, 1, 4096, 1, 4096, 1], 16);

const LINE_FEED = 0x0a;
const CRLF = 0x0a0d;
const EQUALS = 0x3d;

/** The fault code at which `decodeBase64` stopped, or -1, and its offset. */
export let base64Fault: i32 = -1;
export let base64FaultOffset: i64 = 0;

function findInvalidLanes(characters: v128): i32 {
  const rows = i8x16.swizzle(v128.load(ROW), getHighNibbles(characters));
  const conflicts = v128.and(rows, i8x16.swizzle(v128.load(INVALID_ROWS), getLowNibbles(characters)));
  return i8x16.bitmask(matchByte(conflicts, 0)) ^ 0xffff;
}

function decodeSextets(characters: v128): v128 {
  const entry = i8x16.add(
    getHighNibbles(characters),
    i8x16.swizzle(v128.load(COLUMN_ENTRY), getLowNibbles(characters)),
  );
  return i8x16.add(characters, i8x16.swizzle(v128.load(TO_VALUE), entry));
}

/** Sixteen sextets as twelve bytes. */
function packSextets(values: v128): v128 {
  const pairs = v128.or(i16x8.shr_u(i16x8.shl(values, 8), 2), i16x8.shr_u(values, 8));
  const groups = i32x4.dot_i16x8_s(pairs, v128.load(PAIR_VALUES));
  return i8x16.swizzle(groups, v128.load(GROUP_BYTES));
}

function isWhitespace(character: u32): bool {
  return character === 0x20 || character === 0x0a || character === 0x0d || character === 0x09 || character === 0x0c;
}

/** Decodes as far as the input is valid, and returns the end of the output. See `base64Fault`. */
export function decodeBase64(start: usize, end: usize, output: usize, isLast: bool): usize {
  let bits = session.base64Bits;
  let count = session.base64Sextets;
  let padding = session.base64Padding;
  let fault = -1;
  let address = start;
  store<u8>(end, 0);
  for (; ; address++) {
    while (!(count | padding)) {
      const characters = v128.load(address);
      const invalid = inline.always(findInvalidLanes(characters));
      v128.store(output, inline.always(packSextets(inline.always(decodeSextets(characters)))));
      if (invalid) {
        const groups = ctz(invalid) >> 2;
        address += groups * 4;
        output += groups * 3;
        if (load<u8>(address) === LINE_FEED) address++;
        else if (load<u16>(address) === CRLF) address += 2;
        else break;
      } else {
        address += 16;
        output += 12;
      }
    }
    if (address === end) break;

    // Other whitespace, padding, and groups that are split go one character at a time.
    const character: u32 = load<u8>(address);
    if (isWhitespace(character)) continue;
    const broadcast = i8x16.splat(<i8>character);
    if (character === EQUALS) {
      if (count < 2 || count + ++padding > 4) fault = BASE64_PADDING;
    } else if (findInvalidLanes(broadcast)) {
      fault = BASE64_CHARACTER;
    } else if (padding) {
      fault = BASE64_AFTER_PADDING;
    } else {
      bits = (bits << 6) | i8x16.extract_lane_u(decodeSextets(broadcast), 0);
      if (++count === 4) {
        store<u32>(output, bswap<u32>(bits << 8));
        output += 3;
        count = 0;
      }
    }
    if (fault >= 0) break;
  }

  if (isLast && fault < 0 && count) {
    const unusedBitCount = 8 - 2 * count;
    if (count === 1) fault = BASE64_LENGTH;
    else if (padding && count + padding < 4) fault = BASE64_PADDING;
    else if (bits & ((1 << unusedBitCount) - 1)) fault = BASE64_TRAILING_BITS;
    else {
      store<u32>(output, bswap<u32>(bits << (32 - 6 * count)));
      output += count - 1;
    }
  }
  base64Fault = fault;
  base64FaultOffset = session.base64Offset += address - start;
  session.base64Bits = bits;
  session.base64Sextets = count;
  session.base64Padding = padding;
  return output;
}
