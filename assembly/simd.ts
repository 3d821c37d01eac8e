// Vector helpers shared by the kernels. Each may access up to 32 bytes past its range.

export function splatByte(byte: u32): v128 {
  return i8x16.splat(<i8>byte);
}

/** Copies forward and returns the end of the copy. On short runs this beats `memory.copy`, which calls the host. */
export function copyBytes(output: usize, source: usize, length: usize): usize {
  let offset: usize = 0;
  do {
    v128.store(output + offset, v128.load(source + offset));
    v128.store(output + offset, v128.load(source + offset, 16), 16);
    offset += 32;
  } while (offset < length);
  return output + length;
}

/** Returns the length of the common prefix of two byte ranges, at most `limit`. */
export function measureCommonPrefix(a: usize, b: usize, limit: usize): usize {
  for (let offset: usize = 0; offset < limit; offset += 16) {
    const differing = i8x16.bitmask(i8x16.eq(v128.load(a + offset), v128.load(b + offset))) ^ 0xffff;
    if (differing) return min<usize>(offset + ctz(differing), limit);
  }
  return limit;
}

/** x86 has no shift of bytes, so shift pairs and mask. */
export function getHighNibbles(bytes: v128): v128 {
  return v128.and(i16x8.shr_u(bytes, 4), splatByte(15));
}

export function getLowNibbles(bytes: v128): v128 {
  return v128.and(bytes, splatByte(15));
}

export function matchByte(bytes: v128, value: u32): v128 {
  return i8x16.eq(bytes, splatByte(value));
}

/** The highest byte in each lane of four vectors. */
export function getBlockMaximum(offset: usize): v128 {
  return i8x16.max_u(
    i8x16.max_u(v128.load(offset), v128.load(offset, 16)),
    i8x16.max_u(v128.load(offset, 32), v128.load(offset, 48)),
  );
}

/** Zeroes 64 bytes, so that a block loop sees plain ASCII past the end of its input. */
export function clearBlock(offset: usize): void {
  const zero = i8x16.splat(0);
  v128.store(offset, zero);
  v128.store(offset, zero, 16);
  v128.store(offset, zero, 32);
  v128.store(offset, zero, 48);
}
