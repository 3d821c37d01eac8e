// Computes the shortest form of a decimal with 16 or 17 digits, as most printed doubles have, without converting it to
// a double.
//
// This fuses the two steps of double.ts. The ULP (the distance between adjacent doubles) is at most 23 units of the
// 17th digit, so only the last two digits, the suffix, can change, apart from a carry. The fractional part of decimal /
// ULP gives the distance to the nearest double. As in Dragonbox, the result is the coarsest of three suffixes within
// half an ULP of that double: a multiple of 100, of 10, or of 1. `npm run fuzz:doubles` compares it with the host.
import { DECADES, POINT } from "../../build/assembly/decades";
import { divideByTen } from "./decimal";

/** Constants for the decimals of one power of ten, in terms of the ULP of the largest doubles among them. */
@unmanaged
class Decade {
  /** One unit of the eighth digit, and of the 17th, divided by the ULP: 64 bits of the fraction alone. */
  eighthDigit: u64;
  lastDigit: u64;
  /** Its product with the first eight digits has as many leading zeros as the ULP must be halved for this decimal. */
  magnitude: u64;
  /** The ULP, which is from 11 to 23 units of the 17th digit. */
  ulp: i64;
}

// Distances are in units of the 17th digit, and have POINT bits after the point.
const HALF: i32 = 1 << (POINT - 1);
/** A result this close to a boundary falls back to the caller. The error of each distance is below 4. */
const TOLERANCE: i32 = 16;

/** The absolute value, without a branch, since the sign cannot be predicted. */
function computeAbs(distance: i32): i32 {
  return (distance ^ (distance >> 31)) - (distance >> 31);
}

function isNearBoundary(distance: i32): bool {
  return <u32>(distance + TOLERANCE) < <u32>(2 * TOLERANCE);
}

/**
 * Takes a decimal's first eight digits, its other nine, the last two of those, and its number of fraction digits (at
 * most 22). Returns the last two digits that ECMAScript prints, 100 for a carry, or -1 if undecided.
 */
export function computeShortestSuffix(high: u64, low: u64, suffix: i32, fractionDigits: usize): i32 {
  const decade = changetype<Decade>(DECADES + offsetof<Decade>() * fractionDigits);
  const magnitude = high * decade.magnitude;
  const ulpShift = clz(magnitude - decade.magnitude);
  // Below a power of two the doubles lie closer than above it.
  if (ulpShift !== clz(magnitude + 2 * decade.magnitude)) return -1;

  const ulp = decade.ulp >> ulpShift;
  const fraction = <i64>((high * decade.eighthDigit + low * decade.lastDigit) << ulpShift) >> 32;
  /** How far the decimal is above its nearest double. */
  const roundingError = <i32>((fraction * ulp) >> 32);
  const halfUlp = <i32>ulp >> 1;
  if (halfUlp - inline.always(computeAbs(roundingError)) < TOLERANCE) return -1;
  const double = (suffix << POINT) - roundingError;
  // It may lie halfway between two suffixes.
  if (((double + TOLERANCE) & (HALF - 1)) < 2 * TOLERANCE) return -1;

  const one = (double + HALF) >> POINT;
  const ten = 10 * divideByTen((double >> POINT) + 5);
  // 100 for a suffix of 50 or more, and otherwise 0.
  const hundred = 100 & ((49 - suffix) >> 31);
  const tenDistance = inline.always(computeAbs(double - (ten << POINT))) - halfUlp;
  const hundredDistance = inline.always(computeAbs(double - (hundred << POINT))) - halfUlp;
  if (inline.always(isNearBoundary(tenDistance))) return -1;
  if (inline.always(isNearBoundary(hundredDistance))) return -1;
  // The second choice is `tenDistance < 0 ? ten : one`, without a branch.
  return hundredDistance < 0 ? hundred : one ^ ((one ^ ten) & (tenDistance >> 31));
}
