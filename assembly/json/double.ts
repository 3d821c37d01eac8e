// Conversions from a decimal to the nearest double, and from a double to its shortest decimal.
//
// The first is the Eisel-Lemire algorithm (Lemire, "Number Parsing at a Gigabyte per Second"), and the second follows
// Jeon's Dragonbox. Both multiply once by a 128-bit power of ten. WebAssembly has no wide multiply, so the power has 96
// bits here. Where that precision is insufficient, these return 0 and the caller falls back to the host.
import { MIN_POWER, POWERS_OF_TEN } from "../../build/assembly/powers-of-ten";

const FRACTION_BITS: u64 = 52;
const HIDDEN_BIT: u64 = 1 << FRACTION_BITS;
/** Subtracted from the stored exponent, this gives the power of two of the mantissa's last bit. */
export const EXPONENT_BIAS = 1075;
const LOW_HALF: u64 = 0xffffffff;
/** A result this close to a rounding boundary falls back to the host. The error of `productLow` is below 4. */
const TOLERANCE: i64 = 16;

// Logarithms in fixed point. A product with one, shifted down, gives the exact floor for every exponent of a double.
/** log2(10) × 2^16. */
const LOG2_OF_TEN = 217706;
const LOG2_OF_TEN_SHIFT = 16;
/** log10(2) × 2^20. */
const LOG10_OF_TWO = 315653;
const LOG10_OF_TWO_SHIFT = 20;

/** The bytes of one entry in POWERS_OF_TEN. */
const POWER_SIZE = 12;
/** The bits of a 64-bit word that a 53-bit mantissa does not use. */
const EXTRA_BITS: u64 = 63 - FRACTION_BITS;

/** The 32 bits below the last result of `multiplyByPowerOfTen`. */
let productLow: u64 = 0;

/** The power of ten of the last digit that `computeShortestDecimal` returned. */
export let lastDigitPower = 0;

function getPowerAddress(power: i32): usize {
  return POWERS_OF_TEN + POWER_SIZE * (power - MIN_POWER);
}

function computeFloorLog2Pow10(power: i32): i32 {
  return (power * LOG2_OF_TEN) >> LOG2_OF_TEN_SHIFT;
}

export function computeFloorLog10Pow2(power: i32): i32 {
  return (power * LOG10_OF_TWO) >> LOG10_OF_TWO_SHIFT;
}

/** The top 64 bits of a product with a power of ten. It is a long multiplication in 32-bit digits. */
function multiplyByPowerOfTen(value: u64, power: i32): u64 {
  const words = inline.always(getPowerAddress(power));
  const high = value >> 32;
  const low = value & LOW_HALF;
  const first = <u64>load<u32>(words);
  const second = <u64>load<u32>(words, 4);
  const crossA = high * second;
  const crossB = low * first;
  const rest =
    ((high * load<u32>(words, 8)) >> 32) + ((low * second) >> 32) + (crossA & LOW_HALF) + (crossB & LOW_HALF);
  productLow = rest & LOW_HALF;
  return high * first + (crossA >> 32) + (crossB >> 32) + (rest >> 32);
}

/**
 * Returns the bits of the double nearest to `digits` × 10^`power`, which must be in the normal range, or 0.
 * `isTruncated` means that `digits` is the first 19 digits of a longer number.
 */
export function computeNearestDouble(digits: u64, power: i32, isTruncated: bool): u64 {
  const shift = clz(digits);
  const product = inline.always(multiplyByPowerOfTen(digits << shift, power));
  // The product has 63 or 64 bits. The top 53 are the mantissa, and the rest decide its rounding.
  const extraBitCount = EXTRA_BITS - 1 + (product >> 63);
  const midpointDistance =
    <i64>(((product & ((1 << extraBitCount) - 1)) << 32) | productLow) - ((<i64>1) << (extraBitCount + 31));
  // The digits left out add less than one to `digits`, which was shifted by at most four bits.
  if (midpointDistance < TOLERANCE && midpointDistance > (isTruncated ? -((<i64>17) << 32) : -TOLERANCE)) return 0;
  const exponent = computeFloorLog2Pow10(power) + <i32>(extraBitCount - shift) + EXPONENT_BIAS;
  // The hidden bit adds the missing one to the exponent, and a mantissa that rounds over adds another.
  return ((<u64>exponent) << FRACTION_BITS) + (product >> extraBitCount) + u64(midpointDistance > 0);
}

/** The digits that ECMAScript prints for a positive double, padded with zeros to 16 or 17, or 0. */
export function computeShortestDecimal(bits: u64): u64 {
  // Below a power of two the doubles lie closer than above it, and subnormals have fewer digits.
  if (!(bits & (HIDDEN_BIT - 1)) || bits < HIDDEN_BIT) return 0;
  const mantissa = (bits & (HIDDEN_BIT - 1)) | HIDDEN_BIT;
  const exponent = <i32>(bits >> FRACTION_BITS) - EXPONENT_BIAS;

  // Scale so that neighbouring doubles are 100 to 1,000 apart. Then at most one multiple of 1,000 reads back as this
  // double, and the nearest multiple of 100 always does. Distances have 32 bits after the point.
  const power = 2 - computeFloorLog10Pow2(exponent);
  const product = inline.always(multiplyByPowerOfTen(mantissa << EXTRA_BITS, power));
  const shift = <u64>(<i32>EXTRA_BITS - 1 - exponent - computeFloorLog2Pow10(power));
  const scaled = product >> shift;
  const fraction = (((product << 32) | productLow) >> shift) & LOW_HALF;
  // Half the gap between doubles, from the top 64 bits of the power: a decimal nearer than this reads back the same.
  const halfUlp = <i64>(rotl<u64>(load<u64>(inline.always(getPowerAddress(power))), 32) >> (33 - EXTRA_BITS + shift));
  lastDigitPower = 2 - power;

  // The shorter candidate: the nearest multiple of 1,000. It round-trips if `margin` is positive.
  const thousands = scaled / 1000;
  const rest = <u32>(scaled - 1000 * thousands);
  const above = <i64>(((<u64>rest) << 32) | fraction);
  const roundsUp = rest >= 500;
  const margin = halfUlp - select<i64>(((<i64>1000) << 32) - above, above, roundsUp);
  if (abs(margin) < TOLERANCE) return 0;

  // The longer candidate: the nearest multiple of 100.
  const below = 10 * thousands + rest / 100;
  const midpointDistance = above - ((<i64>((rest / 100) * 100 + 50)) << 32);
  if (abs(midpointDistance) < TOLERANCE && margin < 0) {
    // A scaled value that is a whole number is exactly halfway, and goes to the even digit.
    return power >= 0 && <i32>ctz(mantissa) + exponent + power >= 0 ? below + (below & 1) : 0;
  }
  return select<u64>(10 * (thousands + u64(roundsUp)), below + u64(midpointDistance > 0), margin > 0);
}
