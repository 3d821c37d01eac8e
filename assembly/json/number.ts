// Numbers that the parser cannot copy verbatim. Their digits are buffered, resumably at any byte, and reformatted.
import { BAD_NUMBER, MAX_DIGITS, PYTHON_NUMBERS, ROUND_INTEGERS, UNSAFE_INTEGER } from "../../src/core/abi";
import { formatPythonFloat, roundNumber } from "../host";
import { DIGITS, SCRATCH } from "../memory";
import { session } from "../session";
import { copyBytes } from "../simd";
import { findNonDigitLanes, isDigit, LETTER_E, LOWER_CASE, MINUS, PLUS, POINT, ZERO } from "./characters";
import { parseDigits, writeDecimal, writeShortest, writeSmallInteger } from "./decimal";
import { computeNearestDouble, computeShortestDecimal, lastDigitPower } from "./double";
import { throwFaultAt } from "./parser-state";
import { getContentOffset, input } from "./window";

// States, named after the last token part read. A number may end in the states from LONE_ZERO on.
const IDLE = 0;
const SIGN = 1;
const DECIMAL_POINT = 2;
const EXPONENT_MARK = 3;
const EXPONENT_SIGN = 4;
const LONE_ZERO = 5;
const INTEGER = 6;
const FRACTION = 7;
const EXPONENT = 8;

/** No two decimals of up to this many digits round to the same double, so each is already its shortest form. */
export const SAFE_DIGITS: u32 = 15;
/** The most digits that always fit in 64 bits. */
const WORD_DIGITS: usize = 19;
/** Exponents are capped here: no content has enough digits to cancel one so large, and sums with it cannot overflow. */
const MAX_EXPONENT: i64 = 1 << 56;
// Bounds on `point` in 0.DIGITS × 10^point. Between the first two the value is a normal double. Beyond the third it
// underflows or overflows.
const MIN_NORMAL_POINT = -306;
const MAX_NORMAL_POINT = 308;
const MAX_POINT: i64 = 9999;

/** Adds a run of digits to DIGITS, and returns its end. */
function appendDigits(address: usize): usize {
  let count = session.digitCount;
  let runLength: usize = 16;
  while (runLength === 16) {
    const bytes = v128.load(address);
    v128.store(count, bytes, DIGITS);
    runLength = ctz(inline.always(findNonDigitLanes(bytes)) | 0x10000);
    address += runLength;
    for (count += runLength; count > <usize>MAX_DIGITS; count--) {
      if (load<u8>(count - 1, DIGITS) !== ZERO) session.hasDroppedDigits = true;
    }
  }
  session.digitCount = count;
  return address;
}

/** Continues reading a number until it ends or the window truncates it. Returns the end of the output. */
export function readNumber(address: usize, output: usize): usize {
  const start = address;
  let state = session.numberState;
  if (state === IDLE) {
    session.tokenOffset = inline.always(getContentOffset(address));
    session.isNegative = load<u8>(address) === MINUS;
    session.digitCount = 0;
    session.pointPosition = session.exponent = 0;
    session.isExponentNegative = session.hasDroppedDigits = false;
    address += usize(session.isNegative);
    state = SIGN;
  }
  if (state === SIGN && isDigit(load<u8>(address))) {
    state = load<u8>(address) === ZERO ? LONE_ZERO : INTEGER;
    address += usize(state === LONE_ZERO);
  }
  if (state === INTEGER) {
    const end = inline.always(appendDigits(address));
    session.pointPosition += end - address;
    address = end;
  }
  if ((state === INTEGER || state === LONE_ZERO) && load<u8>(address) === POINT) {
    address++;
    state = DECIMAL_POINT;
  }
  if (state === DECIMAL_POINT && isDigit(load<u8>(address))) state = FRACTION;
  if (state === FRACTION) {
    for (; !session.digitCount && load<u8>(address) === ZERO; address++) session.pointPosition--;
    address = inline.always(appendDigits(address));
  }
  if (state >= LONE_ZERO && state < EXPONENT && (load<u8>(address) | LOWER_CASE) === LETTER_E) {
    address++;
    state = EXPONENT_MARK;
  }
  if (state === EXPONENT_MARK && (load<u8>(address) === MINUS || load<u8>(address) === PLUS)) {
    session.isExponentNegative = load<u8>(address++) === MINUS;
    state = EXPONENT_SIGN;
  }
  if (state === EXPONENT_MARK || state === EXPONENT_SIGN || state === EXPONENT) {
    for (; isDigit(load<u8>(address)); address++) {
      session.exponent = min(10 * session.exponent + (load<u8>(address) & 15), MAX_EXPONENT);
      state = EXPONENT;
    }
  }

  input.cursor = address;
  input.isTruncated = address === input.end && !input.isLast;
  session.numberState = input.isTruncated ? state : IDLE;
  if (!input.isTruncated && (state < LONE_ZERO || isDigit(load<u8>(address))))
    throwFaultAt(BAD_NUMBER, session.tokenOffset);
  if (session.steps & PYTHON_NUMBERS) return writePythonNumber(start, address, output, state);
  if (input.isTruncated) return output;
  const mustBeExact = state === INTEGER && !(session.steps & ROUND_INTEGERS);
  return inline.always(writeNumber(output, mustBeExact));
}

/** Python preserves integers of any length, so the literal is copied verbatim. The host reformats a float. */
function writePythonNumber(start: usize, end: usize, output: usize, state: i32): usize {
  const length = session.literalLength + (end - start);
  output = copyBytes(output, start, end - start);
  session.literalLength = input.isTruncated ? length : 0;
  if (input.isTruncated || state === INTEGER) return output;
  const literal = output - length;
  if (state === LONE_ZERO) {
    store<u8>(literal, ZERO);
    return literal + 1;
  }
  const written = formatPythonFloat(literal, length);
  if (written < 0) throwFaultAt(-written, session.tokenOffset);
  return literal + written;
}

/** Writes the buffered number. If `mustBeExact`, a canonical form with different digits is a fault. */
function writeNumber(output: usize, mustBeExact: bool): usize {
  let count = session.digitCount;
  if (session.hasDroppedDigits) store<u8>(count++, ZERO + 1, DIGITS);
  while (count && load<u8>(count - 1, DIGITS) === ZERO) count--;
  if (!count) {
    store<u8>(output, ZERO);
    return output + 1;
  }
  const fullPoint = session.pointPosition + (session.isExponentNegative ? -session.exponent : session.exponent);
  const point = <i32>max(min(fullPoint, MAX_POINT), -MAX_POINT);
  store<u8>(output, MINUS);
  const afterSign = output + usize(session.isNegative);

  const isNormal = point >= MIN_NORMAL_POINT && point <= MAX_NORMAL_POINT;
  if (isNormal && count <= SAFE_DIGITS) return writeDecimal(afterSign, v128.load(DIGITS), 0, <i32>count, point);
  if (isNormal) {
    const usedDigitCount = min<usize>(count, WORD_DIGITS);
    const digits = inline.always(parseDigits(DIGITS, usedDigitCount));
    const bits = inline.always(computeNearestDouble(digits, point - <i32>usedDigitCount, count > usedDigitCount));
    const shortest = inline.always(computeShortestDecimal(bits));
    if (shortest) {
      // `shortest` is padded to 16 or 17 digits, so the same digits may have gained one zero.
      const hasSameDigits = count <= 17 && (shortest === digits || shortest === 10 * digits);
      if (mustBeExact && !hasSameDigits) throwFaultAt(UNSAFE_INTEGER, session.tokenOffset);
      return inline.always(writeShortest(afterSign, shortest, lastDigitPower));
    }
  }
  return writeRoundedByHost(output, count, point - <i32>count, mustBeExact);
}

function writeRoundedByHost(output: usize, count: usize, power: i32, mustBeExact: bool): usize {
  store<u8>(SCRATCH, MINUS);
  let end = copyBytes(SCRATCH + usize(session.isNegative), DIGITS, count);
  if (power) {
    store<u8>(end, LETTER_E);
    store<u8>(end, power < 0 ? MINUS : PLUS, 1);
    end = writeSmallInteger(end + 2, abs(power));
  }
  const length = roundNumber(SCRATCH, end - SCRATCH, mustBeExact);
  if (length < 0) throwFaultAt(-length, session.tokenOffset);
  return copyBytes(output, SCRATCH, length);
}
