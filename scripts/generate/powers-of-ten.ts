// The leading 96 bits of each power of ten that assembly/json/double.ts scales by, rounded down.

const MIN_POWER = -326;
const MAX_POWER = 326;

function computeLeadingBits(power: number): bigint {
  const scaled = power < 0 ? (1n << 1400n) / 10n ** BigInt(-power) : (10n ** BigInt(power)) << 96n;
  return scaled >> BigInt(scaled.toString(2).length - 96);
}

export function generatePowersOfTen(): string {
  const words: bigint[] = [];
  for (let power = MIN_POWER; power <= MAX_POWER; power++) {
    const bits = computeLeadingBits(power);
    words.push(bits >> 64n, BigInt.asUintN(32, bits >> 32n), BigInt.asUintN(32, bits));
  }
  return `export const MIN_POWER = ${MIN_POWER};
/** Three 32-bit words a power, the most significant first. */
export const POWERS_OF_TEN = memory.data<u32>([${words}]);
`;
}
