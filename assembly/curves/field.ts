// The curve's field, four values at a time. Vector i of an element holds limbs 2i and 2i + 1 of each value, one per lane.
// scripts/generate/field-arithmetic.ts writes the products, and states the limbs' bounds. P-256's values are
// stored in Montgomery form, multiplied by 2^260.
import { COLUMNS, carry25519, carryP256, productColumns, squareColumns } from "../../build/assembly/field-arithmetic";
import { INTEGER_SIZE, LIMB_BITS, LIMBS } from "../../src/keys/curves/abi";
import { combine, divide, INTEGER, loadInteger, reduce, WORDS, ZERO } from "./integers";

export const ELEMENT: usize = 8 * LIMBS;

const PRIME = memory.data(<i32>INTEGER, 8);
/** Dividing this by a value gives its inverse in the same form. */
const NUMERATOR = memory.data(<i32>INTEGER, 8);
const SCRATCH = memory.data(<i32>INTEGER, 8);
const NEIGHBOURS = memory.data(3 * <i32>ELEMENT, 16);
const OPPOSITES = NEIGHBOURS + ELEMENT;
const INVERSE = OPPOSITES + ELEMENT;

let isP256 = false;

/** `integers` are the bytes of the prime, and of the square of the Montgomery factor. */
export function setField(p256: bool, integers: usize): void {
  isP256 = p256;
  loadInteger(PRIME, integers);
  loadInteger(NUMERATOR, integers + INTEGER_SIZE);
}

export function copy(to: usize, from: usize): void {
  for (let offset: usize = 0; offset < ELEMENT; offset += 16) v128.store(to + offset, v128.load(from + offset));
}

/** Nothing is carried, so the result may be multiplied but not subtracted from again. */
export function subtract(to: usize, a: usize, b: usize): void {
  for (let offset: usize = 0; offset < ELEMENT; offset += 32) {
    v128.store(to + offset, i16x8.sub(v128.load(a + offset), v128.load(b + offset)));
    v128.store(to + offset, i16x8.sub(v128.load(a + offset, 16), v128.load(b + offset, 16)), 16);
  }
}

function carry(to: usize): void {
  if (isP256) carryP256(to);
  else carry25519(to);
}

/** Subtracts one vector of an element from the columns of a product. Montgomery reduction keeps the upper ones. */
function subtractPair(offset: usize, pair: v128): void {
  const columns = COLUMNS + (isP256 ? 2 * ELEMENT : 0) + 2 * offset;
  v128.store(columns, i32x4.sub(v128.load(columns), i32x4.shr_s(i32x4.shl(pair, 16), 16)));
  v128.store(columns, i32x4.sub(v128.load(columns, 16), i32x4.shr_s(pair, 16)), 16);
}

export function multiply(to: usize, a: usize, b: usize): void {
  productColumns(a, b);
  carry(to);
}

/** a·b - c */
export function multiplyAndSubtract(to: usize, a: usize, b: usize, c: usize): void {
  productColumns(a, b);
  for (let offset: usize = 0; offset < ELEMENT; offset += 16)
    inline.always(subtractPair(offset, v128.load(c + offset)));
  carry(to);
}

/** a² - b - c */
export function squareAndSubtract(to: usize, a: usize, b: usize, c: usize): void {
  squareColumns(a);
  for (let offset: usize = 0; offset < ELEMENT; offset += 16)
    inline.always(subtractPair(offset, i16x8.add(v128.load(b + offset), v128.load(c + offset))));
  carry(to);
}

/** Broadcasts an integer below the prime into every lane. */
function broadcastInteger(to: usize, integer: usize): void {
  const half = 1 << (LIMB_BITS - 1);
  let rest = 0;
  for (let word: usize = 0; word < WORDS; word++) {
    rest += load<i32>(integer + 4 * word);
    const low = ((rest + half) & (2 * half - 1)) - half;
    rest = (rest - low) >> LIMB_BITS;
    const high = ((rest + half) & (2 * half - 1)) - half;
    rest = (rest - high) >> LIMB_BITS;
    v128.store(to + 16 * word, i32x4.splat((low & 0xffff) | (high << 16)));
  }
}

/** Reads `count` integers' bytes into as many elements. */
export function loadElements(to: usize, bytes: usize, count: usize): void {
  for (let index: usize = 0; index < count; index++) {
    loadInteger(SCRATCH, bytes + INTEGER_SIZE * index);
    broadcastInteger(to + ELEMENT * index, SCRATCH);
  }
}

/** The integer below the prime that is in a lane. */
export function toInteger(to: usize, element: usize, lane: usize): void {
  for (let word: usize = 0; word < WORDS; word++) {
    const pair = load<i32>(element + 16 * word + 4 * lane);
    store<i32>(to + 4 * word, <i32>(<i16>pair) + ((pair >> 16) << LIMB_BITS));
  }
  combine(to, 1, to, 0, ZERO);
  reduce(to, PRIME);
}

/** Inverts the four lanes with one division, that of their product. False if one of them is zero. */
export function invert(to: usize, value: usize): bool {
  for (let offset: usize = 0; offset < ELEMENT; offset += 16)
    v128.store(
      NEIGHBOURS + offset,
      v128.shuffle<u32>(v128.load(value + offset), v128.load(value + offset), 1, 0, 3, 2),
    );
  multiply(INVERSE, value, NEIGHBOURS);
  for (let offset: usize = 0; offset < ELEMENT; offset += 16)
    v128.store(OPPOSITES + offset, v128.shuffle<u64>(v128.load(INVERSE + offset), v128.load(INVERSE + offset), 1, 0));
  multiply(INVERSE, INVERSE, OPPOSITES);
  toInteger(SCRATCH, INVERSE, 0);
  if (!divide(SCRATCH, NUMERATOR, SCRATCH, PRIME)) return false;
  broadcastInteger(INVERSE, SCRATCH);
  multiply(INVERSE, INVERSE, OPPOSITES);
  multiply(to, INVERSE, NEIGHBOURS);
  return true;
}

/** Inverts an array of elements with one division in all (Montgomery's trick). False if any value is zero. */
export function invertAll(to: usize, values: usize, count: usize): bool {
  const last = ELEMENT * (count - 1);
  copy(to, values);
  for (let offset: usize = 0; offset < last; offset += ELEMENT)
    multiply(to + offset + ELEMENT, to + offset, values + offset + ELEMENT);
  if (!invert(INVERSE, to + last)) return false;
  for (let offset = last; offset > 0; offset -= ELEMENT) {
    multiply(to + offset, INVERSE, to + offset - ELEMENT);
    multiply(INVERSE, INVERSE, values + offset);
  }
  copy(to, INVERSE);
  return true;
}
