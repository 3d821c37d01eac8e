import { matchByte } from "./simd";

/** Copies a range without its carriage returns, and returns the end of the copy. The ranges must not overlap. */
export function stripCr(source: usize, end: usize, output: usize): usize {
  for (; source < end; source += 16) {
    const bytes = v128.load(source);
    const length = <i32>min<usize>(16, end - source);
    let carriageReturns = i8x16.bitmask(matchByte(bytes, 0x0d)) & ((1 << length) - 1);
    v128.store(output, bytes);
    // A carriage return is removed by storing the following bytes again, one byte earlier.
    for (; carriageReturns; carriageReturns &= carriageReturns - 1) {
      const index = ctz(carriageReturns);
      v128.store(output + index, v128.load(source + index, 1));
      output--;
    }
    output += length;
  }
  return output;
}
