// The table of assembly/json/shortest-decimal.ts: one row for 17-digit decimals with each number of fraction digits.

const MAX_FRACTION_DIGITS = 22;
/** The bits after the point in an ULP, and in every distance that is compared with one. */
const POINT = 24n;

/** In the order of the class Decade. */
function computeRow(fractionDigits: bigint): bigint[] {
  const scale = 10n ** fractionDigits;
  // The highest power of two that such a decimal can reach is 2^(bits - 64).
  const bits = BigInt((((10n ** 17n) << 64n) / scale).toString(2).length - 1);
  const divideByUlp = (digits: bigint): bigint => BigInt.asUintN(64, (digits << (64n + 52n + 64n - bits)) / scale);
  return [
    divideByUlp(10n ** 9n),
    divideByUlp(1n),
    ((10n ** 9n) << (63n + 64n - bits)) / scale,
    (scale << bits) >> (64n + 52n - POINT),
  ];
}

export function generateDecades(): string {
  const words = Array.from({ length: MAX_FRACTION_DIGITS + 1 }, (_, fractionDigits) =>
    computeRow(BigInt(fractionDigits)),
  ).flat();
  return `export const POINT: i32 = ${POINT};\nexport const DECADES = memory.data<u64>([${words}], 32);\n`;
}
