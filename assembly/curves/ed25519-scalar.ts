// Reduces a SHA-512 digest modulo the group order, which is 2^252 plus a number of 125 bits.
import { WORD_BITS, WORDS } from "./integers";

/** Nine such limbs end exactly at 2^252. */
const BITS = 28;
const MASK: i64 = (1 << BITS) - 1;
const LOW_LIMBS: usize = 9;
const EXCESS_LIMBS: usize = 5;
/** The order less 2^252, 0x14def9dea2f79cd65812631a5cf5d3ed, from its last seven hex digits up. */
const EXCESS = memory.data<i32>([0xcf5d3ed, 0x12631a5, 0x79cd658, 0xf9dea2f, 0x14de]);

const VALUE = memory.data(4 * 20, 16);
const NEXT = memory.data(4 * 20, 16);

/** Replaces what lies above 2^252 by minus its product with EXCESS. Only the last limb has a sign. Returns the count. */
function fold(count: usize): usize {
  const high = count - LOW_LIMBS;
  const last = max(LOW_LIMBS, high + EXCESS_LIMBS - 1);
  let carry: i64 = 0;
  for (let k: usize = 0; k < last; k++) {
    if (k < LOW_LIMBS) carry += load<i32>(4 * k, VALUE);
    for (let j: usize = k < high ? 0 : k + 1 - high; j <= min(k, EXCESS_LIMBS - 1); j++) {
      carry -= <i64>load<i32>(4 * j, EXCESS) * load<i32>(4 * (LOW_LIMBS + k - j), VALUE);
    }
    store<i32>(4 * k, <i32>(carry & MASK), NEXT);
    carry >>= BITS;
  }
  store<i32>(4 * last, <i32>carry, NEXT);
  for (let offset: usize = 0; offset <= 4 * last; offset += 16) v128.store(offset, v128.load(offset, NEXT), VALUE);
  return last + 1;
}

/** From 64 little-endian bytes to an integer. Reads up to three bytes past them. */
export function reduceScalar(to: usize, digest: usize): void {
  let count: usize = 19;
  for (let limb: usize = 0; limb < count; limb++) {
    const bits = load<u32>(digest + (BITS * limb) / 8) >> ((BITS * <u32>limb) & 7);
    store<u32>(4 * limb, bits & (limb < 18 ? <u32>MASK : 0xff), VALUE);
  }
  while (count > LOW_LIMBS + 1) count = fold(count);
  // Folding a top limb of -1 adds the order to a negative value no lower than -2^252, which also completes the reduction.
  for (let top = load<i32>(4 * LOW_LIMBS, VALUE); top; top = load<i32>(4 * LOW_LIMBS, VALUE)) {
    fold(count);
    if (top === -1) break;
  }
  let pending: u64 = 0;
  for (let word: usize = 0; word < WORDS; word++) {
    // Each limb has two bits more than a word takes.
    pending |= (<u64>load<u32>(4 * word, VALUE)) << (<u64>word * (BITS - WORD_BITS));
    store<u32>(to + 4 * word, <u32>pending & ((1 << WORD_BITS) - 1));
    pending >>= WORD_BITS;
  }
}
