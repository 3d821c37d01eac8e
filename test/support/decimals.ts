import { Random } from "../../bench/random.ts";

const view = new DataView(new ArrayBuffer(8));

function generateEdgeCaseDouble(random) {
  const kind = random.nextInteger(0, 5);
  if (kind === 0) return random.nextFraction() * 10 ** random.nextInteger(-7, 22);
  if (kind === 1) return Math.fround(random.nextFraction() * 10 ** random.nextInteger(-3, 8));
  if (kind === 2) return random.nextInteger(0, 1e9) / 10 ** random.nextInteger(0, 12);
  view.setUint32(0, random.nextUint32() % 0x7ff00000);
  view.setUint32(4, random.nextUint32());
  if (kind === 3) {
    // Next to a power of two, or of ten.
    view.setFloat64(
      0,
      random.nextBoolean(0.5) ? 2 ** random.nextInteger(-1070, 1023) : Number(`1e${random.nextInteger(-30, 30)}`),
    );
    view.setBigInt64(0, view.getBigInt64(0) + BigInt(random.nextInteger(-3, 3)));
  }
  return view.getFloat64(0);
}

/** The exact decimal that lies halfway between a double and the next, perhaps nudged up. */
function formatMidpoint(value, random) {
  view.setFloat64(0, value);
  const bits = view.getBigUint64(0);
  const power = Math.max(Number(bits >> 52n), 1) - 1076;
  const odd = 2n * (BigInt.asUintN(52, bits) | (bits >> 52n ? 1n << 52n : 0n)) + 1n;
  const digits = power < 0 ? odd * 5n ** BigInt(-power) : odd << BigInt(power);
  return `${digits}.${random.pick(["0", "01"])}e${Math.min(power, 0)}`;
}

function formatRandomly(value, random) {
  const kind = random.nextInteger(0, 19);
  if (kind < 6) return String(value);
  if (kind < 11) return value.toPrecision(random.nextInteger(16, 17));
  if (kind < 15)
    return value
      .toPrecision(17)
      .replace(/\d\d(?=e|$)/, (end) =>
        value < 1e13 && value > 1e-6 ? String(random.nextInteger(100, 199)).slice(1) : end,
      );
  return kind < 19 ? value.toExponential(random.nextInteger(14, 40)) : formatMidpoint(value, random);
}

/** JSON numbers that are hard to round: printed doubles, decimals near them, long forms and exact ties. */
export function generateEdgeCaseDecimals(seed, count) {
  const random = new Random(seed);
  const literals = Array.from(
    { length: count },
    () => (random.nextBoolean(0.3) ? "-" : "") + formatRandomly(generateEdgeCaseDouble(random), random),
  );
  return literals.filter((literal) => Number.isFinite(Number(literal)));
}
