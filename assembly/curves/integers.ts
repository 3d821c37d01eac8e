// Single integers of up to 260 bits, as ten words of 26 bits. Only the last word has a sign.

export const WORDS: usize = 10;
export const WORD_BITS = 26;
export const INTEGER: usize = 4 * WORDS;

const MASK: i32 = (1 << WORD_BITS) - 1;
const LAST: usize = INTEGER - 4;

export const ZERO = memory.data(<i32>INTEGER, 8);
const ONE = memory.data<i32>([1, 0, 0, 0, 0, 0, 0, 0, 0, 0]);

/** Converts 32 little-endian bytes. Reads one byte past them. */
export function loadInteger(to: usize, bytes: usize): void {
  for (let word: usize = 0; word < WORDS; word++) {
    const bit = WORD_BITS * <u32>word;
    store<u32>(to + 4 * word, (load<u32>(bytes + (bit >> 3)) >> (bit & 7)) & MASK);
  }
  store<u32>(to, load<u32>(to, LAST) & (MASK >> (WORD_BITS * <i32>WORDS - 256)), LAST);
}

export function areEqual(a: usize, b: usize): bool {
  let difference: u64 = 0;
  for (let offset: usize = 0; offset < INTEGER; offset += 8)
    difference |= load<u64>(a + offset) ^ load<u64>(b + offset);
  return difference === 0;
}

/** Sets `to` to x·a + y·b. The words of a and b need not have been carried. */
export function combine(to: usize, x: i64, a: usize, y: i64, b: usize): void {
  let carry: i64 = 0;
  for (let offset: usize = 0; offset < LAST; offset += 4) {
    carry += x * load<i32>(a + offset) + y * load<i32>(b + offset);
    store<i32>(to + offset, <i32>carry & MASK);
    carry >>= WORD_BITS;
  }
  store<i32>(to, <i32>(carry + x * load<i32>(a, LAST) + y * load<i32>(b, LAST)), LAST);
}

/** Reduces `value` to [0, modulus). The last word of `modulus` must not be zero. */
export function reduce(value: usize, modulus: usize): void {
  // Dividing the last words never gives too small a quotient.
  combine(value, 1, value, -(load<i32>(value, LAST) / load<i32>(modulus, LAST)), modulus);
  while (load<i32>(value, LAST) < 0) combine(value, 1, value, 1, modulus);
}

const F = memory.data(4 * <i32>INTEGER, 8);
const G = F + INTEGER;
const D = G + INTEGER;
const E = D + INTEGER;

/** Sets a and b to (u·a + v·b) / 2^26 and (q·a + r·b) / 2^26, adding the multiples of the modulus that make that exact. */
function transform(a: usize, b: usize, u: i64, v: i64, q: i64, r: i64, modulus: usize, negatedInverse: i64): void {
  const spare = 64 - WORD_BITS;
  const timesA = (((u * load<i32>(a) + v * load<i32>(b)) * negatedInverse) << spare) >> spare;
  const timesB = (((q * load<i32>(a) + r * load<i32>(b)) * negatedInverse) << spare) >> spare;
  let carryA = (u * load<i32>(a) + v * load<i32>(b) + timesA * load<i32>(modulus)) >> WORD_BITS;
  let carryB = (q * load<i32>(a) + r * load<i32>(b) + timesB * load<i32>(modulus)) >> WORD_BITS;
  for (let offset: usize = 0; offset < LAST; offset += 4) {
    const wordA: i64 = load<i32>(a + offset, 4);
    const wordB: i64 = load<i32>(b + offset, 4);
    const word: i64 = load<i32>(modulus + offset, 4);
    carryA += u * wordA + v * wordB + timesA * word;
    carryB += q * wordA + r * wordB + timesB * word;
    store<i32>(a + offset, <i32>carryA & MASK);
    store<i32>(b + offset, <i32>carryB & MASK);
    carryA >>= WORD_BITS;
    carryB >>= WORD_BITS;
  }
  store<i32>(a, <i32>carryA, LAST);
  store<i32>(b, <i32>carryB, LAST);
}

/**
 * Divides modulo an odd number, or returns false if there is no quotient. It takes the steps of Bernstein and Yang's
 * "Fast constant-time gcd computation and modular inversion", 26 at a time on the low words, but stops when it is done.
 * Throughout, D and E are the quotient times F and times G.
 */
export function divide(to: usize, numerator: usize, denominator: usize, modulus: usize): bool {
  combine(F, 1, modulus, 0, ZERO);
  combine(G, 1, denominator, 0, ZERO);
  combine(D, 0, ZERO, 0, ZERO);
  combine(E, 1, numerator, 0, ZERO);
  // An odd number is its own inverse in three bits, and each of Newton's steps doubles that.
  let inverse = load<i32>(modulus);
  for (let bits = 3; bits < WORD_BITS; bits *= 2) inverse *= 2 - inverse * load<i32>(modulus);

  for (let delta = 1; !areEqual(G, ZERO); ) {
    let f = load<i32>(F);
    let g = load<i32>(G);
    let u = 1;
    let v = 0;
    let q = 0;
    let r = 1;
    for (let left = WORD_BITS; ; ) {
      const halvings = ctz(g | (1 << left));
      g >>= halvings;
      u <<= halvings;
      v <<= halvings;
      delta += halvings;
      left -= halvings;
      if (!left) break;
      // With all ones, g becomes g - f and f the old g. With zero, g becomes g + f. A branch would be mispredicted.
      const swaps = -delta >> 31;
      delta = (delta ^ swaps) - swaps;
      g += (f ^ swaps) - swaps;
      q += (u ^ swaps) - swaps;
      r += (v ^ swaps) - swaps;
      f += g & swaps;
      u += q & swaps;
      v += r & swaps;
    }
    transform(F, G, u, v, q, r, modulus, -inverse);
    transform(D, E, u, v, q, r, modulus, -inverse);
  }
  // F is now the greatest common divisor, or its negative.
  const sign = load<i32>(F, LAST) < 0 ? -1 : 1;
  combine(F, sign, F, 0, ZERO);
  combine(to, sign, D, 0, ZERO);
  reduce(to, modulus);
  return areEqual(F, ONE);
}
