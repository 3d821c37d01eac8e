// Decimal digits to and from integers, and their layout by ECMAScript's Number::toString (ECMA-262).
import { getLowNibbles, splatByte } from "../simd";
import { LETTER_E, MINUS, PLUS, POINT, ZERO } from "./characters";

const EIGHT_ZEROS: u64 = 0x3030303030303030;
const LANE_NUMBERS = memory.data<u8>([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15], 16);

/** Multiplying a 16-bit lane of two digits by this leaves their value in its high byte. */
const JOIN_TWO: u16 = 10 * 256 + 1;
/** Multipliers that join digits into pairs, pairs into fours, and fours into eights. */
// biome-ignore format: one row for each step
const PLACE_VALUES = memory.data<u16>([
  JOIN_TWO, JOIN_TWO, JOIN_TWO, JOIN_TWO, JOIN_TWO, JOIN_TWO, JOIN_TWO, JOIN_TWO,
  100, 1, 100, 1, 100, 1, 100, 1,
  10000, 1, 10000, 1, 0, 0, 0, 0,
], 16);

// Division by multiplying with a reciprocal in fixed point.
/** 2^10 / 10, rounded up. It is exact for numbers below 179. */
const TENTH = 103;
const TENTH_SHIFT = 10;
/** 2^20 / 100, rounded up. It is exact for numbers below 10,000. */
const HUNDREDTH = 10486;
const HUNDREDTH_SHIFT = 20;

// ECMAScript writes no exponent for up to 21 digits before the point, or up to five zeros after it.
const MAX_INTEGER_DIGITS: u32 = 21;
export const MAX_LEADING_ZEROS = 5;

/** A tenth of a number below 179, rounded down. */
export function divideByTen(value: i32): i32 {
  return (value * TENTH) >> TENTH_SHIFT;
}

/** The value of the first eight of 16 digits in the low half, and of the rest in the high half. */
export function parseSixteenDigits(text: v128): u64 {
  const pairs = i16x8.shr_u(i16x8.mul(getLowNibbles(text), v128.load(PLACE_VALUES)), 8);
  const fours = i32x4.dot_i16x8_s(pairs, v128.load(PLACE_VALUES, 16));
  return i64x2.extract_lane(i32x4.dot_i16x8_s(i16x8.narrow_i32x4_u(fours, fours), v128.load(PLACE_VALUES, 32)), 0);
}

/** The value of the first `count` digits at `address`. `count` is 16 to 19. */
export function parseDigits(address: usize, count: usize): u64 {
  const eights = inline.always(parseSixteenDigits(v128.load(address)));
  let value = (eights & 0xffffffff) * 100_000_000 + (eights >> 32);
  for (let index: usize = 16; index < count; index++) value = 10 * value + (load<u8>(address + index) & 15);
  return value;
}

/** Eight digits, one a byte and the first lowest. The word is split into two lanes, then four, then eight. */
function splitEightDigits(value: u32): u64 {
  const fours = <u64>(value / 10000) | ((<u64>(value % 10000)) << 32);
  const highPairs = ((fours * HUNDREDTH) >> HUNDREDTH_SHIFT) & 0x0000007f0000007f;
  const pairs = ((fours - 100 * highPairs) << 16) | highPairs;
  const tens = ((pairs * TENTH) >> TENTH_SHIFT) & 0x000f000f000f000f;
  return ((pairs - 10 * tens) << 8) | tens;
}

/**
 * Writes 0.DIGITS × 10^`point`, from `count` digits that do not end in zero: 16 in a vector, and perhaps one more.
 * They come in a register, because a vector load stalls on bytes that were just stored one by one. Returns the end.
 */
export function writeDecimal(output: usize, digits: v128, seventeenth: u32, count: i32, point: i32): usize {
  if (<u32>(point - 1) < MAX_INTEGER_DIGITS) {
    v128.store(output, digits);
    if (count <= point) {
      store<u8>(output, seventeenth, 16);
      v128.store(output + count, splatByte(ZERO));
      store<u64>(output + count, EIGHT_ZEROS, 16);
      return output + point;
    }
    store<u8>(output + point, POINT);
    v128.store(output + point, i8x16.swizzle(digits, i8x16.add(v128.load(LANE_NUMBERS), splatByte(point))), 1);
    store<u8>(output, seventeenth, 17);
    return output + count + 1;
  }
  if (<u32>-point <= <u32>MAX_LEADING_ZEROS) {
    store<u64>(output, EIGHT_ZEROS);
    store<u8>(output, POINT, 1);
    v128.store(output - point, digits, 2);
    store<u8>(output - point, seventeenth, 18);
    return output + 2 - point + count;
  }
  return writeExponential(output, digits, seventeenth, count, point);
}

function writeExponential(output: usize, digits: v128, seventeenth: u32, count: i32, point: i32): usize {
  output = writeDecimal(output, digits, seventeenth, count, 1);
  store<u8>(output, LETTER_E);
  store<u8>(output, point > 0 ? PLUS : MINUS, 1);
  return writeSmallInteger(output + 2, abs(point - 1));
}

/** Writes a number from 0 to 99,999,999, and returns the end. */
export function writeSmallInteger(output: usize, value: u32): usize {
  const digits = inline.always(splitEightDigits(value));
  const leadingBits = ctz(digits | (1 << 56)) & ~7;
  store<u64>(output, (digits | EIGHT_ZEROS) >> leadingBits);
  return output + 8 - <usize>(leadingBits >> 3);
}

/** Writes a result of `computeShortestDecimal`, and returns the end. */
export function writeShortest(output: usize, shortest: u64, lastDigitPower: i32): usize {
  const isLong = shortest >= 10_000_000_000_000_000;
  const sixteen = select<u64>(shortest / 10, shortest, isLong);
  const last = select<u32>(<u32>(shortest - 10 * sixteen), 0, isLong);
  const upper = sixteen / 100_000_000;
  const high = inline.always(splitEightDigits(<u32>upper));
  const low = inline.always(splitEightDigits(<u32>(sixteen - upper * 100_000_000)));
  const count = select<i32>(17, 16 - (<i32>(clz(low) + select<u64>(0, clz(high), low)) >> 3), last);
  const digits = v128.or(i64x2(high, low), splatByte(ZERO));
  return writeDecimal(output, digits, ZERO + last, count, 16 + i32(isLong) + lastDigitPower);
}
