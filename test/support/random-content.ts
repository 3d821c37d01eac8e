// Seeded strings and values that cross the kernels' vector, strip, batch and window boundaries.
import type { Random } from "../../bench/random.ts";

const CODE_POINT_RANGES = [
  [0x20, 0x7e],
  [0, 0x22],
  [0x5c, 0x5c],
  [0x7f, 0xff],
  [0x100, 0x7ff],
  [0x300, 0x330],
  [0x7ff, 0x801],
  [0x900, 0xfff],
  [0x3000, 0x30ff],
  [0xac00, 0xd7ff],
  [0xe000, 0xffff],
  [0x10000, 0x10ffff],
];

/** Concatenates runs from a few code point ranges. */
export function generateString(random: Random, maxLength: number, allowsLoneSurrogates = false): string {
  const ranges = [CODE_POINT_RANGES[0], random.pick(CODE_POINT_RANGES), random.pick(CODE_POINT_RANGES)];
  const maxRunLength = random.pick([1, 6, 80]);
  const characters: string[] = [];
  for (const length = random.nextInteger(0, maxLength); characters.length < length; ) {
    const [first, last] = random.pick(ranges);
    for (let count = random.nextInteger(1, maxRunLength); count > 0; count--)
      characters.push(String.fromCodePoint(random.nextInteger(first, last)));
  }
  for (let count = allowsLoneSurrogates ? random.nextInteger(0, 2) : 0; count > 0; count--) {
    const index = random.pick([0, characters.length, random.nextInteger(0, characters.length)]);
    characters.splice(index, 0, String.fromCharCode(random.nextInteger(0xd800, 0xdfff)));
  }
  return characters.join("");
}

export function generateNumber(random: Random): number {
  const sign = random.pick([1, 1, -1]);
  const value = sign * random.nextFraction() * 10 ** random.nextInteger(-9, random.pick([1, 23]));
  const power = sign * random.pick([2, 10]) ** random.nextInteger(-30, 60);
  return random.pick([
    () => value,
    () => Math.fround(value),
    () => Math.round(value),
    () => Number(value.toPrecision(random.nextInteger(1, 16))),
    () => power * (1 + random.nextInteger(-2, 2) * Number.EPSILON),
    () => new Float64Array(random.nextBytes(8).buffer).map((double) => (Number.isFinite(double) ? double : 0))[0],
  ])();
}

export function generateValue(random: Random, allowsLoneSurrogates = false): unknown {
  const createString = (maxLength: number): string =>
    generateString(random, maxLength, allowsLoneSurrogates && random.nextBoolean(0.1));
  const keys = Array.from({ length: 6 }, () => createString(random.pick([4, 4, 150])));
  const createArray = (maxLength: number, createElement: () => unknown): unknown[] =>
    Array.from({ length: random.nextInteger(0, maxLength) }, createElement);
  const createValue = (depth: number): unknown => {
    const createChild = (): unknown => createValue(depth + 1);
    const createObject = (): unknown =>
      Object.fromEntries(keys.filter(() => random.nextBoolean(0.6)).map((key) => [key, createChild()]));
    const leaves = [
      () => random.pick([null, true, false, undefined, "", -0]),
      () => generateNumber(random),
      () => createString(random.nextBoolean(0.01) ? 40_000 : random.pick([10, 300])),
      () => createArray(random.nextBoolean(0.02) ? 9000 : 9, () => generateNumber(random)),
    ];
    const containers = [createObject, () => createArray(12, createChild)];
    return random.pick(depth === 0 ? containers : depth < 4 ? [...leaves, ...containers] : leaves)();
  };
  return createValue(0);
}
