// Fast paths for the two most common kinds of number: those already canonical, and printed doubles. Both return 0 for
// anything else, which number.ts then reads.

import { PYTHON_NUMBERS } from "../../src/core/abi";
import { session } from "../session";
import { matchByte } from "../simd";
import { loadNonDigitBits } from "./bitmaps";
import { COMMA, isDigit, LETTER_E, LOWER_CASE, MINUS, POINT, ZERO } from "./characters";
import { divideByTen, MAX_LEADING_ZEROS, parseSixteenDigits } from "./decimal";
import { SAFE_DIGITS } from "./number";
import { computeShortestSuffix } from "./shortest-decimal";
import { input } from "./window";

/** With more zeros after "0.", Python writes an exponent. */
const MAX_PYTHON_LEADING_ZEROS = 3;
const FOUR_ZEROS: u32 = 0x30303030;
/** Loaded from 16 - n on, this selects the first n lanes. */
const FIRST_LANES = memory.data<i64>([-1, -1, 0, 0], 16);

/** Whether a number that has been read up to `end` certainly ends there. */
function isNumberEnd(end: usize): i32 {
  return i32((load<u8>(end) | LOWER_CASE) !== LETTER_E) & i32(end !== input.end);
}

/** The length of the number at `address` if it is short and canonical, or else 0. */
export function measureCanonicalNumber(address: usize): usize {
  // A single digit is common enough for a branch, which avoids the bitmap load's latency.
  if (load<u8>(address, 1) === COMMA) return usize(load<u8>(address) !== MINUS);
  const negative = usize(load<u8>(address) === MINUS);
  const first = address + negative;
  const nonDigitBits = <u32>(inline.always(loadNonDigitBits(address)) >> negative);
  const integerLength: usize = ctz(nonDigitBits);
  if (integerLength - 1 >= SAFE_DIGITS) return 0;
  let end = first + integerLength;
  const hasPoint = load<u8>(end) === POINT;
  if (load<u8>(first) === ZERO) {
    if (integerLength > 1) return 0;
    if (hasPoint ? load<u32>(first, 2) === FOUR_ZEROS : negative > 0) return 0;
  }
  if (hasPoint) {
    const length: usize = ctz(nonDigitBits & (nonDigitBits - 1));
    if (length > SAFE_DIGITS) return 0;
    end = first + length;
    // The last digit must be 1 to 9. This also rules out a point with nothing after it.
    if (<u8>load<u8>(end - 1) <= ZERO) return 0;
  }
  if (load<u8>(end) === COMMA) return end - address;
  return inline.always(isNumberEnd(end)) ? end - address : 0;
}

/** Copies a decimal of up to 17 digits in its shortest form. Returns the end of the copy and sets the cursor, or 0. */
export function copyLongDecimal(address: usize, output: usize): usize {
  const first = address + usize(load<u8>(address) === MINUS);
  const text = v128.load(first);
  const nonDigitBits = <u32>inline.always(loadNonDigitBits(first));
  const integerLength: usize = ctz(nonDigitBits);
  const end = first + ctz(nonDigitBits & (nonDigitBits - 1));
  if (
    integerLength - 1 >= SAFE_DIGITS ||
    load<u8>(first + integerLength) !== POINT ||
    !isDigit(load<u8>(first + integerLength, 1))
  )
    return 0;

  // Digit n after the point is at `digits + n`, counting from 0 at the first that is significant.
  let digits = first + 1;
  let point = <i32>integerLength;
  if (load<u8>(first) === ZERO) {
    const zeros = ctz(~(i8x16.bitmask(matchByte(text, ZERO)) >> 2));
    if (integerLength > 1 || zeros > (session.steps & PYTHON_NUMBERS ? MAX_PYTHON_LEADING_ZEROS : MAX_LEADING_ZEROS))
      return 0;
    digits += 1 + zeros;
    point = -zeros;
  }
  const count = end - digits;
  if (count > 17 || (load<u8>(end) !== COMMA && !inline.always(isNumberEnd(end)))) return 0;
  v128.store(output, v128.load(address));
  v128.store(output, v128.load(address, 16), 16);
  input.cursor = end;
  if (!count) {
    // Python keeps the sign, and "0.0".
    if (session.steps & PYTHON_NUMBERS) return output + (first - address) + 3;
    store<u8>(output, ZERO);
    return output + 1;
  }
  let copyEnd = output + (end - address);

  if (count > SAFE_DIGITS) {
    const integerLanes = v128.load(FIRST_LANES + 16 - select<usize>(integerLength, 0, point > 0));
    const eights = inline.always(parseSixteenDigits(v128.bitselect(text, v128.load(digits), integerLanes)));
    const seventeenth = select<u32>(load<u8>(digits, 16) & 15, 0, count === 17);
    const inputSuffix = 10 * (<u32>load<u8>(digits, 15) & 15) + seventeenth;
    const low = 10 * (eights >> 32) + seventeenth;
    const suffix = inline.always(computeShortestSuffix(eights & 0xffffffff, low, inputSuffix, 17 - point));
    copyEnd = output + (digits + 15 - address);
    if (<u32>(suffix - 1) < 99) {
      const tens = divideByTen(suffix);
      const ones = suffix - 10 * tens;
      store<u16>(copyEnd, <i32>ZERO * 0x101 + tens + (ones << 8));
      return copyEnd + 1 + usize(ones > 0);
    }
    if (suffix) return suffix < 0 ? 0 : roundUp(copyEnd);
  }
  while (load<u8>(copyEnd - 1) === ZERO) copyEnd--;
  if (load<u8>(copyEnd - 1) !== POINT) return copyEnd;
  if (!(session.steps & PYTHON_NUMBERS)) return copyEnd - 1;
  store<u8>(copyEnd, ZERO);
  return copyEnd + 1;
}

/** Adds one to the digit before `end`, and returns the new end, or 0 if the carry reaches the point. */
function roundUp(end: usize): usize {
  while (load<u8>(end - 1) === ZERO + 9) end--;
  if (!isDigit(load<u8>(end - 1))) return 0;
  store<u8>(end - 1, load<u8>(end - 1) + 1);
  return end;
}
