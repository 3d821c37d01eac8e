// Formats a batch of doubles. A first pass finds the shortest digits of two at a time in floating-point vectors, which
// makes embeddings hash 1.5 times as fast as double.ts alone does. Undecided values fall back to double.ts.
//
// Each value is scaled by the power of ten that puts its ULP in [1, 10). If a multiple of ten is within half an ULP, it
// is the only one, and is the shortest decimal. Otherwise the nearest integer is.
import { POWER_COUNT, SPLIT_POWERS } from "../../build/assembly/split-powers";
import { formatDouble } from "../host";
import { SCRATCH } from "../memory";
import { matchByte, splatByte } from "../simd";
import { MINUS, ZERO } from "./characters";
import { writeDecimal, writeShortest } from "./decimal";
import { computeFloorLog10Pow2, computeShortestDecimal, EXPONENT_BIAS, lastDigitPower } from "./double";

// Each value has a slot in SCRATCH. It starts with 17 digits, of which the first may be zero.
const SLOT_SIZE: usize = 32;
/** An i32: the power of ten by which the value was scaled. */
const SCALE: usize = 20;
/** A byte that is non-zero if the digits are valid. */
const IS_DECIDED: usize = 24;

/** A scaled value this close to a boundary is undecided. Its error is below 0.000003. */
const TOLERANCE = 0.0001;
/** 2^52. Adding it to an integer leaves that integer in the low bits of the sum. */
const TO_LOW_BITS = 4503599627370496.0;

function splat(value: f64): v128 {
  return f64x2.splat(value);
}

/** Stores the scale of the double at `address` in its slot, and returns the two parts of that power of ten. */
function selectPower(address: usize, slot: usize): v128 {
  const scale = -computeFloorLog10Pow2(((<i32>load<u16>(address, 6) >> 4) & 0x7ff) - EXPONENT_BIAS);
  store<i32>(slot, scale, SCALE);
  return v128.load(SPLIT_POWERS + 16 * min<u32>(scale, POWER_COUNT));
}

/** Rounds down. `integers` must be below 2^32. */
function divideByTenThousand(integers: v128): v128 {
  return f64x2.floor(f64x2.mul(f64x2.add(integers, splat(0.5)), splat(1e-4)));
}

function subtractTenThousands(integers: v128, quotients: v128): v128 {
  return f64x2.sub(integers, f64x2.mul(quotients, splat(1e4)));
}

/** Converts to pairs of 32-bit lanes. Only the low 16 bits of each are valid. */
function packIntegers(low: v128, high: v128): v128 {
  return f64x2.add(f64x2.add(low, splat(TO_LOW_BITS)), f64x2.mul(high, splat(4294967296.0)));
}

/** Converts four integers below 10,000 to their 16 ASCII digits. 5243 / 2^19 is 1 / 100, and 103 / 2^10 is 1 / 10. */
function convertToDigits(groups: v128): v128 {
  const hundreds = i32x4.shr_u(i32x4.dot_i16x8_s(groups, i32x4.splat(5243)), 19);
  const pairs = v128.or(hundreds, i32x4.shl(i16x8.sub(groups, i16x8.mul(hundreds, i16x8.splat(100))), 16));
  const tens = i16x8.shr_u(i16x8.mul(pairs, i16x8.splat(103)), 10);
  return v128.or(i16x8.sub(i16x8.shl(pairs, 8), i16x8.mul(tens, i16x8.splat(10 * 256 - 1))), splatByte(ZERO));
}

/** Fills the slots of the `count` doubles at `address`. It may read one more. */
export function computeDigits(address: usize, count: usize): void {
  let slot = SCRATCH;
  do {
    const first = inline.always(selectPower(address, slot));
    const second = inline.always(selectPower(address + 8, slot + SLOT_SIZE));
    const powerHigh = v128.shuffle<u64>(first, second, 0, 2);
    const powerLow = v128.shuffle<u64>(first, second, 1, 3);
    const power = f64x2.add(powerHigh, powerLow);
    const value = f64x2.abs(v128.load(address));
    const valueHigh = v128.and(value, i64x2.splat(-1 << 27));
    const leadingBit = v128.and(value, i64x2.splat(-1 << 52));

    // The scaled value is `upper` × 10^8 + `lower`. The bias makes `upper` round up just below a multiple of 10^8.
    // The product of two 26-bit parts is exact, and so is its difference from `upper` × 10^8.
    const upper = f64x2.floor(f64x2.add(f64x2.mul(f64x2.mul(value, power), splat(1e-8)), splat(1e-6)));
    const lower = f64x2.add(
      f64x2.sub(f64x2.mul(valueHigh, powerHigh), f64x2.mul(upper, splat(1e8))),
      f64x2.add(f64x2.mul(valueHigh, powerLow), f64x2.mul(f64x2.sub(value, valueHigh), power)),
    );

    const nearestTen = f64x2.mul(f64x2.nearest(f64x2.mul(lower, splat(0.1))), splat(10));
    const nearestOne = f64x2.nearest(lower);
    const tenDistance = f64x2.abs(f64x2.sub(lower, nearestTen));
    const margin = f64x2.sub(f64x2.mul(f64x2.mul(leadingBit, power), splat(0.5 / TO_LOW_BITS)), tenDistance);
    const isTen = f64x2.gt(margin, splat(TOLERANCE));
    const isOne = v128.and(
      f64x2.lt(margin, splat(-TOLERANCE)),
      f64x2.lt(f64x2.abs(f64x2.sub(lower, nearestOne)), splat(0.5 - TOLERANCE)),
    );
    const rounded = v128.bitselect(nearestTen, nearestOne, isTen);
    // Below a power of two the interval is half as wide: at least 0.25.
    const isInInterval = v128.or(f64x2.ne(value, leadingBit), f64x2.lt(tenDistance, splat(0.2)));
    const isDecided = v128.and(v128.and(v128.or(isTen, isOne), isInInterval), f64x2.ge(rounded, splat(0)));

    const firstFive = inline.always(divideByTenThousand(upper));
    const firstOne = inline.always(divideByTenThousand(firstFive));
    const penultimateFour = inline.always(divideByTenThousand(rounded));
    const upperGroups = inline.always(
      packIntegers(subtractTenThousands(firstFive, firstOne), subtractTenThousands(upper, firstFive)),
    );
    const lowerGroups = inline.always(packIntegers(penultimateFour, subtractTenThousands(rounded, penultimateFour)));
    const firstDigits = f64x2.add(firstOne, splat(TO_LOW_BITS + ZERO));
    v128.store8_lane(slot, firstDigits, 0);
    v128.store8_lane(slot, firstDigits, 8, SLOT_SIZE);
    v128.store(slot, inline.always(convertToDigits(v128.shuffle<u64>(upperGroups, lowerGroups, 0, 2))), 1);
    v128.store(slot, inline.always(convertToDigits(v128.shuffle<u64>(upperGroups, lowerGroups, 1, 3))), SLOT_SIZE + 1);
    v128.store8_lane(slot, isDecided, 0, IS_DECIDED);
    v128.store8_lane(slot, isDecided, 8, SLOT_SIZE + IS_DECIDED);
    address += 16;
    slot += 2 * SLOT_SIZE;
  } while (slot < SCRATCH + SLOT_SIZE * count);
}

function writeUndecided(output: usize, magnitude: f64): usize {
  const shortest = computeShortestDecimal(reinterpret<u64>(magnitude));
  return shortest ? writeShortest(output, shortest, lastDigitPower) : output + formatDouble(magnitude, output);
}

/** Writes the non-zero double at `index` in the batch at `address`, and returns the end. */
export function writeDouble(output: usize, address: usize, index: usize): usize {
  const slot = SCRATCH + SLOT_SIZE * index;
  store<u8>(output, MINUS);
  output += load<u8>(address + 8 * index, 7) >> 7;
  if (!load<u8>(slot, IS_DECIDED)) return writeUndecided(output, abs(load<f64>(address + 8 * index)));
  const skippedCount = i32(load<u8>(slot) === ZERO);
  const nonZeroLanes = i8x16.bitmask(matchByte(v128.load(slot, 1), ZERO)) ^ 0xffff;
  const count = 33 - clz(nonZeroLanes) - skippedCount;
  const digits = v128.load(slot + skippedCount);
  const seventeenth: u32 = load<u8>(slot, 16);
  const point = 17 - skippedCount - load<i32>(slot, SCALE);
  return inline.always(writeDecimal(output, digits, seventeenth, count, point));
}
