// The table of assembly/json/double-batch.ts: each power of ten as a sum of two doubles, the first of 26 bits.

const POWER_COUNT = 40;

function splitPower(power: bigint): number[] {
  const shift = BigInt(Math.max(power.toString(2).length - 26, 0));
  const high = (power >> shift) << shift;
  return [Number(high), Number(power - high)];
}

export function generateSplitPowers(): string {
  const parts = Array.from({ length: POWER_COUNT }, (_, exponent) => splitPower(10n ** BigInt(exponent))).flat();
  return `export const POWER_COUNT: u32 = ${POWER_COUNT};
/** The last entry is NaN, for exponents outside the table. */
export const SPLIT_POWERS = memory.data<f64>([${parts.map((part) => part.toExponential())}, NaN, NaN], 16);
`;
}
