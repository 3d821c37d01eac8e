// Multiplies four pairs of numbers modulo a prime at once, unrolled. assembly/curves/field.ts has their layout.
//
// A product takes two steps: column sums, then carry propagation, which also reduces it. One `dot` computes
// eight products of limbs, which takes a third less time than 64-bit multiplications do. The result's limbs lie within
// 2^12 + 64 of zero, but for one of P-256's, which lies within 2^12 + 2^11. The operands may be differences of two such
// results. So a column of twenty products, with all that is carried into it, stays below 2^31.
import { LIMB_BITS, LIMBS } from "../../src/keys/curves/abi.ts";

const MASK = 2 ** LIMB_BITS - 1;
/** Added before a carry and subtracted after it, this centres a limb on zero. */
const HALF = 2 ** (LIMB_BITS - 1);
const PAIRS = LIMBS / 2;
/** The last column has no products. */
const LAST = 2 * LIMBS - 1;
const ZERO = "i32x4.splat(0)";

const createRange = (count: number): number[] => Array.from({ length: count }, (_, index) => index);
const emitLines = (count: number, emitLine: (index: number) => string): string =>
  createRange(count).map(emitLine).join("\n  ");
const emitSum = (...terms: string[]): string => terms.reduce((total, term) => `i32x4.add(${total}, ${term})`);
const emitCarry = (vector: string): string => `i32x4.shr_s(${vector}, ${LIMB_BITS})`;
const emitDotProduct = (left: string, right: string): string => `i32x4.dot_i16x8_s(${left}, ${right})`;
/** In each lane, the low half of one vector and the high half of another. */
const emitHalves = (low: string, high: string): string => `i16x8.shuffle(${low}, ${high}, 0, 9, 2, 11, 4, 13, 6, 15)`;
const loadColumn = (k: number): string => `v128.load(COLUMNS, ${16 * k})`;
const loadDescendingPair = (j: number): string => `v128.load(DESCENDING_PAIRS, ${16 * j})`;

/** Stores limbs j and j - 1 of b for each j. A column multiplies these by an ascending pair of a's limbs. */
function storeDescendingPairs(): string {
  const pair = (index: number): string => (index < 0 || index === PAIRS ? ZERO : `b${index}`);
  const emitLimbs = (j: number): string =>
    j % 2
      ? `v128.or(i32x4.shl(${pair(j >> 1)}, 16), i32x4.shr_u(${pair(j >> 1)}, 16))`
      : emitHalves(pair(j / 2), pair(j / 2 - 1));
  return `${emitLines(PAIRS, (i) => `const b${i} = v128.load(b, ${16 * i});`)}
  ${emitLines(LIMBS + 1, (j) => `v128.store(DESCENDING_PAIRS, ${emitLimbs(j)}, ${16 * j});`)}`;
}

/** The products that the first `pairs` pairs of a have in column k. */
function listProducts(k: number, pairs: number): string[] {
  const overlapping = createRange(pairs).filter((i) => k - 2 * i >= 0 && k - 2 * i <= LIMBS);
  return overlapping.map((i) => emitDotProduct(`a${i}`, loadDescendingPair(k - 2 * i)));
}

/** For a square, a is twice b, since each product below a column's middle equals one above it. */
function listSquareProducts(k: number): string[] {
  const i = k >> 2;
  const middle = [emitHalves(`b${i}`, ZERO), `b${i}`, emitHalves(`a${i}`, `b${i}`), `a${i}`][k % 4];
  return [...listProducts(k, i), emitDotProduct(middle, loadDescendingPair(k - 2 * i))];
}

const storeColumns = (terms: (k: number) => string[]): string =>
  emitLines(LAST + 1, (k) => `v128.store(COLUMNS, ${k < LAST ? emitSum(...terms(k)) : ZERO}, ${16 * k});`);

function storePair(index: number): string {
  const pair = emitHalves(`limb${2 * index}`, `i32x4.shl(limb${2 * index + 1}, 16)`);
  return `v128.store(to, i16x8.sub(${pair}, halves), ${16 * index});`;
}

/** Computes limb k of the result from these terms and, unless it starts a carry chain, the previous carry. */
function emitCarryStep(k: number, terms: string[], startsRun: boolean): string {
  return `const whole${k} = ${emitSum(...terms, "half", ...(startsRun ? [] : [emitCarry(`whole${k - 1}`)]))};
  let limb${k} = v128.and(whole${k}, mask);`;
}

/** Adds a late carry to limb k, and propagates it up to limb `last`. */
function emitRippleCarry(k: number, carry: string, last: number): string {
  const adding = `limb${k} = ${emitSum(`limb${k}`, carry)};`;
  if (k === last) return adding;
  return `${adding} ${emitRippleCarry(k + 1, emitCarry(`limb${k}`), last)} limb${k} = v128.and(limb${k}, mask);`;
}

const CONSTANTS = `const mask = i32x4.splat(${MASK}), half = i32x4.splat(${HALF}), halves = i16x8.splat(${HALF});`;

/** Each carry depends on the previous one, so two independent carry chains are interleaved. */
function emitCarry25519(): string {
  // The weight in the first limb of a carry out of the last: 2^260 modulo the prime.
  const wrap = 19 << (LIMBS * LIMB_BITS - 255);
  const middle = LIMBS / 2;
  const rippled = [0, 1, middle / 2];
  const emitStep = (k: number): string => {
    // Column k + 20 is split on its own, so that what it leaves here is small enough to be multiplied by `wrap`.
    const high = [`v128.and(${loadColumn(k + LIMBS)}, mask)`, ...(k > 0 ? [emitCarry(loadColumn(k + LIMBS - 1))] : [])];
    const store = k % 2 && !rippled.includes(k >> 1) ? storePair(k >> 1) : "";
    return emitCarryStep(k, [loadColumn(k), `i32x4.mul(${emitSum(...high)}, wrap)`], k % middle === 0) + store;
  };
  return `${CONSTANTS}
  const wrap = i32x4.splat(${wrap});
  ${emitLines(middle, (k) => emitStep(k + middle) + emitStep(k))}
  ${emitRippleCarry(0, `i32x4.mul(${emitCarry(`whole${LIMBS - 1}`)}, wrap)`, 2)}
  ${emitRippleCarry(middle, emitCarry(`whole${middle - 1}`), middle + 1)}
  ${rippled.map(storePair).join("\n  ")}`;
}

/** The prime of P-256 is 2^256 - 2^224 + 2^192 + 2^96 - 1. */
// biome-ignore format: a sign and a power to each term
const P256_TERMS = [[1, 256], [-1, 224], [1, 192], [1, 96], [-1, 0]].map(([sign, power]) => ({
  sign,
  limb: Math.floor(power / LIMB_BITS),
  shift: power % LIMB_BITS,
}));

/**
 * Montgomery reduction, which divides by 2^260. The prime's low bits are all ones, so a column's low bits are the
 * multiple of the prime to add.
 */
function emitCarryP256(): string {
  const addTerm = (total: string, sign: number, value: string, shift: number): string =>
    `i32x4.${sign > 0 ? "add" : "sub"}(${total}, i32x4.shl(${value}, ${shift}))`;
  const addPrimeMultiples = (k: number): string =>
    P256_TERMS.filter(({ limb }) => limb > 0 && k - limb >= 0 && k - limb < LIMBS).reduce(
      (total, { sign, limb, shift }) => addTerm(total, sign, `times${k - limb}`, shift),
      k > 0 && k <= LIMBS ? emitSum(loadColumn(k), emitCarry(`low${k - 1}`)) : loadColumn(k),
    );
  const [top] = P256_TERMS;
  // Last, the nearest multiple of the prime is subtracted, so that repeated subtractions cannot make a value grow.
  return `${CONSTANTS}
  ${emitLines(LIMBS, (k) => `const low${k} = ${addPrimeMultiples(k)}, times${k} = v128.and(low${k}, mask);`)}
  ${emitLines(LIMBS, (k) => emitCarryStep(k, [addPrimeMultiples(k + LIMBS)], k === 0))}
  limb${top.limb} = whole${top.limb};
  const excess = i32x4.shr_s(${emitSum(`limb${top.limb}`, `i32x4.splat(${2 ** (top.shift - 1) - HALF})`)}, ${top.shift});
  ${P256_TERMS.map(({ sign, limb, shift }) => `limb${limb} = ${addTerm(`limb${limb}`, -sign, "excess", shift)};`).join("\n  ")}
  ${emitLines(PAIRS, storePair)}`;
}

export function generateFieldArithmetic(): string {
  // The operands and columns go through memory, since V8 would otherwise start every product at once and spill them all.
  return `const DESCENDING_PAIRS = memory.data(${16 * (LIMBS + 1)}, 16);
export const COLUMNS = memory.data(${16 * (LAST + 1)}, 16);

export function productColumns(a: usize, b: usize): void {
  ${storeDescendingPairs()}
  ${emitLines(PAIRS, (i) => `const a${i} = v128.load(a, ${16 * i});`)}
  ${storeColumns((k) => listProducts(k, PAIRS))}
}

export function squareColumns(b: usize): void {
  ${storeDescendingPairs()}
  ${emitLines(PAIRS, (i) => `const a${i} = i16x8.add(b${i}, b${i});`)}
  ${storeColumns(listSquareProducts)}
}

export function carry25519(to: usize): void {
  ${emitCarry25519()}
}

export function carryP256(to: usize): void {
  ${emitCarryP256()}
}
`;
}
