// Moves values into and out of the four lanes that the arithmetic works on.

/** Reads four vectors as the rows of a square, and writes its columns. */
function transpose(a: usize, b: usize, c: usize, d: usize, toA: usize, toB: usize, toC: usize, toD: usize): void {
  const rowA = v128.load(a);
  const rowB = v128.load(b);
  const rowC = v128.load(c);
  const rowD = v128.load(d);
  const lowAB = v128.shuffle<u32>(rowA, rowB, 0, 4, 1, 5);
  const lowCD = v128.shuffle<u32>(rowC, rowD, 0, 4, 1, 5);
  const highAB = v128.shuffle<u32>(rowA, rowB, 2, 6, 3, 7);
  const highCD = v128.shuffle<u32>(rowC, rowD, 2, 6, 3, 7);
  v128.store(toA, v128.shuffle<u64>(lowAB, lowCD, 0, 2));
  v128.store(toB, v128.shuffle<u64>(lowAB, lowCD, 1, 3));
  v128.store(toC, v128.shuffle<u64>(highAB, highCD, 0, 2));
  v128.store(toD, v128.shuffle<u64>(highAB, highCD, 1, 3));
}

/** Loads `size` bytes from each of four addresses into one lane each. */
export function gather(lanes: usize, a: usize, b: usize, c: usize, d: usize, size: usize): void {
  for (let offset: usize = 0, to = lanes; offset < size; offset += 16, to += 64)
    inline.always(transpose(a + offset, b + offset, c + offset, d + offset, to, to + 16, to + 32, to + 48));
}

/** The inverse of `gather`, to four addresses that are `stride` apart. */
export function scatter(lanes: usize, first: usize, stride: usize, size: usize): void {
  for (let to = first, from = lanes; to < first + size; to += 16, from += 64)
    inline.always(transpose(from, from + 16, from + 32, from + 48, to, to + stride, to + 2 * stride, to + 3 * stride));
}

/** Of four values of `size` bytes that are `stride` apart, lane j of value i is swapped with lane i of value j. */
export function exchangeLanes(first: usize, stride: usize, size: usize): void {
  for (let a = first; a < first + size; a += 16) {
    const b = a + stride;
    const c = b + stride;
    const d = c + stride;
    inline.always(transpose(a, b, c, d, a, b, c, d));
  }
}
